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
from metasearch.tuning.request import ProblemEntry, Request
from metasearch.tuning.steering import Searchers
from metasearch.tuning.study import run_study
from metasearch.workflow.problem.from_objective import make_problem, unused_cache_notes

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
    """Find each searcher's best settings for your problem, and the config to run.

    A study tries settings in trials, confirms the best on fresh seeds, and compares them with the
    default. It costs hundreds of searches, so it pays for a search that will run many times.
    It is stored as it goes, and the same call resumes it.

    Parameters
    ----------
    objective : objective, or a list or dict of objectives
        The problem to tune on, such as `OLS(X, y)`. For several, one config is found for all; a
        dict's keys name them.
    searchers : list or dict, optional
        The searchers to tune, as names, classes or instances; or a dict from names to settings.
        Settings that are given stay fixed, and only these searchers can be exported. By default
        "anneal", "genetic" and "hill-climb" are tuned, and the default may be exported too.
    ranges : dict, optional
        Maps a setting to `(low, high)` or to a list of choices; two numbers are always a range.
        "p_mutate" is for every searcher that has it, and "genetic.p_mutate" for one.
    warm_start : bool, default=False
        Whether trials may start from another method's answer.
    budget : int, optional
        The calls of the objective that one search may make. By default 50 for each feature, from
        100 to 10,000, or fewer if the study would take over three minutes.
    trials : int, optional
        The study's total number of trials, so a larger one extends a stored study. By default 90,
        or fewer if the study would take over three minutes.
    timeout : float, optional
        End with a config within this many seconds. A call that is under way always finishes.
    max_calls : int, optional
        End with a config within this many calls in all. Branch and bound is not counted.
    seed : int, default=0
        Sets the seeds of all searches, and the settings that are tried.
    jobs : int, default=1
        The number of processes; -1 for all cores. With `budget` and `trials` given, it never
        changes the result.
    storage : str or path, default="studies/metasearch.db"
        A SQLite file, or a postgresql+psycopg:// URL.
    study : str, optional
        The study's name. By default it is made from the problem and the arguments, so that a
        changed call starts a new study. Under a name of yours, such a change is an error.
    held_out : objective, or a list or dict of objectives, optional
        Problems that are only reported on.
    stand_in : objective, or a list or dict of objectives, optional
        Cheaper problems for the trials to run on. The finalists run on `objective`.
    scheduler : distributed.Client or str, optional
        A Dask client or a scheduler's address, to run the searches on.
    in_flight : int, optional
        The most trials that run at a time, which affects the settings that are tried. By default
        4, or twice a cluster's slots.
    cache : bool or path, default=True
        A file that keeps scores between runs. True is scores.db beside the storage, and False is
        none. Cheap objectives and unnamed functions skip it.
    call_timeout : float, optional
        Stop with an error if one call takes more seconds than this.
    progress : bool, default=False
        Whether to show progress on standard error.
    optimum : float or list, optional
        The best score that there is, if you know it; it then serves as the baseline. For several
        problems it is a list, held-out ones last, with None for an unknown one.
    **constraints : dict
        `keep`, `drop`, `feature_groups`, `apart`, `requires`, `min_features`, `max_features`,
        `penalty`, `costs` and `max_cost`, as for `search`.

    Returns
    -------
    Study
        Print it for the verdict. Its `config` is the one to run, and its `configs` hold each
        searcher's best settings.

    Examples
    --------
    >>> import metasearch as ms
    >>> from sklearn.datasets import load_diabetes
    >>> objective = ms.OLS(*load_diabetes(return_X_y=True))
    >>> study = ms.tune(objective, budget=100, trials=4, storage="demo.db")
    >>> study.baseline.proven, study.config.budget
    (True, 100)
    >>> study.config.save("best.json")
    >>> result = ms.search(objective, "best.json")
    """
    constraints = cast(
        Constraints, {name: _as_builtins(value) for name, value in constraints.items()}
    )
    by_role: dict[Role, Objectives] = {
        "tuning": objective,
        "held-out": held_out,
        "stand-in": stand_in,
    }
    named_cache = None if cache is True else cache or None
    entries = []
    for role, objectives in by_role.items():
        for name, member in _with_names(objectives):
            problem = make_problem(
                member, _cache_for(member, cache, storage), call_timeout, **constraints
            )
            warn_caller(unused_cache_notes(problem, named_cache))
            entries.append((name, role, problem))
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
    """Return the path of the score cache that goes with this storage."""
    return (Location.parse(storage).path or Path(DEFAULT_STORAGE)).with_name("scores.db")


def _cache_for(objective: Any, cache: Any, storage: str | os.PathLike[str]) -> Any:
    """Return the file that keeps this objective's scores, or None."""
    if not (cache and isinstance(objective, Objective) and traits_of(objective).cacheable):
        return None
    return cache_beside(storage) if cache is True else cache


def _as_builtins(value: Any) -> Any:
    """Turn arrays and iterators into lists, which serve every problem and can be shown as code."""
    if hasattr(value, "items"):  # A pandas Series is no Mapping.
        return {_as_builtins(key): _as_builtins(inner) for key, inner in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(map(_as_builtins, value))
    return value.item() if isinstance(value, np.generic) else value


def _with_names(given: Objectives) -> list[tuple[str, Objective]]:
    """Pair each objective with its key in a dict, or else with its own name."""
    if isinstance(given, Mapping):
        return [(str(name), objective) for name, objective in given.items()]
    several = given if isinstance(given, Sequence) and not isinstance(given, str) else [given]
    return [(getattr(objective, "name", ""), objective) for objective in several]


def distinctly_named(
    entries: Sequence[tuple[str, Role, Problem]], optimum: Any
) -> list[ProblemEntry]:
    """Make the study's entries, numbering those that share a name.

    `optimum` is None, or has a value for each problem but the stand-ins, which come last.
    """
    optima = []
    if optimum is not None:
        optimum = _as_builtins(optimum)
        optima = optimum if isinstance(optimum, list) else [optimum]
        real = sum(role != "stand-in" for _, role, _ in entries)
        if len(optima) != real:
            raise MetasearchError(f"Give an optimum for each problem: {real}, not {len(optima)}.")
    counts = Counter(name for name, _, _ in entries)
    return [
        ProblemEntry(name if counts[name] == 1 else f"{name} {number}", role, problem, best)
        for number, ((name, role, problem), best) in enumerate(zip_longest(entries, optima), 1)
    ]
