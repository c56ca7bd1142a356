"""Warnings about flags that have no effect. They are not refused, since releases accepted them."""

from metasearch.workflow.problem.observations import Observations
from metasearch.workflow.problem.options import ProblemOptions
from metasearch.workflow.problem.scoring import default_model_notes
from metasearch.workflow.problem.task import CriterionTask, CrossValidationTask, Task


def unused_flag_notes(options: ProblemOptions, task: Task, holds_rows_out: bool) -> list[str]:
    """Name each flag that this way of scoring does not use."""
    if isinstance(task, CrossValidationTask):
        return _shuffle_notes(options) if options.time_by else []
    notes, hold_out = [], "no rows are held out (--test-size, --outer-folds)"
    if options.scoring and not holds_rows_out:
        notes.append(f"--scoring has no effect: the objective is not cv, and {hold_out}.")
    if not isinstance(task, CriterionTask):
        return notes + unused_by_reference_model(options, task.observations)
    for flag, column in ("--group-by", options.group_by), ("--time-by", options.time_by):
        if column and not holds_rows_out:
            notes.append(
                f"{flag} has no effect on the search: {task.criterion} uses no folds, and "
                f"{hold_out}. It only leaves {column} out of the features"
                f"{', and keeps groups whole under --stability' if options.group_by else ''}."
            )
    return notes


def unused_by_reference_model(options: ProblemOptions, observations: Observations) -> list[str]:
    """Name each flag that has no effect in `fit`, or on the projection objective."""
    return _shuffle_notes(options) + default_model_notes(observations, options.model_name)


def _shuffle_notes(options: ProblemOptions) -> list[str]:
    if not options.shuffle:
        return []
    if options.time_by:
        return ["--shuffle has no effect: with --time-by, the folds are in time order."]
    return ["--shuffle has no effect: these folds are always shuffled."]
