"""From an objective, its constraints and its cache to the problem that is searched or proven."""

import os
from functools import partial
from pathlib import Path
from typing import Unpack

from metasearch.engine.capabilities import cache_key_of, check_can_score, traits_of
from metasearch.engine.objective import Objective
from metasearch.engine.problem import Constraints, Problem
from metasearch.storage.score_cache import ScoreCache
from metasearch.support.errors import MetasearchError, unknown


def make_problem(
    objective: Objective,
    cache: str | os.PathLike[str] | None = None,
    call_timeout: float | None = None,
    /,
    **constraints: Unpack[Constraints],
) -> Problem:
    """Check the arguments that `search`, `exhaustive`, `tune` and `check` share."""
    if not isinstance(objective, Objective):
        raise MetasearchError(
            f"Expected an objective, not {type(objective).__name__}. "
            "For a table, pass metasearch.OLS(X, y) or CrossValidated(estimator, X, y). "
            "Wrap your own function in metasearch.Function(fn, n_features=...)."
        )
    if strangers := constraints.keys() - Constraints.__optional_keys__:
        raise unknown("argument", min(strangers), sorted(Constraints.__optional_keys__))
    traits = traits_of(objective)
    if cache is not None and not traits.cacheable:
        raise MetasearchError(
            "Scores of a function are kept under its name: give it one with "
            "Function(..., name=...), and change the name when the function or its data change."
        )
    check_can_score(objective)
    store = None
    if cache is not None and not traits.cheap:
        store = partial(ScoreCache, Path(cache).expanduser().resolve(), cache_key_of(objective))
    return Problem(objective, store, call_timeout, **constraints)


def unused_cache_notes(problem: Problem, cache: str | os.PathLike[str] | None) -> list[str]:
    """Warn that a cache which the user named is not used."""
    if cache is None:
        return []
    if problem.traits.cheap:
        return ["The cache has no effect: these scores are quicker to compute than to look up."]
    if not problem.traits.cacheable:
        return [f"The cache has no effect on {problem.objective.name}: its scores need a `name`."]
    return []
