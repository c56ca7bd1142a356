"""Guessing a text's encoding with chardet, if --encoding does not name it."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

import chardet

from metasearch.support.errors import MetasearchError

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_WESTERN = "cp1252"
#: On a table's few words chardet confuses these with each other, so they are only suggested.
_OTHERS = ["cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256"]
_OTHERS += ["gb18030", "big5hkscs", "cp932", "cp949"]
_ASCII_AND_SIGNS = bytes(range(128)) + "€£¥°µ²³±…\u00a0\u2018\u2019“”\u2013—".encode(_WESTERN)
_SAMPLE_LINES, _SAMPLE_BYTES = 1000, 1 << 20


class UnknownEncodingError(MetasearchError):
    """A text cannot be read until the user names its encoding."""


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
        raise UnknownEncodingError(
            f"Cannot read {name} as {encoding} text. Name the encoding that it was saved in, as in "
            "--encoding cp1252, cp1251 or gbk."
        ) from error


def guess_encoding(head: bytes, name: str, notes: list[str]) -> str:
    """Return the encoding of a file that begins with `head`, or refuse if it is in doubt."""
    words = _non_ascii_words(head)
    detected = chardet.detect(
        # UTF-16 has zero bytes, and cannot be cut into words before it is decoded.
        b" ".join(words) if words and b"\0" not in head else head,
        max_bytes=len(head) + 1,
        include_encodings=[*_UNICODE, _WESTERN, *(_OTHERS if words else [])],
        compat_names=False,
    )["encoding"]
    if detected is None:
        raise UnknownEncodingError(
            f"{name} is not a CSV, Excel (.xlsx), Parquet, Feather or Stata table. Save it as one "
            "of these or, if it is text, name its --encoding."
        )
    if detected in _UNICODE:
        return detected.replace("ascii", "utf-8")
    for word in words:
        as_detected, as_western = (
            word.decode(codec, "replace")[:40] for codec in (detected, _WESTERN)
        )
        if as_detected != as_western:
            raise UnknownEncodingError(
                f"{name} is not UTF-8, and its encoding is in doubt. Pass --encoding {detected} if "
                f"it says {as_detected!r}, --encoding {_WESTERN} if it says {as_western!r}, or "
                "else the encoding that it was saved in."
            )
    if words:
        shown = words[0].decode(_WESTERN, "replace")[:40]
        notes.append(f"Not UTF-8, so read as {_WESTERN}, in which it says {shown!r} (--encoding).")
    return _WESTERN


def _non_ascii_words(head: bytes) -> list[bytes]:
    """Return a sample of the distinct words that have letters beyond ASCII.

    Only those tell encodings apart, and a table's numbers would drown them.
    """

    def has_other_letters(text: bytes) -> bool:
        return bool(text.translate(None, _ASCII_AND_SIGNS))

    lines = islice(filter(has_other_letters, io.BytesIO(head)), _SAMPLE_LINES)
    words = re.split(rb'[,;"\t\r\n0-9]+', b"".join(lines)[:_SAMPLE_BYTES])
    return list(filter(has_other_letters, dict.fromkeys(words)))
