"""The misfit of a likelihood: its deviance, as the GLM kernel gives it."""

import math

import numpy as np

from metasearch.exact.nodes import MOST_COLUMNS, Explored, Misfit, Remainder, widened
from metasearch.kernels.glm import likelihood, losses
from metasearch.kernels.proofs import branching
from metasearch.kernels.proofs.units import Units
from metasearch.objectives.criteria.diagnostics import cold_fit, null_residuals
from metasearch.objectives.criteria.glm import GLM
from metasearch.support.arrays import Floats, Ints

#: The kernel is used while no combination of unit columns is shorter than this.
_LEAST_LENGTH = 1e-3
#: Taken off each bound, in units of the criterion and at least for each unit of weight. It is a
#: hundred times what a fit was seen to be off by where it only tends to a limit.
_SLACK, _LEAST_SLACK = 1e-3, 1e-5
#: Of a table this tall, a task leaves out the rows whose class has these log odds or more.
_MANY_ROWS, _SURE = 1000, 8.0


class Deviance(Misfit):
    def __init__(self, objective: GLM) -> None:
        self._objective, self._response = objective, objective._response
        self.by_rank, self.n_predictors = objective._by_rank, self._response.n_predictors
        self._slack = max(_SLACK / self._response.scale, _LEAST_SLACK) + 1e-12 * len(
            self._response.y
        )

    def prepare(self) -> None:
        """Equal rows become one. The targets only steer the search."""
        response = self._response
        self._y, self._weights = response.y, response.weights
        matrix = self._objective._model[1][:-1, : len(self._y)].T
        if response.family != losses.COX:
            rows, places = np.unique(np.c_[matrix, self._y], axis=0, return_inverse=True)
            matrix, self._y = rows[:, :-1] - rows[:, :-1].mean(axis=0), rows[:, -1]
            self._weights = np.asarray(np.bincount(places.ravel(), self._weights), float)
        self._basis, triangle = np.linalg.qr(matrix)
        residuals = null_residuals(self._model(matrix[:, :0]), self.n_predictors)[:, : len(matrix)]
        self.factor = np.ascontiguousarray(np.vstack([triangle.T, residuals @ self._basis]))
        self.noise = np.full(len(self.factor), likelihood.DEPENDENT)
        self.targets = np.arange(matrix.shape[1], len(self.factor))

    def _model(self, matrix: Floats, rows: slice | np.ndarray = slice(None)) -> losses.GlmData:
        return losses.make_glm_data(
            self._response.family, matrix[rows], self._y[rows], self._weights[rows]
        )

    def columns(self, subset: int) -> Ints:
        return self._objective._columns(subset)

    def least(self, subset: int, wide: bool = False) -> float:
        deviance = math.nan
        if not wide or len(self.columns(subset)) * self.n_predictors <= 4 * MOST_COLUMNS:
            deviance = self._objective._fit(subset)[0]
        return 0.0 if math.isnan(deviance) else deviance - self._slack

    def loss(self, misfit: float, of_rank: float) -> float:
        return self._response.scale * max(misfit, 0.0) + of_rank

    def matching(self, losses: Floats, by_rank: Floats) -> Floats:
        return np.minimum((losses - by_rank) / self._response.scale, 1e100)

    def work(self, n_columns: int) -> int:
        return 40_000 + 4 * self.n_predictors**2 * len(self._response.y) * (n_columns + 12)

    def explore(
        self, left: Remainder, units: Units, limits: Floats, allowance: Ints, single: bool
    ) -> Explored | int:
        vectors = left.vectors
        if len(vectors) + left.rank >= len(self._y):
            return int(left.gains().argmax())
        directions, singular, _ = np.linalg.svd(vectors)
        if len(singular) < len(vectors) or singular[-1] < _LEAST_LENGTH:
            return left.most_entangled(directions[:, -1])
        fixed = np.linalg.svd(self.factor[left.fixed], full_matrices=False)[2][: left.rank]
        matrix = (np.vstack([vectors, fixed]) @ self._basis.T).T
        model = self._model(matrix, self._doubtful(matrix, len(vectors)))
        finds, still_open, least, nodes, work = branching.explore(
            units, widened(limits, self._slack), 0.0, allowance, vectors, model, self.n_predictors
        )
        return finds, still_open, least - self._slack, nodes, work + 10 * self.work(len(model[1]))

    def _doubtful(self, matrix: Floats, n_free: int) -> slice | np.ndarray:
        """Leaving a row out never raises a deviance. If any fit is sure of it, little is lost."""
        if self._response.family != losses.BINOMIAL or len(matrix) < _MANY_ROWS:
            return slice(None)
        rows = np.zeros(len(matrix), bool)
        for columns in matrix[:, n_free:], matrix:
            point = cold_fit(self._model(columns), 1, 0.01)[1]
            rows |= ~((2 * self._y - 1) * (columns @ point[:-1] + point[-1]) > _SURE)
            if rows.mean() > 0.9:
                return slice(None)
        kept = matrix[rows] - matrix[rows].mean(axis=0) if rows.mean() > 0.3 else 0 * matrix
        return rows if np.linalg.eigvalsh(kept.T @ kept)[0] > _LEAST_LENGTH**2 else slice(None)
