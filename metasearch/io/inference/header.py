"""Finding the header among the first rows of a text file or a sheet."""

import re
from collections import Counter
from itertools import pairwise

from metasearch.data.names import folded
from metasearch.io.source import Source
from metasearch.support.errors import MetasearchError

#: A row's line in the file, and its cells.
NumberedRow = tuple[int, list[str]]
SAMPLE_ROWS = 200
_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+([eE][+-]?\d+)?")


def count_filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def mentions(cells: list[str], target: str | None) -> bool:
    """Tell whether a cell is the name of the `target`, apart from letter case and spaces."""
    return target is not None and folded(target) in map(folded, cells)


def usual_width(rows: list[NumberedRow]) -> int:
    """Return the commonest number of cells; of equally common ones, the largest."""
    counts = Counter(len(cells) for _, cells in rows)
    return max(counts, key=lambda width: (counts[width], width), default=0)


def take_header(
    source: Source, rows: list[NumberedRow], target: str | None, header_row: int | None
) -> int:
    """Give `source` its names from the first non-blank `rows`, and return the header's line."""
    if not rows:
        raise MetasearchError("The table is empty.")
    line, cells = (
        _guess_header(rows, target)
        if header_row is None
        else (header_row, dict(rows).get(header_row, []))
    )
    if not cells:
        raise MetasearchError(f"--header-row is {line}, but {source.row_noun} {line} is empty.")
    source.names = [cell.strip() for cell in cells]
    while not source.names[-1]:
        source.names.pop()
    place = f"{source.row_noun} {line}"
    source.header_hint = f" The header was taken from {place}; --header-row names another."
    if header_row is None:
        _check_not_data(source, place, line)
        if line != rows[0][0]:
            source.notes.append(f"Skipped the text above the header on {place} (--header-row).")
    return line


def _guess_header(rows: list[NumberedRow], target: str | None) -> NumberedRow:
    """Return the row that names the target, or else the first that is more than half full.

    Titles fill few cells. A row as full as the data is never passed over.
    """
    width = usual_width([row for row in rows if count_filled(row[1]) > 1])
    fullest = max((count_filled(cells) for _, cells in rows if len(cells) == width), default=1)
    for line, cells in rows:
        if (
            (count_filled(cells) > 1 or (len(cells) == 2 and not cells[0].strip()))  # An index.
            and count_filled(cells) >= fullest / 2
            and mentions(cells, target)
        ):
            return line, cells
        if count_filled(cells) >= fullest and not cells[0].startswith("#"):
            break
    return next(row for row in rows if count_filled(row[1]) > fullest / 2)


def _check_not_data(source: Source, place: str, line: int) -> None:
    """Refuse a guessed header that is mostly numbers, unless they run in order."""
    numbers = [float(name.replace(",", ".")) for name in source.names if _NUMBER.fullmatch(name)]
    if len(numbers) <= len(source.names) / 2:
        return
    steps = [after - before for before, after in pairwise(numbers)]
    # Wavelengths, years and positions are real names, and they run in order.
    if len(steps) >= 4 and (min(steps) > 0 or max(steps) < 0):
        source.notes.append(f"Took the numbers on {place} for column names (--header-row).")
    else:
        raise MetasearchError(
            f"The table seems to have no header: {place} holds numbers, such as {numbers[0]:g}. "
            f"Add a row of column names, or pass --header-row {line} if these are the names."
        )
