"""Splits of the rows, drawn once so that every subset meets the same ones."""

import copy
import warnings
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, check_cv

from metasearch.support.errors import MetasearchError

Split = tuple[NDArray[np.intp], NDArray[np.intp]]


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


def rare_class_notes(y: NDArray, n_folds: int) -> list[str]:
    classes, counts = np.unique(y, return_counts=True)
    if counts.min() >= n_folds or n_folds >= len(y):
        return []
    return [
        f"Class {str(classes[counts.argmin()])!r} has fewer rows ({counts.min()}) than there "
        f"are folds ({n_folds}), so some never test it. Use fewer folds, or merge rare classes."
    ]
