"""One search of a table, with the estimates that keep it honest."""

from metasearch.config import Config
from metasearch.engine.result import Result
from metasearch.records.selection import Selection
from metasearch.support.progress import Progress
from metasearch.workflow import validation
from metasearch.workflow.about import about
from metasearch.workflow.dataset import Dataset
from metasearch.workflow.search import Method, resolve, solve
from metasearch.workflow.task import Task


def select(
    dataset: Dataset,
    method: Method,
    progress: Progress,
    *,
    budget: int | None = None,
    jobs: int = 1,
    stability: int | None = None,
    front: int | None = None,
) -> Selection:
    def search(task: Task) -> Result:
        return solve(dataset.problem(task), method, budget, task.seed, jobs=jobs, progress=progress)

    problem, seed = dataset.problem(), dataset.task.seed
    if front is None:  # Whoever sets a budget for slow calls means to pay for no more.
        front = problem.objective._cheap or (budget is None and not isinstance(method, Config))
    result = solve(problem, method, budget, seed, jobs=jobs, progress=progress, front=front)
    config = Config(*resolve(problem, method, budget)[:2])
    estimate = dataset.estimate(result.features, lambda part: search(part).mask)
    frequencies = None
    if stability:
        shares = validation.stability(dataset.task, stability, lambda part: search(part).mask)
        frequencies = dict(zip(dataset.columns, shares.tolist(), strict=True))
    return Selection(result, about(dataset, config), estimate, frequencies)
