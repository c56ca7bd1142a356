"""The rows of a logistic regression's folds, laid out for the kernels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from metasearch.kernels.glm.folds import Folds
from metasearch.objectives.cv import inspection
from metasearch.objectives.cv.shortcuts.base import CvSetup
from metasearch.support.arrays import Floats, Ints

#: Folds that train on less of the table lose more by its other rows than they gain by sharing it.
_LEAST_SHARE_OF_ROWS = 0.6


class HeldOutTable(NamedTuple):
    """What scoring a fold needs."""

    #: A column of the table in each row, and then the intercept's.
    table: Floats
    #: Each column's variance in the training rows.
    variances: Floats


def held_out_rows(setup: CvSetup, index: int, columns: Ints) -> HeldOutTable:
    X_train, X_test = setup.data.fold(index, columns)
    table = np.ones((len(columns) + 1, len(X_test)))
    table[:-1] = X_test.T
    return HeldOutTable(table, inspection.variances(X_train, setup.weights[setup.splits[index][0]]))


def can_share_a_table(setup: CvSetup) -> bool:
    share = np.mean([len(train) for train, _ in setup.splits]) / len(setup.y)
    return not setup.data.fills_gaps and bool(share >= _LEAST_SHARE_OF_ROWS)


def shared_table(setup: CvSetup, weights: Sequence[Floats]) -> Folds:
    """Lay out all folds on one table. `weights` are those of each fold's training rows."""
    matrix = setup.data.design.matrix
    origin = np.median(matrix, axis=0)  # Near every fold's centre, so that no digits cancel.
    centres, scales = np.stack(list(map(setup.data.scaling, range(len(weights)))), axis=1)
    shares = [
        np.bincount(train, of_fold / of_fold.sum(), len(matrix))
        for (train, _), of_fold in zip(setup.splits, weights, strict=True)
    ]
    return _folds(setup, matrix - origin, setup.y, np.array(shares), centres - origin, scales)


def own_table(setup: CvSetup, index: int, columns: Ints, weights: Floats) -> Folds:
    """Lay out one fold's training rows, in these columns."""
    train, zeros = setup.splits[index][0], np.zeros((1, len(columns)))
    X = setup.data.transform(index, columns, train)
    return _folds(setup, X, setup.y[train], weights[None] / weights.sum(), zeros, zeros + 1)


def _folds(
    setup: CvSetup, X: Floats, y: np.ndarray, shares: Floats, centres: Floats, scales: Floats
) -> Folds:
    """Pack the folds, with the intercept's centre and scale after those of the columns."""
    last = (0, 0), (0, 1)
    scales = np.pad(scales, last, constant_values=bool(setup.model.fit_intercept))
    return Folds.of(X, y, shares, np.pad(centres, last), scales)
