"""Opening a table with the reader of its format, which its first bytes tell."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from metasearch.io.content import Content
from metasearch.io.options import ReadOptions
from metasearch.io.source import Source
from metasearch.io.unpacking import PACKED_SUFFIXES
from metasearch.support.errors import MetasearchError

_FOR_SOME_FORMATS = {
    "separator": "text files",
    "encoding": "text files and those of Stata 13 or older",
    "header_row": "text files and workbooks",
    "sheet": "workbooks",
}


@contextmanager
def opened(path: str, a_column: str | None, options: ReadOptions) -> Iterator[Source]:
    """The name of `a_column` helps to find the sheet, the separator and the header."""
    if options.decimal not in (None, ".", ","):
        raise MetasearchError(f"--decimal takes a point or a comma, not {options.decimal!r}.")
    if options.date_order not in (None, "dmy", "mdy"):
        raise MetasearchError(f"--date-order takes dmy or mdy, not {options.date_order!r}.")
    try:
        if path != "-" and Path(path).expanduser().is_dir():
            from metasearch.io.formats.parquet import ParquetFolder

            yield ParquetFolder(path)
        else:
            content = Content(path)
            source = _reader(content, a_column, options)
            source.notes[:0] = content.notes
            yield source
    except (OSError, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or error
        raise MetasearchError(f"Cannot read {path}: {cause}.") from error


def foreign_options(source: Source) -> list[str]:
    """The options that mean nothing in this format."""
    return [name for name in _FOR_SOME_FORMATS if name not in source.flags]


def refuse_unused(options: ReadOptions, sources: Sequence[Source]) -> None:
    for name in _FOR_SOME_FORMATS:
        if getattr(options, name) is not None and not any(name in one.flags for one in sources):
            raise MetasearchError(
                f"--{name.replace('_', '-')} is for {_FOR_SOME_FORMATS[name]}, and the table is "
                f"{sources[0].description.partition(';')[0]}. Leave the flag out."
            )


def table_name(path: str) -> str:
    """`sales` for sales.csv, and for sales.csv.gz."""
    file = Path(path).absolute()
    while file.suffix.lower() in PACKED_SUFFIXES:
        file = file.with_suffix("")
    return "stdin" if path == "-" else file.stem


def _reader(content: Content, target: str | None, options: ReadOptions) -> Source:
    head = content.head(16)
    if not head:
        raise MetasearchError(f"The table is empty: there is nothing in {content.name}.")
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise MetasearchError(
            f"{content.name} is an old or password-protected workbook. Save it as .xlsx or CSV."
        )
    # Each format imports its own library, which the others need not wait for.
    if head.startswith(b"PK\x03\x04"):
        from metasearch.io.formats.excel import Excel

        return Excel(content, target, options)
    if head.startswith(b"PAR1"):
        from metasearch.io.formats.parquet import Parquet

        return Parquet(content)
    if head.startswith((b"ARROW1\0\0", b"FEA1\0")):
        from metasearch.io.formats.feather import Feather

        return Feather(content)
    if re.match(rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01", head):
        from metasearch.io.formats.stata import Stata

        return Stata(content, options)
    from metasearch.io.formats.delimited import Delimited

    return Delimited(content, target, options)
