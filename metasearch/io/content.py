"""The bytes of an input file, or of standard input."""

import io
import sys
from pathlib import Path
from typing import BinaryIO

from metasearch.io.unpacking import unpack
from metasearch.support.errors import MetasearchError

SMALL_FILE_BYTES = 32 << 20


class ChangeGuard:
    """A check that files which stay on disk do not change between readings."""

    def __init__(self, name: str, paths: list[Path]) -> None:
        self._name, self._paths = name, paths
        self._first_stamps = self._stamps()

    def _stamps(self) -> list[tuple[int, int]]:
        return [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, self._paths)]

    def check(self) -> None:
        if not all(map(Path.exists, self._paths)) or self._stamps() != self._first_stamps:
            raise MetasearchError(f"{self._name} changed while it was in use. Run again.")


class FileContent:
    """The unpacked bytes of a file, or of standard input for "-", to read many times.

    Only a large, plain file is not held in memory. `table_suffixes` tell the table from the other
    files in an archive.
    """

    def __init__(self, path: str, table_suffixes: tuple[str, ...]) -> None:
        self.name = "standard input" if path == "-" else path
        self.notes: list[str] = []
        self._path = Path(path).expanduser().absolute()
        self._bytes: bytes | None = None
        if path == "-":
            self._bytes = sys.stdin.buffer.read()
        elif self._path.stat().st_size <= SMALL_FILE_BYTES:
            self._bytes = self._path.read_bytes()
        else:
            self._guard = ChangeGuard(path, [self._path])
        for _ in range(2):  # As in .tar.gz
            with self.open() as stream:
                inside = unpack(stream, self.name, table_suffixes, self.notes)
            if inside is None:
                break
            self._bytes = inside
        self.size = self._path.stat().st_size if self._bytes is None else len(self._bytes)

    def open(self) -> BinaryIO:
        if self._bytes is not None:
            return io.BytesIO(self._bytes)
        self._guard.check()
        return self._path.open("rb")

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)
