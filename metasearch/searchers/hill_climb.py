"""Stochastic hill climbing."""

from typing import Annotated

from pydantic import Field, PositiveInt

from metasearch.engine.context import Context, Proposals
from metasearch.searchers.base import Density, FlipRate, Searcher, Tune, WarmStart
from metasearch.searchers.mutation import STEERED_STARTS, Balance, Focus, Mutation, Unique


class HillClimb(Searcher):
    """Flip each bit with chance `p_mutate`, and keep the result unless it is worse."""

    name = "hill-climb"
    _first_tries = STEERED_STARTS

    p_mutate: FlipRate = None
    restart_after: Annotated[
        PositiveInt | None,
        Field(description="steps without gain before a fresh start; None never restarts"),
        Tune(choices=(None, 100, 300, 1000, 3000)),
    ] = None
    initial_density: Density = 0.05
    warm_start: WarmStart = "none"
    balance: Balance = 0.0
    focus: Focus = 1.0
    unique: Unique = False

    def propose(self, run: Context) -> Proposals:
        space, rng = run.space, run.rng
        assert self.p_mutate is not None
        # A step that flips nothing would only repeat the current subset.
        mutation = Mutation(run, self.p_mutate, self.balance, self.focus, at_least_one=True)
        current = space.sample(rng, self.initial_density) if run.start is None else run.start
        while True:
            [loss] = yield [current]
            idle = 0
            while idle != self.restart_after:
                candidate = space.repair(current ^ mutation.flips(current), rng)
                if self.unique:
                    candidate = mutation.made_new(candidate)
                [candidate_loss] = yield [candidate]
                mutation.learn(current, candidate, candidate_loss - loss)
                idle = 0 if candidate_loss < loss - run.resolution else idle + 1
                if candidate_loss <= loss + run.resolution:
                    current, loss = candidate, candidate_loss
            current = space.sample(rng, self.initial_density)
