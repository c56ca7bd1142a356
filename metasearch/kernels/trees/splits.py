"""The best split of a node along one column, from its rows in that column's order.

All sums are of whole numbers, so their order does not matter. A quick test rules out most splits;
the rest get scikit-learn's measure, rounded as it rounds, because that decides between equals.

An entry is a row's number times two, plus one if its class is odd.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasearch.kernels.compiling import Floats, Ints, inlined, strict

GINI, ENTROPY, SQUARED_ERROR = range(3)
#: The quick tests err on the safe side by this share.
_SLACK = 1e-9
_CHUNK = 16
_ONE = np.uint64(1)

Entries = NDArray[np.uint32]
Values = NDArray[np.float32]


class Rules(NamedTuple):
    criterion: int
    #: Two classes, by Gini, without weights.
    plain: bool
    most_depth: int
    most_columns: int
    fewest_to_split: int
    fewest_in_leaf: int
    lightest_leaf: float
    least_gain: float
    #: Values that differ by no more are equal.
    tie: Any
    seed: int


@inlined
def _apart(values: Values, column: Any, below: Any, above: Any, tie: float) -> bool:
    """Whether a threshold fits between two entries. One fits before a gap, but none after."""
    low, high = values[column, below >> _ONE], values[column, above >> _ONE]
    return low == low and not high <= low + tie


@strict
def impurity(criterion: int, sums: Ints, weight: float, squares: float) -> float:
    """`sums` has each class's weight, or the weighted sum of a number."""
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
def _weighed_gini(ones: float, size: float) -> float:
    return size * (1.0 - ((size - ones) * (size - ones) + ones * ones) / (size * size))


@inlined
def best_of_two_classes(
    work: Entries, line: Any, start: int, size: int, values: Values, column: Any,
    all_ones: int, rules: Rules, best: float,
) -> tuple[float, int]:  # fmt: skip
    """The merit and the number of rows on the left of a split that beats `best`; else 0 rows.

    The merit rises with `lead**2 / (left * right)`, where `lead` is `size` times the surplus of
    ones on the left.
    """
    unsplit = 2.0 * all_ones * (size - all_ones) / size
    bar = (best + unsplit - _SLACK * size) * size / 2
    place = 0
    ones: Any = 0
    for first in range(0, size - 1, _CHUNK):
        at, last = np.uint64(start + first), min(first + _CHUNK, size - 1)
        if last - first == _CHUNK:
            more: Any = 0
            for offset in range(_CHUNK):
                more += np.int64(work[line, at + np.uint64(offset)] & 1)
            lead = ones * size - first * all_ones
            reach = float(max(lead + more * (size - all_ones), (_CHUNK - more) * all_ones - lead))
            if reach * reach < bar * min((first + 1) * (size - first - 1), last * (size - last)):
                ones += more
                continue
        for left in range(first + 1, last + 1):
            entry = work[line, at]
            at += _ONE
            ones += np.int64(entry & 1)
            surplus, right = float(ones * size - left * all_ones), size - left
            if surplus * surplus < bar * (left * right) or min(left, right) < rules.fewest_in_leaf:
                continue
            if _apart(values, column, entry, work[line, at], rules.tie):
                merit = -_weighed_gini(float(all_ones - ones), float(right))
                merit -= _weighed_gini(float(ones), float(left))
                if merit > best:
                    best, place = merit, left
                    bar = (best + unsplit - _SLACK * size) * size / 2
    return best, place


@inlined
def best_of_any(
    work: Entries, line: Any, start: int, size: int, values: Values, column: Any,
    rows: Ints, sums: Ints, weight: int, entropies: Floats, rules: Rules, best: float,
) -> tuple[float, int]:  # fmt: skip
    """As above. `sums` has the node's own and two spare rows. `entropies[n]` is `n * log2(n)`."""
    n_sums, place, on_left = sums.shape[1], 0, 0
    # If most rows have the least value, as in a 0/1 column, their sums follow from the others'.
    skipped, least = 0, values[column, work[line, start] >> _ONE]
    if values[column, work[line, start + size // 2] >> _ONE] == least:
        skipped, on_left = size, weight
    for k in range(n_sums):
        sums[1, k] = sums[0, k] if skipped else 0
    while skipped:
        skipped -= 1
        row = work[line, np.uint64(start + skipped)] >> _ONE
        sums[1, np.uint64(rows[row, 0])] -= rows[row, 1]
        on_left -= rows[row, 2]
        if values[column, row] == least:
            break
    for left in range(skipped + 1, size - rules.fewest_in_leaf + 1):
        at = np.uint64(start + left)
        entry = work[line, at - _ONE]
        row = entry >> _ONE
        sums[1, np.uint64(rows[row, 0])] += rows[row, 1]
        on_left += rows[row, 2]
        if not _apart(values, column, entry, work[line, at], rules.tie):
            continue
        on_right, here, there = weight - on_left, 0.0, 0.0
        if left < rules.fewest_in_leaf or min(on_left, on_right) < rules.lightest_leaf:
            continue
        for k in range(n_sums):
            mine, others = sums[1, k], sums[0, k] - sums[1, k]
            sums[2, k] = others
            if rules.criterion == ENTROPY:
                here += entropies[np.uint64(mine)] + entropies[np.uint64(others)]
            else:
                here, there = here + float(mine) * mine, there + float(others) * others
        if rules.criterion == ENTROPY:
            merit = here - entropies[np.uint64(on_left)] - entropies[np.uint64(on_right)]
        else:
            merit = here / on_left + there / on_right
        if rules.criterion != SQUARED_ERROR:
            if merit - weight * (rules.criterion == GINI) < best - _SLACK * weight:
                continue
            merit = -on_right * impurity(rules.criterion, sums[2], float(on_right), 0.0)
            merit -= on_left * impurity(rules.criterion, sums[1], float(on_left), 0.0)
        if merit > best:
            best, place = merit, left
    return best, place
