"""What a command works on: a table, or a user's own objective."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

from metasearch.engine.problem import Constraints, Problem
from metasearch.engine.result import Subset, TopSubsets, cost_or_size
from metasearch.support.errors import MetasearchError
from metasearch.support.progress import Progress
from metasearch.workflow.problem.options import ProblemOptions, split


@dataclass(frozen=True)
class Subject(ABC):
    name: str
    constraints: Constraints
    #: Each feature's column in the table; without a table, its own name.
    columns: dict[str, str]
    cache: Any
    call_timeout: float | None
    dropped: tuple[str, ...]
    seed: int

    @abstractmethod
    def problem(self) -> Problem: ...

    @abstractmethod
    def features_named(self, names: Sequence[str]) -> list[str]:
        """The features that these names, as typed in a flag, stand for."""

    def problem_with_note(self, progress: Progress) -> Problem:
        """The problem, after a line that says how its scores are computed."""
        problem = self.problem()
        progress.note(f"Path: {problem.objective.route}.")
        return problem

    def own_columns(self, features: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(self.columns[feature] for feature in features))

    def described(self, chosen: Subset) -> dict[str, Any]:
        """As JSON has it."""
        return {
            "features": self.own_columns(chosen.features),
            "levels": [name for name in chosen.features if name != self.columns[name]],
            "score": chosen.score,
            "cost": cost_or_size(chosen),
        }

    def leaders(self, found: TopSubsets) -> dict[str, Any]:
        """The JSON of `--top`."""
        top = [self.described(one) | {"weight": one.weight} for one in found.top]
        return {"top": top, "inclusion": found.inclusion} if top else {}


def constraints_of(
    options: ProblemOptions, features: Callable[[Sequence[str]], list[str]]
) -> Constraints:
    """Those that need no file. `features` gives the features that typed names stand for."""
    apart = []
    for typed in options.apart or []:
        if len(set(names := split([typed]))) < 2:
            raise MetasearchError(f"--apart takes two or more names, as in a,b; not {typed!r}.")
        # With --levels, a column's own levels may still be in together.
        sides = [features([name]) for name in dict.fromkeys(names)]
        apart += [pair for one, other in combinations(sides, 2) for pair in product(one, other)]
    return Constraints(
        keep=features(split(options.keep)),
        feature_groups=[features(split([group])) for group in options.together or []],
        apart=apart or None,
        min_features=options.min_features,
        max_features=options.max_features,
        penalty=options.penalty,
        max_cost=options.max_cost,
    )
