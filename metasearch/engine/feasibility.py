"""Where a function gives no score, learnt call by call: a Bayesian probit regression on the bits.

The bits' weights share a large common part, so a limit on the size is learnt within a few calls.
"""

import math

import numpy as np
from numpy.typing import NDArray

from metasearch.engine.bits import to_flags

#: In a wider space, bits share their weights: an update costs the square of their number.
_MOST_WEIGHTS = 400
#: Prior standard deviations, in units of the noise: of a bit's own weight, and of the common one.
_OWN, _COMMON = 2.0, 4.0
#: The variance that each weight regains with a call, as the boundary need not be flat.
_DRIFT = 0.003
#: While no more than this share of the calls has failed, no mask is avoided. So a region that was
#: given up too soon is tried again.
TOLERATED_SHARE = 0.15
#: A mask is avoided if its `risk` is above this: about one chance in three.
_MOST_RISK = -0.4


class Feasibility:
    def __init__(self, n_bits: int, anchor: int) -> None:
        """`anchor` is a feasible mask."""
        self._n_bits, self._anchor = n_bits, to_flags(anchor, n_bits).astype(float)
        self._calls = self._failures = 0
        count = min(n_bits, _MOST_WEIGHTS)
        self._owners = np.arange(n_bits) % count
        self._mean = np.zeros(count + 1)
        self._covariance = np.zeros((count + 1, count + 1))
        self._covariance[:-1, :-1] = _OWN**2 * np.eye(count) + _COMMON**2
        self._covariance[-1, -1] = (_COMMON**2) * n_bits

    def _inputs(self, mask: int) -> NDArray[np.float64]:
        inputs = np.bincount(self._owners, to_flags(mask, self._n_bits) - self._anchor)
        return np.append(inputs, 1.0)

    def risk(self, mask: int) -> float:
        """A probit: above 0, the mask more likely has no score than has one."""
        inputs = self._inputs(mask)
        doubt = math.sqrt(1 + inputs @ self._covariance @ inputs)
        return round(float(inputs @ self._mean) / doubt, 9)

    def prices(self) -> NDArray[np.float64]:
        """How much of the room each bit seems to take. No price is below a tenth of the usual."""
        weights = np.abs(self._mean[self._owners]).round(9)
        return np.maximum(weights, weights.mean() / 10 or 1)

    def avoids(self, mask: int) -> bool:
        return self._failures > TOLERATED_SHARE * self._calls and self.risk(mask) > _MOST_RISK

    def learn(self, mask: int, failed: bool) -> None:
        """Assumed-density filtering: the Gaussian nearest to the exact posterior."""
        self._calls, self._failures = self._calls + 1, self._failures + failed
        inputs, sign = self._inputs(mask), 1 if failed else -1
        along = self._covariance @ inputs
        variance = 1 + inputs @ along
        agreement = max(sign * float(inputs @ self._mean) / math.sqrt(variance), -8.0)
        surprise = math.sqrt(2 / math.pi) * math.exp(-(agreement**2) / 2)
        surprise /= math.erfc(-agreement / math.sqrt(2))
        self._mean += sign * surprise / math.sqrt(variance) * along
        self._covariance -= np.outer(along, along * surprise * (surprise + agreement) / variance)
        self._covariance[np.diag_indices(len(along))] += _DRIFT
