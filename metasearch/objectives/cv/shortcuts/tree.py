"""A decision tree, fitted as usual but without the checks that every fold would repeat."""

import copy
from collections.abc import Iterable
from typing import Any

import numpy as np
import sklearn
from numpy.typing import NDArray

from metasearch.objectives.cv.fold_data import Prepared
from metasearch.objectives.cv.folds import Split
from metasearch.objectives.cv.shortcuts.base import Shortcut, score_of


class Tree(Shortcut):
    cheap = False

    def __init__(self, model: Any, metric: str, data: Prepared, splits: list[Split], y: NDArray):
        super().__init__(data)
        self._model, self._metric, self._data, self._splits = model, metric, data, splits
        self._y = y
        self._checked = False

    def parts(self, subset: int) -> list[float]:
        return self._scores(subset, range(len(self._splits)))

    def part(self, subset: int, index: int) -> float:
        return self._scores(subset, [index])[0]

    def _scores(self, subset: int, folds: Iterable[int]) -> list[float]:
        columns, scores = self.columns(subset), []
        generator = np.random.RandomState(0)  # Seeding one is much quicker than making one.
        with sklearn.config_context(skip_parameter_validation=self._checked, assume_finite=True):
            for index in folds:
                X_train, X_test = (X.astype(np.float32) for X in self._data.fold(index, columns))
                train, test = self._splits[index]
                model = copy.copy(self._model)
                generator.seed(model.random_state)
                model.random_state = generator
                model.fit(X_train, self._y[train], check_input=not self._checked)
                predicted = model.predict(X_test, check_input=False)
                scores.append(score_of(self._metric, self._y[test], predicted))
        self._checked = True
        return scores
