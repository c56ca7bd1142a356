"""What a study is asked to do, checked before any work."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from numbers import Real
from statistics import median_low
from typing import Any

from metasearch.config import Config
from metasearch.engine.problem import Problem
from metasearch.parallel.workers import count_jobs
from metasearch.records.outcome import BestSubset
from metasearch.records.selection import Estimate
from metasearch.records.settings import SettingSpace
from metasearch.records.study import Role, Usage
from metasearch.support.errors import MetasearchError, require_whole
from metasearch.support.progress import Progress
from metasearch.support.timeouts import check_timeout
from metasearch.tuning.steering import Searchers, steered_spaces

#: Scores the exported config and the baseline on rows that were set aside.
Assess = Callable[[Config, BestSubset], Estimate | None]


@dataclass(frozen=True)
class ProblemEntry:
    """One problem of a study, with its name and its role."""

    name: str
    role: Role
    problem: Problem
    #: The best score that there is, if the user knows it.
    optimum: float | None = None

    def __post_init__(self) -> None:
        optimum: Any = self.optimum
        number = isinstance(optimum, Real) and not isinstance(optimum, bool)
        if optimum is not None and not (number and math.isfinite(optimum)):
            raise MetasearchError(f"The optimum must be a finite number, not {optimum!r}.")


@dataclass(frozen=True)
class Request:
    """The validated arguments of a study. `tune` documents those that users give."""

    entries: Sequence[ProblemEntry]
    storage: str | os.PathLike[str]
    _: KW_ONLY
    study: str | None = None
    searchers: Searchers | None = None
    #: Settings to fix, by name, as --set gives them.
    fixed: Mapping[str, Any] = field(default_factory=dict)
    ranges: Mapping[str, Any] = field(default_factory=dict)
    warm_start: bool = False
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
    usage: Usage = field(default_factory=Usage)
    #: Called once the study is in the storage.
    on_stored: Callable[[], None] = field(default=lambda: None)
    #: Each searcher's space of settings, derived from the fields above.
    spaces: list[SettingSpace] = field(init=False)

    def __post_init__(self) -> None:
        counts = {"The budget": self.budget, "trials": self.trials, "in_flight": self.in_flight}
        for name, count in counts.items():
            if count is not None:
                require_whole(name, count, 1)
        if self.max_calls is not None:
            require_whole("max_calls", self.max_calls, 10 * len(self.entries))
        require_whole("The seed", self.seed, 0)
        object.__setattr__(self, "jobs", count_jobs(self.jobs))
        check_timeout(self.timeout)
        if self.study is not None and not 0 < len(self.study.strip()) <= 500:
            raise MetasearchError("A study's name needs 1 to 500 characters.")
        if not any(entry.role == "tuning" for entry in self.entries):
            raise MetasearchError("There is nothing to tune on. Pass at least one objective.")
        if any(entry.problem.space.n_subsets < 2 for entry in self.entries):
            raise MetasearchError("Only one subset is possible, so there is nothing to tune.")
        if not isinstance(self.warm_start, bool):
            raise MetasearchError(
                "warm_start is True or False. To fix the method, set it on the searcher, as in "
                'Genetic(warm_start="forward").'
            )
        steering = self.searchers, self.fixed, self.ranges, self.warm_start
        object.__setattr__(self, "spaces", steered_spaces(*steering, self.width, self.can_rank))

    @property
    def width(self) -> int:
        """The median number of bits of the problems that are tuned on."""
        return median_low(
            entry.problem.space.n_bits for entry in self.entries if entry.role == "tuning"
        )

    @property
    def can_rank(self) -> bool:
        """Whether every problem offers the importances that `rfe` needs."""
        return all(entry.problem.can_rank for entry in self.entries)

    @property
    def names(self) -> list[str]:
        """The searchers' names."""
        return [space.searcher for space in self.spaces]
