"""Standard output and error whose reader may leave, as `head` does, without ending the work."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

#: A closed pipe, a closed terminal, and a closed pipe on Windows.
_READER_GONE = (errno.EPIPE, errno.EIO, errno.EINVAL)


class _ReaderMayLeave:
    """A text stream that discards its output once its reader has gone."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._ignoring_closed_reader():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._ignoring_closed_reader():
            self._stream.flush()

    @contextmanager
    def _ignoring_closed_reader(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in _READER_GONE:
                raise
            # Whatever is still buffered would fail again when Python ends.
            nowhere = os.open(os.devnull, os.O_WRONLY)
            os.dup2(nowhere, self._stream.fileno())
            os.close(nowhere)


@contextmanager
def tolerating_closed_pipes() -> Iterator[None]:
    """Let the work go on if the reader of standard output or error leaves."""
    streams: list[Any] = [stream and _ReaderMayLeave(stream) for stream in (sys.stdout, sys.stderr)]
    with redirect_stdout(streams[0]), redirect_stderr(streams[1]):
        try:
            yield
        finally:
            for stream in filter(None, streams):
                stream.flush()
