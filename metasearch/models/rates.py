"""Regressions on the logarithm of a rate: Poisson's for counts, and Cox's for times to an event.

A survival outcome is one number, so that it goes wherever a target does: the time's rank from 1,
negated if the time was censored.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from metasearch.models.penalised import Line, Regression
from metasearch.support.arrays import Floats

FAMILIES = ("poisson", "cox")
_LARGEST_POWER = 150


def rates(linear: Floats) -> Floats:
    return np.exp(linear.clip(-_LARGEST_POWER, _LARGEST_POWER))


def as_outcomes(times: NDArray, events: NDArray[np.bool_]) -> Floats:
    return np.where(events, 1.0, -1.0) * (1 + np.unique(times, return_inverse=True)[1])


def poisson_deviances(counts: Floats, means: Floats) -> Floats:
    return 2 * (means - counts + xlogy(counts, counts / means))


class RiskSets:
    """Who is still at risk at each time of an event. Ties follow Breslow's rule."""

    def __init__(self, outcomes: Floats, weights: Floats) -> None:
        self.weights, self.events = weights, weights * (outcomes > 0)
        times = np.unique(outcomes[self.events > 0])
        #: For each row, the number of those times that it reached.
        self._reached = np.searchsorted(times, np.abs(outcomes), side="right")
        self.tied = np.bincount(self._reached, self.events, len(times) + 1)[1:]
        self._order = np.argsort(-self._reached, kind="stable")
        self._last = np.bincount(self._reached, minlength=len(times) + 1)[:0:-1].cumsum()[::-1] - 1

    def sums(self, by_row: Floats) -> Floats:
        """Over each time's risk set."""
        return by_row[self._order].cumsum(axis=0)[self._last]

    def exposures(self, risks: Floats) -> Floats:
        """The cumulative baseline hazard at each row's time."""
        return np.append(0, np.cumsum(self.tied / self.sums(self.weights * risks)))[self._reached]

    def deviance(self, risks: Floats) -> float:
        """Minus twice the log of the partial likelihood, less what a perfect order would leave."""
        at_risk = self.sums(self.weights * risks)
        return 2 * float(self.tied @ np.log(at_risk / self.tied) - self.events @ np.log(risks))


def concordance(outcomes: Floats, risks: Floats, weights: Floats) -> float:
    """Harrell's: of the pairs whose order is known, the share in which the riskier came first."""
    order = np.unique(2 * np.abs(outcomes) + (outcomes < 0), return_inverse=True)[1]
    ranks, events = np.unique(risks, return_inverse=True)[1], weights * (outcomes > 0)
    right = known = 0.0
    # Each pair is counted at the highest bit in which its places in the order differ.
    for bit in range(int(order.max()).bit_length()):
        later, group = order >> bit & 1 == 1, (order >> bit + 1) * len(ranks)
        keys = (group + ranks)[later]
        by_key = np.argsort(keys)
        below = np.append(0, weights[later][by_key].cumsum())
        edges = [group, group + ranks, group + ranks + 1, group + len(ranks)]
        start, safer, tied, end = below[np.searchsorted(keys[by_key], np.array(edges)[:, ~later])]
        right += events[~later] @ ((safer + tied) / 2 - start)
        known += events[~later] @ (end - start)
    return right / known if known else np.nan


@dataclass(frozen=True)
class Counts(Regression):
    family: ClassVar[str] = "poisson"

    def mean(self, linear: Floats) -> Floats:
        return rates(linear)

    def loss(self, linear: Floats, Y: Floats) -> float:
        return float(self.shares @ poisson_deviances(Y[:, 0], rates(linear[:, 0]))) / 2

    def constant(self) -> Line:
        mean = self.shares @ self.Y / (self.shares.sum() or 1)
        return Line(np.zeros((self.X.shape[1], 1)), np.log(mean.clip(1e-12)))


@dataclass(frozen=True)
class Times(Regression):
    """`Y` is 1 for an event. The intercept is 0, so a risk is relative to the average row's."""

    sets: RiskSets
    family: ClassVar[str] = "cox"

    def mean(self, linear: Floats) -> Floats:
        return rates(linear) * self.sets.exposures(rates(linear[:, 0]))[:, None]

    def loss(self, linear: Floats, Y: Floats) -> float:
        return self.sets.deviance(rates(linear[:, 0])) / 2

    def following(self, linear: Floats, columns: Any) -> Regression:
        """With the baseline hazard held fixed, that is a Poisson regression."""
        exposures = self.shares * self.sets.exposures(rates(linear[:, 0]))
        return Counts(self.X[:, columns], rates(linear), exposures + 1e-100, False)

    def constant(self) -> Line:
        return Line(np.zeros((self.X.shape[1], 1)), np.zeros(1))

    def fit(self, start: Line, lasso: float = 0.0, ridge: float = 0.0, gain: float = 1e-5) -> Line:
        return super().fit(start, lasso, ridge, gain) if len(self.sets.tied) else start

    def _curvature(self, used: Any, weights: Floats, linear: Floats) -> tuple[Floats, Floats]:
        X, risks = self.X[:, used], self.shares[:, None] * rates(linear)
        means = self.sets.sums(risks * X) / self.sets.sums(risks) * np.sqrt(self.sets.tied)[:, None]
        block = X * np.sqrt(weights)[:, None]
        return block.T @ block - means.T @ means, np.zeros(X.shape[1])
