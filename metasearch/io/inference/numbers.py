"""Recognising and parsing numbers, and the words that stand for a gap."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from metasearch.data.limits import EXACT_INTEGERS

GAP_WORDS = ["na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n"]
ZERO_PADDED = r"0\d+"
MAYBE_THOUSANDS = r"[+-]?[1-9]\d{0,2}\.\d{3}"
CURRENCY = "[$€£¥₹]"
_SPACING = " '\u2019\u00a0\u202f\u2009"
#: East Asian keyboards type a wide twin of each ASCII character.
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}


def _pattern(decimal: str) -> str:
    """Return the regular expression for a number with this `decimal` mark."""
    mark, other = (r"\.", ",") if decimal == "." else (",", r"\.")
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:(?:{other}|[{_SPACING}])[0-9]{{3}})+)"
    finite = rf"(?:{whole}(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:[eE][+-]?[0-9]+)?"
    return rf"[+-]?(?:{finite}|(?i:inf(?:inity)?))"


def narrowed(words: pd.Series) -> pd.Series:
    """Put ASCII in the place of full-width characters, if there are such digits."""
    return (
        words.str.translate(_FULL_WIDTH) if words.str.contains("[\uff10-\uff19]").any() else words
    )


def strip_symbols(words: pd.Series) -> pd.Series:
    """Remove currency and percent signs, and put every kind of minus in front as "-"."""
    words = narrowed(words)
    words = words.str.replace(rf"^([-(]?){CURRENCY}[{_SPACING}]?", r"\1", regex=True)
    words = words.str.replace(rf"[{_SPACING}]?(?:{CURRENCY}|%)(\)?)$", r"\1", regex=True)
    words = words.str.replace(r"^\((.+)\)$", r"-\1", regex=True)
    words = words.str.replace(r"^([0-9.,]+)-$", r"-\1", regex=True)
    return words.str.replace("\u2212", "-")


def look_like_numbers(words: pd.Series, decimal: str) -> np.ndarray:
    """Flag the words that are numbers if the decimal mark is `decimal`."""
    return words.str.fullmatch(_pattern(decimal)).to_numpy(bool)


def parse(words: pd.Series, decimal: str) -> np.ndarray:
    """Convert words to exactly rounded floats with this `decimal` mark; NaN for non-numbers."""
    grouping = f"[{_SPACING}{',' if decimal == '.' else '.'}]"
    plain = words.where(look_like_numbers(words, decimal)).str.replace(grouping, "", regex=True)
    return _floats(pa.array(plain.str.replace(",", ".")))


def sentinels(missing: Sequence[str]) -> list[float]:
    """Return the numbers among the words for a gap, so that -999 also matches -999.0."""
    number = r"-?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?"
    return [float(word) for word in missing if re.fullmatch(number, word)]


def _floats(cells: pa.Array) -> np.ndarray:
    return pc.cast(cells, pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _any(mask: pa.Array) -> bool:
    return bool(pc.any(mask).as_py())


class PlainNumbers:
    """A column that is gathered as floats, without its text, for as long as it is plain numbers."""

    def __init__(self, missing: Sequence[str]) -> None:
        self._gaps = pa.array(["", *GAP_WORDS, *(word.lower() for word in missing)])
        self._buffer = bytearray()  # grows in place, where joining batches would need a copy
        self._has_gaps, self._sentinels = bool(missing), sentinels(missing)
        self.has_points = False
        self.proves_point = False  # some point cannot be a thousands separator

    def add(self, cells: pa.Array) -> bool:
        """Append a batch, or return False if the column must be read as a `TextColumn` instead."""
        if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
            values, whole = _floats(cells), pa.types.is_integer(cells.type)
        elif pa.types.is_string(cells.type) and (parsed := self._parse_text(cells)):
            cells, values = parsed
            if not self.proves_point and self._scan_for_codes(cells):
                return False
            whole = not self.has_points
        else:
            return False
        if self._sentinels:  # Compared in the stored precision: float32 has no exact -999.9.
            stored = np.float32 if pa.types.is_float32(cells.type) else np.float64
            values = np.where(np.isin(values, np.array(self._sentinels, stored)), np.nan, values)
        if np.isinf(values).any() or (whole and (abs(values) >= EXACT_INTEGERS).any()):
            return False
        self._buffer += values.data.cast("B")
        return True

    def _parse_text(self, cells: pa.Array) -> tuple[pa.Array, np.ndarray] | None:
        """Return the cells with their gaps as nulls, and their values; None if one is no number."""
        if not self._has_gaps:
            with suppress(pa.ArrowInvalid):
                return cells, _floats(cells)
        self._has_gaps = True
        cells = pc.utf8_trim_whitespace(cells)
        cells = pc.if_else(pc.is_in(pc.ascii_lower(cells), self._gaps), None, cells)
        with suppress(pa.ArrowInvalid):
            return cells, _floats(cells)
        return None

    def _scan_for_codes(self, cells: pa.Array) -> bool:
        """Note what the decimal points prove, and tell whether there are codes such as 007."""
        with_point = cells.filter(pc.match_substring(cells, "."))
        if len(with_point):
            self.has_points = True
            self.proves_point = _any(
                pc.invert(pc.match_substring_regex(with_point, f"^{MAYBE_THOUSANDS}$"))
            )
            return False
        long_integers = pc.and_(pc.ascii_is_decimal(cells), pc.greater(pc.binary_length(cells), 1))
        return _any(pc.and_(pc.starts_with(cells, "0"), long_integers))

    def values(self) -> np.ndarray:
        return np.frombuffer(self._buffer)
