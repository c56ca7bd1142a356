"""scikit-learn's scorers by name, computed from a model's outputs on the test rows."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from metasearch.kernels import metrics
from metasearch.support.arrays import Floats, Ints

#: Stands for the class labelled 1, which the scorers of two classes take as the positive one.
_LABEL_ONE = -3
_BY_CLASS = {
    "f1": metrics.F1,
    "precision": metrics.PRECISION,
    "recall": metrics.RECALL,
    "jaccard": metrics.JACCARD,
}
_MEANS = {"": _LABEL_ONE, "_macro": metrics.MACRO, "_weighted": metrics.WEIGHTED}
OF_LABELS = {
    "accuracy": (metrics.ACCURACY, metrics.MACRO),
    "balanced_accuracy": (metrics.BALANCED_ACCURACY, metrics.MACRO),
    "matthews_corrcoef": (metrics.MATTHEWS, metrics.MACRO),
    **{
        f"{name}_micro": (metrics.ACCURACY, metrics.MACRO) for name in ("f1", "precision", "recall")
    },
    **{
        name + end: (kind, mean) for name, kind in _BY_CLASS.items() for end, mean in _MEANS.items()
    },
}
OF_SHARES = {"neg_log_loss": metrics.LOG_LOSS, "neg_brier_score": metrics.BRIER}
OF_RANKING = {
    "roc_auc": (metrics.ROC_AUC, 1),
    "average_precision": (metrics.AVERAGE_PRECISION, _LABEL_ONE),
    "roc_auc_ovr": (metrics.ROC_AUC, metrics.MACRO),
    "roc_auc_ovr_weighted": (metrics.ROC_AUC, metrics.WEIGHTED),
}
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
    if classes is None:
        return metric in OF_NUMBERS
    if metric not in OF_LABELS | OF_RANKING:
        return metric in OF_SHARES
    mean = (OF_LABELS | OF_RANKING)[metric][1]
    if mean in (metrics.MACRO, metrics.WEIGHTED):
        return True
    return len(classes) == 2 and (mean != _LABEL_ONE or 1 in classes.tolist())


class Scores:
    """One metric on some folds. `y` holds numbers, or places in `classes`.

    The outputs for classes are `decisions`, whose softmax is their shares, or else the shares.
    """

    def __init__(
        self,
        metric: str,
        y: NDArray,
        classes: NDArray | None,
        weights: Floats,
        tests: Sequence[NDArray],
        decisions: bool,
    ) -> None:
        self._metric, self._decisions = metric, decisions
        rows = np.concatenate(tests)
        self.ends = np.cumsum([0, *map(len, tests)])
        self._truth, self._weights = y[rows], weights[rows]
        self._kind, self._mean = (OF_LABELS | OF_RANKING).get(metric, (0, 0))
        if classes is not None and self._mean == _LABEL_ONE:
            self._mean = classes.tolist().index(1)
        # Where the scorer warns, fails or has a convention, the answer is left to it.
        counted = (np.unique(y[test][weights[test] > 0]) for test in tests)
        fewest = 1 + (metric == "r2")
        if classes is not None and metric not in OF_LABELS:
            fewest = len(classes)
        self._undefined = np.array([0.0 if len(values) >= fewest else np.nan for values in counted])

    def __call__(
        self, outputs: Floats, doubts: Floats, X: Floats = _NO_ROWS, columns: Ints = _NO_COLUMNS
    ) -> list[float]:
        """A metric of rankings needs the test rows, as columns of `X`, to know true ties."""
        metric, rest = (
            self._metric,
            (doubts + self._undefined, self.ends, self._truth, self._weights),
        )
        if metric in OF_LABELS:
            return metrics.score_labels(outputs, *rest, self._kind, self._mean).tolist()
        if metric in OF_NUMBERS:
            return metrics.score_regression(outputs, *rest, OF_NUMBERS[metric]).tolist()
        if self._decisions and (metric in OF_SHARES or self._mean < 0):
            outputs = metrics.softmax(outputs)
        if metric in OF_SHARES:
            return metrics.score_probabilities(outputs, *rest, OF_SHARES[metric]).tolist()
        ends = self.ends.tolist()
        return [
            self._ranking(outputs, doubt, ends[fold], ends[fold + 1], X, columns)
            for fold, doubt in enumerate(rest[0].tolist())
        ]

    def _ranking(
        self, outputs: Floats, doubt: float, first: int, last: int, X: Floats, columns: Ints
    ) -> float:
        truth, weights = self._truth[first:last], self._weights[first:last]

        def against_the_rest(values: Floats, label: int, unit: float) -> float:
            return metrics.score_ranking(
                values, values.argsort(), doubt, unit, truth, weights, label, self._kind, X,
                columns, first,
            )  # fmt: skip

        if self._mean == 0 and self._decisions:
            return against_the_rest(-outputs[1, first:last], 0, 1.0)
        if self._mean >= 0:
            return against_the_rest(outputs[self._mean, first:last], self._mean, 1.0)
        if len(outputs) == 2:
            return against_the_rest(outputs[1, first:last], 1, 0.0)
        each = [against_the_rest(row[first:last], k, 0.0) for k, row in enumerate(outputs)]
        if self._mean == metrics.MACRO:
            return sum(each) / len(each)
        return float(np.bincount(truth, weights, len(each)) @ each / weights.sum())
