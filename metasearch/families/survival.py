"""Survival outcomes, their risk sets, and the scores of a predicted risk.

An outcome is one number, so that it goes wherever a target does: the time's rank from 1, plus
`_PER_STRATUM` times the stratum's number, all negated if the time was censored. Rows of different
strata are never compared.
"""

import math

import numpy as np
from numpy.typing import NDArray

from metasearch.kernels.glm.survival import running_sums
from metasearch.support.arrays import Flags, Floats, Ints
from metasearch.support.errors import MetasearchError

#: With up to this many rows, and so ranks and strata, an outcome is still exact as a float.
_PER_STRATUM = 2**26


def as_outcomes(times: NDArray, events: Flags, strata: Ints | int = 0) -> Floats:
    if len(times) >= _PER_STRATUM:
        raise MetasearchError(f"A Cox model takes fewer than {_PER_STRATUM:,} rows. Sample them.")
    ranks = 1 + np.unique(times, return_inverse=True)[1]
    return np.where(events, 1.0, -1.0) * (ranks + _PER_STRATUM * strata)


def ranks_of(outcomes: Floats) -> Floats:
    return np.abs(outcomes) % _PER_STRATUM


def strata_of(outcomes: Floats) -> Ints:
    return np.abs(outcomes).astype(np.int64) // _PER_STRATUM


class RiskSets:
    """The rows that are still at risk at each time of an event. Ties follow Breslow's rule."""

    def __init__(self, outcomes: Floats, weights: Floats) -> None:
        self.weights, self.events = weights, weights * (outcomes > 0)
        times, strata = np.unique(outcomes[self.events > 0]), strata_of(outcomes)
        self._strata_of_times = strata_of(times)
        reached = np.searchsorted(times, np.abs(outcomes), side="right")
        #: For each row, the last of those times that it reached in its stratum, from 1; or else 0.
        self._reached = reached * (np.append(-1, self._strata_of_times)[reached] == strata)
        #: The weight of the events at each of those times.
        self.tied = np.bincount(self._reached, self.events, len(times) + 1)[1:]
        self._order = np.argsort(-self._reached, kind="stable")
        self._strata_in_order = strata[self._order]
        self._last = np.bincount(self._reached, minlength=len(times) + 1)[:0:-1].cumsum()[::-1] - 1

    @property
    def was_at_risk(self) -> Flags:
        """For each row, whether it is in any risk set."""
        return self._reached > 0

    def sums(self, by_row: Floats) -> Floats:
        """Sum over each time's risk set."""
        return _sums_within(by_row[self._order], self._strata_in_order)[self._last]

    def baseline_hazards(self, risks: Floats) -> Floats:
        """Return the cumulative baseline hazard of each row's stratum, at the row's time."""
        hazards = self.tied / self.sums(self.weights * risks)
        return np.append(0, _sums_within(hazards, self._strata_of_times))[self._reached]

    def deviance(self, risks: Floats) -> float:
        """Return minus twice the log partial likelihood, less that of a perfect order."""
        at_risk = self.sums(self.weights * risks)
        return 2 * float(self.tied @ np.log(at_risk / self.tied) - self.events @ np.log(risks))


def _sums_within(values: Floats, strata: Ints) -> Floats:
    """Return the cumulative sums of a vector or of each column, within each stratum."""
    columns = np.ascontiguousarray(values[:, None] if values.ndim == 1 else values, float)
    return running_sums(columns, strata).reshape(values.shape)


def concordance(outcomes: Floats, risks: Floats, weights: Floats) -> float:
    """Return Harrell's C: the share of comparable pairs in which the riskier row failed first."""
    order = np.unique(2 * ranks_of(outcomes) + (outcomes < 0), return_inverse=True)[1]
    n_bits = int(order.max()).bit_length()
    order += strata_of(outcomes) << n_bits
    ranks, events = np.unique(risks, return_inverse=True)[1], weights * (outcomes > 0)
    right = known = 0.0
    # Each pair of a stratum is counted at the highest bit in which its places in the order differ.
    for bit in range(n_bits):
        later = order >> bit & 1 == 1
        group = np.unique(order >> bit + 1, return_inverse=True)[1] * len(ranks)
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
