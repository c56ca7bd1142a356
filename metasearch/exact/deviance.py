"""The misfit of a likelihood: its deviance, as the GLM kernel gives it."""

import math
from typing import Any

import numpy as np

from metasearch.exact.nodes import MOST_COLUMNS, KernelResult, Misfit, Remainder, loosen
from metasearch.kernels.glm import losses
from metasearch.kernels.glm.likelihood import DEPENDENT
from metasearch.kernels.proofs import branching
from metasearch.kernels.proofs.units import Units
from metasearch.objectives.criteria.diagnostics import cold_fit, null_residuals
from metasearch.objectives.criteria.likelihood import Likelihood
from metasearch.support.arrays import Floats, Ints

#: The kernel is used while no combination of unit columns is shorter than this.
_LEAST_LENGTH = 1e-3
#: Taken off each bound, in units of the criterion and at least for each unit of weight. It is a
#: hundred times what a fit was seen to be off by where it only tends to a limit.
_SLACK, _LEAST_SLACK = 1e-3, 1e-5
#: Of a table this tall, a task leaves out the rows whose class has these log odds or more.
_MANY_ROWS, _SURE = 1000, 8.0


class Deviance(Misfit):
    """The misfit of `GLM` and `Logistic`."""

    def __init__(self, likelihood: Likelihood) -> None:
        self._likelihood, self._response = likelihood, likelihood.response
        self.by_rank, self.n_predictors = likelihood.by_rank, self._response.n_predictors
        n_rows = len(self._response.y)
        self._slack = max(_SLACK / self._response.scale, _LEAST_SLACK) + 1e-12 * n_rows

    def prepare(self) -> None:
        """Merge equal rows, and factorise the columns. The targets only steer the search."""
        response, matrix = self._response, self._likelihood.matrix
        self._y, self._weights, self._offsets = response.y, response.weights, response.offsets
        if self._likelihood.family.rows_are_independent:
            rows, places = np.unique(
                np.c_[matrix, self._y, self._offsets], axis=0, return_inverse=True
            )
            matrix = rows[:, :-2] - rows[:, :-2].mean(axis=0)
            self._y, self._offsets = rows[:, -2], rows[:, -1]
            self._weights = np.asarray(np.bincount(places.ravel(), self._weights), float)
        self._basis, triangle = np.linalg.qr(matrix)
        residuals = null_residuals(self._kernel_data(matrix[:, :0]), self.n_predictors)[
            :, : len(matrix)
        ]
        self.factor = np.ascontiguousarray(np.vstack([triangle.T, residuals @ self._basis]))
        self.noise = np.full(len(self.factor), DEPENDENT)
        self.targets = np.arange(matrix.shape[1], len(self.factor))

    def _kernel_data(
        self, matrix: Floats, rows: slice | np.ndarray = slice(None)
    ) -> losses.GlmData:
        return losses.make_glm_data(
            self._response.kernel_loss,
            matrix[rows],
            self._y[rows],
            self._weights[rows],
            self._offsets[rows],
        )

    def columns(self, subset: int) -> Ints:
        return self._likelihood.columns(subset)

    def least(self, subset: int, wide: bool = False) -> float:
        deviance = math.nan
        if not wide or len(self.columns(subset)) * self.n_predictors <= 4 * MOST_COLUMNS:
            deviance = self._likelihood.fit(subset)[0]
        # A fit that failed, or was not tried, bounds nothing.
        return 0.0 if math.isnan(deviance) else deviance - self._slack

    def loss(self, misfit: float, of_rank: Any) -> Any:
        return self._response.scale * max(misfit, 0.0) + of_rank

    def misfit_at(self, losses: Floats, by_rank: Floats) -> Floats:
        return np.minimum((losses - by_rank) / self._response.scale, 1e100)

    def work(self, n_columns: int) -> int:
        return 40_000 + 4 * self.n_predictors**2 * len(self._response.y) * (n_columns + 12)

    def explore(
        self, remainder: Remainder, units: Units, limits: Floats, allowance: Ints, best_only: bool
    ) -> KernelResult | int:
        vectors = remainder.vectors
        if len(vectors) + remainder.rank >= len(self._y):
            return int(remainder.gains().argmax())
        directions, singular, _ = np.linalg.svd(vectors)
        if len(singular) < len(vectors) or singular[-1] < _LEAST_LENGTH:
            return remainder.most_entangled(directions[:, -1])
        fixed = np.linalg.svd(self.factor[remainder.fixed], full_matrices=False)[2][
            : remainder.rank
        ]
        matrix = (np.vstack([vectors, fixed]) @ self._basis.T).T
        data = self._kernel_data(matrix, self._uncertain_rows(matrix, len(vectors)))
        finds, still_open, least, nodes, work = branching.explore(
            units, loosen(limits, self._slack), 0.0, allowance, vectors, data, self.n_predictors
        )
        return finds, still_open, least - self._slack, nodes, work + 10 * self.work(len(data[1]))

    def _uncertain_rows(self, matrix: Floats, n_free: int) -> slice | np.ndarray:
        """Return the rows that a tall logistic table's fits are unsure of, or else all rows.

        Leaving a row out never raises a deviance, so a bound from the others still holds.
        """
        if self._response.kernel_loss != losses.BINOMIAL or len(matrix) < _MANY_ROWS:
            return slice(None)
        rows = np.zeros(len(matrix), bool)
        for columns in matrix[:, n_free:], matrix:
            point = cold_fit(self._kernel_data(columns), 1, 0.01)[1]
            log_odds = columns @ point[:-1] + point[-1] + self._offsets
            rows |= ~((2 * self._y - 1) * log_odds > _SURE)
            if rows.mean() > 0.9:
                return slice(None)
        kept = matrix[rows] - matrix[rows].mean(axis=0) if rows.mean() > 0.3 else 0 * matrix
        return rows if np.linalg.eigvalsh(kept.T @ kept)[0] > _LEAST_LENGTH**2 else slice(None)
