"""What the shortcuts share."""

import numpy as np
from numpy.typing import NDArray

from metasearch.kernels.cholesky import chosen_columns
from metasearch.kernels.compiling import Floats, Ints
from metasearch.objectives.cv.fold_data import Prepared

CLASS_METRICS = ("accuracy", "balanced_accuracy")
ERROR_METRICS = ("r2", "neg_mean_squared_error", "neg_root_mean_squared_error")


class Shortcut:
    #: A call costs less than remembering it would.
    cheap = True

    def __init__(self, data: Prepared) -> None:
        self._starts = data.design.starts
        self._n_bytes = (len(self._starts) + 6) // 8
        self._everything = np.arange(self._starts[-1])

    def columns(self, subset: int, spare: int = 0) -> Ints:
        return chosen_columns(subset.to_bytes(self._n_bytes, "little"), self._starts, spare)

    def importances(self, subset: int, index: int) -> Floats | None:
        """The estimator's squared coefficients in one fold, times their columns' variances."""
        return None

    def parts(self, subset: int) -> list[float]:
        raise NotImplementedError

    def part(self, subset: int, index: int) -> float:
        return self.parts(subset)[index]


def score_of(metric: str, truth: NDArray, predicted: NDArray) -> float:
    """scikit-learn's metrics without their input checks, which cost more than a small fit."""
    if metric in CLASS_METRICS:
        weights = row_weights(metric, truth)
        return float(weights @ (truth == predicted) / weights.sum())
    error = float(np.mean((truth - predicted) ** 2))
    if metric != "r2":
        return -error if metric == "neg_mean_squared_error" else -(error**0.5)
    return 1 - error / float(truth.var()) if np.ptp(truth) else np.nan


def row_weights(metric: str, truth: NDArray) -> Floats:
    """Both kinds of accuracy are weighted means of being right."""
    if metric == "accuracy":
        return np.ones(len(truth))
    _, codes, counts = np.unique(truth, return_inverse=True, return_counts=True)
    return 1.0 / counts[codes]
