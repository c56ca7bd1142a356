"""A table as the subject of a search."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from metasearch.engine.objective import Objective
from metasearch.support.files import obstacle
from metasearch.support.progress import Progress
from metasearch.workflow.problem.dataset import Dataset, load_dataset
from metasearch.workflow.problem.examples import with_example_defaults
from metasearch.workflow.problem.holdout import Holdout
from metasearch.workflow.problem.options import (
    CallOptions,
    ProblemOptions,
    ValidationOptions,
    check_table_options,
)
from metasearch.workflow.problem.scoring import task_from_options
from metasearch.workflow.problem.subject import Subject
from metasearch.workflow.problem.task import Task
from metasearch.workflow.problem.unused_flags import unused_flag_notes


@dataclass(frozen=True)
class TableSubject(Subject):
    """A dataset, how its subsets are scored, and which of its rows are held out."""

    dataset: Dataset
    #: On every row, including any that are set aside.
    task: Task
    holdout: Holdout

    @property
    def training_task(self) -> Task:
        """The task on the rows that the search may see."""
        rows = self.holdout.for_training(self.task.observations)
        return dataclasses.replace(self.task, observations=rows)

    def objective(self) -> Objective:
        return self.training_task.objective()

    def features_named(self, names: Sequence[str]) -> list[str]:
        return self.dataset.features_named(names)


def load_table_subject(
    path: str,
    options: ProblemOptions,
    validation: ValidationOptions,
    call_options: CallOptions,
    seed: int,
    progress: Progress,
    default_cache: Any = "studies/scores.db",
    among_others: bool = False,
) -> TableSubject:
    """Read the table, choose how subsets are scored, and set rows aside."""
    check_table_options(options, validation, seed)
    options = with_example_defaults(path, options)
    dataset = load_dataset(path, options, progress, among_others)
    task = task_from_options(dataset, options, seed, progress)
    # That task loads scikit-learn, which a plain search by a criterion does without.
    held_out_task = task.held_out_task() if validation != ValidationOptions() else None
    holdout = Holdout.from_options(dataset.observations, validation, seed, progress, held_out_task)
    progress.warn(*unused_flag_notes(options, task, bool(holdout.splits)))
    cache = _cache_file(call_options, default_cache, progress)
    return TableSubject(
        dataset.name,
        dataset.features,
        cache,
        call_options,
        seed,
        dataset,
        task,
        holdout,
    )


def _cache_file(call_options: CallOptions, default: Any, progress: Progress) -> Any:
    """Return the file that keeps scores. A default that cannot be written is done without."""
    if call_options.no_cache:
        return None
    if not call_options.cache and default and (reason := obstacle(Path(default))):
        progress.note(f"No scores are kept on disk, because {reason} (--cache).")
        return None
    return call_options.cache or default
