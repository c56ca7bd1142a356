"""What the shortcuts share."""

import numpy as np
from numpy.typing import NDArray

from metasearch.objectives.cholesky import Floats
from metasearch.objectives.fold_data import Prepared

CLASS_METRICS = ("accuracy", "balanced_accuracy")
ERROR_METRICS = ("r2", "neg_mean_squared_error", "neg_root_mean_squared_error")


class Shortcut:
    cheap = True

    def __init__(self, data: Prepared) -> None:
        self._starts = data.design.starts
        self._n_bytes = (len(self._starts) + 6) // 8
        self._everything = np.arange(self._starts[-1])

    def parts(self, subset: int) -> list[float]:
        raise NotImplementedError

    def part(self, subset: int, index: int) -> float:
        return self.parts(subset)[index]


def score_of(
    metric: str, truth: NDArray, predicted: NDArray, sample_weight: NDArray | None = None
) -> float:
    """scikit-learn's metrics without their input checks, which cost more than a small fit."""
    if metric in CLASS_METRICS:
        weights = row_weights(metric, truth) if sample_weight is None else sample_weight
        right = (truth == predicted).reshape(len(truth), -1).all(axis=1)
        return float(weights @ right / weights.sum())
    error = np.average((truth - predicted) ** 2, axis=0, weights=sample_weight)
    if metric != "r2":
        return -float(error if metric == "neg_mean_squared_error" else np.sqrt(error))
    centred = truth - np.average(truth, axis=0, weights=sample_weight)
    spread = np.average(centred**2, axis=0, weights=sample_weight)
    with np.errstate(all="ignore"):
        explained = np.where(spread > 0, 1 - error / spread, error == 0)
    return float(explained.mean()) if len(truth) > 1 else np.nan


def row_weights(metric: str, truth: NDArray) -> Floats:
    """Both kinds of accuracy are weighted means of being right."""
    if metric == "accuracy":
        return np.ones(len(truth))
    _, codes, counts = np.unique(truth, return_inverse=True, return_counts=True)
    return 1.0 / counts[codes]
