"""`tune`, with the arguments as users give them."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from itertools import zip_longest
from pathlib import Path
from typing import Any, Unpack, cast

import numpy as np

from metasearch.engine.capabilities import traits_of
from metasearch.engine.objective import Objective
from metasearch.engine.problem import Constraints, Problem
from metasearch.records.study import Role, Study, Usage
from metasearch.records.study_state import outcome_of
from metasearch.report.terminal import showing_progress
from metasearch.storage.location import DEFAULT_STORAGE, Location
from metasearch.support.errors import MetasearchError
from metasearch.support.notes import warn_caller
from metasearch.support.progress import Progress
from metasearch.tuning.request import Entry, Request
from metasearch.tuning.steering import Searchers
from metasearch.tuning.study import run_study
from metasearch.workflow.problem.from_objective import make_problem

Objectives = Objective | Sequence[Objective] | Mapping[str, Objective]


def tune(
    objective: Objectives,
    *,
    searchers: Searchers | None = None,
    ranges: Mapping[str, Any] | None = None,
    warm_start: bool = False,
    budget: int | None = None,
    trials: int | None = None,
    timeout: float | None = None,
    max_calls: int | None = None,
    seed: int = 0,
    jobs: int = 1,
    storage: str | os.PathLike[str] = DEFAULT_STORAGE,
    study: str | None = None,
    held_out: Objectives = (),
    stand_in: Objectives = (),
    scheduler: Any = None,
    in_flight: int | None = None,
    cache: bool | str | os.PathLike[str] = True,
    call_timeout: float | None = None,
    progress: bool = False,
    optimum: float | Sequence[float | None] | None = None,
    **constraints: Unpack[Constraints],
) -> Study:
    """Find each searcher's best settings within `budget` calls, on one or more problems.

    `searchers` are names, classes or instances; the settings given to an instance stay fixed.
    `ranges` maps a setting, such as "p_mutate" or "genetic.p_mutate", to (low, high) or a list of
    choices. `warm_start` lets the trials start from another method's answer.
    The study is stored as it goes, and the same call resumes it; `trials` is its total.
    `held_out` problems are only reported on. With a `stand_in`, the trials run on that, and the
    finalists on the real objective. `scheduler` is a Dask client or address.
    `optimum` is the best score that there is, if you know it; it then serves as the baseline. For
    several problems it is a list, held-out ones last, with None for an unknown one.

    >>> from sklearn.datasets import load_diabetes
    >>> from metasearch import OLS
    >>> study = tune(OLS(*load_diabetes(return_X_y=True)), budget=100, trials=4, storage="demo.db")
    >>> study.baseline.proven, study.config.budget
    (True, 100)
    """
    constraints = cast(Constraints, {name: _plain(value) for name, value in constraints.items()})
    if cache is True:
        cache = cache_beside(storage)
    by_role: dict[Role, Objectives] = {
        "tuning": objective,
        "held-out": held_out,
        "stand-in": stand_in,
    }
    entries = [
        (
            name,
            role,
            make_problem(
                one,
                cache if cache and traits_of(one).cacheable else None,
                call_timeout,
                **constraints,
            ),
        )
        for role, given in by_role.items()
        for name, one in _named(given)
    ]
    with showing_progress() if progress else nullcontext(Progress()) as shown:
        request = Request(
            distinctly_named(entries, optimum),
            storage,
            study=study,
            searchers=searchers,
            ranges={} if ranges is None else ranges,
            warm_start=warm_start,
            budget=budget,
            trials=trials,
            timeout=timeout,
            max_calls=max_calls,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            in_flight=in_flight,
            progress=shown,
            usage=Usage(keywords=[f"{name}={value!r}" for name, value in constraints.items()]),
        )
        finished = run_study(request)
    warn_caller(outcome_of(finished).notes)
    return finished


def cache_beside(storage: str | os.PathLike[str]) -> Path:
    return (Location.parse(storage).path or Path(DEFAULT_STORAGE)).with_name("scores.db")


def _plain(value: Any) -> Any:
    """Without arrays or iterators, so that it can be used for each problem and written as code."""
    if isinstance(value, Mapping):
        return {_plain(key): _plain(inner) for key, inner in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(map(_plain, value))
    return value.item() if isinstance(value, np.generic) else value


def _named(given: Objectives) -> list[tuple[str, Objective]]:
    if isinstance(given, Mapping):
        return [(str(name), one) for name, one in given.items()]
    several = given if isinstance(given, Sequence) else [given]
    return [(getattr(one, "name", ""), one) for one in several]


def distinctly_named(entries: Sequence[tuple[str, Role, Problem]], optimum: Any) -> list[Entry]:
    """With the optimum of each, if one is given. Stand-ins come last, and have none."""
    counts, real = Counter(name for name, _, _ in entries), sum(e[1] != "stand-in" for e in entries)
    optima = _plain(optimum) if isinstance(_plain(optimum), list) else [_plain(optimum)]
    if optimum is not None and len(optima) != real:
        raise MetasearchError(f"Give an optimum for each problem: {real}, not {len(optima)}.")
    return [
        Entry(name if counts[name] == 1 else f"{name} {number}", role, problem, best)
        for number, ((name, role, problem), best) in enumerate(
            zip_longest(entries, optima[: len(entries)]), 1
        )
    ]
