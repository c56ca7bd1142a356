"""The bytes of an input."""

import io
import sys
from pathlib import Path
from typing import BinaryIO

from metasearch.io.unpacking import unpacked
from metasearch.support.errors import MetasearchError

SMALL_FILE_BYTES = 32 << 20


class Unchanged:
    """Files that stay on disk, and so must not change between readings."""

    def __init__(self, name: str, paths: list[Path]) -> None:
        self._name, self._paths = name, paths
        self._first_stamps = self._stamps()

    def _stamps(self) -> list[tuple[int, int]]:
        return [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, self._paths)]

    def check(self) -> None:
        if not all(map(Path.exists, self._paths)) or self._stamps() != self._first_stamps:
            raise MetasearchError(f"{self._name} changed while it was in use. Run again.")


class Content:
    """A file or standard input, unpacked. Only a large, plain file is not held in memory."""

    def __init__(self, source: str) -> None:
        self.name = "standard input" if source == "-" else source
        self.notes: list[str] = []
        self._path = Path(source).expanduser().absolute()
        self._held: bytes | None = None
        if source == "-":
            self._held = sys.stdin.buffer.read()
        elif self._path.stat().st_size <= SMALL_FILE_BYTES:
            self._held = self._path.read_bytes()
        else:
            self._unchanged = Unchanged(source, [self._path])
        for _ in range(2):  # As in .tar.gz
            with self.open() as stream:
                inside = unpacked(stream, self.name, self.notes)
            if inside is None:
                break
            self._held = inside
        self.size = self._path.stat().st_size if self._held is None else len(self._held)

    def open(self) -> BinaryIO:
        if self._held is not None:
            return io.BytesIO(self._held)
        self._unchanged.check()
        return self._path.open("rb")

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)
