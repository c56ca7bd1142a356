"""Standardising columns."""

import numpy as np

from metasearch.support.arrays import Floats, Ints


def centre_and_scale(X: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """Return each column's weighted mean and standard deviation. The `shares` add up to 1.

    A column that varies only by rounding gets an infinite scale, which turns it into zeros.
    """
    centre = X[0] + shares @ (X - X[0])
    scale = np.sqrt(shares @ (X - centre) ** 2)
    return centre, np.where(scale > 1e-14 * np.abs(centre), scale, np.inf)


def group_means(X: Floats, groups: Ints, weights: Floats) -> Floats:
    """Return, for each row, the weighted means of the columns in the row's group."""
    numbers = np.unique(groups, return_inverse=True)[1]
    sums = np.zeros((numbers.max() + 1, X.shape[1]))
    np.add.at(sums, numbers, X * weights[:, None])
    return (sums / np.bincount(numbers, weights).clip(1e-300)[:, None])[numbers]
