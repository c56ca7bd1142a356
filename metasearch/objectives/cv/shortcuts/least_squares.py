"""Linear and ridge regression, and the ridge classifier, from each fold's Gram matrices."""

from numbers import Real

import numpy as np
from sklearn.linear_model import LinearRegression

from metasearch.kernels.linalg.least_squares import fold_scores, predict
from metasearch.objectives.absorbing import Widths, check_levels
from metasearch.objectives.cv.shortcuts.base import Job, Ranked, Shortcut
from metasearch.objectives.cv.shortcuts.scores import OF_SQUARES
from metasearch.objectives.cv.shortcuts.systems import Systems
from metasearch.support.arrays import Floats


def least_squares(job: Job) -> Shortcut:
    model = job.model
    if type(model) is LinearRegression:
        job.allow_only("n_jobs", "tol")
        alpha, cutoff = 0.0, model.tol
    else:
        job.allow_only("alpha", "random_state", "solver")
        if not (isinstance(model.alpha, Real) and model.alpha > 0):  # type: ignore[operator]
            raise job.refusal("alpha")
        if model.solver not in ("auto", "cholesky", "svd"):
            raise job.refusal("solver")
        alpha, cutoff = float(model.alpha), 0.0
    check_levels(job.data.design.starts)
    job.need_room(len(job.splits) * int(job.data.design.starts[-1]) ** 2)
    job.need_every_class()
    return (_FromSquares if job.metric in OF_SQUARES else _FromPredictions)(job, alpha, cutoff)


class _LeastSquares(Shortcut):
    route = "compiled least squares on each fold's Gram matrix"

    def __init__(self, job: Job, alpha: float, cutoff: float) -> None:
        super().__init__(job)
        count, targets = len(self._everything), job.y[:, None]
        if job.classes is not None:  # Each class is 1 against -1; of two, only the second.
            targets = 2.0 * (targets == np.arange(len(job.classes) == 2, len(job.classes))) - 1
        self._n_sides = targets.shape[1]
        widths = Widths(self._starts)
        self.cheap = not widths.features
        self._systems = systems = Systems(len(job.splits), widths, self._n_sides, cutoff)
        self._variances = np.empty((len(job.splits), count))
        for index, (train, test) in enumerate(job.splits):
            learn, check = job.data.fold(index, self._everything)
            weights, variances = job.weights[train], learn.var(axis=0)
            _centre(learn, check, weights)
            wanted, asked = targets[train], targets[test]
            means = _centre(wanted, asked, weights)
            learn *= np.sqrt(weights[:, None])
            lengths = systems.set(
                index, learn, learn.T @ (wanted * np.sqrt(weights[:, None])), alpha
            )
            self._variances[index] = variances / lengths**2
            check /= lengths
            self._keep_tests(index, check, asked, means)

    def _keep_tests(self, index: int, X: Floats, targets: Floats, means: Floats) -> None:
        raise NotImplementedError

    def ranking(self, subset: int) -> list[Ranked]:
        columns = self.columns(subset, self._n_sides)
        solutions, ranks = self._systems.solve(subset, columns)
        importances = (solutions**2).sum(axis=1) * self._variances[:, columns[: -self._n_sides]]
        return [
            (None, own if rank >= 0 else None) for own, rank in zip(importances, ranks, strict=True)
        ]


def _centre(learn: Floats, check: Floats, weights: Floats) -> Floats:
    """In place, on the training mean. Measured from a row, a constant column is exactly zero."""
    origin = learn[weights.argmax()].copy()
    learn -= origin
    check -= origin
    mean = weights @ learn / weights.sum()
    learn -= mean
    check -= mean
    return origin + mean


class _FromSquares(_LeastSquares):
    """A call costs the same however many rows there are."""

    def __init__(self, job: Job, alpha: float, cutoff: float) -> None:
        self._metric, width = OF_SQUARES[job.metric], job.data.design.starts[-1] + 1
        self._test = np.empty((len(job.splits), width, width))
        super().__init__(job, alpha, cutoff)

    def _keep_tests(self, index: int, X: Floats, targets: Floats, means: Floats) -> None:
        job, test = self._job, self._job.splits[index][1]
        y, weights = job.y[test], job.weights[test]
        total = weights.sum()
        if job.metric == "r2":
            spread = weights @ (y - np.average(y, weights=weights)) ** 2
            total = spread if np.ptp(y[weights > 0]) > 0 else np.nan
        check = np.hstack([X, targets]) * np.sqrt(weights[:, None])
        self._test[index] = check.T @ check / total

    def parts(self, subset: int) -> list[float]:
        columns = self.columns(subset, 1)
        solved = self._systems.solve(subset, columns)
        return fold_scores(columns, *solved, self._test, self._metric).tolist()


class _FromPredictions(_LeastSquares):
    def __init__(self, job: Job, alpha: float, cutoff: float) -> None:
        self._scores = job.scores(job.splits, decisions=True)
        shape = int(job.data.design.starts[-1]), int(self._scores.ends[-1])
        job.need_room(shape[0] * shape[1])
        self._tests = np.empty(shape)
        self._means = np.zeros((len(job.splits), 1 if job.classes is None else len(job.classes)))
        super().__init__(job, alpha, cutoff)

    def _keep_tests(self, index: int, X: Floats, targets: Floats, means: Floats) -> None:
        self._tests[:, slice(*self._scores.ends[index : index + 2])] = X.T
        self._means[index, -len(means) :] = means

    def parts(self, subset: int) -> list[float]:
        columns = self.columns(subset, self._n_sides)
        solved = self._systems.solve(subset, columns)
        outputs, doubts = predict(columns, *solved, self._means, self._tests, self._scores.ends)
        return self._scores(outputs, doubts, self._tests, columns[: -self._n_sides])
