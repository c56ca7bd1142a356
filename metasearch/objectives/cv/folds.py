"""Splits of the rows into folds, drawn once for all subsets, and checks that they can be scored."""

import copy
from collections.abc import Iterator
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    TimeSeriesSplit,
    check_cv,
)

from metasearch.data.targets import class_shares
from metasearch.support.arrays import Split
from metasearch.support.errors import MetasearchError, require_whole
from metasearch.support.warning_filters import silenced

#: Classes are imbalanced if the rarest has at most this share of the commonest's rows.
_IMBALANCED = 1 / 3
#: The flags that set a number of folds, for messages.
FLAGS = "(--cv, --outer-folds)"


def freeze(
    cv: Any, X: Any, y: Any, groups: NDArray | None, classifier: bool, seed: int
) -> list[Split]:
    """Draw the training and test rows of each fold, from anything that scikit-learn takes as `cv`.

    A splitter that shuffles without a seed gets `seed`. With `groups`, a number means group folds,
    and folds that divide a group are refused.
    """
    rows = np.arange(X.shape[0])
    cv = 5 if cv is None else cv
    is_partition = isinstance(
        cv, KFold | StratifiedKFold | GroupKFold | StratifiedGroupKFold | TimeSeriesSplit
    )
    count = cv if isinstance(cv, Integral) else cv.n_splits if is_partition else 0
    try:
        if groups is not None and isinstance(cv, Integral):
            cv = (StratifiedGroupKFold if classifier and y.ndim == 1 else GroupKFold)(cv)
        splitter = copy.deepcopy(check_cv(cv, y, classifier=classifier))
        if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
            splitter.random_state = seed
        with silenced():
            splits = [(rows[train], rows[test]) for train, test in splitter.split(X, y, groups)]
    except (TypeError, ValueError, IndexError) as error:
        cause = _explain_too_many_folds(int(count), len(rows), y if classifier else None, groups)
        raise MetasearchError(
            cause or f"Cannot split {len(rows)} samples into folds: {error}"
        ) from error
    if not splits or not all(len(part) for split in splits for part in split):
        raise MetasearchError("The splitter gave no folds, or an empty one. Use fewer folds.")
    if groups is not None:
        codes = np.unique(groups, return_inverse=True)[1]
        if any(np.isin(codes[test], codes[train]).any() for train, test in splits):
            raise MetasearchError(
                "These folds put rows of one group in both training and test. "
                "Pass a number of folds or a group splitter such as GroupKFold."
            )
    return splits


def _explain_too_many_folds(
    n_folds: int, n_rows: int, classes: Any, groups: NDArray | None
) -> str | None:
    """Say why these rows cannot make so many folds, or return None if they can."""
    limits = [(n_rows, "each fold needs a row to test")]
    if groups is not None:
        count = len(np.unique(groups))
        limits.append((count, f"they form {count} groups, and each fold needs one to test"))
    if classes is not None and classes.ndim == 1:
        count = int(np.unique(classes, return_counts=True)[1].max())
        limits.append((count, f"the commonest class has only {count} of them"))
    most, cause = min(limits, key=lambda limit: limit[0])
    if n_folds <= most:
        return None
    cure = f"Use at most {most} folds {FLAGS}." if most > 1 else "Add rows."
    return f"Cannot split {n_rows} rows into {n_folds} folds: {cause}. {cure}"


class FoldDefect(NamedTuple):
    """Why a fold cannot be scored, and what the user can do about it, as parts of a message."""

    cause: str
    cure: str


def weightless(splits: list[Split], weights: NDArray | None) -> FoldDefect | None:
    """Find the first fold whose training or test rows have no weight, if there is one."""
    for number, split in enumerate(splits, 1):
        for side, rows in zip(("training", "test"), split, strict=True):
            if weights is not None and not weights[rows].any():
                return FoldDefect(
                    f"in fold {number} of {len(splits)}, the weights of all {len(rows)} {side} "
                    "rows are zero",
                    "Remove the rows without weight, shuffle the rows, or use fewer folds.",
                )
    return None


def thin_folds(
    splits: list[Split], y: NDArray, classes: bool, weights: NDArray | None
) -> Iterator[tuple[int, FoldDefect]]:
    """Yield the index and defect of each fold on which some metrics are undefined.

    Such a fold tests no row of some class or, for a numeric target, only one row.
    """
    counted = np.ones(len(y), bool) if weights is None else weights > 0
    labels, counts = np.unique(y[counted], return_counts=True)
    for index, (_, test) in enumerate(splits):
        tested, fold = y[test[counted[test]]], f"fold {index + 1} of {len(splits)}"
        if not classes and len(tested) < 2:
            cure = f"Use at most {counts.sum() // 2} folds (--cv), or score by "
            cause = f"{fold}, because it tests a single row"
            yield index, FoldDefect(cause, f"{cure}neg_mean_squared_error (--scoring).")
        elif classes and (absent := np.flatnonzero(~np.isin(labels, tested))).size:
            rarest = absent[counts[absent].argmin()]
            if (count := counts[rarest]) >= len(splits):
                cure = "Use stratified or shuffled folds, or fewer (--cv)"
            else:
                cure = f"Use at most {count} folds (--cv)" if count > 1 else "Remove that row"
            cause = (
                f"{fold}, because it tests no row of class {str(labels[rarest])!r}, which has "
                f"{count} in all"
            )
            yield index, FoldDefect(cause, f"{cure}, or score by balanced_accuracy (--scoring).")


def shuffled(cv: Any, y: NDArray, groups: NDArray | None, classes: bool, seed: int) -> list[Split]:
    """Draw folds as `freeze` does, but shuffle the rows if `cv` is a number.

    Those folds are stratified for classes, and keep each group together.
    """
    if isinstance(cv, Integral):
        require_whole("The number of folds", cv, 2)
        if groups is None:
            cv = (StratifiedKFold if classes else KFold)(cv, shuffle=True)
        else:
            cv = (StratifiedGroupKFold if classes else GroupKFold)(cv, shuffle=True)
    return freeze(cv, y, y, groups, classes, seed)


def imbalance_notes(y: NDArray, weights: NDArray | None) -> list[str]:
    """Return a caution, if the classes are so imbalanced that accuracy misleads."""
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
    """Return a caution, if a class is so rare that some folds never test it."""
    classes, counts = np.unique(y, return_counts=True)
    n_folds, rarest = len(splits), classes[counts.argmin()]
    if not counts.min() < n_folds < len(y) or all(rarest in y[test] for _, test in splits):
        return []
    return [
        f"Class {str(rarest)!r} has fewer rows ({counts.min()}) than there "
        f"are folds ({n_folds}), so some never test it. Use fewer folds, or merge rare classes."
    ]
