"""Guessing a text's encoding with chardet, if --encoding does not name it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import chardet

from metasearch.support.errors import MetasearchError

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
#: On a table's few words chardet confuses the other encodings, so only --encoding picks those.
_WESTERN = "cp1252"
_SHOWN_BYTES = 20


@contextmanager
def explaining_decode_errors(name: str, encoding: str) -> Iterator[None]:
    """Refuse an unknown `encoding`, and turn a failure to decode into a message for the user."""
    try:
        "".encode(encoding)
    except LookupError:
        raise MetasearchError(
            f"There is no encoding {encoding!r}. Give --encoding one such as utf-8, cp1251 or gbk."
        ) from None
    try:
        yield
    except UnicodeError as error:
        raise MetasearchError(
            f"Cannot read {name} as {encoding} text. Name the encoding that it was saved in, as in "
            "--encoding cp1252, cp1251 or gbk."
        ) from error


def guess_encoding(head: bytes, name: str, notes: list[str]) -> str:
    """Return the encoding of a file that begins with `head`, and warn if it is not Unicode."""
    detected = chardet.detect(
        head, max_bytes=len(head) + 1, include_encodings=[*_UNICODE, _WESTERN], compat_names=False
    )["encoding"]
    if detected is None:
        raise MetasearchError(
            f"{name} is not a CSV, Excel (.xlsx), Parquet, Feather or Stata table. Save it as one "
            "of these or, if it is text, name its --encoding."
        )
    if detected == _WESTERN:
        notes.append(
            f"Not UTF-8, so read as {_WESTERN}, in which it says {_word_to_check(head)!r}. If that "
            "is wrong, name the encoding with --encoding."
        )
    return detected.replace("ascii", "utf-8")


def _word_to_check(head: bytes) -> str:
    """Return the first word that is not ASCII, as it is read."""
    place = found.start() if (found := re.search(rb"[\x80-\xff]", head)) else 0
    around = head[max(place - _SHOWN_BYTES, 0) : place + _SHOWN_BYTES]
    words = re.split(r'[,;|"\t\r\n]', around.decode(_WESTERN, "replace"))
    return next((word for word in words if not word.isascii()), words[0]).strip()
