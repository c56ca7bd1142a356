"""A decision tree grown from columns that were sorted once, node for node as scikit-learn's.

Between equally good splits the estimator takes the column that it drew first, so the draws are
made as it makes them. Test rows go down with the training rows, and no tree is stored.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasearch.kernels.compiling import Floats, Ints, always_compiled, inlined
from metasearch.kernels.trees.splits import (
    SQUARED_ERROR,
    ColumnValues,
    RowEntries,
    TreeSettings,
    best_of_any,
    best_of_two_classes,
    impurity,
)

_EPSILON = 2.0**-52
_ONE = np.uint64(1)


@always_compiled
def grow(
    values: ColumnValues,
    order: RowEntries,
    columns: Ints,
    rows: Ints,
    test_rows: Ints,
    entropies: Floats,
    settings: TreeSettings,
    outputs: Floats,
) -> Floats:
    """Grow a tree depth first, and fill `outputs` with the test rows' class shares or means.

    Returns each column's total decrease in impurity. `order` has each column's entries, sorted with
    NaN last. `rows` has each row's class, the amount that it adds to that class's sum, its weight
    (0 unless it trains) and its target.
    """
    count, n_sums = len(columns), len(outputs)
    sides, n_rows = np.empty(len(rows), np.uint8), 0
    for row in range(len(rows)):
        sides[row] = rows[row, 2] > 0
        n_rows += rows[row, 2] > 0
    # A line for each column, one that always holds the node's rows, and one for scratch.
    work = np.empty((count + 2, n_rows + 1), np.uint32)
    for line in range(count + 1):
        source, filled = np.uint64(columns[line % count]), np.uint64(0)
        for i in range(np.uint64(len(rows))):
            entry = work[np.uint64(line), filled] = order[source, i]
            filled += np.uint64(sides[entry >> _ONE])

    test_order, lines, constant = np.arange(len(test_rows)), np.arange(count), np.arange(count)
    sums, gains = np.empty((3, n_sums), np.int64), np.zeros(count)
    generator, root_weight = np.full(1, settings.seed, np.int64), 0.0
    stack = [(0, n_rows, 0, len(test_rows), 0, 0)]
    while stack:
        start, end, first, last, depth, n_constant = stack.pop()
        weight, node_impurity = _sum_rows(work[count, start:end], rows, settings.criterion, sums[0])
        root_weight = max(root_weight, weight)
        line, gaps_left, threshold = -1, False, 0.0
        if _may_split(settings, end - start, depth, weight, node_impurity):
            line, threshold, gaps_left, n_constant = _best_split(
                work, start, end - start, values, columns, rows, sums, int(weight), entropies,
                settings, lines, constant, n_constant, generator,
            )  # fmt: skip
        if line >= 0:
            split_values = values[columns[line]]
            for entry in work[count, start:end]:
                sides[entry >> _ONE] = _goes_left(split_values[entry >> _ONE], threshold, gaps_left)
            middle = _partition(work, np.int64(count), start, end, sides)
            on_left, left = _sum_rows(work[count, start:middle], rows, settings.criterion, sums[1])
            on_right, right = _sum_rows(work[count, middle:end], rows, settings.criterion, sums[2])
            gain = node_impurity - on_right / weight * right - on_left / weight * left
            if weight / root_weight * gain + _EPSILON >= settings.min_impurity_decrease:
                gains[line] += weight * node_impurity - on_left * left - on_right * right
                if max(left, right) > _EPSILON and depth + 1 < settings.max_depth:
                    for varying in lines[n_constant:]:
                        _partition(work, varying, start, end, sides)
                boundary = first
                for i in range(first, last):
                    if _goes_left(split_values[test_rows[test_order[i]]], threshold, gaps_left):
                        test_order[i], test_order[boundary] = test_order[boundary], test_order[i]
                        boundary += 1
                stack.append((middle, end, boundary, last, depth + 1, n_constant))
                stack.append((start, middle, first, boundary, depth + 1, n_constant))
                continue
        for k in range(n_sums):
            for i in range(first, last):
                outputs[k, test_order[i]] = sums[0, k] / weight
    for line in range(count):
        gains[line] /= root_weight
    return gains


@inlined
def _may_split(
    settings: TreeSettings, size: int, depth: int, weight: float, node_impurity: float
) -> bool:
    """Tell whether a node escapes the stopping rules on size, depth and purity."""
    large = size >= settings.min_samples_split and weight >= 2 * settings.min_weight_leaf
    return large and depth < settings.max_depth and node_impurity > _EPSILON


@inlined
def _goes_left(value: float, threshold: float, gaps_left: bool) -> bool:
    return (value <= threshold) | (gaps_left & (value != value))


@always_compiled
def _sum_rows(entries: RowEntries, rows: Ints, criterion: int, sums: Ints) -> tuple[float, float]:
    """Fill in the `sums` of these rows, and return their weight and impurity."""
    weight = squares = 0
    for k in range(len(sums)):
        sums[k] = 0
    for entry in entries:
        row = entry >> _ONE
        sums[np.uint64(rows[row, 0])] += rows[row, 1]
        weight += rows[row, 2]
        if criterion == SQUARED_ERROR:
            squares += rows[row, 1] * rows[row, 3]
    return float(weight), impurity(criterion, sums, float(weight), float(squares))


@always_compiled
def _partition(work: RowEntries, line: int, start: int, end: int, sides: NDArray[np.uint8]) -> Any:
    """Partition a node's entries in one line stably, left rows first. Return where those end.

    The loop has no branch, since the processor could not predict it.
    """
    source, scratch = np.uint64(line), np.uint64(len(work) - 1)
    left, right = np.uint64(start), np.uint64(0)
    for i in range(np.uint64(start), np.uint64(end)):
        entry = work[source, i]
        side = np.uint64(sides[entry >> _ONE])
        work[source, left] = work[scratch, right] = entry
        left += side
        right += _ONE - side
    for i in range(right):
        work[source, left + i] = work[scratch, i]
    return np.int64(left)


@inlined
def _random_below(generator: Ints, choices: int) -> Any:
    """Draw a number below `choices`, by Marsaglia's xorshift on 32 bits, of which 31 are used."""
    state = generator[0] or 1
    state ^= state << 13 & 0xFFFFFFFF
    state ^= state >> 17
    generator[0] = state = state ^ (state << 5 & 0xFFFFFFFF)
    return np.int64(np.uint32(state & 0x7FFFFFFF) % np.uint32(choices))


@always_compiled
def _best_split(
    work: RowEntries, start: int, size: int, values: ColumnValues, columns: Ints, rows: Ints,
    sums: Ints, weight: int, entropies: Floats, settings: TreeSettings, lines: Ints,
    constant: Ints, inherited: int, generator: Ints,
) -> tuple[int, float, bool, int]:  # fmt: skip
    """Search a node's columns for the best split, drawing them in scikit-learn's random order.

    Returns the split's line (or -1), its threshold, whether NaN goes left, and the number of
    constant lines. `lines` is shuffled as it is drawn from: constant ones gather in front, used
    ones at the back.
    """
    best, winner, threshold, gaps_left = -np.inf, -1, 0.0, False
    unused, skipped, n_constant, draws = len(lines), 0, inherited, 0
    while unused > n_constant and (draws < settings.max_features or unused == len(lines)):
        draws += 1
        newly_constant = n_constant - inherited
        pick = skipped + _random_below(generator, unused - newly_constant - skipped)
        if pick < inherited:
            lines[pick], lines[skipped] = lines[skipped], lines[pick]
            skipped += 1
            continue
        drawn = lines[pick + newly_constant]
        line, column = np.uint64(drawn), np.uint64(columns[drawn])
        low = values[column, work[line, start] >> _ONE]
        high = values[column, work[line, start + size - 1] >> _ONE]
        if low != low or high <= low + settings.tie_tolerance:
            lines[pick + newly_constant], lines[n_constant] = lines[n_constant], drawn
            n_constant += 1
            continue
        unused -= 1
        lines[pick + newly_constant], lines[unused] = lines[unused], drawn
        for gaps_first in range(1 + (high != high)):
            if gaps_first:
                _rotate_gaps(work, drawn, start, size, values[column])
                line = np.uint64(len(work) - 1)
            if settings.binary_gini:
                best, n_left = best_of_two_classes(
                    work, line, start, size, values, column, sums[0, 1], settings, best
                )
            else:
                best, n_left = best_of_any(
                    work, line, start, size, values, column, rows, sums, weight, entropies,
                    settings, best,
                )  # fmt: skip
            if n_left:
                below = np.float64(values[column, work[line, start + n_left - 1] >> _ONE])
                above = np.float64(values[column, work[line, start + n_left] >> _ONE])
                winner, threshold = drawn, below / 2 + above / 2 if above == above else np.inf
                gaps_left = gaps_first == 1 if high != high else 2 * n_left > size
    for i in range(inherited):
        lines[i] = constant[i]
    for i in range(inherited, n_constant):
        constant[i] = lines[i]
    return winner, threshold, gaps_left, n_constant


@always_compiled
def _rotate_gaps(work: RowEntries, line: int, start: int, size: int, values: ColumnValues) -> None:
    """Copy the node's entries to the scratch line, with those of NaN first."""
    gaps = 0
    while np.isnan(values[work[line, start + size - 1 - gaps] >> _ONE]):
        gaps += 1
    for i in range(size):
        moved = i + gaps if i + gaps < size else i + gaps - size
        work[-1, start + moved] = work[line, start + i]
