"""The rows that are kept from a search or a fit, so that they can judge its answer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, TypeVar

from metasearch.support.arrays import Rows, Split
from metasearch.support.errors import MetasearchError
from metasearch.support.progress import Progress
from metasearch.workflow.problem.observations import Observations
from metasearch.workflow.problem.options import ValidationOptions
from metasearch.workflow.problem.splitting import k_folds, set_aside
from metasearch.workflow.problem.task import CrossValidationTask

T = TypeVar("T")


@dataclass(frozen=True)
class Holdout:
    """The split of `--test-size`, the folds of `--outer-folds`, or neither."""

    splits: list[Split]
    #: The one split's test rows are set aside, so that even the final answer never sees them.
    is_set_aside: bool = False

    @classmethod
    def from_options(
        cls,
        observations: Observations,
        options: ValidationOptions,
        seed: int,
        progress: Progress,
        held_out_task: CrossValidationTask | None = None,
    ) -> Self:
        """Draw the splits. `held_out_task` will score each of them, if there is one."""
        if options.test_size is not None:
            splits = [set_aside(observations, options.test_size, seed)]
            _check_splits(observations, splits, held_out_task, "--test-size")
            progress.note(f"Set aside {len(splits[0][1]):,} rows that no search or trial will see.")
            return cls(splits, is_set_aside=True)
        if options.outer_folds is not None:
            splits = k_folds(observations, options.outer_folds, True, seed)
            _check_splits(observations, splits, held_out_task, "--outer-folds")
            return cls(splits)
        return cls([])

    @property
    def n_repeats(self) -> int:
        """How often `answers` repeats the work."""
        return 0 if self.is_set_aside else len(self.splits)

    def for_training(self, observations: Observations) -> Observations:
        """Return the rows from which the final answer is found."""
        return observations.take(self.splits[0][0]) if self.is_set_aside else observations

    def answers(self, final: T, repeat: Callable[[Rows], T]) -> list[T]:
        """Return an answer for each split that was found without the split's test rows.

        If rows were set aside, the `final` answer is one. Otherwise `repeat` finds each from the
        split's training rows.
        """
        return [final] if self.is_set_aside else [repeat(train) for train, _ in self.splits]

    def describe(self, work: str) -> str:
        """Say which rows an estimate is from. `work` is what was repeated, as in "the search"."""
        if self.is_set_aside:
            return f"{len(self.splits[0][1]):,} rows set aside"
        return f"{work} repeated in {len(self.splits)} outer folds"


def _check_splits(
    observations: Observations,
    splits: list[Split],
    held_out_task: CrossValidationTask | None,
    flag: str,
) -> None:
    """Refuse test rows that could give no estimate, before any search is paid for."""
    from metasearch.objectives.cv import folds
    from metasearch.objectives.cv.cross_validated import unscorable_folds

    y, weights = observations.y, observations.weights
    thin = folds.thin_folds(splits, y, observations.family.has_classes, weights)
    if (
        held_out_task
        and any(thin)
        and (defect := unscorable_folds(held_out_task.objective_on(splits)))
    ):
        raise MetasearchError(f"{flag} can give no estimate: {defect.cause}. Change {flag}.")
