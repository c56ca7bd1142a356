"""The features that a command may choose from, and the constraints on its choice."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

from metasearch.engine.problem import Constraints
from metasearch.engine.result import Subset, TopSubsets, cost_or_size, penalised_score
from metasearch.support.errors import MetasearchError
from metasearch.workflow.problem.options import ProblemOptions, split_names


@dataclass(frozen=True)
class FeatureSet:
    """The features on offer, with their columns and their constraints."""

    #: The column of each feature. They differ only for the levels that `--levels` makes features.
    columns: dict[str, str]
    constraints: Constraints
    #: What `--drop` took out.
    dropped: tuple[str, ...]

    def columns_of(self, features: Sequence[str]) -> list[str]:
        """Return the columns that these features are from, each once."""
        return list(dict.fromkeys(self.columns[feature] for feature in features))

    def as_json(self, features: Sequence[str]) -> dict[str, list[str]]:
        levels = [feature for feature in features if feature != self.columns[feature]]
        return {"features": self.columns_of(features), "levels": levels}

    def subset_as_json(self, subset: Subset) -> dict[str, Any]:
        return self.as_json(subset.features) | {"score": subset.score, "cost": cost_or_size(subset)}

    def top_as_json(self, found: TopSubsets) -> dict[str, Any]:
        """Return the JSON that `--top` adds."""
        top = [
            self.subset_as_json(subset)
            | {"penalised_score": penalised_score(found, subset), "weight": subset.weight}
            for subset in found.top
        ]
        return {"top": top, "inclusion": found.inclusion} if top else {}


def constraints_from_flags(
    options: ProblemOptions, features_named: Callable[[Sequence[str]], list[str]]
) -> Constraints:
    """Build the constraints that need no file. `features_named` resolves the typed names."""
    apart = []
    for typed in options.apart or []:
        if len(set(names := split_names([typed]))) < 2:
            raise MetasearchError(f"--apart takes two or more names, as in a,b; not {typed!r}.")
        # With --levels, a column's own levels may still be in together.
        sides = [features_named([name]) for name in dict.fromkeys(names)]
        apart += [pair for one, other in combinations(sides, 2) for pair in product(one, other)]
    return Constraints(
        keep=features_named(split_names(options.keep)),
        feature_groups=[features_named(split_names([group])) for group in options.together or []],
        apart=apart or None,
        min_features=options.min_features,
        max_features=options.max_features,
        penalty=options.penalty,
        max_cost=options.max_cost,
    )
