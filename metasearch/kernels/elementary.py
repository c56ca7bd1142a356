"""`exp` and `log` in plain arithmetic, since a loop that calls C's cannot be vectorised."""

import math

import numpy as np

from metasearch.kernels.compiling import inlined
from metasearch.kernels.primitives import bits_of_float, float_of_bits, select

_LN2 = math.log(2)
#: In two parts, of which the first has so few digits that its whole multiples are exact.
_LN2_HIGH, _LN2_LOW = 0.693359375, -2.1219444005469057e-4
#: Adding this rounds a number to a whole one, and leaves that in the lowest bits.
_ROUNDER = 1.5 * 2.0**52
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))


@inlined
def exp_as_ratio(x: float) -> tuple[float, float]:
    """Return a numerator and a denominator of e**x, so that a caller can share the division.

    It reduces `x`, which is at most 680, modulo ln 2, and takes the Padé approximant of degree 6.
    Below -300 it levels off, so that no product of two results is denormal.
    """
    x = select(x > -300.0, x, -300.0)
    shifted = x * (1 / _LN2) + _ROUNDER
    power = shifted - _ROUNDER
    remainder = x - power * _LN2_HIGH - power * _LN2_LOW
    squared = remainder * remainder
    even = 665280.0 + squared * (75600.0 + squared * (840.0 + squared))
    odd = remainder * (332640.0 + squared * (10080.0 + squared * 42.0))
    return float_of_bits(bits_of_float(even + odd) + (bits_of_float(shifted) << 52)), even - odd


@inlined
def exp(x: float) -> float:
    numerator, denominator = exp_as_ratio(x)
    return numerator / denominator


@inlined
def log(x: float) -> float:
    """Compute ln(x) for a positive, normal `x`, from its exponent and the series of atanh.

    The terms are added in pairs (Estrin's scheme), so that few wait for each other.
    """
    exponent = (bits_of_float(x) - _ROOT_HALF) >> 52
    mantissa = float_of_bits(bits_of_float(x) - (exponent << 52))
    ratio = (mantissa - 1) / (mantissa + 1)
    second = ratio * ratio
    fourth = second * second
    eighth = fourth * fourth
    early = (2.0 + 2 / 3 * second) + fourth * (2 / 5 + 2 / 7 * second)
    middle = (2 / 9 + 2 / 11 * second) + fourth * (2 / 13 + 2 / 15 * second)
    late = 2 / 17 + 2 / 19 * second
    return (early + eighth * (middle + eighth * late)) * ratio + np.int32(exponent) * _LN2
