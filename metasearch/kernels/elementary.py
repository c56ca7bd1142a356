"""`exp` and `log` in plain arithmetic, since a loop that calls C's cannot be vectorised."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from metasearch.kernels.compiling import compiled
from metasearch.kernels.simd import bits_of_float, float_of_bits

_LN2 = math.log(2)
#: Adding this rounds a number to a whole one, and leaves that in the lowest bits.
_ROUNDER = 1.5 * 2.0**52
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_ATANH_SERIES = tuple(2 / power for power in range(19, 0, -2))


def _elementwise(function: Callable[[float], float]) -> Any:
    return compiled(function, fastmath={"contract"}, forceinline=True)


@_elementwise
def exp(x: float) -> float:
    """Compute e**x for `x` up to 700, by reduction modulo ln 2 and a Taylor series.

    Below -300 it levels off, so that no product of two results is denormal.
    """
    x = x if x > -300.0 else -300.0
    shifted = x * (1 / _LN2) + _ROUNDER
    remainder, total = x - (shifted - _ROUNDER) * _LN2, 0.0
    for term in _EXP_SERIES:
        total = total * remainder + term
    return float_of_bits(bits_of_float(total) + (bits_of_float(shifted) << 52))


@_elementwise
def log(x: float) -> float:
    """Compute ln(x) for a positive, normal `x`, from its exponent and the series of atanh."""
    exponent = (bits_of_float(x) - _ROOT_HALF) >> 52
    mantissa = float_of_bits(bits_of_float(x) - (exponent << 52))
    ratio, total = (mantissa - 1) / (mantissa + 1), 0.0
    for term in _ATANH_SERIES:
        total = total * (ratio * ratio) + term
    return total * ratio + np.int32(exponent) * _LN2
