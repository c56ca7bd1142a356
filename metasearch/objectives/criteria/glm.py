"""Information criteria of logistic, multinomial, Poisson and Cox regressions."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from metasearch.data import design_matrix
from metasearch.data.fingerprint import digest
from metasearch.data.inputs import as_table, as_weights, names_of
from metasearch.data.names import listed
from metasearch.engine.bits import to_flags
from metasearch.engine.objective import Objective
from metasearch.kernels.glm import likelihood, losses, newton
from metasearch.objectives.absorbing import check_levels
from metasearch.objectives.criteria import diagnostics, families, penalties
from metasearch.support.arrays import Floats
from metasearch.support.errors import unknown

#: With more coefficients, the Gram matrix and the fit of all cost more than a search gains by them.
_MOST_GUIDED = 400
#: On the fit of all columns, per unit of variance. It keeps that fit finite under separation.
_GUIDE_RIDGE = 2.0
_OVERDISPERSED = 2.0
#: A call then takes a fifth of a millisecond, or less.
_MOST_CHEAP_CELLS = 100_000


class GLM(Objective):
    """BIC, AIC or EBIC of a "binomial", "multinomial", "poisson" or "cox" regression.

    For "cox", `y` is the time and `event` is 0 where that was censored. `freq_weights` say how
    often each row occurred.

    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> round(GLM(X, y, "multinomial")([True, False, False, False]), 2)
    202.11
    """

    direction = "minimize"
    route = "compiled Newton's method"
    _weighs_evidence = True

    def __init__(
        self,
        X: Any,
        y: Any,
        family: str,
        criterion: str = "bic",
        *,
        event: Any = None,
        freq_weights: Any = None,
    ) -> None:
        if family not in families.NAMES:
            raise unknown("family", str(family), families.NAMES)
        if criterion not in penalties.NAMES:
            raise unknown(f"criterion for the {family} family", criterion, penalties.NAMES)
        X = as_table(X)
        weights = as_weights(freq_weights, X.shape[0])
        weights = np.ones(X.shape[0]) if weights is None else weights
        self._response = response = families.response_of(family, y, event, weights)
        self._n_rows = self._count(weights)
        self.name = f"{families.NAMES[family]} {penalties.NAMES[criterion]}"
        self.feature_names = names_of(X)
        self._design = design = design_matrix.encode(X, drop_first=True)
        check_levels(design.starts * response.n_predictors)
        matrix = design_matrix.filled(design.matrix, design.fill_values())[response.rows]
        matrix -= matrix[0]
        matrix -= matrix.mean(axis=0)
        matrix /= np.maximum(np.linalg.norm(matrix, axis=0), np.finfo(float).tiny)
        self._model, self._n_bytes = response.model(matrix), (self.n_features + 7) // 8
        n_columns, n_predictors = matrix.shape[1], response.n_predictors
        self._constant = penalties.constant_features(design.starts, np.ptp(matrix, axis=0) > 0)
        self._cheap = matrix.size * n_predictors**2 <= _MOST_CHEAP_CELLS
        self._resolution = max(1e-7, 1e-13 * response.scale * len(matrix))
        self._enough = newton.CONVERGED / min(max(round(response.scale), 1), 1e4)
        gram = guide = np.empty((0, 0))
        full_rank = False
        if n_columns * n_predictors <= _MOST_GUIDED:
            gram, guide = matrix.T @ matrix, self._fit_of_all()
            full_rank = bool((np.linalg.eigvalsh(gram) > likelihood.SMALL_PIVOT).all())
        self._arguments = design.starts, self._model, n_predictors, gram, guide, full_rank
        self._by_rank = response.constant + penalties.size_penalties(
            criterion, self._n_rows, n_columns, n_predictors, response.events
        )
        self._size_limits = 0, penalties.size_cap(self._n_rows, n_columns)

    def _count(self, weights: Floats) -> float:
        return penalties.count_rows(weights)

    def _warm_up(self) -> None:
        self._fit(0)
        self._fit_on_basis(0)

    def _score(self, subset: int) -> float:
        deviance, rank = self._fit(subset)
        return float(self._response.scale * deviance + self._by_rank[rank])

    def _fit_of_all(self) -> Floats:
        """The `guide` from which the kernel takes each subset's warm start."""
        columns, n_predictors = np.arange(len(self._model[1])), self._response.n_predictors
        ridge = np.where(columns < columns[-1], _GUIDE_RIDGE / len(self._response.y), 0.0)
        ridge = np.tile(ridge, n_predictors)
        point, work = np.zeros(len(ridge)), losses.workspace(self._model, n_predictors)
        newton.minimise(self._model, columns, ridge, point, newton.COLD, newton.CONVERGED)
        losses.evaluate(self._model, columns, ridge, point, np.empty(len(point)), work)
        hessian = diagnostics.hessian(self._model, columns, ridge, work)
        return np.vstack([hessian, hessian @ point])

    def _fit(self, subset: int) -> tuple[float, int]:
        """The kernel's deviance, and the rank."""
        packed = subset.to_bytes(self._n_bytes, "little")
        deviance, rank = likelihood.fit(packed, *self._arguments, self._enough)
        return self._fit_on_basis(subset) if math.isnan(deviance) else (deviance, rank)

    def _columns(self, subset: int) -> np.ndarray:
        return self._design.columns(to_flags(subset, self.n_features))

    def _basis(self, subset: int) -> tuple[losses.GlmData, Floats]:
        """The model on an orthonormal basis, and what turns its coefficients into the columns'."""
        chosen = self._model[1][self._columns(subset), : len(self._response.y)].T
        basis, lengths, axes = np.linalg.svd(chosen, full_matrices=False)
        real = lengths > likelihood.DEPENDENT
        return self._response.model(basis[:, real]), axes[real] / lengths[real, None]

    def _fit_on_basis(self, subset: int) -> tuple[float, int]:
        """The basis settles the rank of nearly dependent columns."""
        model = self._basis(subset)[0]
        loss = diagnostics.cold_fit(model, self._response.n_predictors, self._enough)[0]
        return 2 * loss, len(model[1]) - 1

    def _fingerprint(self) -> str:
        response, design = self._response, self._design
        described = self.name, self.feature_names, design.starts, design.matrix
        numbers = np.array([response.scale, self._n_rows])
        return digest(*described, response.rows, response.y, response.weights, numbers)

    def _margin(self, parts: Sequence[float]) -> tuple[float, str]:
        return penalties.MARGIN

    def _cautions(self, subset: int) -> list[str]:
        response, (model, to_columns) = self._response, self._basis(subset)
        loss, point = diagnostics.cold_fit(model, response.n_predictors, self._enough)
        if loss < 5e-4 and response.family in (losses.BINOMIAL, losses.CONTRASTS):
            return [
                "These features separate the classes perfectly. Check for a leak of the target."
            ]
        notes = []
        if (drift := diagnostics.drift(model, point)) is not None:
            moving = np.abs(drift @ to_columns).max(axis=0)
            columns = self._columns(subset)[moving > 0.01 * moving.max()]
            notes.append(
                f"Separation: {listed([self._design.labels[at] for at in columns])} can predict "
                "some rows exactly, so a coefficient is infinite. The score is the limit that the "
                "fit tends to. Do not trust coefficients or p-values; merge rare levels, or use "
                "`fit`, which shrinks them."
            )
        if response.family == losses.POISSON:
            freedom = max(self._n_rows - len(point), 1)
            spread = response.scale * diagnostics.pearson(model, point) / freedom
            if spread > _OVERDISPERSED:
                notes.append(
                    f"The counts vary {spread:,.1f} times as much as a Poisson model allows, so "
                    "the criterion takes too many features. Raise --penalty, or use `fit`."
                )
        return notes
