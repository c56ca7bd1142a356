"""What openpyxl's quick reader does not tell about a sheet: merged cells and formulas."""

import re
from typing import NamedTuple
from xml.parsers import expat

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import coordinate_to_tuple, range_boundaries

from metasearch.io.formats.merged_cells import Grid, MergedRange, get_cell

#: A cell's row and column, counted from 1.
Place = tuple[int, int]


class SheetLayout(NamedTuple):
    """A sheet's merged ranges, and the formulas whose values were never computed."""

    merges: list[MergedRange]
    unsaved_formulas: list[Place]


def scan_sheet(reader: ExcelReader, title: str, grid: Grid) -> SheetLayout:
    """Read the layout from the XML of a sheet whose saved values are the `grid`.

    openpyxl lists merged ranges only after making an object of every cell of every sheet, and gives
    a formula or its value, but not both.
    """
    merges: list[MergedRange] = []
    formulas: dict[Place, bool] = {}  # whether the value is text, which may be empty
    cell: dict[str, str] = {}

    def collect(tag: str, attributes: dict[str, str]) -> None:
        nonlocal cell
        tag = tag.rpartition(":")[2]
        if tag == "f" and "r" in cell:
            formulas[coordinate_to_tuple(cell["r"])] = cell.get("t") in ("str", "s", "inlineStr")
        elif tag == "mergeCell":
            left, top, right, bottom = range_boundaries(attributes["ref"])
            # A whole row or column, as in 1:1, has no other bounds.
            merges.append(MergedRange(left or 1, top or 1, right or 1 << 14, bottom or 1 << 20))
        cell = attributes if tag == "c" else {}

    parser = expat.ParserCreate()
    parser.StartElementHandler = collect
    part = next(link.target for sheet, link in reader.parser.find_sheets() if sheet.name == title)
    with reader.archive.open(part) as xml:
        parser.ParseFile(xml)

    values = {place: get_cell(grid, *place) for place in formulas}
    book = reader.archive.read(reader.parser.workbook_part_name)
    # XlsxWriter saves 0 for every formula, and asks the spreadsheet to compute them on opening.
    if set(values.values()) == {0} and re.search(rb'fullCalcOnLoad="(?:1|true)"', book):
        return SheetLayout(merges, list(formulas))
    unsaved = [place for place, value in values.items() if value is None and not formulas[place]]
    return SheetLayout(merges, unsaved)
