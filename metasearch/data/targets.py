"""Telling classes from numbers, and how common each class is."""

import re

import numpy as np
from numpy.typing import NDArray

_MOST_NUMBERED_CLASSES = 10
_LEAST_ROWS_PER_CLASS = 5
_CLASS_WORDS = {"class", "label", "category", "type", "species", "group", "cluster", "digit"}
_COUNT_WORDS = {"count", "counts", "n", "num", "number", "total", "qty", "quantity", "visits"}


def holds_classes(y: NDArray, criterion: str | None = None, name: str = "") -> bool:
    """Guess whether a target holds classes.

    Classes are text, two whole numbers, or a few that run up from 0 or 1 and are not counts.
    Counts are told by a name such as `n_children` or `visits`, or by values that grow ever rarer.
    """
    if y.dtype.kind not in "iuf":
        return True
    values, rows = np.unique(y, return_counts=True)
    if criterion not in (None, "cv", "projection"):  # A criterion takes two classes at most.
        return criterion != "adj-r2" and len(values) == 2
    if (values % 1).any() or len(values) <= 2:
        return len(values) == 2 and not (values % 1).any()
    numbered = values[0] in (0, 1) and (np.diff(values) == 1).all()
    few = len(values) <= min(_MOST_NUMBERED_CLASSES, len(y) / _LEAST_ROWS_PER_CLASS)
    words = set(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    counts = not words & _CLASS_WORDS and (words & _COUNT_WORDS or _tails_off(rows))
    return bool(numbered and few and not counts)


def _tails_off(rows: NDArray) -> bool:
    """Whether values grow ever rarer past the commonest, as counts do and classes need not."""
    tail = rows[rows.argmax() :]
    falls = (np.diff(tail) <= 2 * np.sqrt(tail[1:] + tail[:-1])).all()
    thin = rows[-1] < rows.max() / (4 if len(rows) > 3 else 20)
    return bool(len(tail) > 2 and falls and thin)


def class_shares(y: NDArray, weights: NDArray | None = None) -> tuple[NDArray, NDArray]:
    """Return the classes in order, and the share of the rows (or of their weight) in each."""
    classes, codes = np.unique(y, return_inverse=True)
    totals = np.bincount(codes, weights)
    return classes, totals / totals.sum()
