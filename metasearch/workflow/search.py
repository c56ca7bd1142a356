"""One search: `run(searcher, budget, seed)`, with the arguments as users give them."""

import dataclasses
import inspect
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Unpack

from metasearch.config import Config, default_searcher, mismatch_notes, searcher_for
from metasearch.engine.capabilities import Batched
from metasearch.engine.history import History
from metasearch.engine.leaders import Leaders, check_top
from metasearch.engine.noise import with_fresh_score
from metasearch.engine.objective import Objective
from metasearch.engine.problem import Constraints, Problem
from metasearch.engine.result import Result
from metasearch.engine.stopping import INTERRUPTED, Limits
from metasearch.parallel.workers import count_jobs, open_workers
from metasearch.searchers import Searcher, searcher_named
from metasearch.searchers.staging import run_searcher
from metasearch.support.errors import MetasearchError, require_whole
from metasearch.support.interrupts import interruption
from metasearch.support.warning_filters import filters_kept
from metasearch.workflow.front import traced
from metasearch.workflow.problem.making import make_problem
from metasearch.workflow.starts import starting_points
from metasearch.workflow.watching import Callback, Watch, deadline_after

Method = Searcher | Config | str | os.PathLike[str] | None
_SIZES_PAST_THE_BEST = 2
_NOT_THE_CALLER = ("metasearch", "contextlib")
_CUT_SHORT = ("timeout", "callback", INTERRUPTED)


@filters_kept()
def search(
    objective: Objective,
    searcher: Method = None,
    *,
    budget: int | None = None,
    seed: int = 0,
    start: Any = None,
    front: bool | int = False,
    top: int | None = None,
    timeout: float | None = None,
    callback: Callback | None = None,
    jobs: int = 1,
    cache: str | os.PathLike[str] | None = None,
    call_timeout: float | None = None,
    **constraints: Unpack[Constraints],
) -> Result:
    """Find a good subset within `budget` calls of the objective.

    `searcher` is a searcher, its name or a preset's, a `Config`, or the path of a saved config.
    `start` is a mask, a list of features or an earlier result; a list of several such; or a
    searcher to run first.
    `front` is True, or a number of further calls, to search every smaller size and cost as well.
    The answer is then the best of all calls.
    `top` lists so many of the best subsets seen, with weights and each feature's `inclusion`.
    The search also ends after `timeout` seconds, or when `callback` returns True. That is called
    after each call, with the `calls`, `seconds`, and best `features` and `score` so far. Ctrl-C
    raises `KeyboardInterrupt` with the result so far as its `result`.
    `cache` is a file that keeps scores between runs. The constraints are `keep`, `drop`,
    `feature_groups`, `apart`, `requires`, `min_features`, `max_features`, `penalty`, `costs` and
    `max_cost`.

    >>> from sklearn.datasets import load_diabetes
    >>> from metasearch import OLS
    >>> search(OLS(*load_diabetes(return_X_y=True, as_frame=True)), budget=500).features
    ['sex', 'bmi', 'bp', 's3', 's5']
    """
    watch = Watch(deadline=deadline_after(timeout), callback=callback)
    problem = make_problem(objective, cache, call_timeout, **constraints)
    result = solve(problem, searcher, budget, seed, start, jobs, watch, front, top)
    warn(result.notes)
    return result


def warn(notes: list[str]) -> None:
    """As from the line that called the package."""
    frame: Any = inspect.currentframe()
    level = 1
    while frame.f_back and frame.f_globals.get("__name__", "").split(".")[0] in _NOT_THE_CALLER:
        frame, level = frame.f_back, level + 1
    for note in notes:
        warnings.warn(note, UserWarning, stacklevel=level)


def solve(
    problem: Problem,
    method: Method,
    budget: int | None,
    seed: int,
    start: Any = None,
    jobs: int = 1,
    watch: Watch | None = None,
    front: bool | int = False,
    top: int | None = None,
) -> Result:
    searcher, budget, notes = resolve(problem, method, budget)
    check_top(top)
    if not isinstance(front, bool):
        require_whole("The calls for the front", front, 0)
    start = starting_points(problem.space, searcher, start)
    watch, history, wider = watch or Watch(), None, None
    try:
        with _spread(problem, jobs):
            watcher = watch.stage("Searching", budget, calling_back=True)
            history = run_searcher(problem, searcher, Limits(budget), seed, start, watcher)
            if front and history.stop_reason not in _CUT_SHORT and history.context.archive.by_size:
                calls = _front_calls(problem) if front is True else front
                largest = history.context.archive.best_size() + _SIZES_PAST_THE_BEST
                watcher = watch.stage("Tracing the front", calls, calling_back=False)
                wider = traced([history], calls, largest, watcher)
        if (wider or history).stop_reason != INTERRUPTED:
            result = result_of_run(history, wider, searcher, notes, top)
            told_to_stop = history.stop_reason == "callback"
            return result if told_to_stop else with_fresh_score(problem, result)
    except KeyboardInterrupt:
        if history is None:
            raise
    history.stop_reason = INTERRUPTED
    found = history.context.archive.by_size
    raise interruption(result_of_run(history, wider, searcher, notes, top) if found else None)


def result_of_run(
    history: History, wider: History | None, searcher: Searcher, notes: list[str], top: int | None
) -> Result:
    reason = history.stop_reason
    if not history.context.seen and reason == "callback":
        raise MetasearchError("The callback ended the search before any subset had a score.")
    result = history.result(wider)
    if not searcher.stochastic and reason in ("budget", "timeout"):
        notes = [
            *notes,
            f"The {reason} ended {searcher.name} before it had finished. Raise the {reason}.",
        ]
    if wider and wider.stop_reason == "timeout":
        notes = [*notes, "The timeout ended the tracing of the front."]
    if reason == INTERRUPTED:
        notes = [*notes, "The search was interrupted. This is the best subset so far."]
    leaders = Leaders.seen_in(history.problem, (wider or history).context, top).top() if top else {}
    return dataclasses.replace(result, notes=notes + result.notes, **leaders)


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
        notes = mismatch_notes(method, n_bits, budget, problem.objective.name)
        return searcher_for(method, n_bits), budget, notes
    budget = budget or _default_budget(problem)
    if method is None:
        method = default_searcher([problem], budget)
    searcher = searcher_named(method) if isinstance(method, str) else method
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
    n_bits, cheap = problem.space.n_bits, problem.traits.cheap
    return min(max(100 * n_bits, 1000), 50_000) if cheap else min(max(10 * n_bits, 100), 1000)


def _front_calls(problem: Problem) -> int:
    """A batched objective scores all the neighbours of a subset for the price of a few."""
    batched = isinstance(problem.objective, Batched) and problem.space.plain
    return _default_budget(problem) * (10 if batched else 1)


@contextmanager
def _spread(problem: Problem, jobs: int) -> Iterator[None]:
    """Lend the problem's scorer some processes, unless its calls are too quick to gain."""
    if count_jobs(jobs) == 1 or problem.traits.cheap:
        yield
        return
    with open_workers(problem.scorer, jobs) as problem.scorer.workers:
        try:
            yield
        finally:
            problem.scorer.workers = None
