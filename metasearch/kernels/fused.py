"""The processor's fused multiply-add, to the bit, in NumPy (Boldo and Melquiond 2008)."""

from typing import Any

import numpy as np

#: Veltkamp's constant, which splits a number into two halves whose products are exact.
_SPLITTER = 2.0**27 + 1


def fused_multiply_add(a: Any, b: Any, c: Any) -> Any:
    """Return `a * b + c`, rounded only once. It is exact unless `a * b` underflows."""
    product, (a_high, a_low), (b_high, b_low) = a * b, _halves(a), _halves(b)
    product_error = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low
    rounded, sum_error = _sum_and_error(c, product)
    rest = sum_error + product_error
    bits = np.float64(rest).view(np.int64)
    # Only a `rest` of very few digits can make the last sum a tie. NaN has none.
    if not np.count_nonzero((sum_error * product_error)[bits << 16 == 0]):
        return rounded + rest
    lost = _sum_and_error(sum_error, product_error)[1]
    toward_zero = bits - (np.sign(lost) * rest < 0)
    rounded_to_odd = (toward_zero | (lost != 0)).view(np.float64)  # That breaks a false tie.
    return np.where(np.isfinite(rounded), rounded + rounded_to_odd, rounded)[()]


def _halves(number: Any) -> tuple[Any, Any]:
    scaled = number * _SPLITTER
    high = scaled - (scaled - number)
    return high, number - high


def _sum_and_error(a: Any, b: Any) -> tuple[Any, Any]:
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)
