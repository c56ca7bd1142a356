"""The table of file formats, and opening a file with the reader that its first bytes call for."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

import pyarrow as pa

from metasearch.io.content import FileContent
from metasearch.io.options import ReadOptions
from metasearch.io.source import Source
from metasearch.io.unpacking import PACKED_SUFFIXES
from metasearch.support.errors import MetasearchError


class FileFormat(NamedTuple):
    """How to recognise a format, and where its reader is."""

    #: "module:Class" in this package. It is imported on first use, with its library.
    reader: str
    #: A regular expression that matches the start of the file's first `_SIGNATURE_BYTES`.
    signature: bytes
    #: These only serve to find the table among the files of an archive.
    suffixes: tuple[str, ...]


#: Every format that can be read. The first match wins, so text, which matches anything, is last.
FORMATS = (
    FileFormat("excel:Excel", rb"PK\x03\x04", (".xlsx",)),
    FileFormat("parquet:Parquet", rb"PAR1", (".parquet",)),
    FileFormat("feather:Feather", rb"ARROW1\0\0|FEA1\0", (".feather", ".arrow")),
    FileFormat("stata:Stata", rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01", (".dta",)),
    FileFormat("delimited:Delimited", rb"", (".csv", ".tsv")),
)
_SIGNATURE_BYTES = 16
#: The options that only some formats take, and what a message calls those formats.
_FORMAT_OPTIONS = {
    "separator": "text files",
    "encoding": "text files and those of Stata 13 or older",
    "header_row": "text files and workbooks",
    "sheet": "workbooks",
}


@contextmanager
def open_source(path: str, target: str | None, options: ReadOptions) -> Iterator[Source]:
    """Open a file, a folder of Parquet files, or standard input for "-".

    `target` names the target, or any other column that the table should have. It helps to find the
    sheet, the separator and the header. A failure to read within the block becomes a
    `MetasearchError`.
    """
    if options.decimal not in (None, ".", ","):
        raise MetasearchError(f"--decimal takes a point or a comma, not {options.decimal!r}.")
    if options.date_order not in (None, "dmy", "mdy", "ymd"):
        raise MetasearchError(f"--date-order takes dmy, mdy or ymd, not {options.date_order!r}.")
    try:
        if path != "-" and Path(path).expanduser().is_dir():
            from metasearch.io.formats.parquet import ParquetFolder

            yield ParquetFolder(path)
        else:
            suffixes = tuple(suffix for entry in FORMATS for suffix in entry.suffixes)
            content = FileContent(path, suffixes)
            source = _open_reader(content, target, options)
            source.notes[:0] = content.notes
            yield source
    except (OSError, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or error
        raise MetasearchError(f"Cannot read {path}: {cause}.") from error


def foreign_options(source: Source) -> list[str]:
    """Return the names of the options that mean nothing in the format of `source`."""
    return [name for name in _FORMAT_OPTIONS if name not in source.format_options]


def unused_option_notes(options: ReadOptions, sources: Sequence[Source]) -> list[str]:
    """Warn of each option, such as --sheet, that applies to none of the `sources`."""
    return [
        f"--{name.replace('_', '-')} has no effect: it is for {formats}, and the table is "
        f"{sources[0].description.partition(';')[0]}."
        for name, formats in _FORMAT_OPTIONS.items()
        if getattr(options, name) is not None
        and not any(name in source.format_options for source in sources)
    ]


def table_name(path: str) -> str:
    """Return a table's short name: `sales` for sales.csv, and for sales.csv.gz."""
    file = Path(path).absolute()
    while file.suffix.lower() in PACKED_SUFFIXES:
        file = file.with_suffix("")
    return "stdin" if path == "-" else file.stem


def _open_reader(content: FileContent, target: str | None, options: ReadOptions) -> Source:
    head = content.head(_SIGNATURE_BYTES)
    if not head:
        raise MetasearchError(f"The table is empty: there is nothing in {content.name}.")
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise MetasearchError(
            f"{content.name} is an old or password-protected workbook. Save it as .xlsx or CSV."
        )
    reader = next(entry.reader for entry in FORMATS if re.match(entry.signature, head))
    return resolve_name(f"metasearch.io.formats.{reader}")(content, target, options)
