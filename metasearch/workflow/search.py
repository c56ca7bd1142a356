"""One search: `run(searcher, budget, seed)`, with the arguments as users give them."""

import dataclasses
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Unpack

import numpy as np

from metasearch.config import Config, default_searcher
from metasearch.engine.bits import from_flags
from metasearch.engine.capabilities import Batched
from metasearch.engine.objective import Objective
from metasearch.engine.problem import Constraints, Problem
from metasearch.engine.result import Result, Subset
from metasearch.engine.space import Space
from metasearch.engine.stopping import Limits
from metasearch.parallel.workers import count_jobs, open_workers
from metasearch.searchers import Searcher, named
from metasearch.searchers.staging import run_searcher
from metasearch.support.errors import MetasearchError, require_whole
from metasearch.support.progress import Progress
from metasearch.workflow.front import traced
from metasearch.workflow.posing import pose

Method = Searcher | Config | str | os.PathLike[str] | None
_SIZES_PAST_THE_BEST = 2


def search(
    objective: Objective,
    searcher: Method = None,
    *,
    budget: int | None = None,
    seed: int = 0,
    start: Any = None,
    front: bool | int = False,
    jobs: int = 1,
    cache: str | os.PathLike[str] | None = None,
    call_timeout: float | None = None,
    **constraints: Unpack[Constraints],
) -> Result:
    """Find a good subset within `budget` calls of the objective.

    `searcher` is a searcher, its name or a preset's, a `Config`, or the path of a saved config.
    `start` is a mask, a list of features, an earlier result, or a searcher to run first.
    `front` is True, or a number of further calls, to search every smaller size and cost as well.
    `cache` is a file that keeps scores between runs. The constraints are `keep`, `drop`,
    `feature_groups`, `min_features`, `max_features`, `penalty`, `costs` and `max_cost`.

    >>> from sklearn.datasets import load_diabetes
    >>> from metasearch import OLS
    >>> search(OLS(*load_diabetes(return_X_y=True, as_frame=True)), budget=500).features
    ['sex', 'bmi', 'bp', 's3', 's5']
    """
    problem = pose(objective, cache, call_timeout, **constraints)
    result = solve(problem, searcher, budget, seed, start, jobs, front=front)
    warn(result.notes)
    return result


def warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, UserWarning, stacklevel=3)


def solve(
    problem: Problem,
    method: Method,
    budget: int | None,
    seed: int,
    start: Any = None,
    jobs: int = 1,
    progress: Progress | None = None,
    front: bool | int = False,
) -> Result:
    searcher, budget, notes = resolve(problem, method, budget)
    if not isinstance(front, bool):
        require_whole("The calls for the front", front, 0)
    if start is not None and not searcher.stochastic:
        raise MetasearchError(f"{searcher.name} has a fixed starting point, so it takes no start.")
    if start is not None and not isinstance(start, Searcher):
        start = _start_mask(problem.space, start)
    # A cheap run is over before a bar could be drawn, and would be slowed by feeding one.
    on_call = None
    if progress and not problem.objective._cheap:
        progress.begin("Searching", budget)
        on_call = progress.advance
    with _spread(problem, jobs):
        history = run_searcher(problem, searcher, Limits(budget), seed, start, on_call)
        wider = None
        if front:
            calls = _front_calls(problem) if front is True else front
            if progress and on_call:
                progress.begin("Tracing the front", calls)
            largest = history.context.archive.best_size() + _SIZES_PAST_THE_BEST
            wider = traced([history], calls, largest, on_call)
        result = history.result(wider)
    if not searcher.stochastic and result.stop_reason == "budget":
        notes.append(f"The budget ended {searcher.name} before it had finished. Raise the budget.")
    return dataclasses.replace(result, notes=notes + result.notes)


def resolve(
    problem: Problem, method: Method, budget: int | None
) -> tuple[Searcher, int, list[str]]:
    """The searcher and budget to use, and any warnings about a config."""
    n_bits = problem.space.n_bits
    if budget is not None:
        require_whole("The budget", budget, 1)
    method = opened(method)
    if isinstance(method, Config):
        budget = budget or method.budget
        notes = method._mismatches(n_bits, budget, problem.objective.name)
        return method._searcher_for(n_bits), budget, notes
    budget = budget or _default_budget(problem)
    if method is None:
        method = default_searcher(problem.can_rank)
    searcher = named(method) if isinstance(method, str) else method
    if not isinstance(searcher, Searcher):
        raise MetasearchError(
            f"Expected a searcher such as Genetic(), or a config, not {method!r}."
        )
    return searcher, budget, []


def opened(method: Method) -> Method:
    """A path becomes the config that it holds."""
    if isinstance(method, os.PathLike) or (isinstance(method, str) and {".", "/"} & set(method)):
        return Config.load(method)
    return method


def _default_budget(problem: Problem) -> int:
    n_bits, cheap = problem.space.n_bits, problem.objective._cheap
    return min(max(100 * n_bits, 1000), 50_000) if cheap else min(max(10 * n_bits, 100), 1000)


def _front_calls(problem: Problem) -> int:
    """A batched objective scores all the neighbours of a subset for the price of a few."""
    batched = isinstance(problem.objective, Batched) and problem.space.plain
    return _default_budget(problem) * (10 if batched else 1)


def _start_mask(space: Space, start: Any) -> int:
    if isinstance(start, Subset):
        start = start.features
    values = np.asarray(start)
    zeros_and_ones = values.dtype.kind in "iu" and values.size > 2 and values.max() <= 1
    if values.dtype == bool or zeros_and_ones:
        if values.shape != (len(space.names),):
            raise MetasearchError(f"A starting mask needs {len(space.names)} values.")
        return space.mask(from_flags(values))
    return space.mask(space.locate(start))


@contextmanager
def _spread(problem: Problem, jobs: int) -> Iterator[None]:
    """Lend the problem's scorer some processes, unless its calls are too quick to gain."""
    if count_jobs(jobs) == 1 or problem.objective._cheap:
        yield
        return
    with open_workers(problem.scorer, jobs) as problem.scorer.workers:
        try:
            yield
        finally:
            problem.scorer.workers = None
