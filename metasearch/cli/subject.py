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
    honesty: ValidationOptions,
    cost: CallOptions,
    seed: int,
    progress: Progress,
) -> "Subject":
    from metasearch.workflow.problem.dataset import load
    from metasearch.workflow.problem.own_objective import load_objective

    if function is not None and data is None:
        return load_objective(function, problem, honesty, cost, seed)
    if data is not None and function is None:
        return load(data, problem, honesty, cost, seed, progress)
    raise MetasearchError("Name either a table, or your own objective with --function MODULE:NAME.")
