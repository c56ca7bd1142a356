"""Standardising columns."""

import numpy as np

from metasearch.support.arrays import Floats


def centre_and_scale(X: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """Return each column's weighted mean and standard deviation. The `shares` add up to 1.

    A column that varies only by rounding gets an infinite scale, which turns it into zeros.
    """
    centre = X[0] + shares @ (X - X[0])
    scale = np.sqrt(shares @ (X - centre) ** 2)
    return centre, np.where(scale > 1e-14 * np.abs(centre), scale, np.inf)
