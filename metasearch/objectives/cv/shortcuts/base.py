"""What the shortcuts share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasearch.kernels.linalg.cholesky import chosen_columns
from metasearch.objectives.cv.fold_data import Prepared
from metasearch.objectives.cv.folds import Split
from metasearch.objectives.cv.shortcuts.scores import Scores
from metasearch.support.arrays import Floats, Ints

MOST_STORED_NUMBERS = 50_000_000
#: The doubt of one fold whose outputs are the estimator's to the bit.
EXACT = np.zeros(1)

#: One fold's score, if that came for free, and the estimator's importance of each column, if known.
Ranked = tuple[float | None, Floats | None]


class Unsupported(Exception):
    """Says why a shortcut does not apply."""


@dataclass(frozen=True)
class Job:
    """What is to be cross-validated. `y` holds numbers, or places in `classes`."""

    model: Any
    metric: str
    data: Prepared
    splits: list[Split]
    y: NDArray
    classes: NDArray | None
    weights: Floats

    def scores(self, splits: Sequence[Split], decisions: bool) -> Scores:
        tests = [test for _, test in splits]
        return Scores(self.metric, self.y, self.classes, self.weights, tests, decisions)

    def allow_only(self, *settings: str) -> None:
        """Every other setting must be the default, including those of future versions."""
        defaults = type(self.model)().get_params()
        for name, value in self.model.get_params().items():
            usual = defaults[name]
            same = isinstance(value, str | int | float | None) and value == usual
            if name not in settings and not same:
                raise self.refusal(name)

    def refusal(self, setting: str) -> Unsupported:
        return Unsupported(f"no kernel implements {setting}={getattr(self.model, setting)!r:.40}")

    def need_every_class(self) -> None:
        for train, _ in self.splits if self.classes is not None else ():
            if len(np.unique(self.y[train][self.weights[train] > 0])) <= self.y.max():
                raise Unsupported("a training fold lacks a class")

    def need_room(self, numbers: int) -> None:
        if numbers > max(MOST_STORED_NUMBERS, self.data.design.matrix.size):
            raise Unsupported(f"the kernel would store over {MOST_STORED_NUMBERS:,} numbers")


class Shortcut:
    #: How it gets its scores, for the user.
    route: str
    #: A call costs less than remembering it would.
    cheap = True
    #: A fold costs so much that stopping after some is worth a risk.
    costly = False
    #: How far its scores may be from the estimator's.
    tolerance = 1e-6
    #: It builds the very same model, so its importances are held to that tolerance too.
    exact = False

    def __init__(self, job: Job) -> None:
        self._job = job
        self._last: tuple[int, list[float]] = 0, []
        self._starts = job.data.design.starts
        self._n_bytes = (len(self._starts) + 6) // 8
        self._everything = np.arange(self._starts[-1])

    def columns(self, subset: int, spare: int = 0) -> Ints:
        return chosen_columns(subset.to_bytes(self._n_bytes, "little"), self._starts, spare)

    def ranking(self, subset: int) -> list[Ranked]:
        raise NotImplementedError

    def ranked(self, subset: int, index: int) -> Ranked:
        return self.ranking(subset)[index]

    def parts(self, subset: int) -> list[float]:
        raise NotImplementedError

    def part(self, subset: int, index: int) -> float:
        """All folds come at once, and a worker is asked for them one after another."""
        last = self._last
        if last[0] != subset:
            last = self._last = subset, self.parts(subset)
        return last[1][index]


class FoldByFold(Shortcut):
    """A shortcut whose folds are separate pieces of work."""

    cheap = False

    def __init__(self, job: Job, decisions: bool) -> None:
        super().__init__(job)
        self._scores = [job.scores([split], decisions) for split in job.splits]

    def ranked(self, subset: int, index: int) -> Ranked:
        return None, None

    def ranking(self, subset: int) -> list[Ranked]:
        return [self.ranked(subset, index) for index in range(len(self._scores))]

    def parts(self, subset: int) -> list[float]:
        return [self.part(subset, index) for index in range(len(self._scores))]

    def part(self, subset: int, index: int) -> float:
        raise NotImplementedError
