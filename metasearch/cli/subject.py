"""Loading the table or the function that a command is given."""

from typing import TYPE_CHECKING

from metasearch.support.errors import MetasearchError
from metasearch.support.progress import Progress
from metasearch.workflow.problem.options import CallOptions, ProblemOptions, ValidationOptions

if TYPE_CHECKING:
    from metasearch.workflow.problem.subject import Subject


def load_subject(
    data: str | None,
    function: str | None,
    problem: ProblemOptions,
    validation: ValidationOptions,
    call_options: CallOptions,
    seed: int,
    progress: Progress,
) -> "Subject":
    from metasearch.workflow.problem.own_objective import load_objective
    from metasearch.workflow.problem.table_subject import load_table_subject

    if function is not None and data is None:
        return load_objective(function, problem, validation, call_options, seed)
    if data is not None and function is None:
        return load_table_subject(data, problem, validation, call_options, seed, progress)
    raise MetasearchError("Name either a table, or your own objective with --function MODULE:NAME.")
