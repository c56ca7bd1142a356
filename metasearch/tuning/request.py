"""What a study is asked to do, checked before any work."""

import os
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from metasearch.config import Config
from metasearch.engine.problem import Problem
from metasearch.parallel.workers import count_jobs
from metasearch.records.selection import Estimate
from metasearch.records.study import Best, Role
from metasearch.searchers import SEARCHERS
from metasearch.support.errors import MetasearchError, require_whole, unknown
from metasearch.support.progress import Progress

DEFAULT_SEARCHERS = ("anneal", "genetic", "hill-climb")
#: Scores the outcome on rows that were set aside.
Assess = Callable[[Config, Best], Estimate | None]


@dataclass(frozen=True)
class Entry:
    name: str
    role: Role
    problem: Problem


@dataclass(frozen=True)
class Request:
    entries: Sequence[Entry]
    storage: str | os.PathLike[str]
    _: KW_ONLY
    study: str | None = None
    searchers: Sequence[str] | None = None
    budget: int | None = None
    trials: int | None = None
    timeout: float | None = None
    max_calls: int | None = None
    seed: int = 0
    jobs: int = 1
    scheduler: Any = None
    in_flight: int | None = None
    progress: Progress = field(default_factory=Progress)
    assess: Assess | None = None

    def __post_init__(self) -> None:
        counts = {"The budget": self.budget, "trials": self.trials, "in_flight": self.in_flight}
        for name, count in counts.items():
            if count is not None:
                require_whole(name, count, 1)
        if self.max_calls is not None:
            require_whole("max_calls", self.max_calls, 10 * len(self.entries))
        require_whole("The seed", self.seed, 0)
        object.__setattr__(self, "jobs", count_jobs(self.jobs))
        if self.timeout is not None and not self.timeout > 0:
            raise MetasearchError(f"The timeout must be above 0 seconds, not {self.timeout}.")
        if self.study is not None and not 0 < len(self.study.strip()) <= 500:
            raise MetasearchError("A study's name needs 1 to 500 characters.")
        if not any(entry.role == "tuning" for entry in self.entries):
            raise MetasearchError("There is nothing to tune on. Pass at least one objective.")
        if any(entry.problem.space.n_subsets < 2 for entry in self.entries):
            raise MetasearchError("Only one subset is possible, so there is nothing to tune.")
        if self.searchers is not None:
            given = self.searchers.split(",") if isinstance(self.searchers, str) else self.searchers
            object.__setattr__(self, "searchers", sorted(set(given)))
            for name in self.searchers or [""]:
                if name not in SEARCHERS:
                    raise unknown("searcher", name, SEARCHERS)
            ranks = all(entry.problem.can_rank for entry in self.entries)
            if "rfe" in self.searchers and not ranks:
                raise MetasearchError(
                    "rfe needs a model with importances or coefficients. Leave it out."
                )
