"""One search of a table or a function, with the estimates that keep it honest."""

import dataclasses
import time
from collections.abc import Sequence

from metasearch.config import Config
from metasearch.engine.result import Result
from metasearch.engine.stopping import INTERRUPTED
from metasearch.records.selection import Selection
from metasearch.support.interrupts import interruption, result_of
from metasearch.support.progress import Progress
from metasearch.workflow import validation
from metasearch.workflow.problem.dataset import Dataset
from metasearch.workflow.problem.subject import Subject
from metasearch.workflow.problem.task import Task
from metasearch.workflow.run_info import about
from metasearch.workflow.search import Method, resolve, solve
from metasearch.workflow.watching import Watch, deadline_after


def select(
    subject: Subject,
    method: Method,
    progress: Progress,
    *,
    budget: int | None = None,
    jobs: int = 1,
    stability: int | None = None,
    front: int | None = None,
    start: Sequence[str] = (),
    timeout: float | None = None,
    top: int | None = None,
) -> Selection:
    """Ctrl-C raises `KeyboardInterrupt` with the selection so far as its `result`."""
    dataset = subject if isinstance(subject, Dataset) else None
    first = subject.features_named(start) or None
    searches = 1 + ((dataset and dataset.outer_folds) or 0) + (stability or 0)
    deadline = deadline_after(timeout)
    # A stated budget is the total, and whoever names a searcher wants that searcher's answer.
    tracing = (budget is None and method is None) if front is None else front

    def watch() -> Watch:
        """Each search has an equal share of the time that is left."""
        nonlocal searches
        now, searches = time.monotonic(), searches - 1
        return Watch(progress, now + (deadline - now) / (searches + 1))

    def again(task: Task) -> validation.Mask:
        assert dataset
        problem = dataset.problem(task)
        return solve(problem, method, budget, task.seed, first, jobs, watch(), tracing).mask

    problem, seed = subject.problem_with_note(progress), subject.seed
    asked = about(subject, Config(*resolve(problem, method, budget)[:2]))
    try:
        result = solve(problem, method, budget, seed, first, jobs, watch(), tracing, top)
    except KeyboardInterrupt as error:
        raise interruption(Selection(result_of(error), asked)) from None
    estimate = frequencies = None
    try:
        if remarks := result.route.removeprefix(problem.objective.route).removeprefix("; "):
            progress.note(f"{remarks[0].upper()}{remarks[1:]}.")
        estimate = dataset.estimate(result.features, again) if dataset else None
        if dataset and stability:
            shares = validation.stability(dataset.task, stability, again)
            frequencies = dict(zip(dataset.columns, shares.tolist(), strict=True))
    except KeyboardInterrupt:
        raise interruption(Selection(_unchecked(result), asked, estimate)) from None
    return Selection(result, asked, estimate, frequencies)


def _unchecked(result: Result) -> Result:
    note = "The search had ended, but its checks on other rows were interrupted."
    return dataclasses.replace(result, stop_reason=INTERRUPTED, notes=[*result.notes, note])
