"""Linear, logistic and multinomial regression under a lasso or ridge penalty."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy.linalg.lapack import dposv, dpotrf, dtrtri
from scipy.special import expit

from metasearch.kernels.linalg.descent import descend
from metasearch.support.arrays import Floats

_MOST_STEPS, _MOST_SWEEPS, _MOST_HALVINGS = 50, 500, 20
_LEAST_CURVATURE = 1e-4
_MOST_GRAM_COLUMNS = 1000
#: So few settle quickly under Newton's method, which unlike L-BFGS does not magnify rounding.
_FEW_CLASSES = 3
#: The fewest columns that may enter the lasso at one step.
_ENTRANTS = 30


def expected(linear: Floats, classes: bool) -> Floats:
    """What linear predictors stand for. Two classes have one column, which is the second's."""
    if not classes:
        return linear
    if linear.shape[1] == 1:
        return expit(linear)
    odds = np.exp(linear - linear.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def as_predictions(linear: Floats, classes: bool) -> Floats:
    """A number for each row, or a probability for each row and class."""
    if not classes:
        return linear[:, 0]
    return expit(np.hstack([-linear, linear])) if linear.shape[1] == 1 else expected(linear, True)


def row_losses(linear: Floats, Y: Floats, classes: bool) -> Floats:
    """Half the squared error, or the log loss. `Y` may hold probabilities."""
    if not classes:
        return (linear[:, 0] - Y[:, 0]) ** 2 / 2
    if linear.shape[1] == 1:
        odds = linear[:, 0]
        return np.log1p(np.exp(-abs(odds))) + np.maximum(odds, 0) - Y[:, 0] * odds
    shifted = linear - linear.max(axis=1, keepdims=True)
    return np.log(np.exp(shifted).sum(axis=1)) - np.einsum("ij,ij->i", Y, shifted)


@dataclass(frozen=True)
class Line:
    """Coefficients, with a column for each linear predictor."""

    coef: Floats
    intercept: Floats

    def at(self, X: Floats) -> Floats:
        return X @ self.coef + self.intercept


@dataclass(frozen=True)
class Regression:
    """Rows to fit. The columns of `X` are centred, and the rows' `shares` add up to 1."""

    X: Floats
    Y: Floats
    shares: Floats
    classes: bool

    #: Of a subclass whose predictions are the exponential of the line.
    family: ClassVar[str | None] = None

    @property
    def is_least_squares(self) -> bool:
        return not (self.classes or self.family)

    def mean(self, linear: Floats) -> Floats:
        """What `Y` is expected to be."""
        return expected(linear, self.classes)

    def loss(self, linear: Floats, Y: Floats) -> float:
        return float(self.shares @ row_losses(linear, Y, self.classes))

    def following(self, linear: Floats, columns: Any) -> "Regression":
        """Some columns, with what these linear predictors stand for as their target."""
        return type(self)(self.X[:, columns], self.mean(linear), self.shares, self.classes)

    def constant(self) -> Line:
        mean = self.shares @ self.Y
        if self.classes:
            mean = mean.clip(1e-6, 1 - 1e-6)
            mean = np.log(mean / (1 - mean) if len(mean) == 1 else mean)
        return Line(np.zeros((self.X.shape[1], len(mean))), mean)

    def strongest_lasso(self) -> float:
        """The least penalty that leaves every column out."""
        guess = self.mean(self.constant().at(self.X)) if self.family else self.shares @ self.Y
        residuals = self.shares[:, None] * (self.Y - guess)
        return float(np.abs(self.X.T @ residuals).max(initial=0))

    def fit(self, start: Line, lasso: float = 0.0, ridge: float = 0.0, gain: float = 1e-5) -> Line:
        """Newton's method, on one linear predictor at a time, until a round gains too little."""
        if len(start.intercept) > _FEW_CLASSES and not lasso:
            return self._fit_together(start, ridge, gain)
        coef, intercept = start.coef.copy(), start.intercept.copy()
        # Sums across a few columns are several times faster in this order.
        linear, Y = np.asfortranarray(start.at(self.X)), np.asfortranarray(self.Y)

        def total() -> float:
            penalty = lasso * np.abs(coef).sum() + ridge * np.square(coef).sum() / 2
            return float(self.loss(linear, Y) + penalty)

        loss = total()
        for _ in range(_MOST_STEPS):
            before = loss
            for k in range(len(intercept)):
                step, shift = self._step(linear, k, coef[:, k], lasso, ridge, gain * loss / 30)
                change, share = self.X @ step + shift, 1.0
                for halvings in range(_MOST_HALVINGS):
                    coef[:, k] += share * step
                    intercept[k] += share * shift
                    linear[:, k] += share * change
                    if (reached := total()) <= loss + 1e-12:
                        break
                    share = -(0.5 ** (halvings + 1))
                loss = reached
            # Newton's steps shrink quadratically, so a small one is as good as the last.
            enough = (gain**0.5 if self.classes and len(intercept) == 1 else 10 * gain) * loss
            if before - loss <= enough or (self.is_least_squares and not lasso):
                break
        return Line(coef, intercept)

    def _fit_together(self, start: Line, ridge: float, gain: float) -> Line:
        """Classes taken in turn undo each other's steps, so L-BFGS moves them all at once.

        It works in coordinates that give each class unit curvature at the start.
        """
        from scipy.optimize import minimize

        rows = np.vstack([self.X.T, np.ones(len(self.X))])
        first = np.vstack([start.coef, start.intercept]).T
        ridges, Y = np.append(np.full(len(start.coef), ridge), 0), np.ascontiguousarray(self.Y.T)
        chances = expected((first @ rows).T, True).T
        roots = np.empty((len(first), len(rows), len(rows)))
        for k, curvature in enumerate(np.maximum(chances * (1 - chances), _LEAST_CURVATURE)):
            block = rows * np.sqrt(self.shares * curvature)
            gram = block @ block.T + np.diag(ridges + 1e-10)
            roots[k] = dtrtri(dpotrf(gram, lower=True)[0], lower=True)[0]

        def moved(place: Floats) -> Floats:
            return first + (place.reshape(len(first), 1, -1) @ roots)[:, 0]

        def loss_and_slope(place: Floats) -> tuple[float, Floats]:
            coef = moved(place)
            linear = coef @ rows
            linear -= linear.max(axis=0)
            odds = np.exp(linear)
            sums = odds.sum(axis=0)
            loss = self.shares @ (np.log(sums) - np.einsum("ij,ij->j", Y, linear))
            slope = ((odds / sums - Y) * self.shares) @ rows.T + ridges * coef
            return loss + (ridges * coef**2).sum() / 2, (roots @ slope[:, :, None]).ravel()

        origin = np.zeros(first.size)
        loss, slope = loss_and_slope(origin)
        roots *= np.linalg.norm(slope) / 2  # The first step has length 1: make that half Newton's.
        options = {"ftol": gain * min(loss, 1), "gtol": 0, "maxiter": 300}
        coef = moved(
            minimize(loss_and_slope, origin, jac=True, method="L-BFGS-B", options=options).x
        )
        return Line(coef[:, :-1].T, coef[:, -1])

    def _step(
        self, linear: Floats, k: int, coef: Floats, lasso: float, ridge: float, tolerance: float
    ) -> tuple[Floats, float]:
        """The changes of one predictor's coefficients and intercept."""
        mean = self.mean(linear)[:, k]
        residuals = self.shares * (self.Y[:, k] - mean)
        slope = residuals @ self.X - ridge * coef
        used: Any = slice(None)
        if lasso:
            pull = np.where(coef != 0, np.inf, np.abs(slope).round(12))
            most = 2 * np.count_nonzero(coef) + _ENTRANTS
            used = np.sort(np.argsort(-pull, kind="stable")[: min(most, (pull > lasso).sum())])
        weights = self.shares
        if self.classes:
            weights = weights * np.maximum(mean * (1 - mean), _LEAST_CURVATURE)
        elif self.family:
            weights = weights * mean
        gram, centre = self._curvature(used, weights, linear)
        gram.flat[:: len(gram) + 1] += ridge + 1e-12
        slope = slope[used] - centre * residuals.sum()
        step = np.zeros(len(coef))
        if lasso:
            moved = coef[used]
            descend(gram, slope, moved, lasso, tolerance, _MOST_SWEEPS)
            step[used] = moved - coef[used]
        elif len(coef):
            step = dposv(gram, slope, overwrite_a=True)[1]
        return step, residuals.sum() / weights.sum() - centre @ step[used]

    def _curvature(self, used: Any, weights: Floats, linear: Floats) -> tuple[Floats, Floats]:
        """The inner products of these columns about their means, and the means."""
        if self.is_least_squares and self.X.shape[1] <= max(_MOST_GRAM_COLUMNS, len(self.X)):
            gram = np.array(self._gram[used][:, used], order="C")
            return gram, np.zeros(len(gram))
        roots = np.sqrt(weights)
        block = self.X[:, used] * roots[:, None]
        centre = roots @ block / weights.sum()
        return block.T @ block - weights.sum() * np.outer(centre, centre), centre

    @cached_property
    def _gram(self) -> Floats:
        block = self.X * np.sqrt(self.shares)[:, None]
        return block.T @ block
