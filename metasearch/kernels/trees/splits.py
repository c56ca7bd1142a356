"""The best split of a node along one column, by a scan of its rows in that column's order.

All sums are of whole numbers, so their order does not matter. A quick test rules out most splits.
The rest get their `merit`, scikit-learn's proxy for the fall in impurity, rounded as it rounds,
because that decides between equals.

An entry is a row's number times two, plus one if its class is odd. The node's entries in the
column's order are `work[line, start : start + size]`.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasearch.kernels.compiling import Floats, Ints, always_compiled, inlined

GINI, ENTROPY, SQUARED_ERROR = range(3)
#: The quick tests err on the safe side by this share.
_SLACK = 1e-9
_CHUNK = 16
_ONE = np.uint64(1)

RowEntries = NDArray[np.uint32]
ColumnValues = NDArray[np.float32]


class TreeSettings(NamedTuple):
    """A scikit-learn tree's settings, with fractions turned into counts."""

    criterion: int
    #: Two classes, by Gini, without weights.
    binary_gini: bool
    max_depth: int
    max_features: int
    min_samples_split: int
    min_samples_leaf: int
    min_weight_leaf: float
    min_impurity_decrease: float
    #: Values that differ by no more are equal.
    tie_tolerance: Any
    seed: int


@inlined
def _threshold_fits(values: ColumnValues, column: Any, below: Any, above: Any, tie: float) -> bool:
    """Tell whether a threshold fits between two entries: before a NaN one does, but not after."""
    low, high = values[column, below >> _ONE], values[column, above >> _ONE]
    return low == low and not high <= low + tie


@always_compiled
def impurity(criterion: int, sums: Ints, weight: float, squares: float) -> float:
    """Return a node's Gini impurity, entropy or variance.

    `sums` holds each class's weight, or the weighted sum of a numeric target.
    """
    if criterion == SQUARED_ERROR:
        return squares / weight - (sums[0] / weight) * (sums[0] / weight)
    total = 0.0
    for k in range(len(sums)):
        if criterion == GINI:
            total += float(sums[k]) * sums[k]
        elif sums[k]:
            total -= sums[k] / weight * (np.log(sums[k] / weight) / np.log(2.0))
    return 1.0 - total / (weight * weight) if criterion == GINI else total


@inlined
def _weighted_gini(ones: float, size: float) -> float:
    """Return the Gini impurity of two classes, times the number of rows."""
    return size * (1.0 - ((size - ones) * (size - ones) + ones * ones) / (size * size))


@inlined
def best_of_two_classes(
    work: RowEntries, line: Any, start: int, size: int, values: ColumnValues, column: Any,
    all_ones: int, settings: TreeSettings, best: float,
) -> tuple[float, int]:  # fmt: skip
    """Find the best Gini split of two unweighted classes, if its merit beats `best`.

    Returns the merit and the number of rows on the left, or `best` and 0. The merit rises with
    `lead**2 / (left * right)`, where `lead` is `size` times the surplus of ones on the left. A
    chunk of rows is skipped if no order of its ones could give a large enough lead.
    """
    unsplit = 2.0 * all_ones * (size - all_ones) / size
    cutoff = (best + unsplit - _SLACK * size) * size / 2
    best_left = 0
    ones: Any = 0
    for first in range(0, size - 1, _CHUNK):
        position, last = np.uint64(start + first), min(first + _CHUNK, size - 1)
        if last - first == _CHUNK:
            chunk_ones: Any = 0
            for offset in range(_CHUNK):
                chunk_ones += np.int64(work[line, position + np.uint64(offset)] & 1)
            lead = ones * size - first * all_ones
            largest_lead = float(
                max(lead + chunk_ones * (size - all_ones), (_CHUNK - chunk_ones) * all_ones - lead)
            )
            if largest_lead * largest_lead < cutoff * min(
                (first + 1) * (size - first - 1), last * (size - last)
            ):
                ones += chunk_ones
                continue
        for left in range(first + 1, last + 1):
            entry = work[line, position]
            position += _ONE
            ones += np.int64(entry & 1)
            surplus, right = float(ones * size - left * all_ones), size - left
            if (
                surplus * surplus < cutoff * (left * right)
                or min(left, right) < settings.min_samples_leaf
            ):
                continue
            if _threshold_fits(values, column, entry, work[line, position], settings.tie_tolerance):
                merit = -_weighted_gini(float(all_ones - ones), float(right))
                merit -= _weighted_gini(float(ones), float(left))
                if merit > best:
                    best, best_left = merit, left
                    cutoff = (best + unsplit - _SLACK * size) * size / 2
    return best, best_left


@inlined
def best_of_any(
    work: RowEntries, line: Any, start: int, size: int, values: ColumnValues, column: Any,
    rows: Ints, sums: Ints, weight: int, entropies: Floats, settings: TreeSettings, best: float,
) -> tuple[float, int]:  # fmt: skip
    """Find the best split by any criterion and weights, and return as `best_of_two_classes` does.

    `sums` has the node's own sums, then two rows of scratch. `entropies[n]` is `n * log2(n)`.
    """
    n_sums, best_left, on_left = sums.shape[1], 0, 0
    # If most rows have the least value, as in a 0/1 column, their sums follow from the others'.
    skipped, lowest = 0, values[column, work[line, start] >> _ONE]
    if values[column, work[line, start + size // 2] >> _ONE] == lowest:
        skipped, on_left = size, weight
    for k in range(n_sums):
        sums[1, k] = sums[0, k] if skipped else 0
    while skipped:
        skipped -= 1
        row = work[line, np.uint64(start + skipped)] >> _ONE
        sums[1, np.uint64(rows[row, 0])] -= rows[row, 1]
        on_left -= rows[row, 2]
        if values[column, row] == lowest:
            break
    for left in range(skipped + 1, size - settings.min_samples_leaf + 1):
        position = np.uint64(start + left)
        entry = work[line, position - _ONE]
        row = entry >> _ONE
        sums[1, np.uint64(rows[row, 0])] += rows[row, 1]
        on_left += rows[row, 2]
        if not _threshold_fits(values, column, entry, work[line, position], settings.tie_tolerance):
            continue
        on_right, left_term, right_term = weight - on_left, 0.0, 0.0
        if left < settings.min_samples_leaf or min(on_left, on_right) < settings.min_weight_leaf:
            continue
        for k in range(n_sums):
            left_sum, right_sum = sums[1, k], sums[0, k] - sums[1, k]
            sums[2, k] = right_sum
            if settings.criterion == ENTROPY:
                left_term += entropies[np.uint64(left_sum)] + entropies[np.uint64(right_sum)]
            else:
                left_term, right_term = (
                    left_term + float(left_sum) * left_sum,
                    right_term + float(right_sum) * right_sum,
                )
        if settings.criterion == ENTROPY:
            merit = left_term - entropies[np.uint64(on_left)] - entropies[np.uint64(on_right)]
        else:
            merit = left_term / on_left + right_term / on_right
        if settings.criterion != SQUARED_ERROR:
            if merit - weight * (settings.criterion == GINI) < best - _SLACK * weight:
                continue
            merit = -on_right * impurity(settings.criterion, sums[2], float(on_right), 0.0)
            merit -= on_left * impurity(settings.criterion, sums[1], float(on_left), 0.0)
        if merit > best:
            best, best_left = merit, left
    return best, best_left
