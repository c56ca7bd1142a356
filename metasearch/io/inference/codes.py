"""Telling codes and bands from the numbers that they look like."""

import numpy as np

from metasearch.io.inference import numbers
from metasearch.io.inference.text_column import TextColumn

_LONG_INTEGER = r"[+-]?[0-9]{16,}"
#: In a table of more rows than this, a class has at least so many rows on average.
_FEW_ROWS, _ROWS_PER_CLASS = 20, 3


def why_codes(words: TextColumn, is_target: bool, has_role: bool) -> str | None:
    """Return what shows that a column's digits are codes, in words for the user, or else None."""
    rows = len(words.codes)
    if words.proven_marks:
        return None
    if is_target and rows > _FEW_ROWS and len(words.distinct) > rows / _ROWS_PER_CLASS:
        return None
    if words.distinct.str.fullmatch(numbers.ZERO_PADDED).any():
        return "leading zeros"
    digits = words.distinct[words.numeric]
    if len(digits) and digits.str.fullmatch(r"\d+-").all() and not words.free_text:
        return "final dashes"  # Bands, such as ages 50- and 55-.
    if not digits.str.fullmatch(_LONG_INTEGER).any():
        return None
    if not digits.str.fullmatch(r"[+-]?[0-9]+").all():
        return None
    if is_target or has_role:
        # These are used as integers, if they fit. A feature is always used as floats.
        inexact = exact_integers(words) is None
    else:
        merged = len(set(map(float, digits))) < len(set(map(int, digits)))
        inexact = merged and not (words.all_different or words.free_text)
    return "many digits" if inexact else None


def exact_integers(words: TextColumn) -> np.ndarray | None:
    """Return each word as a 64-bit integer, or None if one is not, or is a gap."""
    try:
        return None if words.gap.any() else np.array(list(map(int, words.distinct)), np.int64)
    except (ValueError, OverflowError):
        return None
