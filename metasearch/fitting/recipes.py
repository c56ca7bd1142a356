"""The ways in which `fit` proposes subsets from one fold's rows, from a ranking to a search."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from metasearch.config import Config
from metasearch.engine.bits import to_indices
from metasearch.engine.front import Front, front_of
from metasearch.engine.problem import Problem
from metasearch.engine.space import Space
from metasearch.engine.stopping import Limits
from metasearch.engine.tracing import trace_front
from metasearch.fitting.estimator_trainer import EstimatorTrainer
from metasearch.fitting.pruning import rank_by_pruning, shortlist
from metasearch.fitting.ranking import contributions, rank_bits, rank_by_elimination
from metasearch.fitting.screening import screen
from metasearch.models.training import Trainer
from metasearch.searchers import Forward
from metasearch.searchers.staging import run_searcher
from metasearch.workflow.method import Method, SearcherChoice, choose_searcher

_CALLS_PER_BIT, _LEAST_CALLS = 10, 300
_FRONT_CALLS = 8_000


@dataclass(frozen=True)
class Proposal:
    """What the recipes found from one fold's rows."""

    #: Each recipe's masks, cheapest first. A dearer one fits better. Ties go to an earlier recipe.
    masks: dict[str, list[int]]
    choice: SearcherChoice


@dataclass(frozen=True)
class Recipes:
    """All that is needed to propose subsets in the same way in every fold."""

    space: Space
    method: Method
    budget: int | None
    seed: int

    def propose(self, trainer: Trainer) -> Proposal:
        space, screened = self.space, screen(self.space, trainer.reference)
        problem, largest = screened.problem, screened.problem.space.max_features
        choice = choose_searcher(problem, self.method, self._search_budget(problem))
        enough_to_finish = Limits(problem.space.n_bits * largest + 1000)
        forward = run_searcher(problem, Forward(patience=2), enough_to_finish, self.seed)
        search = run_searcher(problem, choice.searcher, Limits(choice.budget), self.seed)
        calls = _FRONT_CALLS if space.costs is None else 2 * _FRONT_CALLS
        traced = trace_front([forward, search], calls, largest)
        searched = screened.in_whole_space(front_of(traced.context, 0).items)

        if isinstance(trainer, EstimatorTrainer):
            return Proposal(self._for_estimator(trainer, searched), choice)
        masks = {
            "ranking": _prefixes(
                space, rank_bits(space, contributions(trainer.reference)), largest
            ),
            "forward": screened.in_whole_space(front_of(forward.context, 0).items),
            "search": searched,
        }
        return Proposal(masks, choice)

    def _for_estimator(
        self, trainer: EstimatorTrainer, searched: list[int]
    ) -> dict[str, list[int]]:
        """Return the linear search's masks, beside those of two recipes that also see curves."""
        space = self.space
        by_trees = rank_by_elimination(space, trainer, self.seed)
        by_search = list(dict.fromkeys(bit for mask in searched for bit in to_indices(mask)))
        pruned = rank_by_pruning(space, trainer.fold, shortlist(by_trees, by_search))
        return {
            "search": searched,
            "elimination": _prefixes(space, by_trees, math.inf),
            "pruning": _prefixes(space, pruned, math.inf),
        }

    def _search_budget(self, problem: Problem) -> int | None:
        """Return the searcher's budget, or None for a config's own."""
        if self.budget is not None or isinstance(self.method, Config):
            return self.budget
        return max(_CALLS_PER_BIT * problem.space.n_bits, _LEAST_CALLS)


def _prefixes(space: Space, order: Sequence[int], largest: float) -> list[int]:
    """Add the bits in order, skipping any that do not fit. Return the valid masks on the way."""
    additions = [space.heredity.needs[bit] if space.heredity else 1 << bit for bit in order]
    mask, front = 0, Front()
    for step, addition in enumerate([0, *additions]):
        if space.size(mask | addition) <= min(largest, space.max_features):
            mask |= addition
            if space.allows(mask):
                front.offer(mask, space.cost(mask), -step)
    return front.items
