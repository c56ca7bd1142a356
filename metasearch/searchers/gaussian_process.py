"""A Gaussian process over masks: what the values so far say about any other mask.

Two masks are alike if they differ in few bits, each counted by a weight that is learnt.
"""

import copy
from typing import Self

import numpy as np
from numpy.typing import NDArray

from metasearch.support.arrays import Floats

#: Log-normal priors, as median and standard deviation: of the sum of the weights, and of the noise.
_SCALE, _NOISE = (1.0, 1.0), (0.015, 1.5)
_LEAST_NOISE = 1e-3
#: The further noise of the worst point. Poor masks are far away, and say little about good ones.
_NOISE_OF_THE_WORST = 0.3
#: The settings move by the sign of their slope alone (Rprop), a few steps at each fit.
_STEPS_PER_FIT, _FIRST_MOVE, _LEAST_MOVE, _MOST_MOVE = 3, 0.3, 0.03, 0.5


class GaussianProcess:
    def __init__(self, n_bits: int, unevenness: float) -> None:
        """`unevenness` is the prior standard deviation of the log of a bit's weight."""
        self._prior = np.append(np.log([_SCALE[0], _NOISE[0]]), np.zeros(n_bits))
        self._doubt = np.append([_SCALE[1], _NOISE[1]], np.full(n_bits, unevenness))
        self._logs, self._last_signs = self._prior, np.zeros(n_bits + 2)
        self._moves = _FIRST_MOVE * np.minimum(self._doubt, 1)
        self._points = np.zeros((0, n_bits))

    def fit(self, points: Floats, values: Floats) -> None:
        """Start again from these points, and raise the posterior density of the weights."""
        self._points, count = points, len(points)
        further = _NOISE_OF_THE_WORST * (np.sort(values).searchsorted(values) / count) ** 3
        for step in range(_STEPS_PER_FIT + 1):
            self._weights = np.exp(self._logs[0] + self._logs[2:]) / points.shape[1]
            self._noise = np.exp(self._logs[1]) + _LEAST_NOISE
            self._noises = self._noise + further
            alike = np.exp(-self._distances(points))
            self._inverse = np.linalg.inv(alike + 1 + np.diag(self._noises))
            if step < _STEPS_PER_FIT:
                self._climb(alike, values)

    def _climb(self, alike: Floats, values: Floats) -> None:
        points, solved = self._points, self._inverse @ values
        variance = values @ solved / len(values) + 1e-12
        pull = (np.outer(solved, solved) / variance - self._inverse) / 2
        pulled = pull * alike
        of_bits = (points * (pulled @ points)).sum(axis=0) - pulled.sum(axis=1) @ points
        of_bits *= 2 * self._weights
        of_noise = (self._noise - _LEAST_NOISE) * np.trace(pull)
        slopes = np.append([of_bits.sum(), of_noise], of_bits)
        signs = np.sign((slopes - (self._logs - self._prior) / self._doubt**2).round(9))
        growth = np.where(signs * self._last_signs < 0, 0.5, 1.2)
        self._moves = np.clip(self._moves * growth, _LEAST_MOVE, _MOST_MOVE)
        self._logs, self._last_signs = self._logs + signs * self._moves, signs

    def _distances(self, masks: Floats) -> Floats:
        weights, points = self._weights, self._points
        return (masks @ weights)[:, None] + points @ weights - 2 * (masks * weights) @ points.T

    def with_point(self, point: Floats) -> Self:
        """Until `observe` gives its value, it only narrows the doubt near it."""
        shared = np.exp(-self._distances(point[None])[0]) + 1
        along = self._inverse @ shared
        rest = max(2 + self._noise - shared @ along, self._noise)
        edge = np.append(along, -1.0)
        larger = copy.copy(self)
        larger._inverse = np.outer(edge, edge / rest)
        larger._inverse[:-1, :-1] += self._inverse
        larger._points = np.vstack([self._points, point])
        larger._noises = np.append(self._noises, self._noise)
        return larger

    def observe(self, values: Floats) -> Floats:
        """Take a value for each point. Returns them without their noise."""
        self._solved = self._inverse @ values
        self._variance = values @ self._solved / len(values) + 1e-12
        return values - self._noises * self._solved

    def predict(self, masks: Floats) -> tuple[Floats, Floats]:
        """The expected value of each, and its standard deviation."""
        return self._predict(self._distances(masks))

    def predict_flips(self, mask: Floats, bits: NDArray[np.intp]) -> tuple[Floats, Floats]:
        """`predict` for the mask with each of these bits flipped, but far quicker."""
        differs = mask[bits, None] != self._points[:, bits].T
        changes = np.where(differs, -1.0, 1.0) * self._weights[bits, None]
        return self._predict(self._distances(mask[None]) + changes)

    def _predict(self, distances: Floats) -> tuple[Floats, Floats]:
        shared = np.exp(-distances) + 1
        unexplained = 2 - np.einsum("ij,ij->i", shared @ self._inverse, shared)
        expected = shared[:, : len(self._solved)] @ self._solved
        return expected, np.sqrt(self._variance * np.maximum(unexplained, 1e-12))
