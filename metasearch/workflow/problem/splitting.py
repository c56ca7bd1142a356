"""Splitting rows for training and testing.

No split divides a group, and none trains on a row from the test period or after it.
"""

from numbers import Integral
from typing import Any

import numpy as np

from metasearch.data.weights import splits_among
from metasearch.support.arrays import Split
from metasearch.support.errors import MetasearchError
from metasearch.workflow.problem.observations import Observations

#: With more folds, each is more like the whole table. Past `_MANY_ROWS`, fewer are as good.
_FOLDS, _FOLDS_OF_MANY_ROWS, _MANY_ROWS = 8, 5, 2000


def k_folds(observations: Observations, count: int, shuffle: bool, seed: int) -> list[Split]:
    """Split into folds, which are stratified for classes."""
    # scikit-learn takes a second to import, and the criteria do without it.
    from sklearn import model_selection

    from metasearch.objectives.cv.folds import freeze

    if count < 2:
        raise MetasearchError(f"Cross-validation needs at least 2 folds, not {count}.")
    if observations.times is not None:
        return _folds_in_time_order(observations.times, count)
    y, groups, classes = observations.y, observations.groups, observations.family.has_classes
    if groups is None:
        splitter = model_selection.StratifiedKFold if classes else model_selection.KFold
    else:
        splitter = model_selection.StratifiedGroupKFold if classes else model_selection.GroupKFold
    return freeze(splitter(count, shuffle=shuffle), y, y, groups, classes, seed)


def _folds_in_time_order(times: np.ndarray, count: int) -> list[Split]:
    from sklearn.model_selection import TimeSeriesSplit

    from metasearch.objectives.cv.folds import FLAGS, freeze

    moments, order = np.unique(times, return_inverse=True)
    if len(moments) <= count:
        raise MetasearchError(
            f"Cannot split {len(moments)} different times into {count} folds: each fold "
            f"tests a time of its own, after an earlier one. Use fewer folds {FLAGS}."
        )
    return [
        (np.flatnonzero(np.isin(order, past)), np.flatnonzero(np.isin(order, ahead)))
        for past, ahead in freeze(TimeSeriesSplit(count), moments, moments, None, False, 0)
    ]


def tuning_folds(observations: Observations, cv: Any, seed: int) -> list[Split]:
    """Split into shuffled folds, for choosing a model's settings.

    `cv` is their number or a splitter. If it is None, the number suits the rows.
    """
    from metasearch.objectives.cv.folds import shuffled

    cv = _suitable_fold_count(observations) if cv is None else cv
    if observations.times is not None:
        return k_folds(observations, cv, False, seed)
    return shuffled(cv, observations.y, observations.groups, observations.family.has_classes, seed)


def without_weightless_rows(
    observations: Observations, cv: Any, seed: int
) -> tuple[Observations, Any]:
    """Leave out the rows of weight 0. Return the others, and the `cv` of `tuning_folds` for them.

    A splitter may know the rows by their places, so it is given them all.
    """
    if observations.weights is None or (kept := observations.weights > 0).all():
        return observations, cv
    if cv is not None and not isinstance(cv, Integral):
        cv = splits_among(tuning_folds(observations, cv, seed), kept)
    return observations.take(np.flatnonzero(kept)), cv


def _suitable_fold_count(observations: Observations) -> int:
    n_rows = len(observations.y)
    limits = [_FOLDS_OF_MANY_ROWS if n_rows > _MANY_ROWS else _FOLDS, n_rows]
    if observations.family.has_classes:
        limits.append(np.unique(observations.y, return_counts=True)[1].max())
    if observations.groups is not None:
        limits.append(len(np.unique(observations.groups)))
    if observations.times is not None:
        limits.append(len(np.unique(observations.times)) - 1)
    return max(int(min(limits)), 2)


def set_aside(observations: Observations, share: float, seed: int) -> Split:
    """Split off a share of the rows: the latest ones, or whole groups, or some of each class."""
    if not 0 < share < 1:
        raise MetasearchError(f"The share to set aside must be between 0 and 1, not {share}.")
    y, times, groups = observations.y, observations.times, observations.groups
    rng = np.random.default_rng(seed)
    if times is not None:
        aside = times > np.sort(times)[max(0, round((1 - share) * len(y)) - 1)]
    elif groups is not None:
        names = rng.permutation(np.unique(groups))
        aside = np.isin(groups, names[: max(1, round(share * len(names)))])
    else:
        aside, strata = np.zeros(len(y), bool), np.zeros(len(y), int)
        if observations.family.has_classes:
            strata = np.unique(y, return_inverse=True)[1]
        for stratum in range(strata.max() + 1):
            rows = rng.permutation(np.flatnonzero(strata == stratum))
            aside[rows[: min(round(share * len(rows)), len(rows) - 1)]] = True
    if min(aside.sum(), (~aside).sum()) < 2:
        raise MetasearchError(
            f"Setting aside {share:g} of the rows leaves too few rows on one side."
        )
    return np.flatnonzero(~aside), np.flatnonzero(aside)
