"""A decision tree grown from columns that were sorted once, node for node as scikit-learn's.

Between equally good splits the estimator takes the column that it drew first, so the draws are
made as it makes them. Test rows go down with the training rows, and no tree is stored.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasearch.kernels.compiling import Floats, Ints, inlined, strict
from metasearch.kernels.trees.splits import (
    SQUARED_ERROR,
    Entries,
    Rules,
    Values,
    best_of_any,
    best_of_two_classes,
    impurity,
)

_EPSILON = 2.0**-52
_ONE = np.uint64(1)


@strict
def grow(
    values: Values,
    order: Entries,
    columns: Ints,
    rows: Ints,
    tests: Ints,
    entropies: Floats,
    rules: Rules,
    outputs: Floats,
) -> Floats:
    """Fill in each test row's class shares or mean, and return each column's gain in purity.

    `order` has each column's entries, sorted with gaps last. `rows` has each row's class, the
    amount that it adds to that class's sum, its weight (0 unless it trains) and its target.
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
        for at in range(np.uint64(len(rows))):
            entry = work[np.uint64(line), filled] = order[source, at]
            filled += np.uint64(sides[entry >> _ONE])

    waiting, lines, constant = np.arange(len(tests)), np.arange(count), np.arange(count)
    sums, gains = np.empty((3, n_sums), np.int64), np.zeros(count)
    generator, whole = np.full(1, rules.seed, np.int64), 0.0
    stack = [(0, n_rows, 0, len(tests), 0, 0)]
    while stack:
        start, end, first, last, depth, n_constant = stack.pop()
        weight, mixed = _tally(work[count, start:end], rows, rules.criterion, sums[0])
        whole = max(whole, weight)
        line, gaps_left, threshold = -1, False, 0.0
        if _may_split(rules, end - start, depth, weight, mixed):
            line, threshold, gaps_left, n_constant = _choose(
                work, start, end - start, values, columns, rows, sums, int(weight), entropies,
                rules, lines, constant, n_constant, generator,
            )  # fmt: skip
        if line >= 0:
            along = values[columns[line]]
            for entry in work[count, start:end]:
                sides[entry >> _ONE] = _goes_left(along[entry >> _ONE], threshold, gaps_left)
            middle = _partition(work, np.int64(count), start, end, sides)
            on_left, left = _tally(work[count, start:middle], rows, rules.criterion, sums[1])
            on_right, right = _tally(work[count, middle:end], rows, rules.criterion, sums[2])
            gain = mixed - on_right / weight * right - on_left / weight * left
            if weight / whole * gain + _EPSILON >= rules.least_gain:
                gains[line] += weight * mixed - on_left * left - on_right * right
                if max(left, right) > _EPSILON and depth + 1 < rules.most_depth:
                    for varying in lines[n_constant:]:
                        _partition(work, varying, start, end, sides)
                divide = first
                for at in range(first, last):
                    if _goes_left(along[tests[waiting[at]]], threshold, gaps_left):
                        waiting[at], waiting[divide] = waiting[divide], waiting[at]
                        divide += 1
                stack.append((middle, end, divide, last, depth + 1, n_constant))
                stack.append((start, middle, first, divide, depth + 1, n_constant))
                continue
        for k in range(n_sums):
            for at in range(first, last):
                outputs[k, waiting[at]] = sums[0, k] / weight
    for line in range(count):
        gains[line] /= whole
    return gains


@inlined
def _may_split(rules: Rules, size: int, depth: int, weight: float, mixed: float) -> bool:
    large = size >= rules.fewest_to_split and weight >= 2 * rules.lightest_leaf
    return large and depth < rules.most_depth and mixed > _EPSILON


@inlined
def _goes_left(value: float, threshold: float, gaps_left: bool) -> bool:
    return (value <= threshold) | (gaps_left & (value != value))


@strict
def _tally(entries: Entries, rows: Ints, criterion: int, sums: Ints) -> tuple[float, float]:
    """Fill in the sums of these rows. Returns their weight and impurity."""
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


@strict
def _partition(work: Entries, line: int, start: int, end: int, sides: NDArray[np.uint8]) -> Any:
    """Left rows first, each side still in order. No branch: its way could not be predicted."""
    own, scratch = np.uint64(line), np.uint64(len(work) - 1)
    left, right = np.uint64(start), np.uint64(0)
    for at in range(np.uint64(start), np.uint64(end)):
        entry = work[own, at]
        side = np.uint64(sides[entry >> _ONE])
        work[own, left] = work[scratch, right] = entry
        left += side
        right += _ONE - side
    for at in range(right):
        work[own, left + at] = work[scratch, at]
    return np.int64(left)


@inlined
def _draw(generator: Ints, choices: int) -> Any:
    """Marsaglia's xorshift on 32 bits, of which 31 are used."""
    state = generator[0] or 1
    state ^= state << 13 & 0xFFFFFFFF
    state ^= state >> 17
    generator[0] = state = state ^ (state << 5 & 0xFFFFFFFF)
    return np.int64(np.uint32(state & 0x7FFFFFFF) % np.uint32(choices))


@strict
def _choose(
    work: Entries, start: int, size: int, values: Values, columns: Ints, rows: Ints, sums: Ints,
    weight: int, entropies: Floats, rules: Rules, lines: Ints, constant: Ints, inherited: int,
    generator: Ints,
) -> tuple[int, float, bool, int]:  # fmt: skip
    """The best split's line (or -1), threshold and side for gaps, and the count of constant lines.

    `lines` is shuffled as it is drawn from: constant ones gather in front, used ones at the back.
    """
    best, winner, threshold, gaps_left = -np.inf, -1, 0.0, False
    unused, skipped, n_constant, draws = len(lines), 0, inherited, 0
    while unused > n_constant and (draws < rules.most_columns or unused == len(lines)):
        draws += 1
        found = n_constant - inherited
        pick = skipped + _draw(generator, unused - found - skipped)
        if pick < inherited:
            lines[pick], lines[skipped] = lines[skipped], lines[pick]
            skipped += 1
            continue
        drawn = lines[pick + found]
        line, column = np.uint64(drawn), np.uint64(columns[drawn])
        low = values[column, work[line, start] >> _ONE]
        high = values[column, work[line, start + size - 1] >> _ONE]
        if low != low or high <= low + rules.tie:
            lines[pick + found], lines[n_constant] = lines[n_constant], drawn
            n_constant += 1
            continue
        unused -= 1
        lines[pick + found], lines[unused] = lines[unused], drawn
        for gaps_first in range(1 + (high != high)):
            if gaps_first:
                _rotate_gaps(work, drawn, start, size, values[column])
                line = np.uint64(len(work) - 1)
            if rules.plain:
                best, place = best_of_two_classes(
                    work, line, start, size, values, column, sums[0, 1], rules, best
                )
            else:
                best, place = best_of_any(
                    work, line, start, size, values, column, rows, sums, weight, entropies, rules,
                    best,
                )  # fmt: skip
            if place:
                below = np.float64(values[column, work[line, start + place - 1] >> _ONE])
                above = np.float64(values[column, work[line, start + place] >> _ONE])
                winner, threshold = drawn, below / 2 + above / 2 if above == above else np.inf
                gaps_left = gaps_first == 1 if high != high else 2 * place > size
    for at in range(inherited):
        lines[at] = constant[at]
    for at in range(inherited, n_constant):
        constant[at] = lines[at]
    return winner, threshold, gaps_left, n_constant


@strict
def _rotate_gaps(work: Entries, line: int, start: int, size: int, values: Values) -> None:
    """Copy the node's entries to the scratch line, with the gaps first."""
    gaps = 0
    while np.isnan(values[work[line, start + size - 1 - gaps] >> _ONE]):
        gaps += 1
    for at in range(size):
        moved = at + gaps if at + gaps < size else at + gaps - size
        work[-1, start + moved] = work[line, start + at]
