"""One search of a table, with the estimates that keep it honest."""

from metasearch.engine.result import Result
from metasearch.records.selection import Selection
from metasearch.support.progress import Progress
from metasearch.workflow import validation
from metasearch.workflow.dataset import Dataset
from metasearch.workflow.search import Method, solve
from metasearch.workflow.task import Task


def select(
    dataset: Dataset,
    method: Method,
    progress: Progress,
    *,
    budget: int | None = None,
    jobs: int = 1,
    stability: int | None = None,
) -> Selection:
    def search(task: Task) -> Result:
        return solve(dataset.problem(task), method, budget, task.seed, jobs=jobs, progress=progress)

    result = search(dataset.task)
    estimate = dataset.estimate(result.features, lambda part: search(part).mask)
    frequencies = None
    if stability:
        shares = validation.stability(dataset.task, stability, lambda part: search(part).mask)
        frequencies = dict(zip(dataset.columns, shares.tolist(), strict=True))
    return Selection(result, estimate, frequencies)
