"""A Gaussian process over masks: what the values so far say about any other mask.

Two masks are alike if they differ in few bits, each counted by a weight that is learnt.
"""

import numpy as np
from numpy.typing import NDArray

from metasearch.support.arrays import Floats

#: Log-normal priors, as median and standard deviation: of the sum of the weights, and of the noise.
_SCALE, _NOISE = (1.0, 1.0), (0.015, 1.5)
_LEAST_NOISE = 1e-3
#: The further noise of the worst point. Poor masks are far away, and say little about good ones.
_NOISE_OF_THE_WORST = 0.3
#: The hyperparameters move by the sign of their slope alone (Rprop), a few steps at each fit.
_STEPS_PER_FIT, _FIRST_MOVE, _LEAST_MOVE, _MOST_MOVE = 3, 0.3, 0.03, 0.5


class GaussianProcess:
    """Regression with the kernel 1 + exp(-weighted Hamming distance). Points are rows of 0 and 1.

    Call `fit`, then `add_point` for any further points, then `observe`, and then predict.
    `unevenness` is the prior standard deviation of the log of a bit's weight. Once fitted, it has
    `weights` for the bits and `noises` for the points; `observe` sets the kernel's `variance`.
    """

    def __init__(self, n_bits: int, unevenness: float) -> None:
        # The hyperparameters are logs: of the weights' scale, of the noise, and of each weight.
        self._prior = np.append(np.log([_SCALE[0], _NOISE[0]]), np.zeros(n_bits))
        self._prior_sd = np.append([_SCALE[1], _NOISE[1]], np.full(n_bits, unevenness))
        self._log_params, self._last_signs = self._prior, np.zeros(n_bits + 2)
        self._moves = _FIRST_MOVE * np.minimum(self._prior_sd, 1)
        self._points = np.zeros((0, n_bits))

    def fit(self, points: Floats, values: Floats) -> None:
        """Start again from these points, and raise the posterior density of the weights."""
        self._points, count = points, len(points)
        extra_noise = _NOISE_OF_THE_WORST * (np.sort(values).searchsorted(values) / count) ** 3
        for step in range(_STEPS_PER_FIT + 1):
            self.weights = np.exp(self._log_params[0] + self._log_params[2:]) / points.shape[1]
            self._noise = np.exp(self._log_params[1]) + _LEAST_NOISE
            self.noises = self._noise + extra_noise
            kernel = np.exp(-self._distances(points))
            self._inverse = np.linalg.inv(kernel + 1 + np.diag(self.noises))
            if step < _STEPS_PER_FIT:
                self._rprop_step(kernel, values)

    def _rprop_step(self, kernel: Floats, values: Floats) -> None:
        """Move each hyperparameter one step up the slope of the log posterior density."""
        points, solved = self._points, self._inverse @ values
        variance = values @ solved / len(values) + 1e-12
        pull = (np.outer(solved, solved) / variance - self._inverse) / 2
        pulled = pull * kernel
        bit_slopes = (points * (pulled @ points)).sum(axis=0) - pulled.sum(axis=1) @ points
        bit_slopes *= 2 * self.weights
        noise_slope = (self._noise - _LEAST_NOISE) * np.trace(pull)
        slopes = np.append([bit_slopes.sum(), noise_slope], bit_slopes)
        signs = np.sign((slopes - (self._log_params - self._prior) / self._prior_sd**2).round(9))
        growth = np.where(signs * self._last_signs < 0, 0.5, 1.2)
        self._moves = np.clip(self._moves * growth, _LEAST_MOVE, _MOST_MOVE)
        self._log_params, self._last_signs = self._log_params + signs * self._moves, signs

    def _distances(self, masks: Floats) -> Floats:
        """Return the weighted Hamming distance from each mask to each point."""
        weights, points = self.weights, self._points
        return (masks @ weights)[:, None] + points @ weights - 2 * (masks * weights) @ points.T

    def add_point(self, point: Floats) -> None:
        """Add a point. Until `observe` gives its value, it only lowers the uncertainty near it.

        No array is changed in place, so a shallow copy of the model stays as it was.
        """
        covariances = np.exp(-self._distances(point[None])[0]) + 1
        solved = self._inverse @ covariances
        unexplained = max(2 + self._noise - covariances @ solved, self._noise)
        edge = np.append(solved, -1.0)
        inverse = np.outer(edge, edge / unexplained)
        inverse[:-1, :-1] += self._inverse
        self._inverse = inverse
        self._points = np.vstack([self._points, point])
        self.noises = np.append(self.noises, self._noise)

    def observe(self, values: Floats) -> Floats:
        """Take a value for each point, and return the values without their noise."""
        self._solved = self._inverse @ values
        self.variance = values @ self._solved / len(values) + 1e-12
        return values - self.noises * self._solved

    def predict(self, masks: Floats) -> tuple[Floats, Floats]:
        """Return the expected value of each mask, and its standard deviation."""
        return self._predict(self._distances(masks))

    def predict_flips(self, mask: Floats, bits: NDArray[np.intp]) -> tuple[Floats, Floats]:
        """Return what `predict` would for the mask with each of these bits flipped, but quicker."""
        differs = mask[bits, None] != self._points[:, bits].T
        changes = np.where(differs, -1.0, 1.0) * self.weights[bits, None]
        return self._predict(self._distances(mask[None]) + changes)

    def _predict(self, distances: Floats) -> tuple[Floats, Floats]:
        covariances = np.exp(-distances) + 1
        unexplained = 2 - np.einsum("ij,ij->i", covariances @ self._inverse, covariances)
        expected = covariances[:, : len(self._solved)] @ self._solved
        return expected, np.sqrt(self.variance * np.maximum(unexplained, 1e-12))
