"""The interface of a shortcut, and the description of the problem that it is built from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasearch.kernels.linalg.cholesky import chosen_columns
from metasearch.objectives.cv.fold_data import EncodedFoldData
from metasearch.objectives.cv.shortcuts.compiled_metric import CompiledMetric
from metasearch.support.arrays import Floats, Ints, Split

MOST_STORED_NUMBERS = 50_000_000
#: The error bound of one fold whose outputs are the estimator's to the bit.
NO_ERROR = np.zeros(1)

#: One fold's score, if that came for free, and the estimator's importance of each column, if known.
ScoreAndImportances = tuple[float | None, Floats | None]


class Unsupported(Exception):
    """Raised when no shortcut applies. Its message is the reason, which `route` quotes."""


@dataclass(frozen=True)
class CvSetup:
    """What is to be cross-validated, with checks that raise `Unsupported`.

    `y` holds numbers, or positions in `classes`.
    """

    model: Any
    metric: str
    data: EncodedFoldData
    splits: list[Split]
    y: NDArray
    classes: NDArray | None
    weights: Floats

    def compile_metric(self, splits: Sequence[Split], decisions: bool) -> CompiledMetric:
        """Build the metric for the test rows of these splits."""
        tests = [test for _, test in splits]
        return CompiledMetric(
            self.metric,
            self.y,
            self.classes,
            self.weights,
            tests,
            decisions,
            self.data.plain.layouts,
        )

    def allow_only(self, *settings: str) -> None:
        """Require every other setting to be the default, including those of future versions."""
        defaults = type(self.model)().get_params()
        for name, value in self.model.get_params().items():
            default = defaults[name]
            same = isinstance(value, str | int | float | None) and value == default
            if name not in settings and not same:
                raise self.refusal(name)

    def refusal(self, setting: str) -> Unsupported:
        """Make the error that says no kernel implements this setting's value."""
        return Unsupported(f"no kernel implements {setting}={getattr(self.model, setting)!r:.40}")

    def require_every_class(self) -> None:
        """Require every training fold to have some weight in every class."""
        if self.classes is None:
            return
        for train, _ in self.splits:
            if len(np.unique(self.y[train][self.weights[train] > 0])) <= self.y.max():
                raise Unsupported("a training fold lacks a class")

    def require_room(self, numbers: int) -> None:
        """Require so many stored numbers to be within the limit, or no more than the table's."""
        if numbers > max(MOST_STORED_NUMBERS, self.data.design.matrix.size):
            raise Unsupported(f"the kernel would store over {MOST_STORED_NUMBERS:,} numbers")


class Shortcut:
    """A quick way to one kind of estimator's fold scores, which computes all folds at once."""

    #: How it gets its scores, for the user.
    route: str
    #: A call is too quick to be worth caching.
    cheap = True
    #: A fold costs so much that stopping after some is worth a risk.
    costly = False
    #: How far its scores may be from the estimator's.
    tolerance = 1e-6
    #: It builds the very same model, so its importances are held to that tolerance too.
    exact = False

    def __init__(self, setup: CvSetup) -> None:
        self._setup = setup
        #: The last subset that `score_fold` was asked for, and its scores.
        self._last: tuple[int, list[float]] = 0, []
        self._starts = setup.data.design.starts
        self._n_bytes = (len(self._starts) + 6) // 8
        self._all_columns = np.arange(self._starts[-1])

    def columns(self, subset: int, n_extra: int = 0) -> Ints:
        """List a subset's columns, then the `n_extra` columns past the last feature."""
        return chosen_columns(subset.to_bytes(self._n_bytes, "little"), self._starts, n_extra)

    def importances_by_fold(self, subset: int) -> list[ScoreAndImportances]:
        """Return each fold's importances of the subset's columns, and its score if that is free."""
        raise NotImplementedError

    def fold_importances(self, subset: int, index: int) -> ScoreAndImportances:
        return self.importances_by_fold(subset)[index]

    def score_folds(self, subset: int) -> list[float]:
        """Return each fold's score, or NaN where the estimator has to be fitted."""
        raise NotImplementedError

    def score_fold(self, subset: int, index: int) -> float:
        """Return one fold's score.

        All folds come at once and are kept, since a worker is asked for them one after another.
        """
        last = self._last
        if last[0] != subset:
            last = self._last = subset, self.score_folds(subset)
        return last[1][index]


class FoldByFold(Shortcut):
    """A shortcut whose folds are separate pieces of work."""

    cheap = False

    def __init__(self, setup: CvSetup, decisions: bool) -> None:
        super().__init__(setup)
        self._metrics = [setup.compile_metric([split], decisions) for split in setup.splits]

    def fold_importances(self, subset: int, index: int) -> ScoreAndImportances:
        return None, None

    def importances_by_fold(self, subset: int) -> list[ScoreAndImportances]:
        return [self.fold_importances(subset, index) for index in range(len(self._metrics))]

    def score_folds(self, subset: int) -> list[float]:
        return [self.score_fold(subset, index) for index in range(len(self._metrics))]

    def score_fold(self, subset: int, index: int) -> float:
        raise NotImplementedError
