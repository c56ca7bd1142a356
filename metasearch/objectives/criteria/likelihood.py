"""A table and its target as the GLM kernel takes them."""

import math

import numpy as np

from metasearch.data.design_matrix import Design
from metasearch.engine.bits import to_flags
from metasearch.families.base import Family
from metasearch.families.response import Response
from metasearch.kernels.glm import likelihood as kernel
from metasearch.kernels.glm import losses, newton
from metasearch.objectives.criteria import diagnostics
from metasearch.support.arrays import Floats, Ints

#: With more coefficients, the Gram matrix and the fit of all cost more than a search gains by them.
_MOST_GUIDED = 400
#: On the fit of all columns, per unit of variance. It keeps that fit finite under separation.
_GUIDE_RIDGE = 2.0


class Likelihood:
    """Fits a generalised linear model on any subset, by maximum likelihood."""

    def __init__(
        self,
        design: Design,
        weights: Floats,
        family: Family,
        response: Response,
        by_rank: Floats,
    ) -> None:
        self.design, self.family, self.response = design, family, response
        #: What the criterion adds to the scaled deviance at each rank.
        self.by_rank = by_rank
        matrix = design.without_gaps(weights)[response.rows]
        rounding = 4 * np.finfo(float).eps * np.linalg.norm(matrix, axis=0)
        for stratum in np.split(matrix, response.stratum_starts[1:]):
            stratum -= stratum[0]  # A column that is constant in each stratum becomes exactly 0.
            stratum -= stratum.mean(axis=0)
        lengths = np.linalg.norm(matrix, axis=0)
        matrix /= np.where(lengths > rounding, lengths, np.inf)  # 0.1 + 0.2 is no other than 0.3.
        self._data = response.with_columns(matrix)
        self._n_features = len(design.starts) - 1
        self._n_bytes = (self._n_features + 7) // 8
        self._tolerance = newton.CONVERGED / min(max(round(response.scale), 1), 1e4)
        gram = guide = np.empty((0, 0))
        full_rank = False
        if matrix.shape[1] * response.n_predictors <= _MOST_GUIDED:
            gram, guide = matrix.T @ matrix, self._fit_all_columns()
            full_rank = bool((np.linalg.eigvalsh(gram) > kernel.SMALL_PIVOT).all())
        self._arguments = design.starts, self._data, response.n_predictors, gram, guide, full_rank

    @property
    def matrix(self) -> Floats:
        """The columns on the rows that count, centred and of unit length."""
        return self._data[1][:-1, : len(self.response.y)].T

    def columns(self, subset: int) -> Ints:
        return self.design.columns(to_flags(subset, self._n_features))

    def fit(self, subset: int) -> tuple[float, int]:
        """Return the kernel's deviance, which is NaN if the fit fails, and the rank."""
        packed = subset.to_bytes(self._n_bytes, "little")
        deviance, rank = kernel.fit(packed, *self._arguments, self._tolerance)
        return self.fit_on_basis(subset) if math.isnan(deviance) else (deviance, rank)

    def fit_on_basis(self, subset: int) -> tuple[float, int]:
        """As `fit`, but slowly, on a basis that settles the rank of nearly dependent columns."""
        data = self.basis(subset)[0]
        return 2 * self.cold_fit(data)[0], len(data[1]) - 1

    def basis(self, subset: int) -> tuple[losses.GlmData, Floats]:
        """Return the subset on an orthonormal basis, and the map from that to its columns."""
        chosen = self._data[1][self.columns(subset), : len(self.response.y)].T
        basis, lengths, axes = np.linalg.svd(chosen, full_matrices=False)
        real = lengths > kernel.DEPENDENT
        return self.response.with_columns(basis[:, real]), axes[real] / lengths[real, None]

    def cold_fit(self, data: losses.GlmData) -> tuple[float, Floats]:
        """Fit all columns of `data` from zero. Return the least loss and the coefficients."""
        return diagnostics.cold_fit(data, self.response.n_predictors, self._tolerance)

    def _fit_all_columns(self) -> Floats:
        """Return the `guide`, from which the kernel takes each subset's warm start."""
        data, n_predictors = self._data, self.response.n_predictors
        columns = np.arange(len(data[1]))
        ridge = np.where(columns < columns[-1], _GUIDE_RIDGE / len(self.response.y), 0.0)
        ridge = np.tile(ridge, n_predictors)
        point, work = np.zeros(len(ridge)), losses.workspace(data, n_predictors)
        newton.minimise(data, columns, ridge, point, newton.COLD, newton.CONVERGED)
        losses.evaluate(data, columns, ridge, point, np.empty(len(point)), work)
        hessian = diagnostics.hessian(data, columns, ridge, work)
        return np.vstack([hessian, hessian @ point])
