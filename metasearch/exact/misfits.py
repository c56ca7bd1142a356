"""What branch and bound needs of a criterion: a misfit that no further column can raise."""

import math
from abc import ABC, abstractmethod

import numpy as np

from metasearch.engine.objective import Objective
from metasearch.exact.nodes import Remainder
from metasearch.kernels import bound, branching, likelihood
from metasearch.kernels.compiling import Floats, Ints
from metasearch.kernels.ols import EXACT_FIT
from metasearch.kernels.units import Units
from metasearch.objectives.criteria.diagnostics import null_residuals
from metasearch.objectives.criteria.glm import GLM
from metasearch.objectives.criteria.ols import OLS
from metasearch.objectives.projection import Projection

#: With more coefficients, no tree is searched.
MOST_COLUMNS = 250
_MOST_PROJECTED_COLUMNS = 3000
#: The kernel is used while its rounding errors stay below this share of the least residual.
_KERNEL_ERROR = 1e-4
#: For a likelihood, while no combination of the free columns is shorter than this.
_LEAST_LENGTH = 1e-3
#: Far more than a converged fit is off by, even where it only tends to a limit.
_DEVIANCE_SLACK = 1e-5
#: The kernel for single columns cannot be interrupted, and is quick to resume.
_LONGEST_UNWATCHED = 20_000_000

#: The subsets found, the nodes still open with their least misfits, nodes and work.
Explored = tuple[Ints, Ints, Floats, int, int]


class Misfit(ABC):
    #: Row `j` is column `j` of the QR factor, with its rounding noise. Then come the `targets`.
    factor: Floats
    noise: Floats
    targets: Ints
    by_rank: Floats
    n_predictors = 1

    def prepare(self) -> None:  # noqa: B027 (least squares has its factor already)
        """Before the first node is expanded."""

    @abstractmethod
    def columns(self, subset: int) -> Ints: ...

    @abstractmethod
    def least(self, subset: int, wide: bool = False) -> float:
        """No part of the subset has less misfit. If it is `wide`, a fit may cost too much."""

    @abstractmethod
    def loss(self, misfit: float, of_rank: float) -> float: ...

    @abstractmethod
    def matching(self, losses: Floats, by_rank: Floats) -> Floats:
        """The inverse of `loss`."""

    @abstractmethod
    def work(self, n_columns: int) -> int:
        """Of one fit."""

    @abstractmethod
    def explore(
        self, left: Remainder, units: Units, limits: Floats, allowance: Ints, single: bool
    ) -> Explored | int:
        """Run a kernel, or say which unit to split on first. `single`: only the best is wanted."""


def can_bound(objective: Objective) -> bool:
    if isinstance(objective, Projection):
        return objective._n_regressors <= _MOST_PROJECTED_COLUMNS
    return isinstance(objective, OLS | GLM)


def misfit_of(objective: Objective) -> Misfit:
    if isinstance(objective, GLM):
        return Deviance(objective)
    assert isinstance(objective, OLS | Projection)
    return Residual(objective if isinstance(objective, OLS) else objective._least_squares())


def _widened(limits: Floats, slack: float) -> Floats:
    return np.where(limits < 0, -1.0, limits + slack)


class Residual(Misfit):
    """The residual sum of squares, as a share of the total."""

    def __init__(self, ols: OLS) -> None:
        self._ols = ols
        _, self.factor, self.noise, self.by_rank = ols._parts_of_model()
        self.targets = np.array([len(self.factor) - 1])

    def columns(self, subset: int) -> Ints:
        return self._ols._columns(subset)[:-1]

    def least(self, subset: int, wide: bool = False) -> float:
        if wide:
            return self.factor[-1, -1] ** 2 if len(self.factor) == self.factor.shape[1] else 0.0
        return self._ols._fit(subset)[0]

    def loss(self, misfit: float, of_rank: float) -> float:
        ols, rss = self._ols, max(misfit, EXACT_FIT)
        return ols._n_rows * math.log(rss) + of_rank if ols._logarithmic else rss * of_rank - 1

    def matching(self, losses: Floats, by_rank: Floats) -> Floats:
        if not self._ols._logarithmic:
            return np.minimum((losses + 1) / by_rank, 2.0)
        return np.exp(np.minimum((losses - by_rank) / self._ols._n_rows, 1.0))

    def work(self, n_columns: int) -> int:
        return 4000 + n_columns**3 // 20

    def explore(
        self, left: Remainder, units: Units, limits: Floats, allowance: Ints, single: bool
    ) -> Explored | int:
        vectors, [target] = left.vectors, left.targets
        if len(vectors) >= vectors.shape[1]:
            return int(left.gains().argmax())
        directions, singular, basis = np.linalg.svd(vectors, full_matrices=False)
        rss_none = float(target @ target)
        rss_all = float(np.sum((target - (basis @ target) @ basis) ** 2))
        condition = (singular[0] / max(singular[-1], 1e-100)) ** 2
        slack = 4 * np.finfo(float).eps * condition * rss_none
        if slack >= _KERNEL_ERROR * rss_all or rss_all <= 1e4 * EXACT_FIT:
            if condition * max(rss_all, 1e-16 * rss_none) > rss_none:
                return left.most_entangled(directions[:, -1])
            return int(left.gains().argmax())
        slack += 1e-12 * rss_none
        scaled = directions / singular
        inverse = np.vstack([scaled @ scaled.T, scaled @ (basis @ target)])
        limits = _widened(limits, slack)
        if _all_alike(units, limits):
            gram = np.vstack([vectors @ vectors.T, vectors @ target])
            by_count = np.full(len(vectors) + 1, -1.0)
            by_count[: limits.shape[1]] = limits.diagonal()
            # Past its slack, the best that it has found is what the kernel must beat.
            tightening = 2 * slack if single else np.inf
            work = min(int(allowance[0]), _LONGEST_UNWATCHED)
            found = bound.explore(gram, inverse, rss_none, rss_all, by_count, tightening, work)
        else:
            found = branching.explore(units, limits, rss_all, allowance, inverse, None, 1)
        return found[0], found[1], found[2] - slack, found[3], found[4]


def _all_alike(units: Units, limits: Floats) -> bool:
    """Single columns under no constraint but on their number have a quicker kernel."""
    dearest = np.sort(units.costs)[::-1][: limits.shape[1] - 1].sum()
    single = (units.widths == 1).all() and (units.weights == 1).all()
    return bool(single and (units.needs[:, 1] < 0).all() and dearest <= units.room)


class Deviance(Misfit):
    """As the GLM kernel gives it."""

    def __init__(self, glm: GLM) -> None:
        self._glm, self._response = glm, glm._response
        self.by_rank, self.n_predictors = glm._by_rank, self._response.n_predictors
        self._n_rows, self._basis = len(self._response.y), np.empty((0, 0))

    def prepare(self) -> None:
        """Its targets only steer the search."""
        matrix = self._glm._model[1][:-1, : self._n_rows]
        self._basis, triangle = np.linalg.qr(matrix.T)
        residuals = null_residuals(self._glm._model, self.n_predictors)[:, : self._n_rows]
        self.factor = np.ascontiguousarray(np.vstack([triangle.T, residuals @ self._basis]))
        self.noise = np.full(len(self.factor), likelihood.DEPENDENT)
        self.targets = np.arange(len(matrix), len(self.factor))

    def columns(self, subset: int) -> Ints:
        return self._glm._columns(subset)

    def least(self, subset: int, wide: bool = False) -> float:
        deviance = math.nan
        if not wide or len(self.columns(subset)) * self.n_predictors <= 4 * MOST_COLUMNS:
            deviance = self._glm._fit(subset)[0]
        return 0.0 if math.isnan(deviance) else max(deviance - _DEVIANCE_SLACK, 0.0)

    def loss(self, misfit: float, of_rank: float) -> float:
        return self._response.scale * max(misfit, 0.0) + of_rank

    def matching(self, losses: Floats, by_rank: Floats) -> Floats:
        return np.minimum((losses - by_rank) / self._response.scale, 1e100)

    def work(self, n_columns: int) -> int:
        return 20_000 + 4 * self.n_predictors**2 * self._n_rows * (n_columns + 12)

    def explore(
        self, left: Remainder, units: Units, limits: Floats, allowance: Ints, single: bool
    ) -> Explored | int:
        vectors = left.vectors
        if len(vectors) + left.rank >= self._n_rows:
            return int(left.gains().argmax())
        directions, singular, _ = np.linalg.svd(vectors)
        if len(singular) < len(vectors) or singular[-1] < _LEAST_LENGTH:
            return left.most_entangled(directions[:, -1])
        fixed = np.linalg.svd(self.factor[left.fixed], full_matrices=False)[2][: left.rank]
        model = self._response.model((np.vstack([vectors, fixed]) @ self._basis.T).T)
        slack = _DEVIANCE_SLACK + 1e-12 * self._n_rows
        finds, still_open, least, nodes, work = branching.explore(
            units, _widened(limits, slack), 0.0, allowance, vectors, model, self.n_predictors
        )
        return finds, still_open, least - slack, nodes, work + self.work(len(model[1]))
