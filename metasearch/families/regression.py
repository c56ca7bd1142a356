"""The solver for regressions under a lasso or ridge penalty. Each family has a subclass."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from scipy.linalg.lapack import dposv

from metasearch.families.coefficients import Coefficients
from metasearch.kernels.linalg.descent import descend
from metasearch.support.arrays import Floats

_MOST_STEPS, _MOST_SWEEPS, _MOST_HALVINGS = 50, 500, 20
#: The fewest columns that may enter the lasso at one step.
_ENTRANTS = 30
_LARGEST_POWER = 150


def safe_exp(linear: Floats) -> Floats:
    """Return the exponential, clipped so that it neither overflows nor reaches 0."""
    return np.exp(linear.clip(-_LARGEST_POWER, _LARGEST_POWER))


@dataclass(frozen=True)
class Regression(ABC):
    """Rows to fit, and Newton's method for fitting them."""

    #: Centred columns.
    X: Floats
    #: A column for each linear predictor.
    Y: Floats
    #: The rows' weights, which add up to 1.
    shares: Floats
    #: A column that is added to the linear predictor. `mean` and `loss` take the sum.
    offsets: Floats = field(default_factory=lambda: np.zeros((1, 1)), kw_only=True)

    #: A typical value of `curvature`. Ridge penalties are tried on this scale.
    usual_curvature: ClassVar[float] = 1

    @abstractmethod
    def mean(self, linear: Floats) -> Floats:
        """Return what `Y` is expected to be, given the linear predictors."""

    @abstractmethod
    def curvature(self, mean: Floats) -> Floats | float:
        """Return the expected second derivative of a row's loss by its linear predictor.

        That is the row's weight in Newton's method. Only under the canonical link is it the
        variance of `Y`. For the negative binomial with a log link, it is mean / (1 + alpha * mean).
        """

    def residuals(self, Y: Floats, mean: Floats) -> Floats:
        """Return minus the first derivative of each row's loss by its linear predictor.

        This default holds only under the canonical link. The negative binomial with a log link
        must override it, with (Y - mean) / (1 + alpha * mean).
        """
        return Y - mean

    @abstractmethod
    def loss(self, linear: Floats, Y: Floats) -> float:
        """Return the mean over the rows of half the deviance."""

    @abstractmethod
    def null_intercept(self) -> Floats:
        """Return the intercepts of the fit without columns."""

    def null_fit(self) -> Coefficients:
        intercept = self.null_intercept()
        return Coefficients(np.zeros((self.X.shape[1], len(intercept))), intercept)

    def strongest_lasso(self) -> float:
        """Return the least lasso penalty that leaves every column out."""
        residuals = self.shares[:, None] * self.residuals(self.Y, self._null_mean())
        return float(np.abs(self.X.T @ residuals).max(initial=0))

    def _null_mean(self) -> Floats:
        return self.mean(self.null_fit().linear_predictors(self.X) + self.offsets)

    # What projecting a reference model onto some columns needs. `linear` is the reference's,
    # without the offsets.

    def projection_onto(self, linear: Floats, columns: Any) -> "Regression":
        """Return the regression of the reference's predictions on these columns."""
        predictions = self.mean(linear + self.offsets)
        return type(self)(self.X[:, columns], predictions, self.shares, offsets=self.offsets)

    def projection_weights(self, linear: Floats) -> Floats:
        """Return the rows' weights in the least squares that approximates that regression."""
        return self.shares * self.curvature(self.mean(linear + self.offsets)[:, 0]) + 1e-100

    def screening_target(self, linear: Floats) -> Floats:
        """Return what columns are correlated with, to tell which are worth searching.

        For rates it is their logarithm, which a few rows do not dominate.
        """
        return linear

    def noise(self, held_out_loss: float) -> float:
        """Return the loss that the reference leaves, against which a further loss is measured."""
        return held_out_loss

    # The solver

    def fit(
        self, start: Coefficients, lasso: float = 0.0, ridge: float = 0.0, gain: float = 1e-5
    ) -> Coefficients:
        """Take Newton's steps, on one predictor at a time, until they gain too little.

        `gain` is the share of the loss that is no longer worth having.
        """
        coef, intercept = start.coef.copy(), start.intercept.copy()
        # Sums across a few columns are several times faster in this order.
        linear = np.asfortranarray(start.linear_predictors(self.X) + self.offsets)
        Y = np.asfortranarray(self.Y)

        def penalised_loss() -> float:
            penalty = lasso * np.abs(coef).sum() + ridge * np.square(coef).sum() / 2
            return float(self.loss(linear, Y) + penalty)

        loss = penalised_loss()
        for _ in range(_MOST_STEPS):
            before = loss
            for k in range(len(intercept)):
                tolerance = gain * loss / 30
                step, shift = self._newton_step(linear, k, coef[:, k], lasso, ridge, tolerance)
                change, share = self.X @ step + shift, 1.0
                for halvings in range(_MOST_HALVINGS):
                    coef[:, k] += share * step
                    intercept[k] += share * shift
                    linear[:, k] += share * change
                    if (reached := penalised_loss()) <= loss + 1e-12:
                        break
                    share = -(0.5 ** (halvings + 1))
                loss = reached
            if self._has_converged(before - loss, loss, gain, lasso):
                break
        return Coefficients(coef, intercept)

    def _has_converged(self, gained: float, loss: float, gain: float, lasso: float) -> bool:
        return gained <= 10 * gain * loss

    def _newton_step(
        self, linear: Floats, k: int, coef: Floats, lasso: float, ridge: float, tolerance: float
    ) -> tuple[Floats, float]:
        """Return the changes of predictor `k`'s coefficients and of its intercept."""
        mean = self.mean(linear)[:, k]
        residuals = self.shares * self.residuals(self.Y[:, k], mean)
        slope = residuals @ self.X - ridge * coef
        used: Any = slice(None)
        if lasso:  # Only the columns that are in, or are pulled in most strongly, take part.
            pull = np.where(coef != 0, np.inf, np.abs(slope).round(12))
            most = 2 * np.count_nonzero(coef) + _ENTRANTS
            used = np.sort(np.argsort(-pull, kind="stable")[: min(most, (pull > lasso).sum())])
        weights = self.shares * self.curvature(mean)
        hessian, centre = self._hessian(used, weights, linear)
        hessian.flat[:: len(hessian) + 1] += ridge + 1e-12
        slope = slope[used] - centre * residuals.sum()
        step = np.zeros(len(coef))
        if lasso:
            moved = coef[used]
            descend(hessian, slope, moved, lasso, tolerance, _MOST_SWEEPS)
            step[used] = moved - coef[used]
        elif len(coef):
            step = dposv(hessian, slope, overwrite_a=True)[1]
        return step, residuals.sum() / weights.sum() - centre @ step[used]

    def _hessian(self, used: Any, weights: Floats, linear: Floats) -> tuple[Floats, Floats]:
        """Return the weighted inner products of these columns about their means, and the means."""
        roots = np.sqrt(weights)
        block = self.X[:, used] * roots[:, None]
        centre = roots @ block / weights.sum()
        return block.T @ block - weights.sum() * np.outer(centre, centre), centre
