"""A model of which masks a function gives no score for, learnt call by call."""

import math

import numpy as np
from numpy.typing import NDArray

from metasearch.engine.bits import to_flags

#: In a wider space, bits share their weights: an update costs the square of their number.
_MOST_WEIGHTS = 400
#: Prior standard deviations, in units of the noise: of a bit's own weight, and of the common one.
_OWN_SD, _COMMON_SD = 2.0, 4.0
#: The variance that each weight regains with a call, as the boundary need not be flat.
_DRIFT = 0.003
#: While no more than this share of the calls has failed, no mask is avoided. So a region that was
#: given up too soon is tried again.
TOLERATED_SHARE = 0.15
#: A mask is avoided if its `risk` is above this: about one chance in three.
_MOST_RISK = -0.4


class Feasibility:
    """A Bayesian probit regression of failure on the bits that differ from a feasible `anchor`.

    The bits' weights share a large common part, so a limit on the size is learnt within a few
    calls.
    """

    def __init__(self, n_bits: int, anchor: int) -> None:
        self._n_bits, self._anchor = n_bits, to_flags(anchor, n_bits).astype(float)
        self._calls = self._failures = 0
        count = min(n_bits, _MOST_WEIGHTS)
        self._weight_of_bit = np.arange(n_bits) % count
        self._mean = np.zeros(count + 1)
        self._covariance = np.zeros((count + 1, count + 1))
        self._covariance[:-1, :-1] = _OWN_SD**2 * np.eye(count) + _COMMON_SD**2
        self._covariance[-1, -1] = (_COMMON_SD**2) * n_bits

    def _inputs(self, mask: int) -> NDArray[np.float64]:
        """Return the mask's regressors: its difference from the anchor, and an intercept."""
        inputs = np.bincount(self._weight_of_bit, to_flags(mask, self._n_bits) - self._anchor)
        return np.append(inputs, 1.0)

    def risk(self, mask: int) -> float:
        """Return the probit of failure: above 0, the mask more likely has no score than has one."""
        inputs = self._inputs(mask)
        deviation = math.sqrt(1 + inputs @ self._covariance @ inputs)
        return round(float(inputs @ self._mean) / deviation, 9)

    def prices(self) -> NDArray[np.float64]:
        """Estimate how much of the feasible room each bit takes: at least a tenth of the mean."""
        weights = np.abs(self._mean[self._weight_of_bit]).round(9)
        return np.maximum(weights, weights.mean() / 10 or 1)

    def avoids(self, mask: int) -> bool:
        """Return whether the mask should go unscored: it is risky, and failures are common."""
        return self._failures > TOLERATED_SHARE * self._calls and self.risk(mask) > _MOST_RISK

    def learn(self, mask: int, failed: bool) -> None:
        """Update the weights to the Gaussian nearest the posterior (assumed-density filtering)."""
        self._calls += 1
        if failed:
            self._failures += 1
        inputs, sign = self._inputs(mask), 1 if failed else -1
        direction = self._covariance @ inputs
        variance = 1 + inputs @ direction
        agreement = max(sign * float(inputs @ self._mean) / math.sqrt(variance), -8.0)
        surprise = math.sqrt(2 / math.pi) * math.exp(-(agreement**2) / 2)
        surprise /= math.erfc(-agreement / math.sqrt(2))
        self._mean += sign * surprise / math.sqrt(variance) * direction
        self._covariance -= np.outer(
            direction, direction * surprise * (surprise + agreement) / variance
        )
        self._covariance[np.diag_indices(len(direction))] += _DRIFT
