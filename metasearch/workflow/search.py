"""`search`: one run of one searcher, with the arguments as users give them."""

import dataclasses
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Unpack

from metasearch.engine.capabilities import Batched
from metasearch.engine.guided_front import affordable_size
from metasearch.engine.history import History
from metasearch.engine.leaders import Leaders, check_top
from metasearch.engine.noise import with_fresh_score
from metasearch.engine.objective import Objective
from metasearch.engine.problem import Constraints, Problem
from metasearch.engine.result import Result
from metasearch.engine.stopping import INTERRUPTED, Limits
from metasearch.engine.tracing import trace_front
from metasearch.parallel.workers import count_jobs, open_workers
from metasearch.searchers.staging import run_searcher
from metasearch.support.errors import MetasearchError, require_whole
from metasearch.support.interrupts import interruption
from metasearch.support.notes import warn_caller
from metasearch.support.timeouts import deadline_after
from metasearch.support.warning_filters import filters_kept
from metasearch.workflow.method import Method, SearcherChoice, choose_searcher, default_budget
from metasearch.workflow.problem.from_objective import make_problem, unused_cache_notes
from metasearch.workflow.starts import starting_points
from metasearch.workflow.watching import Callback, Watch

_SIZES_PAST_THE_BEST = 2
#: By default a guided front moves on from the best few subsets of each size: about so many in all.
_SUBSETS_MOVED_FROM, _LEAST_DEPTH = 160, 2
_CUT_SHORT = ("timeout", "callback", INTERRUPTED)


@dataclass(frozen=True)
class SearchSettings:
    """How to search a problem. Each field is the argument of `search` with that meaning."""

    method: Method = None
    budget: int | None = None
    seed: int = 0
    start: Any = None
    front: bool | int = False
    top: int | None = None
    jobs: int = 1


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
    """Find a good subset of features within a budget of calls of the objective.

    Parameters
    ----------
    objective : OLS, Logistic, GLM, CrossValidated, Projection or Function
        What scores a subset.
    searcher : Searcher, str, Config or path, optional
        A searcher such as `Genetic()`, its name or a preset's, a `Config`, or the path of a saved
        config. The command `metasearch searchers` lists the names. By default a rule picks a
        searcher that suits the problem.
    budget : int, optional
        The most subsets to score. By default a config's own; otherwise 100 for each feature (1,000
        to 50,000) if calls are quick, and 10 for each (100 to 1,000) if they are not.
    seed : int, default=0
        The same seed gives the same search.
    start : mask, list of features, Result, list of those, or Searcher, optional
        Where the search begins, or a searcher to run first, on half the budget at most. It takes
        the place of the searcher's `warm_start`. Several subsets found a GA's population, with
        mutants of each; other searchers go on from the best. A subset that breaks a constraint is
        mended. "forward", "backward" and "rfe" refuse a start.
    front : bool or int, default=False
        True, or a number of further calls, to also search every smaller size and cost. For `OLS`
        it goes on to `max_features`, or else twice the best size. The answer is the best of all
        calls.
    top : int, optional
        List so many of the best subsets seen in the result's `top`, with weights, and give each
        feature's `inclusion`.
    timeout : float, optional
        End the search after so many seconds.
    callback : callable, optional
        It is called after each call of the search (not of the `front`), with an object that has the
        `calls`, `seconds`, and best `features` and `score` so far. If it returns True, the search
        ends.
    jobs : int, default=1
        The processes that share the calls, unless those are too quick to gain; -1 for all cores.
        The result is the same for any number.
    cache : str or path, optional
        A file that keeps scores between runs.
    call_timeout : float, optional
        Raise an error if one call takes longer than so many seconds.
    **constraints
        Any of these. Features are given by name or position.

        - `keep`, `drop`: features that are always in, or never.
        - `feature_groups`: lists of features, each all in or all out.
        - `apart`: lists of features, of which at most one each is in.
        - `requires`: maps a feature to those that must be in with it.
        - `min_features`, `max_features`: limits on the size; the least is 1 by default.
        - `penalty`: the score that each feature has to earn.
        - `costs`, `max_cost`: a cost for every feature, as a mapping or a sequence, and the most
          that a subset may cost.

    Returns
    -------
    Result
        The best subset seen: its `features`, `mask` and `score`, and the search's history.

    Raises
    ------
    KeyboardInterrupt
        On Ctrl-C, with the `Result` so far as its attribute `result`.

    Examples
    --------
    >>> import metasearch as ms
    >>> from sklearn.datasets import load_diabetes
    >>> bic = ms.OLS(*load_diabetes(return_X_y=True, as_frame=True))
    >>> ms.search(bic, budget=500).features
    ['sex', 'bmi', 'bp', 's3', 's5']
    >>> ms.search(bic, ms.Genetic(), keep=["age"], max_features=3).features
    ['age', 'bmi', 's5']
    """
    watch = Watch(deadline=deadline_after(timeout), callback=callback)
    problem = make_problem(objective, cache, call_timeout, **constraints)
    warn_caller(unused_cache_notes(problem, cache))
    settings = SearchSettings(searcher, budget, seed, start, front, top, jobs)
    result = run_search(problem, settings, watch)
    warn_caller(result.notes)
    return result


def run_search(problem: Problem, settings: SearchSettings, watch: Watch) -> Result:
    """Run the searcher, and then trace the front if that is asked for."""
    choice = choose_searcher(problem, settings.method, settings.budget)
    check_top(settings.top)
    if not isinstance(settings.front, bool):
        require_whole("The calls for the front", settings.front, 0)
    start = starting_points(problem.space, choice.searcher, settings.start)
    history = tracing = None
    try:
        with _lending_workers(problem, settings.jobs):
            watcher = watch.stage("Searching", choice.budget, calling_back=True)
            limits = Limits(choice.budget)
            history = run_searcher(problem, choice.searcher, limits, settings.seed, start, watcher)
            tracing = _trace_after(history, settings.front, watch)
        if (tracing or history).stop_reason != INTERRUPTED:
            result = result_of_run(history, tracing, choice, settings.top)
            told_to_stop = history.stop_reason == "callback"
            return result if told_to_stop else with_fresh_score(problem, result)
    except KeyboardInterrupt:
        if history is None:
            raise
    history.stop_reason = INTERRUPTED
    if not history.context.archive.by_size:
        raise interruption(None)
    raise interruption(result_of_run(history, tracing, choice, settings.top))


def _trace_after(history: History, front: bool | int, watch: Watch) -> History | None:
    """Trace the front, if that is wanted and the search ended by itself with an answer."""
    archive = history.context.archive
    if not front or history.stop_reason in _CUT_SHORT or not archive.by_size:
        return None
    largest = _largest_traced(history.problem, archive.best_size())
    calls, depth = int(front), math.inf
    if front is True:
        calls, depth = (
            _front_calls(history.problem),
            max(_SUBSETS_MOVED_FROM / largest, _LEAST_DEPTH),
        )
    watcher = watch.stage("Tracing the front", calls, calling_back=False)
    return trace_front([history], calls, largest, watcher, depth)


def result_of_run(
    history: History, tracing: History | None, choice: SearcherChoice, top: int | None
) -> Result:
    """Build the result of a search and of the `tracing` of its front, with notes on their end."""
    reason, searcher, notes = history.stop_reason, choice.searcher, choice.notes
    if not history.context.seen and reason == "callback":
        raise MetasearchError("The callback ended the search before any subset had a score.")
    result = history.result(tracing)
    if not searcher.stochastic and reason in ("budget", "timeout"):
        notes = [
            *notes,
            f"The {reason} ended {searcher.name} before it had finished. Raise the {reason}.",
        ]
    if tracing and tracing.stop_reason == "timeout":
        notes = [*notes, "The timeout ended the tracing of the front."]
    if reason == INTERRUPTED:
        notes = [*notes, "The search was interrupted. This is the best subset so far."]
    leaders = (
        Leaders.seen_in(history.problem, (tracing or history).context, top).top() if top else {}
    )
    return dataclasses.replace(result, notes=notes + result.notes, **leaders)


def _largest_traced(problem: Problem, best_size: int) -> int:
    """Return the size at which the front ends: further out if estimates make it cheap."""
    least = best_size + _SIZES_PAST_THE_BEST
    if not problem.neighbour_estimates:
        return least
    wanted = math.inf if problem.limits_size else best_size + least
    return max(least, int(min(wanted, affordable_size(problem.space))))


def _front_calls(problem: Problem) -> int:
    """Return the default budget for the front. A batched objective scores neighbours cheaply."""
    batched = isinstance(problem.objective, Batched) and problem.space.plain
    return default_budget(problem) * (10 if batched else 1)


@contextmanager
def _lending_workers(problem: Problem, jobs: int) -> Iterator[None]:
    """Lend the problem's scorer some processes, unless its calls are too quick to gain."""
    if count_jobs(jobs) == 1 or problem.traits.cheap:
        yield
        return
    with open_workers(problem.scorer, jobs) as problem.scorer.workers:
        try:
            yield
        finally:
            problem.scorer.workers = None
