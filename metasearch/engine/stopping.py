"""The limits that end a run."""

import math
import time
from dataclasses import dataclass

from metasearch.engine.space import Space
from metasearch.support.errors import require_whole

#: A run has stalled after this many repeats in a row, plus as many per bit as below.
STALL_PROPOSALS = 10_000
STALL_PROPOSALS_PER_BIT = 20
#: A run may make that many proposals in all, plus this many for each call of its budget.
PROPOSALS_PER_CALL = 30
INTERRUPTED = "interrupted"


class Stop(Exception):
    """Raised to end a run. Its message becomes the `stop_reason`."""


def patience_for(space: Space) -> int:
    """Return the number of repeated proposals in a row after which a run has stalled."""
    return STALL_PROPOSALS + STALL_PROPOSALS_PER_BIT * space.n_bits


@dataclass(frozen=True)
class Limits:
    """When a run must end: after `budget` calls, at a good enough loss, or at a deadline."""

    budget: int
    #: A loss that nothing can beat.
    good_enough: float = -math.inf
    #: A time by `time.time`, which processes share.
    deadline: float = math.inf

    def __post_init__(self) -> None:
        require_whole("The budget", self.budget, 1)

    def most_proposals(self, space: Space) -> int:
        return patience_for(space) + PROPOSALS_PER_CALL * int(self.budget)

    def check(self, calls: int, unseen: int) -> None:
        """Raise `Stop` if no mask is `unseen`, the budget is spent or the time is up."""
        if unseen <= 0:
            raise Stop("exhausted")
        if calls >= self.budget:
            raise Stop("budget")
        if time.time() > self.deadline:
            raise Stop("timeout")
