"""scikit-learn's metrics, computed for several folds at once.

`outputs` has a row for each class, or one row for a regression, with the folds' test rows side by
side: fold `k` owns `ends[k]:ends[k + 1]`. `kind` is one of the constants below.

`error_bounds[k]` is how far the real estimator's outputs may be from these. A fold scores NaN if
its bound is NaN, or if an error that large could change its score.
"""

import numpy as np

from metasearch.kernels.compiling import Floats, Ints, kernel
from metasearch.kernels.elementary import exp, log
from metasearch.kernels.primitives import add_at, at_once, count_true, select, square, unsigned
from metasearch.kernels.vectors import dot

#: The kinds of `score_labels`.
ACCURACY, BALANCED_ACCURACY, MATTHEWS, F1, PRECISION, RECALL, JACCARD = range(7)
#: Ways to average over classes. A number from 0 up is the one class that counts.
MACRO, WEIGHTED = -1, -2
#: The kinds of `score_probabilities`, of `score_ranking` and of `score_regression`.
LOG_LOSS, BRIER = range(2)
ROC_AUC, AVERAGE_PRECISION = range(2)
R2, SQUARED, ROOT_SQUARED, ABSOLUTE, RELATIVE = range(5)

_EPSILON = 2.0**-52
#: A row whose two best classes are closer than this could go either way, unless outputs are exact.
_TOO_CLOSE = 1e-7
#: The outputs' errors may move a score by this much.
_NEGLIGIBLE = 1e-7


@kernel
def score_labels(
    outputs: Floats,
    error_bounds: Floats,
    ends: Ints,
    truth: Ints,
    weights: Floats,
    kind: int,
    average: int,
) -> Floats:
    """Score each fold's predicted classes: accuracy, F1 and the like.

    The predicted class is the one with the largest output, and the first of equals.
    """
    scores = np.full(len(error_bounds), np.nan)
    for fold, error_bound in enumerate(error_bounds):
        # For each class: the weight that is in it, predicted as it and both, and if it occurs.
        counts, margin = (
            np.zeros((4, len(outputs))),
            max(error_bound, _TOO_CLOSE) if error_bound else -1.0,
        )
        if error_bound != error_bound:
            continue
        in_class, predicted, hits, occurs = counts[0], counts[1], counts[2], counts[3]
        n_certain = 0
        for row in at_once(unsigned(ends[fold]), unsigned(ends[fold + 1])):
            best, second, label = outputs[0, row], -np.inf, unsigned(0)
            for k in range(1, len(outputs)):
                value = outputs[k, row]
                is_better = value > best
                lesser = select(is_better, best, value)
                second = select(lesser > second, lesser, second)
                best, label = select(is_better, value, best), select(is_better, unsigned(k), label)
            n_certain += count_true(best - second > margin * (1 + abs(best)))
            actual = unsigned(truth[row])
            add_at(in_class, actual, weights[row])
            add_at(predicted, label, weights[row])
            add_at(hits, actual, weights[row] * (actual == label))
            occurs[actual] = occurs[label] = 1.0
        if n_certain == ends[fold + 1] - ends[fold]:
            scores[fold] = _metric_from_counts(counts, kind, average)
    return scores


@kernel
def _metric_from_counts(counts: Floats, kind: int, average: int) -> float:
    """Compute a classification metric from the margins and diagonal of a confusion matrix."""
    total = correct = cross_products = actual_squares = predicted_squares = weighted_sum = (
        total_weight
    ) = 0.0
    for k in range(counts.shape[1]):
        actual, predicted, hits = counts[0, k], counts[1, k], counts[2, k]
        total, correct, cross_products = (
            total + actual,
            correct + hits,
            cross_products + actual * predicted,
        )
        actual_squares += actual * actual
        predicted_squares += predicted * predicted
        denominator = predicted if kind == PRECISION else actual
        if kind in (F1, JACCARD):
            denominator = (actual + predicted) / 2 if kind == F1 else actual + predicted - hits
        class_weight = (
            actual
            if average == WEIGHTED
            else counts[3, k]
            if average == MACRO
            else 1.0 * (k == average)
        )
        class_weight = 1.0 * (actual > 0) if kind == BALANCED_ACCURACY else class_weight
        weighted_sum, total_weight = (
            weighted_sum + (class_weight * hits / denominator if denominator else 0.0),
            total_weight + class_weight,
        )
    if kind == MATTHEWS:
        spread = (total * total - actual_squares) * (total * total - predicted_squares)
        return (
            (correct * total - cross_products) / np.sqrt(spread)
            if spread > 1e-14 * square(square(total))
            else 0.0
        )
    return correct / total if kind == ACCURACY else weighted_sum / total_weight


@kernel
def softmax(decisions: Floats) -> Floats:
    """Turn decision values, a row for each class, into probabilities.

    Of two classes, the first one's decision values are taken to be 0.
    """
    n_classes, n_rows = decisions.shape
    probabilities = np.empty((n_classes, n_rows))
    if n_classes == 2:  # As the estimators round it, which shows in the log of a tiny probability.
        for row in at_once(n_rows):
            power = -decisions[1, row]
            probabilities[1, row] = 1 / (1 + exp(select(power > 300.0, 300.0, power)))
        for row in at_once(n_rows):
            probabilities[0, row] = 1 - probabilities[1, row]
        return probabilities
    largest, totals = decisions[0].copy(), np.zeros(n_rows)
    for k in range(1, n_classes):
        for row in at_once(n_rows):
            largest[row] = select(decisions[k, row] > largest[row], decisions[k, row], largest[row])
    for k in range(n_classes):
        for row in at_once(n_rows):
            probabilities[k, row] = exp(decisions[k, row] - largest[row])
            totals[row] += probabilities[k, row]
    for k in range(n_classes):
        for row in at_once(n_rows):
            probabilities[k, row] /= totals[row]
    return probabilities


@kernel
def score_probabilities(
    probabilities: Floats, error_bounds: Floats, ends: Ints, truth: Ints, weights: Floats, kind: int
) -> Floats:
    """Score each fold's predicted probabilities by negative log loss or Brier score."""
    scores, losses = np.full(len(error_bounds), np.nan), np.zeros(len(truth))
    if kind == LOG_LOSS:
        for row in at_once(len(truth)):
            losses[row] = probabilities[unsigned(truth[row]), row]
        for row in at_once(len(truth)):
            chance = select(losses[row] < _EPSILON, _EPSILON, losses[row])
            losses[row] = -log(select(chance > 1 - _EPSILON, 1 - _EPSILON, chance))
    else:
        share = 0.5 if len(probabilities) == 2 else 1.0
        for k in range(len(probabilities)):
            for row in at_once(len(truth)):
                losses[row] += share * square(probabilities[k, row] - (truth[row] == k))
    for fold, error_bound in enumerate(error_bounds):
        # A mean moves far less than its least certain row.
        if error_bound <= 100 * _NEGLIGIBLE:
            rows = slice(ends[fold], ends[fold + 1])
            scores[fold] = -_weighted_mean(losses[rows], weights[rows])
    return scores


@kernel
def _weighted_mean(values: Floats, weights: Floats) -> float:
    return dot(values, weights) / dot(weights, np.ones(len(weights)))


@kernel
def score_ranking(
    values: Floats,
    order: Ints,
    error_bound: float,
    unit: float,
    truth: Ints,
    weights: Floats,
    label: int,
    kind: int,
    X: Floats,
    columns: Ints,
    first: int,
    untied_from: Ints,
) -> float:
    """Score one fold's ranking of class `label` against the rest: ROC AUC or average precision.

    `order` sorts `values`, the lowest first. The fold's rows start at `first` in `X`.

    Values within `error_bound * (unit + abs(value))` of each other could be in any order, unless
    their rows are equal in `columns`, and those are fewer than the rows' `untied_from`. The score
    is NaN if such swaps could move it noticeably.
    """
    true_positives = false_positives = score = at_stake = hits = misses = 0.0
    near_hits = near_misses = 0.0
    unsure = False
    for position in range(len(order) - 1, -1, -1):
        row, next_row = unsigned(order[position]), unsigned(order[position - 1])
        hit = weights[row] * (truth[row] == label)
        hits, misses = hits + hit, misses + (weights[row] - hit)
        gap = values[row] - values[next_row] if position else np.inf
        if gap == 0:
            if error_bound > 0:
                unsure |= len(columns) >= min(untied_from[row], untied_from[next_row])
            for column in columns[: len(columns) * (error_bound > 0 and not unsure)]:
                unsure |= X[column, first + np.int64(row)] != X[column, first + np.int64(next_row)]
            continue
        true_positives, false_positives = true_positives + hits, false_positives + misses
        if kind == ROC_AUC:
            score += misses * (true_positives - hits / 2)
        elif true_positives > 0:
            score += hits * true_positives / (true_positives + false_positives)
        near_hits, near_misses, hits, misses = near_hits + hits, near_misses + misses, 0.0, 0.0
        if gap <= error_bound * (unit + abs(values[row])):
            unsure = True
            continue
        if unsure and kind == ROC_AUC:
            at_stake += near_hits * near_misses
        elif unsure and near_hits and false_positives:
            at_stake += near_hits * (near_hits + near_misses) / (true_positives + false_positives)
        near_hits, near_misses, unsure = 0.0, 0.0, False
    normaliser = true_positives * false_positives if kind == ROC_AUC else true_positives
    return (
        np.float64(score) / normaliser
        if error_bound == error_bound and at_stake <= _NEGLIGIBLE * normaliser
        else np.nan
    )


@kernel
def score_regression(
    outputs: Floats, error_bounds: Floats, ends: Ints, truth: Floats, weights: Floats, kind: int
) -> Floats:
    """Score each fold's predicted numbers by R squared or a negated mean error."""
    scores, losses = np.full(len(error_bounds), np.nan), np.empty(len(truth))
    for row in at_once(len(truth)):
        error, size = abs(outputs[0, row] - truth[row]), abs(truth[row])
        if kind == RELATIVE:
            error = error / select(size < _EPSILON, _EPSILON, size)
        losses[row] = error if kind >= ABSOLUTE else error * error
    for fold, error_bound in enumerate(error_bounds):
        rows = slice(ends[fold], ends[fold + 1])
        loss = _weighted_mean(losses[rows], weights[rows])
        if kind == R2:
            mean = _weighted_mean(truth[rows], weights[rows])
            for row in at_once(unsigned(ends[fold]), unsigned(ends[fold + 1])):
                losses[row] = square(truth[row] - mean)
            score = 1 - loss / _weighted_mean(losses[rows], weights[rows])
        else:
            score = -np.sqrt(loss) if kind == ROOT_SQUARED else -loss
        scores[fold] = score if error_bound == error_bound else np.nan
    return scores
