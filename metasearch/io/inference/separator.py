"""Guessing the character that separates the cells of a text file."""

import csv
from collections.abc import Iterable
from typing import Any

from metasearch.io.inference.header import NumberedRow, mentions, usual_width
from metasearch.support.errors import MetasearchError

# The comma is last, to lose ties: it also occurs inside numbers and names.
_CANDIDATES = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma"}
SEPARATOR_NAMES = _CANDIDATES | {" ": "space"}


def parse_separator(typed: str) -> str:
    """Return the character that the value of --separator stands for."""
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(typed, typed)
    if len(separator) != 1 or separator in '"\r\n':
        raise MetasearchError(f"--separator takes one character, tab or space, not {typed!r}.")
    return separator


def guess_separator(lines: list[str], target: str | None) -> str:
    """Guess the separator from a file's first `lines`.

    The best one makes the name of the `target` a cell, and then gives the most rows of one width.
    """

    def merit(separator: str) -> tuple[bool, int, bool]:
        rows = [row for row in split_lines(lines, separator) if len(row[1]) > 1]
        width = usual_width(rows)
        names_target = any(mentions(cells, target) for _, cells in rows)
        even_rows = sum(len(cells) == width for _, cells in rows)
        return names_target, even_rows, not rows and separator == ","

    best = max(_CANDIDATES, key=merit)
    return " " if _is_space_separated(lines, split_lines(lines, best), target) else best


def _is_space_separated(lines: list[str], rival: list[NumberedRow], target: str | None) -> bool:
    """Tell whether spaces split the lines better than the `rival` split by another character.

    Spaces are also inside names and words, so they count only where nothing else will do.
    """
    if any(mentions(cells, target) for _, cells in rival):
        return False
    unsplit = {line for line, cells in rival if len(cells) == 1}
    rows = [row for row in split_lines(lines, " ") if len(row[1]) > 1]
    width = usual_width(rows)
    even = sum(len(cells) == width for _, cells in rows) >= len(rival) / 2 > 0
    names_target = any(line in unsplit and mentions(cells, target) for line, cells in rows)
    return even and (names_target or len(unsplit) == len(rival))


def split_lines(lines: list[str], separator: str) -> list[NumberedRow]:
    """Split lines into cells, and leave out the blank rows."""
    reader, rows, line = csv_reader(lines, separator), [], 1
    for cells in reader:
        if any(map(str.strip, cells)):
            rows.append((line, cells))
        line = reader.line_num + 1
    return rows


def csv_reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    """Return a `csv.reader` in the dialect that both guessing and reading use."""
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
