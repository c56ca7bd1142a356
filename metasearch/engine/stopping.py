"""When a run ends."""

import math
import time
from dataclasses import dataclass

from metasearch.engine.space import Space
from metasearch.support.errors import require_whole

#: A run has stalled after this many repeats in a row, plus as many per bit as below.
STALL_PROPOSALS = 10_000
STALL_PROPOSALS_PER_BIT = 20
PROPOSALS_PER_CALL = 30
INTERRUPTED = "interrupted"


class Stop(Exception):
    """Ends the run, with the reason."""


def patience_for(space: Space) -> int:
    return STALL_PROPOSALS + STALL_PROPOSALS_PER_BIT * space.n_bits


@dataclass(frozen=True)
class Limits:
    budget: int
    #: A loss that nothing can beat.
    good_enough: float = -math.inf
    #: By `time.time`, which processes share.
    deadline: float = math.inf

    def __post_init__(self) -> None:
        require_whole("The budget", self.budget, 1)

    def most_proposals(self, space: Space) -> int:
        return patience_for(space) + PROPOSALS_PER_CALL * int(self.budget)

    def check(self, calls: int, unseen: int) -> None:
        if unseen <= 0:
            raise Stop("exhausted")
        if calls >= self.budget:
            raise Stop("budget")
        if time.time() > self.deadline:
            raise Stop("timeout")
