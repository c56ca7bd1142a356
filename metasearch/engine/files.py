"""Writing a file whole or not at all."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from metasearch.engine.errors import MetasearchError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has succeeded."""
    target = Path(path).resolve()
    scratch = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    except OSError as error:
        raise MetasearchError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def check_destination(
    path: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str]]
) -> None:
    """Refuse, before any work, a path that is a folder or one of the inputs ("-" is stdin)."""
    output = Path(path)
    if output.is_dir():
        raise MetasearchError(f"Cannot write {path}: it is a folder.")
    for source in inputs:
        same = source != "-" and Path(source).resolve() == output.resolve()
        with suppress(OSError):
            # Standard input may be redirected from the very file.
            read = os.fstat(0) if source == "-" else Path(source).stat()
            same = os.path.samestat(read, output.stat())
        if same:
            raise MetasearchError(f"Cannot write {path}: it is the input. Choose another name.")
