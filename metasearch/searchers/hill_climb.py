"""Stochastic hill climbing."""

from typing import Annotated

from pydantic import Field, PositiveInt

from metasearch.engine.context import Context, Proposals
from metasearch.searchers.base import Density, FlipRate, Searcher, Tune, WarmStart
from metasearch.searchers.mutation import STEERED_STARTS, Balance, Focus, Mutation, Unique


class HillClimb(Searcher):
    """Flip each bit with chance `p_mutate`, and keep the result unless it is worse.

    This is stochastic hill climbing. Each step flips at least one bit.

    Parameters
    ----------
    p_mutate : float, default=None
        The chance that a mutation flips each bit. If None, one flip is expected.
    restart_after : int, default=None
        The number of steps without gain after which it starts afresh. If None, it never does.
    initial_density : float, default=0.05
        The share of the features in a starting subset.
    warm_start : {"none", "forward", "backward", "rfe"}, default="none"
        A searcher that runs first, on half the budget at most; this one goes on from its answer.
        "rfe" is skipped if the objective has no importances.
    balance : float, default=0.0
        From 0 to 1. At 1, a flip is as likely to drop a feature as to add one. At 0 all bits are
        alike, so flips mostly add to a small subset.
    focus : float, default=1.0
        From 1 to 10. Above 1, flips favour the features whose earlier flips cost least.
    unique : bool, default=False
        Whether to flip further bits while the subset is one that was scored before.

    Attributes
    ----------
    name : str
        "hill-climb", its name in configs and on the command line.
    stochastic : bool
        True: the result depends on the seed, and `search` accepts a `start`.

    Examples
    --------
    >>> import metasearch as ms
    >>> objective = ms.Function(lambda mask: mask @ range(-3, 9), 12)
    >>> ms.search(objective, ms.HillClimb(restart_after=100), budget=300).score
    -6.0
    """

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
        mutation = Mutation(
            run, self.p_mutate, self.balance, self.focus, self.unique, at_least_one=True
        )
        vary, tie, patience = mutation.vary, run.resolution, self.restart_after
        current = space.sample(rng, self.initial_density) if run.start is None else run.start
        while True:
            [loss] = yield [current]
            idle = 0
            while idle != patience:
                candidate = vary(current, True, ())
                [candidate_loss] = yield (candidate,)
                if mutation.learns:
                    mutation.learn(current, candidate, candidate_loss - loss)
                idle = 0 if candidate_loss < loss - tie else idle + 1
                if candidate_loss <= loss + tie:
                    current, loss = candidate, candidate_loss
            current = space.sample(rng, self.initial_density)
