"""Rows' weights: a weight of 0 leaves a row out, and a weight of 3 counts it three times."""

from collections.abc import Sequence

import numpy as np

from metasearch.support.arrays import Flags, Floats, Split


def weighted_median(numbers: Floats, weights: Floats) -> float:
    """Return the median, as if each number were repeated by its weight. Their scale is free."""
    if not np.ptp(weights):  # This needs no sort.
        return float(np.median(numbers))
    order = np.argsort(numbers)
    shares = weights[order].cumsum() / weights.sum()
    # Where the halves balance but for rounding, the median lies between two numbers.
    middle = np.searchsorted(shares, [0.5 - 1e-12, 0.5 + 1e-12])
    return float(numbers[order[middle]].mean())


def splits_among(splits: Sequence[Split], kept: Flags) -> list[Split]:
    """Restate splits of all rows for a table of the `kept` rows, but for any that lose a side."""
    places = kept.cumsum() - 1
    pairs = [(places[train[kept[train]]], places[test[kept[test]]]) for train, test in splits]
    return [(train, test) for train, test in pairs if len(train) and len(test)]
