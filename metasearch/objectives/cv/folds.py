"""Splits of the rows, drawn once so that every subset meets the same ones."""

import copy
import warnings
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    check_cv,
)

from metasearch.data.targets import class_shares
from metasearch.support.errors import MetasearchError, require_whole

Split = tuple[NDArray[np.intp], NDArray[np.intp]]
#: The rarest class's rows, as a share of the commonest's.
_IMBALANCED = 1 / 3


def freeze(
    cv: Any, X: Any, y: NDArray, groups: NDArray | None, classifier: bool, seed: int
) -> list[Split]:
    try:
        if groups is not None and isinstance(cv, Integral):
            cv = (StratifiedGroupKFold if classifier else GroupKFold)(cv)
        splitter = copy.deepcopy(check_cv(cv, y, classifier=classifier))
        if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
            splitter.random_state = seed
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            rows = np.arange(len(y))
            splits = [(rows[train], rows[test]) for train, test in splitter.split(X, y, groups)]
    except (ValueError, IndexError) as error:
        raise MetasearchError(f"Cannot split {len(y)} samples into folds: {error}") from error
    if not splits or not all(len(rows) for split in splits for rows in split):
        raise MetasearchError("The splitter gave no folds, or an empty one. Use fewer folds.")
    if groups is not None:
        codes = np.unique(groups, return_inverse=True)[1]
        if any(np.isin(codes[test], codes[train]).any() for train, test in splits):
            raise MetasearchError(
                "These folds put rows of one group in both training and test. "
                "Pass a number of folds or a group splitter such as GroupKFold."
            )
    return splits


def shuffled(cv: Any, y: NDArray, groups: NDArray | None, classes: bool, seed: int) -> list[Split]:
    """A number of folds is shuffled, stratified for classes, and keeps each group together."""
    if isinstance(cv, Integral):
        require_whole("The number of folds", cv, 2)
        kinds = (KFold, StratifiedKFold) if groups is None else (GroupKFold, StratifiedGroupKFold)
        cv = kinds[classes](cv, shuffle=True)
    return freeze(cv, y, y, groups, classes, seed)


def imbalance_notes(y: NDArray, weights: NDArray | None) -> list[str]:
    shares = class_shares(y, weights)[1]
    if shares.min() > _IMBALANCED * shares.max():
        return []
    return [
        f"The classes are imbalanced: always naming the commonest has an accuracy of "
        f"{shares.max():.3f}, so accuracy says little about the rarest ({shares.min():.1%} of the "
        f"rows). Score by {'roc_auc' if len(shares) == 2 else 'balanced_accuracy'} or neg_log_loss "
        "(--scoring), or use `fit`."
    ]


def rare_class_notes(y: NDArray, splits: list[Split]) -> list[str]:
    classes, counts = np.unique(y, return_counts=True)
    n_folds, rarest = len(splits), classes[counts.argmin()]
    if not counts.min() < n_folds < len(y) or all(rarest in y[test] for _, test in splits):
        return []
    return [
        f"Class {str(rarest)!r} has fewer rows ({counts.min()}) than there "
        f"are folds ({n_folds}), so some never test it. Use fewer folds, or merge rare classes."
    ]
