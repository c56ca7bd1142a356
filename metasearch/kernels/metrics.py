"""scikit-learn's metrics, for several folds at once.

`outputs` has a row for each class, or one for a number, and the folds' test rows side by side:
fold `k` owns `ends[k]:ends[k + 1]`. `doubts[k]` is how far the estimator's outputs may be from
these. A fold scores NaN if its doubt is NaN, or could change its score.
"""

import numpy as np

from metasearch.kernels.compiling import Floats, Ints, kernel
from metasearch.kernels.elementary import exp, log

ACCURACY, BALANCED_ACCURACY, MATTHEWS, F1, PRECISION, RECALL, JACCARD = range(7)
#: Ways to average over classes. A number from 0 up is the one class that counts.
MACRO, WEIGHTED = -1, -2
LOG_LOSS, BRIER = range(2)
ROC_AUC, AVERAGE_PRECISION = range(2)
R2, SQUARED, ROOT_SQUARED, ABSOLUTE, RELATIVE = range(5)

_EPSILON = 2.0**-52
#: A row whose two best classes are closer than this could go either way, unless outputs are exact.
_TOO_CLOSE = 1e-7
#: Doubt may move a score by this much.
_NEGLIGIBLE = 1e-7


@kernel
def of_labels(
    outputs: Floats, doubts: Floats, ends: Ints, truth: Ints, weights: Floats, kind: int, mean: int
) -> Floats:
    """The predicted class has the largest output, and is the first of equals."""
    scores = np.full(len(doubts), np.nan)
    for fold, doubt in enumerate(doubts):
        # For each class: the weight that is in it, predicted as it and both, and if it occurs.
        counts, close = np.zeros((4, len(outputs))), max(doubt, _TOO_CLOSE) if doubt else -1.0
        sure = doubt == doubt
        for row in range(np.uint64(ends[fold]), np.uint64(ends[fold + sure])):
            best, second, label = outputs[0, row], -np.inf, np.uint64(0)
            for k in range(1, len(outputs)):
                value = outputs[k, row]
                second, label = (
                    max(second, min(best, value)),
                    np.uint64(k) if value > best else label,
                )
                best = max(best, value)
            sure &= best - second > close * (1 + abs(best))
            own = np.uint64(truth[row])
            counts[0, own] += weights[row]
            counts[1, label] += weights[row]
            counts[2, own] += weights[row] * (own == label)
            counts[3, own] = counts[3, label] = 1.0
        if sure:
            scores[fold] = _from_counts(counts, kind, mean)
    return scores


@kernel
def _from_counts(counts: Floats, kind: int, mean: int) -> float:
    total = right = across = actual_squares = predicted_squares = summed = shares = 0.0
    for k in range(counts.shape[1]):
        actual, predicted, hits = counts[0, k], counts[1, k], counts[2, k]
        total, right, across = total + actual, right + hits, across + actual * predicted
        actual_squares += actual * actual
        predicted_squares += predicted * predicted
        whole = predicted if kind == PRECISION else actual
        if kind in (F1, JACCARD):
            whole = (actual + predicted) / 2 if kind == F1 else actual + predicted - hits
        share = actual if mean == WEIGHTED else counts[3, k] if mean == MACRO else 1.0 * (k == mean)
        share = 1.0 * (actual > 0) if kind == BALANCED_ACCURACY else share
        summed, shares = summed + (share * hits / whole if whole else 0.0), shares + share
    if kind == MATTHEWS:
        spread = (total * total - actual_squares) * (total * total - predicted_squares)
        return (right * total - across) / np.sqrt(spread) if spread > 1e-14 * total**4 else 0.0
    return right / total if kind == ACCURACY else summed / shares


@kernel
def softmax(decisions: Floats) -> Floats:
    n_classes, n_rows = decisions.shape
    shares = np.empty((n_classes, n_rows))
    if n_classes == 2:  # As the estimators round it, which shows in the log of a tiny share.
        for row in range(n_rows):
            shares[1, row] = 1 / (1 + exp(min(-decisions[1, row], 300.0)))
        for row in range(n_rows):
            shares[0, row] = 1 - shares[1, row]
        return shares
    largest, totals = decisions[0].copy(), np.zeros(n_rows)
    for k in range(1, n_classes):
        for row in range(n_rows):
            largest[row] = max(largest[row], decisions[k, row])
    for k in range(n_classes):
        for row in range(n_rows):
            shares[k, row] = exp(decisions[k, row] - largest[row])
            totals[row] += shares[k, row]
    for k in range(n_classes):
        for row in range(n_rows):
            shares[k, row] /= totals[row]
    return shares


@kernel
def of_shares(
    shares: Floats, doubts: Floats, ends: Ints, truth: Ints, weights: Floats, kind: int
) -> Floats:
    scores = np.full(len(doubts), np.nan)
    for fold, doubt in enumerate(doubts):
        rows, loss, total = range(np.uint64(ends[fold]), np.uint64(ends[fold + 1])), 0.0, 0.0
        for row in rows:
            total += weights[row]
        if kind == LOG_LOSS:
            for row in rows:
                own = shares[np.uint64(truth[row]), row]
                loss -= weights[row] * log(min(max(own, _EPSILON), 1 - _EPSILON))
        else:
            for k in range(len(shares)):
                for row in rows:
                    loss += weights[row] * (shares[k, row] - (truth[row] == k)) ** 2
            loss /= 2 if len(shares) == 2 else 1
        # A mean moves far less than its most doubtful row.
        if doubt <= 100 * _NEGLIGIBLE:
            scores[fold] = -loss / total
    return scores


@kernel
def of_ranking(
    values: Floats,
    order: Ints,
    doubt: float,
    unit: float,
    truth: Ints,
    weights: Floats,
    label: int,
    kind: int,
    X: Floats,
    columns: Ints,
    first: int,
) -> float:
    """One fold, whose rows start at `first` in `X`. `order` sorts its values, the lowest first.

    Values within `doubt * (unit + abs(value))` could be in any order, unless their rows are equal.
    """
    found = passed = score = stake = hits = misses = 0.0
    near_hits = near_misses = 0.0
    unsure = False
    for at in range(len(order) - 1, -1, -1):
        row, after = np.uint64(order[at]), np.uint64(order[at - 1])
        hit = weights[row] * (truth[row] == label)
        hits, misses = hits + hit, misses + (weights[row] - hit)
        gap = values[row] - values[after] if at else np.inf
        if gap == 0:
            for column in columns[: len(columns) * (doubt > 0 and not unsure)]:
                unsure |= X[column, first + np.int64(row)] != X[column, first + np.int64(after)]
            continue
        found, passed = found + hits, passed + misses
        if kind == ROC_AUC:
            score += misses * (found - hits / 2)
        elif found > 0:
            score += hits * found / (found + passed)
        near_hits, near_misses, hits, misses = near_hits + hits, near_misses + misses, 0.0, 0.0
        if gap <= doubt * (unit + abs(values[row])):
            unsure = True
            continue
        if unsure and kind == ROC_AUC:
            stake += near_hits * near_misses
        elif unsure and near_hits and passed:
            stake += near_hits * (near_hits + near_misses) / (found + passed)
        near_hits, near_misses, unsure = 0.0, 0.0, False
    whole = found * passed if kind == ROC_AUC else found
    return score / whole if doubt == doubt and stake <= _NEGLIGIBLE * whole else np.nan


@kernel
def of_numbers(
    outputs: Floats, doubts: Floats, ends: Ints, truth: Floats, weights: Floats, kind: int
) -> Floats:
    scores = np.full(len(doubts), np.nan)
    for fold, doubt in enumerate(doubts):
        rows = range(np.uint64(ends[fold]), np.uint64(ends[fold + 1]))
        loss = total = mean = spread = 0.0
        for row in rows:
            error = abs(outputs[0, row] - truth[row])
            if kind == RELATIVE:
                error /= max(abs(truth[row]), _EPSILON)
            loss += weights[row] * (error if kind >= ABSOLUTE else error * error)
            total, mean = total + weights[row], mean + weights[row] * truth[row]
        if kind == R2:
            for row in rows:
                spread += weights[row] * (truth[row] - mean / total) ** 2
            score = 1 - loss / spread
        else:
            score = -np.sqrt(loss / total) if kind == ROOT_SQUARED else -loss / total
        scores[fold] = score if doubt == doubt else np.nan
    return scores
