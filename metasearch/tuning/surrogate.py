"""What all of one searcher's trials say about any settings: a Gaussian process.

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
    def __init__(self, space: SettingSpace, trials: Sequence[Trial]) -> None:
        self._space = space
        kept = sorted(trials, key=lambda trial: trial.value)[:_MOST_TRIALS]
        # A failure counts as the worst real result: its own value would drown all differences.
        worst = max((trial.value for trial in kept if not trial.error), default=0.0)
        values = np.array([min(trial.value, worst) for trial in kept])
        runs = np.array([len(trial.case_values) for trial in kept])
        self._points = self._placed([trial.parameters for trial in kept])
        self._level, self._variance = values.mean(), 3 * values.var() + 1e-12
        noise = _noise(kept[: max(len(kept) // 2, 4)]) / runs + 0.006 * self._variance
        self._factor = cho_factor(self._covariance(self._points) + np.diag(noise))
        self._weights = cho_solve(self._factor, values - self._level)

    def expect(self, settings: Sequence[Mapping[str, Any]]) -> tuple[np.ndarray, np.ndarray]:
        """The expected value of each, and its standard error."""
        shared = self._covariance(self._placed(settings))
        explained = (shared * cho_solve(self._factor, shared.T).T).sum(axis=1)
        error = np.sqrt(np.maximum(self._variance - explained, 0))
        return self._level + shared @ self._weights, error

    def _placed(self, settings: Sequence[Mapping[str, Any]]) -> np.ndarray:
        spans = self._space.spans.items()
        points = map(self._space.nearest, settings)  # A trial of format 1 lacks the newer ones.
        return np.array([[span.position(one[name]) for name, span in spans] for one in points])

    def _covariance(self, points: np.ndarray) -> np.ndarray:
        own = np.zeros((len(points), len(self._points)))
        joint = own.copy()
        for k, span in enumerate(self._space.spans.values()):
            apart = points[:, k, None] - self._points[:, k]
            squares = (apart != 0) / 4 if span.choices else apart**2
            own += np.exp(-squares / (2 * _OWN_REACH**2)) / len(self._space.spans)
            joint += squares / (2 * _JOINT_REACH**2)
        return self._variance * ((1 - _INTERPLAY) * own + _INTERPLAY * np.exp(-joint))


def _noise(trials: Sequence[Trial]) -> float:
    """One run's variance. What a trial or a case adds to all of its runs drops out."""
    runs = [trial.case_values for trial in trials if not trial.error]
    steps = [values[1] - values[0] for values in runs if len(values) > 1]
    return pvariance(steps or [0.0]) / 2


def ranked(space: SettingSpace, trials: Sequence[Trial]) -> list[Trial]:
    """The searcher's trials, with the best expected value first.

    Failed ones are left out altogether, as the best settings often lie right beside them.
    """
    if not (own := [one for one in trials if one.searcher == space.searcher and not one.error]):
        return []
    expected, _ = Surrogate(space, own).expect([trial.parameters for trial in own])
    return [own[k] for k in expected.round(9).argsort(kind="stable")]
