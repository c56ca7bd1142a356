"""Writing a file whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from metasearch.support.errors import MetasearchError

#: With less room than this, a failed write is put down to the disk.
_NEARLY_FULL_BYTES = 2**16


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has succeeded."""
    given = Path(path).expanduser()
    target = given.resolve()
    scratch = target.parent / f".{uuid.uuid4().hex}{target.suffix}"
    try:
        if _is_stream(given):
            yield given
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        with suppress(OSError):  # A private file stays private.
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise MetasearchError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def _is_stream(path: Path) -> bool:
    """Tell whether a path is a pipe or device, which is written to and never replaced."""
    return path.is_fifo() or path.is_char_device()


def _nearest_folder(path: Path) -> Path | None:
    """Return the closest folder above the path that exists. On Windows there may be none."""
    parent = path.resolve().parent
    return next((one for one in (parent, *parent.parents) if os.access(one, os.F_OK)), None)


def obstacle(path: Path) -> str | None:
    """Return why a file cannot be written, or None if the file system shows no reason.

    SQLite's own errors do not give the reason.
    """
    folder = _nearest_folder(path)
    if folder is None:
        return f"the drive {path.resolve().drive} is not available"
    if not folder.is_dir():
        return f"{folder} is not a folder"
    if not os.access(folder, os.W_OK | os.X_OK):
        return f"the folder {folder} is read-only"
    if path.exists() and not os.access(path, os.W_OK):
        return "the file is read-only"
    room = shutil.disk_usage(folder)
    return "the disk is full" if room.total and room.free < _NEARLY_FULL_BYTES else None


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write a UTF-8 file whole or not at all."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def check_destination(
    path: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str]]
) -> None:
    """Refuse, before any work, a path that is unwritable or one of the inputs ("-" is stdin)."""
    output = Path(path).expanduser()
    try:
        reason = (
            "it is a folder" if output.is_dir() else not _is_stream(output) and obstacle(output)
        )
    except OSError as error:
        reason = error.strerror
    if reason:
        raise MetasearchError(f"Cannot write {path}: {reason}.")
    for source in inputs:
        file = Path(source).expanduser()
        same = source != "-" and file.resolve() == output.resolve()
        with suppress(OSError):
            # Standard input may be redirected from the very file.
            source_stat = os.fstat(0) if source == "-" else file.stat()
            same = os.path.samestat(source_stat, output.stat())
        if file.is_dir() and file.resolve() in output.resolve().parents:
            raise MetasearchError(f"Cannot write {path}: it is inside the input {source}.")
        if same:
            raise MetasearchError(f"Cannot write {path}: it is the input. Choose another name.")
