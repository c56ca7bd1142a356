"""Filling in a sheet's merged cells, of which only the first holds the value."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection
from typing import Any, NamedTuple

#: The cells of each row that has any, by the row's number and in order.
Grid = dict[int, list[Any]]


class MergedRange(NamedTuple):
    """A rectangle of merged cells."""

    left: int  # all counted from 1, and inclusive
    top: int
    right: int
    bottom: int


def fill_down(grid: Grid, merges: list[MergedRange]) -> None:
    """Copy the value of each merged range down its first column.

    A row that has nothing of its own stays out: it only makes the one above it taller.
    """
    rows = list(grid)
    for merge in merges:
        value = get_cell(grid, merge.top, merge.left)
        for row in rows[bisect_right(rows, merge.top) : bisect_right(rows, merge.bottom)]:
            _set_cell(grid[row], merge.left, value)


def fill_across(grid: Grid, merges: list[MergedRange], named: Collection[int]) -> None:
    """Copy the first column of each merged range into its other columns that are `named`.

    A column without a name just makes its neighbour wider.
    """
    rows = list(grid)
    for merge in merges:
        columns = [column for column in range(merge.left + 1, merge.right + 1) if column in named]
        for row in rows[bisect_left(rows, merge.top) : bisect_right(rows, merge.bottom)]:
            for column in columns:
                _set_cell(grid[row], column, get_cell(grid, row, merge.left))


def last_merged_row(row: int, grid: Grid, merges: list[MergedRange]) -> int:
    """Return the last row that shares a cell with `row`.

    A header of two rows has its names there.
    """
    bottom = max(
        (merge.bottom for merge in merges if merge.top <= row <= merge.bottom), default=row
    )
    return max(other for other in grid if other <= bottom)


def get_cell(grid: Grid, row: int, column: int) -> Any:
    cells = grid.get(row, [])
    return cells[column - 1] if column <= len(cells) else None


def _set_cell(cells: list[Any], column: int, value: Any) -> None:
    if value is not None:
        cells += [None] * (column - len(cells))
        cells[column - 1] = value
