"""Survival outcomes, their risk sets, and the scores of a predicted risk.

An outcome is one number, so that it goes wherever a target does: the time's rank from 1, negated
if the time was censored.
"""

import math

import numpy as np
from numpy.typing import NDArray

from metasearch.support.arrays import Floats


def as_outcomes(times: NDArray, events: NDArray[np.bool_]) -> Floats:
    return np.where(events, 1.0, -1.0) * (1 + np.unique(times, return_inverse=True)[1])


class RiskSets:
    """The rows that are still at risk at each time of an event. Ties follow Breslow's rule."""

    def __init__(self, outcomes: Floats, weights: Floats) -> None:
        self.weights, self.events = weights, weights * (outcomes > 0)
        times = np.unique(outcomes[self.events > 0])
        #: For each row, the number of those times that it reached.
        self._reached = np.searchsorted(times, np.abs(outcomes), side="right")
        #: The weight of the events at each of those times.
        self.tied = np.bincount(self._reached, self.events, len(times) + 1)[1:]
        self._order = np.argsort(-self._reached, kind="stable")
        self._last = np.bincount(self._reached, minlength=len(times) + 1)[:0:-1].cumsum()[::-1] - 1

    def sums(self, by_row: Floats) -> Floats:
        """Sum over each time's risk set."""
        return by_row[self._order].cumsum(axis=0)[self._last]

    def baseline_hazards(self, risks: Floats) -> Floats:
        """Return the cumulative baseline hazard at each row's time."""
        return np.append(0, np.cumsum(self.tied / self.sums(self.weights * risks)))[self._reached]

    def deviance(self, risks: Floats) -> float:
        """Return minus twice the log partial likelihood, less that of a perfect order."""
        at_risk = self.sums(self.weights * risks)
        return 2 * float(self.tied @ np.log(at_risk / self.tied) - self.events @ np.log(risks))


def concordance(outcomes: Floats, risks: Floats, weights: Floats) -> float:
    """Return Harrell's C: the share of comparable pairs in which the riskier row failed first."""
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


def neg_partial_deviance(outcomes: Floats, risks: Floats, weights: Floats) -> float:
    """Return minus the partial deviance per event. NaN without events."""
    sets = RiskSets(outcomes, weights)
    return -sets.deviance(risks) / sets.tied.sum() if len(sets.tied) else math.nan
