"""scikit-learn's scorers by name, computed from a model's outputs on the test rows."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from metasearch.kernels import metrics
from metasearch.objectives.cv.shortcuts.product_probe import widths_that_untie
from metasearch.support.arrays import Floats, Ints

#: Stands for the class labelled 1, which the scorers of two classes take as the positive one.
_LABEL_ONE = -3
_BY_CLASS = {
    "f1": metrics.F1,
    "precision": metrics.PRECISION,
    "recall": metrics.RECALL,
    "jaccard": metrics.JACCARD,
}
_AVERAGES = {"": _LABEL_ONE, "_macro": metrics.MACRO, "_weighted": metrics.WEIGHTED}
#: The scorers of predicted classes. Here and in `OF_RANKING`: the kernel's kind and average.
OF_LABELS = {
    "accuracy": (metrics.ACCURACY, metrics.MACRO),
    "balanced_accuracy": (metrics.BALANCED_ACCURACY, metrics.MACRO),
    "matthews_corrcoef": (metrics.MATTHEWS, metrics.MACRO),
    **{
        f"{name}_micro": (metrics.ACCURACY, metrics.MACRO) for name in ("f1", "precision", "recall")
    },
    **{
        name + end: (kind, average)
        for name, kind in _BY_CLASS.items()
        for end, average in _AVERAGES.items()
    },
}
OF_PROBABILITIES = {"neg_log_loss": metrics.LOG_LOSS, "neg_brier_score": metrics.BRIER}
OF_RANKING = {
    "roc_auc": (metrics.ROC_AUC, 1),
    "average_precision": (metrics.AVERAGE_PRECISION, _LABEL_ONE),
    "roc_auc_ovr": (metrics.ROC_AUC, metrics.MACRO),
    "roc_auc_ovr_weighted": (metrics.ROC_AUC, metrics.WEIGHTED),
}
#: The scorers that need only the sum of squared errors.
OF_SQUARES = {
    "r2": metrics.R2,
    "neg_mean_squared_error": metrics.SQUARED,
    "neg_root_mean_squared_error": metrics.ROOT_SQUARED,
}
OF_NUMBERS = OF_SQUARES | {
    "neg_mean_absolute_error": metrics.ABSOLUTE,
    "neg_mean_absolute_percentage_error": metrics.RELATIVE,
}
_NO_ROWS, _NO_COLUMNS = np.empty((0, 0)), np.empty(0, np.int64)


def supported(metric: str, classes: NDArray | None) -> bool:
    """Tell whether a kernel computes this scorer for these classes, or for numbers if None."""
    if classes is None:
        return metric in OF_NUMBERS
    if metric not in OF_LABELS | OF_RANKING:
        return metric in OF_PROBABILITIES
    average = (OF_LABELS | OF_RANKING)[metric][1]
    if average in (metrics.MACRO, metrics.WEIGHTED):
        return True
    return len(classes) == 2 and (average != _LABEL_ONE or 1 in classes.tolist())


class CompiledMetric:
    """One of scikit-learn's scorers, computed by a kernel on the test rows of some folds.

    `y` holds numbers, or positions in `classes`. A classifier's outputs are decision values, whose
    softmax is the probabilities, if `decisions` is true; or else the probabilities themselves.
    `layouts` are the orders in memory in which the estimator may get the test rows.
    """

    def __init__(
        self,
        metric: str,
        y: NDArray,
        classes: NDArray | None,
        weights: Floats,
        tests: Sequence[NDArray],
        decisions: bool,
        layouts: str,
    ) -> None:
        self._metric, self._decisions = metric, decisions
        rows = np.concatenate(tests)
        self.ends = np.cumsum([0, *map(len, tests)])
        self._truth, self._weights = y[rows], weights[rows]
        self._kind, self._average = (OF_LABELS | OF_RANKING).get(metric, (0, 0))
        if classes is not None and self._average == _LABEL_ONE:
            self._average = classes.tolist().index(1)
        self._untied_from = [_NO_COLUMNS] * len(tests)
        if decisions and classes is not None and metric in OF_RANKING:
            n_outputs = 1 if len(classes) == 2 else len(classes)
            self._untied_from = [widths_that_untie(len(test), n_outputs, layouts) for test in tests]
        # Where the scorer warns, fails or has a convention, the answer is left to it.
        counted = (np.unique(y[test][weights[test] > 0]) for test in tests)
        fewest = 2 if metric == "r2" else 1
        if classes is not None and metric not in OF_LABELS:
            fewest = len(classes)
        self._undefined = np.array([0.0 if len(values) >= fewest else np.nan for values in counted])

    def __call__(
        self,
        outputs: Floats,
        error_bounds: Floats,
        X: Floats = _NO_ROWS,
        columns: Ints = _NO_COLUMNS,
    ) -> list[float]:
        """Score each fold, or give NaN where errors within its bound could change the score.

        A metric of rankings needs the test rows, as `columns` of `X`, to recognise true ties.
        """
        metric, error_bounds = self._metric, error_bounds + self._undefined
        folds = error_bounds, self.ends, self._truth, self._weights
        if metric in OF_LABELS:
            return metrics.score_labels(outputs, *folds, self._kind, self._average).tolist()
        if metric in OF_NUMBERS:
            return metrics.score_regression(outputs, *folds, OF_NUMBERS[metric]).tolist()
        if self._decisions and (metric in OF_PROBABILITIES or self._average < 0):
            outputs = metrics.softmax(outputs)
        if metric in OF_PROBABILITIES:
            return metrics.score_probabilities(outputs, *folds, OF_PROBABILITIES[metric]).tolist()
        return [
            self._score_ranking(outputs, error_bound, fold, X, columns)
            for fold, error_bound in enumerate(error_bounds.tolist())
        ]

    def _score_ranking(
        self, outputs: Floats, error_bound: float, fold: int, X: Floats, columns: Ints
    ) -> float:
        """Score one fold by ROC AUC or average precision."""
        first, last = self.ends[fold : fold + 2].tolist()
        truth, weights = self._truth[first:last], self._weights[first:last]

        def against_the_rest(values: Floats, label: int, unit: float) -> float:
            return metrics.score_ranking(
                values, values.argsort(), error_bound, unit, truth, weights, label, self._kind, X,
                columns, first, self._untied_from[fold],
            )  # fmt: skip

        if self._average == 0 and self._decisions:
            return against_the_rest(-outputs[1, first:last], 0, 1.0)
        if self._average >= 0:
            return against_the_rest(outputs[self._average, first:last], self._average, 1.0)
        if len(outputs) == 2:
            return against_the_rest(outputs[1, first:last], 1, 0.0)
        by_class = [against_the_rest(row[first:last], k, 0.0) for k, row in enumerate(outputs)]
        if self._average == metrics.MACRO:
            return sum(by_class) / len(by_class)
        return float(np.bincount(truth, weights, len(by_class)) @ by_class / weights.sum())
