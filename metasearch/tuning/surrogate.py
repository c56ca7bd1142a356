"""A Gaussian process that predicts the value of any settings from one searcher's trials.

A trial is a few noisy runs. Its neighbours share what it teaches, so their luck partly cancels.
"""

from collections.abc import Mapping, Sequence
from statistics import pvariance
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from metasearch.records.settings import SettingSpace
from metasearch.records.study import Trial

#: Most of a value is taken to be a sum over single settings, and this share their interplay.
_INTERPLAY = 0.2
#: How far an effect reaches, in widths of a setting's range: of one setting, and of all together.
_OWN_REACH, _JOINT_REACH = 0.4, 1.5
#: Fitting grows with the cube of this, so a longer study keeps its best trials.
_MOST_TRIALS = 200


class Surrogate:
    """A Gaussian process over one searcher's settings, fitted to these trials."""

    def __init__(self, space: SettingSpace, trials: Sequence[Trial]) -> None:
        self._space = space
        kept = sorted(trials, key=lambda trial: trial.value)[:_MOST_TRIALS]
        # A failure counts as the worst real result: its own value would drown all differences.
        worst = max((trial.value for trial in kept if not trial.error), default=0.0)
        values = np.array([min(trial.value, worst) for trial in kept])
        runs = np.array([len(trial.case_values) for trial in kept])
        self._points = self._coordinates([trial.parameters for trial in kept])
        self._mean, self._variance = values.mean(), 3 * values.var() + 1e-12
        noise = _run_variance(kept[: max(len(kept) // 2, 4)]) / runs + 0.006 * self._variance
        self._factor = cho_factor(self._covariance(self._points) + np.diag(noise))
        self._weights = cho_solve(self._factor, values - self._mean)

    def expect(self, settings: Sequence[Mapping[str, Any]]) -> tuple[np.ndarray, np.ndarray]:
        """Return the expected trial value of each of the settings, and its standard error."""
        shared = self._covariance(self._coordinates(settings))
        explained = (shared * cho_solve(self._factor, shared.T).T).sum(axis=1)
        error = np.sqrt(np.maximum(self._variance - explained, 0))
        return self._mean + shared @ self._weights, error

    def _coordinates(self, settings: Sequence[Mapping[str, Any]]) -> np.ndarray:
        """Place the settings in the unit cube, a row each."""
        spans = self._space.spans.items()
        points = map(self._space.nearest, settings)  # A trial of format 1 lacks the newer ones.
        return np.array([[span.position(point[name]) for name, span in spans] for point in points])

    def _covariance(self, points: np.ndarray) -> np.ndarray:
        """Return the prior covariance of these points with the trials' points."""
        additive = np.zeros((len(points), len(self._points)))
        joint = additive.copy()
        for k, span in enumerate(self._space.spans.values()):
            apart = points[:, k, None] - self._points[:, k]
            squares = (apart != 0) / 4 if span.choices else apart**2
            additive += np.exp(-squares / (2 * _OWN_REACH**2)) / len(self._space.spans)
            joint += squares / (2 * _JOINT_REACH**2)
        return self._variance * ((1 - _INTERPLAY) * additive + _INTERPLAY * np.exp(-joint))


def _run_variance(trials: Sequence[Trial]) -> float:
    """Estimate one run's variance. What a trial or a case adds to all of its runs drops out."""
    runs = [trial.case_values for trial in trials if not trial.error]
    steps = [values[1] - values[0] for values in runs if len(values) > 1]
    return pvariance(steps or [0.0]) / 2


def rank_trials(space: SettingSpace, trials: Sequence[Trial]) -> list[Trial]:
    """Return the searcher's trials, with the best expected value first.

    Failed ones are left out altogether, as the best settings often lie right beside them.
    """
    its_trials = [trial for trial in trials if trial.searcher == space.searcher and not trial.error]
    if not its_trials:
        return []
    expected, _ = Surrogate(space, its_trials).expect([trial.parameters for trial in its_trials])
    return [its_trials[k] for k in expected.round(9).argsort(kind="stable")]
