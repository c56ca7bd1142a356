"""`exp` and `log` in plain arithmetic, since a loop that calls C's cannot be vectorised."""

import math

import numpy as np

from metasearch.kernels.compiling import elementwise
from metasearch.kernels.primitives import (
    bits_of_float,
    float_of_bits,
    select,
)

_LN2 = math.log(2)
#: In two parts, of which the first has so few digits that its whole multiples are exact.
_LN2_HIGH, _LN2_LOW = 0.693359375, -2.1219444005469057e-4
#: Adding this rounds a number to a whole one, and leaves that in the lowest bits.
_ROUNDER = 1.5 * 2.0**52
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_ATANH_SERIES = tuple(2 / power for power in range(19, 0, -2))


@elementwise
def exp(x: float) -> float:
    """Compute e**x for `x` up to 700, by reduction modulo ln 2 and a Taylor series.

    Below -300 it levels off, so that no product of two results is denormal.
    """
    x = select(x > -300.0, x, -300.0)
    shifted = x * (1 / _LN2) + _ROUNDER
    power = shifted - _ROUNDER
    remainder, total = x - power * _LN2_HIGH - power * _LN2_LOW, _EXP_SERIES[0]
    for term in _EXP_SERIES[1:]:
        total = total * remainder + term
    return float_of_bits(bits_of_float(total) + (bits_of_float(shifted) << 52))


@elementwise
def log(x: float) -> float:
    """Compute ln(x) for a positive, normal `x`, from its exponent and the series of atanh."""
    exponent = (bits_of_float(x) - _ROOT_HALF) >> 52
    mantissa = float_of_bits(bits_of_float(x) - (exponent << 52))
    ratio = (mantissa - 1) / (mantissa + 1)
    squared, total = ratio * ratio, _ATANH_SERIES[0]
    for term in _ATANH_SERIES[1:]:
        total = total * squared + term
    return total * ratio + np.int32(exponent) * _LN2
