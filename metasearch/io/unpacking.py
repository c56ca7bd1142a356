"""Unpacking compressed files and archives."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import IO, Any

import pyarrow as pa

from metasearch.data.limits import MAX_HELD_BYTES
from metasearch.data.names import listed
from metasearch.support.errors import MetasearchError

PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip", ".tar", ".tgz")
#: By a regular expression for the file's first bytes.
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda packed: pa.CompressedInputStream(packed, "zstd"),
}
#: zipfile raises RuntimeError for a password or a method that it lacks.
_UNPACKING_ERRORS = OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, tarfile.TarError
_CHUNK_BYTES = 16 << 20


def unpack(
    packed: IO[bytes], name: str, table_suffixes: tuple[str, ...], notes: list[str]
) -> bytes | None:
    """Remove one layer of compression or archiving. Return None if there is none."""
    head, size = packed.read(512), packed.seek(0, io.SEEK_END)
    packed.seek(0)
    try:
        for signature, opener in _DECOMPRESSORS.items():
            if re.match(signature, head):
                return _read_within_limit(opener(packed), name, lambda: packed.tell() / size)
        if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            return _from_zip(packed, name, table_suffixes, notes)
        if head[257:265] in (b"ustar\x0000", b"ustar  \0"):
            return _from_tar(packed, name, table_suffixes, notes)
    except zipfile.BadZipFile as error:
        raise MetasearchError(
            f"{name} is damaged: it is not a readable .xlsx or .zip file. Copy or save it again."
        ) from error
    except _UNPACKING_ERRORS as error:
        cause = "it needs a password" if "password" in str(error) else error
        raise MetasearchError(
            f"Cannot unpack {name}: {cause}. Copy it again, or unpack it yourself."
        ) from error
    return None


def _from_zip(
    packed: IO[bytes], name: str, table_suffixes: tuple[str, ...], notes: list[str]
) -> bytes | None:
    with zipfile.ZipFile(packed) as archive:
        sizes = {
            entry.filename: entry.file_size for entry in archive.infolist() if not entry.is_dir()
        }
        if sizes.keys() & {"[Content_Types].xml", "META-INF/manifest.xml"}:  # It is a workbook.
            return None
        member = _choose_member(sizes, name, table_suffixes, notes)
        with archive.open(member) as stream:  # It gives no more than the size that it declares.
            return stream.read(sizes[member])


def _from_tar(
    packed: IO[bytes], name: str, table_suffixes: tuple[str, ...], notes: list[str]
) -> bytes | None:
    with tarfile.open(fileobj=packed, mode="r:") as archive:
        sizes = {entry.name: entry.size for entry in archive if entry.isfile()}
        stream = archive.extractfile(_choose_member(sizes, name, table_suffixes, notes))
        return stream.read() if stream else None


def _choose_member(
    sizes: dict[str, int], name: str, table_suffixes: tuple[str, ...], notes: list[str]
) -> str:
    """Return the name of an archive's only table, given the `sizes` of all its files."""
    # macOS adds hidden files to every archive.
    files = [file for file in sizes if not PurePosixPath(file).name.startswith(".")]
    tables = [file for file in files if file.lower().endswith(table_suffixes)] or files
    if not tables:
        raise MetasearchError(f"The table is empty: there is no file in {name}.")
    if len(tables) > 1:
        raise MetasearchError(
            f"{name} holds several files: {listed(tables)}. Unpack it, and name one of them."
        )
    if others := [file for file in files if file != tables[0]]:
        notes.append(f"Took {tables[0]} from the archive, and not {listed(others)}.")
    _check_unpacked_size(sizes[tables[0]], name)
    return tables[0]


def _read_within_limit(stream: IO[bytes], name: str, share_done: Callable[[], float]) -> bytes:
    """Decompress a stream, and stop early if it is going to be too large to hold."""
    buffer = io.BytesIO()
    while chunk := stream.read(_CHUNK_BYTES):
        buffer.write(chunk)
        # The size is stated nowhere, but the part so far foretells it roughly.
        _check_unpacked_size(max(buffer.tell(), buffer.tell() / share_done() / 2), name)
    return buffer.getvalue()


def _check_unpacked_size(size: float, name: str) -> None:
    if size > MAX_HELD_BYTES:
        raise MetasearchError(
            f"{name} unpacks to more than the limit of {MAX_HELD_BYTES:,} bytes. "
            "Unpack it yourself, or save a sample of its rows."
        )
