"""Finding the header among the first rows of a text file or a sheet."""

import re
from collections import Counter
from itertools import pairwise

from metasearch.data.names import folded
from metasearch.io.source import Source
from metasearch.support.errors import MetasearchError

Row = tuple[int, list[str]]  # its line, and its cells
SAMPLE_ROWS = 200
_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+([eE][+-]?\d+)?")


def filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def mentions(cells: list[str], target: str | None) -> bool:
    return target is not None and folded(target) in map(folded, cells)


def usual_width(rows: list[Row]) -> int:
    """The commonest number of cells; of equally common ones, the largest."""
    counts = Counter(len(cells) for _, cells in rows)
    return max(counts, key=lambda width: (counts[width], width), default=0)


def take_header(source: Source, rows: list[Row], target: str | None, given: int | None) -> int:
    """Give `source` its names from the first non-blank `rows`, and return the header's line."""
    if not rows:
        raise MetasearchError("The table is empty.")
    line, cells = _guess(rows, target) if given is None else (given, dict(rows).get(given, []))
    if not cells:
        raise MetasearchError(f"--header-row is {line}, but {source.unit} {line} is empty.")
    source.names = [cell.strip() for cell in cells]
    while not source.names[-1]:
        source.names.pop()
    place = f"{source.unit} {line}"
    source.header_hint = f" The header was taken from {place}; --header-row names another."
    if given is None:
        _check_not_data(source, place, line)
        if line != rows[0][0]:
            source.notes.append(f"Skipped the text above the header on {place} (--header-row).")
    return line


def _guess(rows: list[Row], target: str | None) -> Row:
    """Titles fill few cells. A row as full as the data is never passed over."""
    width = usual_width([row for row in rows if filled(row[1]) > 1])
    fullest = max((filled(cells) for _, cells in rows if len(cells) == width), default=1)
    for line, cells in rows:
        if filled(cells) > 1 and filled(cells) >= fullest / 2 and mentions(cells, target):
            return line, cells
        if filled(cells) >= fullest and not cells[0].startswith("#"):
            break
    return next(row for row in rows if filled(row[1]) > fullest / 2)


def _check_not_data(source: Source, place: str, line: int) -> None:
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
