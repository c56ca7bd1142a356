"""From the ways in which users name a searcher, or none, to a searcher and its budget."""

import os
from typing import NamedTuple

from metasearch.config import Config, default_searcher, mismatch_notes, searcher_for
from metasearch.engine.problem import Problem
from metasearch.searchers import Searcher, searcher_named
from metasearch.support.errors import MetasearchError, require_whole

#: A searcher, its name or a preset's, a config, a config's path, or None for the default.
Method = Searcher | Config | str | os.PathLike[str] | None


class SearcherChoice(NamedTuple):
    """The searcher that will run, and its budget."""

    searcher: Searcher
    budget: int
    #: Warnings about a config that was tuned for something else.
    notes: list[str]


def choose_searcher(problem: Problem, method: Method, budget: int | None) -> SearcherChoice:
    """Settle which searcher runs on this problem, and with what budget."""
    n_bits = problem.space.n_bits
    if budget is not None:
        require_whole("The budget", budget, 1)
    method = load_if_path(method)
    if isinstance(method, Config):
        budget = budget or method.budget
        notes = mismatch_notes(method, n_bits, budget, problem.objective.name)
        return SearcherChoice(searcher_for(method, n_bits), budget, notes)
    budget = budget or default_budget(problem)
    if method is None:
        method = default_searcher([problem], budget)
    searcher = searcher_named(method) if isinstance(method, str) else method
    if not isinstance(searcher, Searcher):
        raise MetasearchError(
            f"Expected a searcher such as Genetic(), or a config, not {method!r}."
        )
    return SearcherChoice(searcher, budget, [])


def load_if_path(method: Method) -> Method:
    """Load the config that a path names. Any other method is returned as it is."""
    if isinstance(method, os.PathLike) or (isinstance(method, str) and {".", "/"} & set(method)):
        return Config.load(method)
    return method


def default_budget(problem: Problem) -> int:
    n_bits = problem.space.n_bits
    if problem.traits.cheap:
        return min(max(100 * n_bits, 1000), 50_000)
    return min(max(10 * n_bits, 100), 1000)
