"""What a user can say about a table, to override a guess."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """The options for reading a table. Each field is the flag of the same name."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_row: int | None = None  # counted from 1
    sheet: str | None = None
    date_order: str | None = None  # dmy, mdy or ymd
    missing: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    drop_missing_target: bool = False
    keep_totals: bool = False
