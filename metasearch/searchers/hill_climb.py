"""Stochastic hill climbing."""

from typing import Annotated

from pydantic import Field, PositiveInt

from metasearch.engine.context import Context, Proposals
from metasearch.searchers.base import Density, FlipRate, Searcher, Tune, WarmStart, flipper


class HillClimb(Searcher):
    """Flip each bit with chance `p_mutate`, and keep the result unless it is worse."""

    name = "hill-climb"

    p_mutate: FlipRate = None
    restart_after: Annotated[
        PositiveInt | None,
        Field(description="steps without gain before a fresh start; None never restarts"),
        Tune(choices=(None, 100, 300, 1000, 3000)),
    ] = None
    initial_density: Density = 0.05
    warm_start: WarmStart = "none"

    def _propose(self, run: Context) -> Proposals:
        space, rng = run.space, run.rng
        assert self.p_mutate is not None
        # A step that flips nothing would only repeat the current subset.
        flips = flipper(rng, space.n_bits, self.p_mutate, at_least_one=True)
        current = space.sample(rng, self.initial_density) if run.start is None else run.start
        while True:
            [loss] = yield [current]
            idle = 0
            while idle != self.restart_after:
                candidate = space.repair(current ^ flips(), rng)
                [candidate_loss] = yield [candidate]
                idle = 0 if candidate_loss < loss - run.resolution else idle + 1
                if candidate_loss <= loss + run.resolution:
                    current, loss = candidate, candidate_loss
            current = space.sample(rng, self.initial_density)
