"""What a searching command works on: a table, or a user's own objective."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from metasearch.engine.objective import Objective
from metasearch.engine.problem import Problem
from metasearch.support.progress import Progress
from metasearch.workflow.problem.features import FeatureSet
from metasearch.workflow.problem.from_objective import make_problem, unused_cache_notes
from metasearch.workflow.problem.options import CallOptions


@dataclass(frozen=True)
class Subject(ABC):
    """The subject of `select`, `tune`, `exhaustive` or `check`."""

    name: str
    features: FeatureSet
    #: The file that keeps scores, or None.
    cache: Any
    call_options: CallOptions
    seed: int

    @abstractmethod
    def objective(self) -> Objective: ...

    @abstractmethod
    def features_named(self, names: Sequence[str]) -> list[str]:
        """Return the features that these names, as typed in a flag, stand for."""

    def problem(self, progress: Progress) -> Problem:
        """Make the problem to search, and say how its scores are computed."""
        problem = self.problem_of(self.objective())
        progress.note(f"Path: {problem.objective.route}.")
        if self.call_options.cache and self.call_options.no_cache:
            progress.warn("--cache has no effect beside --no-cache.")
        progress.warn(*unused_cache_notes(problem, self.call_options.cache))
        return problem

    def problem_of(self, objective: Objective) -> Problem:
        """Put any objective of these features under the subject's constraints and cache."""
        return make_problem(
            objective, self.cache, self.call_options.call_timeout, **self.features.constraints
        )
