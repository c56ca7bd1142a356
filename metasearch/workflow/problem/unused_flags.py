"""Warnings about flags that have no effect. They are not refused, since releases accepted them."""

from metasearch.workflow.problem.options import ProblemOptions
from metasearch.workflow.problem.scoring import default_model_notes
from metasearch.workflow.problem.task import CriterionTask, CrossValidationTask, Task


def unused_flag_notes(options: ProblemOptions, task: Task, holds_rows_out: bool) -> list[str]:
    """Name each flag that this way of scoring does not use."""
    notes = []
    if options.shuffle and options.time_by:
        notes.append("--shuffle has no effect: with --time-by, the folds are in time order.")
    if isinstance(task, CrossValidationTask):
        return notes
    hold_out = "no rows are held out (--test-size, --outer-folds)"
    if options.scoring and not holds_rows_out:
        notes.append(f"--scoring has no effect: the objective is not cv, and {hold_out}.")
    if not isinstance(task, CriterionTask):
        if options.shuffle and not options.time_by:
            notes.append("--shuffle has no effect: these folds are always shuffled.")
        return notes + default_model_notes(task.observations, options.model_name)
    for flag, column in ("--group-by", options.group_by), ("--time-by", options.time_by):
        if column and not holds_rows_out:
            notes.append(
                f"{flag} has no effect on the search: {task.criterion} uses no folds, and "
                f"{hold_out}. It only leaves {column} out of the features"
                f"{', and keeps groups whole under --stability' if options.group_by else ''}."
            )
    return notes
