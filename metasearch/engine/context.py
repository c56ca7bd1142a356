"""What a searcher sees of its run, and what it may ask for."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from metasearch.engine.archive import Archive
from metasearch.engine.capabilities import BlackBox
from metasearch.engine.feasibility import Feasibility
from metasearch.engine.populations import Populations
from metasearch.engine.problem import Problem
from metasearch.engine.stopping import patience_for
from metasearch.support.errors import require_whole


@dataclass(slots=True)
class Rank:
    """A request for importances, which a searcher yields in place of masks.

    It costs one call, and is answered with each bit's importance.
    """

    mask: int


#: The generator that a searcher's `propose` returns: `losses = yield masks`.
Proposals = Generator[Sequence[int] | Rank, Any, None]


class Context:
    """The state of a run, which a searcher's `propose` gets as `run`.

    The loop keeps it up to date. Searchers read it, and record their populations in it.
    """

    def __init__(
        self, problem: Problem, budget: int, seed: int, starts: Sequence[int] = ()
    ) -> None:
        require_whole("The seed", seed, 0)
        self.space = problem.space
        self.rng = Random(int(seed))
        #: The calls to plan with. The loop holds the real limit.
        self.budget = budget
        self.calls = 0
        #: The masks that the user gave to start from; the best first, once they are scored.
        self.starts = [self.space.repair(start, self.rng) for start in starts]
        #: The mask to start from, if the searcher is not to choose one.
        self.start = self.starts[0] if starts else None
        #: The loss of every valid mask that has been scored.
        self.seen: dict[int, float] = {}
        #: The masks that racing stopped early. Their losses are estimates, never reported.
        self.raced_out: set[int] = set()
        #: Whether the objective has importances, so that the searcher may yield a `Rank`.
        self.can_rank = problem.can_rank
        #: Whether the objective is a user's function.
        self.black_box = isinstance(problem.objective, BlackBox)
        #: Losses closer than this are a tie.
        self.resolution = problem.traits.resolution
        #: So many repeats in a row end the run.
        self.patience = patience_for(self.space)
        self.archive = Archive(problem)
        self.populations = Populations(self.space)
        #: A model of where a user's function gives no score, once it has often given none.
        self.feasibility: Feasibility | None = None
        #: What the searcher raised, if that ended the run and not the program.
        self.error: str | None = None
