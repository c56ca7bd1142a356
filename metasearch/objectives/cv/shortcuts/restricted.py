"""A shortcut that holds for only some subsets."""

import math
from collections.abc import Callable

from metasearch.objectives.cv.shortcuts.base import CvSetup, ScoreAndImportances, Shortcut


class Restricted(Shortcut):
    """Leaves the subsets that it `declines` to the estimator. `which` names them for the user."""

    cheap = False

    def __init__(
        self, setup: CvSetup, inner: Shortcut, declines: Callable[[int], bool], which: str
    ) -> None:
        super().__init__(setup)
        self._inner, self._declines, self._n_folds = inner, declines, len(setup.splits)
        self.route = f"{inner.route}; but the estimator is fitted on {which}"
        self.costly, self.tolerance, self.exact = inner.costly, inner.tolerance, inner.exact

    def importances_by_fold(self, subset: int) -> list[ScoreAndImportances]:
        if self._declines(subset):
            return [(None, None)] * self._n_folds
        return self._inner.importances_by_fold(subset)

    def fold_importances(self, subset: int, index: int) -> ScoreAndImportances:
        if self._declines(subset):
            return None, None
        return self._inner.fold_importances(subset, index)

    def score_folds(self, subset: int) -> list[float]:
        if self._declines(subset):
            return [math.nan] * self._n_folds
        return self._inner.score_folds(subset)

    def score_fold(self, subset: int, index: int) -> float:
        return math.nan if self._declines(subset) else self._inner.score_fold(subset, index)
