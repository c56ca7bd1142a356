"""A population pyramid that learns which bits belong together (Goldman and Punch 2015).

Each climb's end joins a population. Bits that vary together there are clustered into groups, and
the next climb's end tries each group from another member. What gains moves up a level.
"""

from collections.abc import Sequence
from itertools import count
from random import Random
from typing import Annotated

import numpy as np
from pydantic import Field

from metasearch.engine.bits import to_flags
from metasearch.engine.context import Context, Proposals
from metasearch.searchers.base import Searcher, Tune, WarmStart
from metasearch.searchers.climbing import Climb, Climber

#: Clustering costs the square of the bits, so it takes a sample of so many.
_MOST_BITS_CLUSTERED = 1000
#: The most of the budget that the first sweeps may take.
_ANNEALING_SHARE = 0.85


class Linkage(Searcher):
    """Climb from many starts, learn which bits go together, and exchange them as wholes.

    It is for long runs on rugged problems, where single flips lead into traps. It is a population
    pyramid (Goldman and Punch 2015) with a stronger climber. A *climb* flips bits until none gains,
    and then *kicks*: it changes at random the bits whose flips cost least.

    Parameters
    ----------
    annealing_sweeps : int, default=13
        Before the first climb, every bit is tried so many times, as far as the budget allows.
    temperature : float, default=0.45
        The temperature at the start of those sweeps, as a share of a typical flip's cost.
    kick_patience : float, default=1.0
        Kicks without gain, per feature, after which a climb ends. It adapts to their success.
    kick_size : float, default=4.0
        The mean number of the cheapest bits that a kick takes, beyond those that change nothing.
    warm_start : {"none", "forward", "backward", "rfe"}, default="none"
        A searcher that runs first, on half the budget at most; this one goes on from its answer.
        "rfe" is skipped if the objective has no importances.

    Attributes
    ----------
    name : str
        "linkage", its name in configs and on the command line.
    stochastic : bool
        True: the result depends on the seed, and `search` accepts a `start`.

    Examples
    --------
    >>> import metasearch as ms
    >>> def traps(mask):  # Each block of four rewards zeros, unless it is all ones.
    ...     ones = (mask ^ ([True, False] * 8)).reshape(-1, 4).sum(axis=1)
    ...     return sum(4 if count == 4 else 3 - count for count in ones)
    >>> ms.search(ms.Function(traps, 16, "maximize"), ms.Linkage(), budget=1500).score
    16.0
    """

    name = "linkage"

    annealing_sweeps: Annotated[
        int,
        Field(ge=1, description="tries of every bit, cooling, before the first climb"),
        Tune(1, 40, log=True),
    ] = 13
    temperature: Annotated[
        float, Field(ge=0, description="of those sweeps, as a share of a flip's cost"), Tune(0, 1)
    ] = 0.45
    kick_patience: Annotated[
        float,
        Field(ge=0, description="kicks per feature without gain that end a climb"),
        Tune(0.1, 5, log=True),
    ] = 1.0
    kick_size: Annotated[
        float,
        Field(gt=0, description="cheapest bits that a kick takes, on average"),
        Tune(1, 12, log=True),
    ] = 4.0
    warm_start: WarmStart = "none"

    def propose(self, run: Context) -> Proposals:
        space, rng = run.space, run.rng
        climber, pyramid = Climber(run, self.kick_patience, self.kick_size), _Pyramid(run)
        first = space.repair(0, rng) if run.start is None else run.start
        everything = space.repair(space.full, rng)
        loss, loss_of_all = yield [first, everything]
        affordable = int(_ANNEALING_SHARE * (run.budget - run.calls) / space.n_bits)
        sweeps = max(1, min(self.annealing_sweeps, affordable))
        mask, loss = yield from climber.anneal(first, loss, sweeps, self.temperature)
        if loss_of_all < loss:
            mask, loss = everything, loss_of_all
        for turn in count():
            yield from pyramid.ascend(*(yield from climber.climb(mask, loss)))
            # Starts of the best size suit sparse problems, and half-full ones suit all others.
            like_the_best = turn % 2 == 0 and run.archive.by_size
            share = run.archive.best_mask().bit_count() / space.n_bits if like_the_best else 0.5
            [loss] = yield [mask := space.sample(rng, min(max(share, 0.05), 0.95))]


class _Level:
    """One population of the pyramid, with the groups of bits that vary together in it."""

    def __init__(self) -> None:
        self.members: list[int] = []
        #: None when they have to be learnt again.
        self.groups: list[int] | None = None


class _Pyramid:
    """Levels of populations, with local optima at the base.

    A mask that one level improves joins the level above.
    """

    def __init__(self, run: Context) -> None:
        self._run = run
        self._levels: list[_Level] = []
        self._members: set[int] = set()

    def ascend(self, mask: int, loss: float) -> Climb:
        """Add a local optimum to the base, and mix it with each level in turn."""
        self._join(0, mask)
        for height, level in enumerate(self._levels[:]):
            before = loss
            mask, loss = yield from self._mix(level, mask, loss)
            if loss < before - self._run.resolution:
                self._join(height + 1, mask)
        return mask, loss

    def _join(self, height: int, mask: int) -> None:
        if mask not in self._members:
            self._members.add(mask)
            if height == len(self._levels):
                self._levels.append(_Level())
            self._levels[height].members.append(mask)
            self._levels[height].groups = None

    def _mix(self, level: _Level, mask: int, loss: float) -> Climb:
        """Take each group's bits from a member that has others, and keep them unless worse."""
        run = self._run
        if level.groups is None:
            level.groups = linked_groups(level.members, run.space.n_bits, run.rng)
        for group in level.groups:
            if donors := [member for member in level.members if (member ^ mask) & group]:
                mixed = mask ^ (mask ^ run.rng.choice(donors)) & group
                if run.space.allows(mixed):
                    [reached] = yield [mixed]
                    if reached <= loss + run.resolution:
                        mask, loss = mixed, reached
        return mask, loss


def linked_groups(masks: Sequence[int], n_bits: int, rng: Random) -> list[int]:
    """Return the sets of bits that vary together in these masks, the smallest first.

    They are the clusters of a tree over the bits' mutual information. A cluster is left out if it
    never varies apart from a larger one.
    """
    from scipy.cluster.hierarchy import linkage  # It takes a third of a second to import.

    flags = np.array([to_flags(mask, n_bits) for mask in masks], float)
    varying = np.flatnonzero(np.ptp(flags, axis=0)).tolist()
    bits = rng.sample(varying, min(len(varying), _MOST_BITS_CLUSTERED))  # Also breaks ties.
    if len(bits) < 2:
        return []
    groups, inseparable = [1 << bit for bit in bits], set()
    for left, right, distance, _ in linkage(_distances(flags[:, bits]), "average").tolist():
        groups.append(groups[int(left)] | groups[int(right)])
        if distance == 0:
            inseparable |= {int(left), int(right)}
    kept = [groups[k] for k in range(len(bits), len(groups)) if k not in inseparable]
    rng.shuffle(kept)
    return sorted(kept, key=int.bit_count)


def _distances(flags: np.ndarray) -> np.ndarray:
    """Return a distance for each pair of columns: 0 if one settles the other, 1 if independent."""
    total, ones, both = len(flags), flags.sum(axis=0).astype(int), (flags.T @ flags).astype(int)
    shares = np.arange(1, total + 1) / total
    entropy = np.append(0, -shares * np.log(shares))  # That of each possible count.
    cells = both, ones[:, None] - both, ones - both, total - ones[:, None] - ones + both
    joint, marginal = sum(entropy[cell] for cell in cells), entropy[ones] + entropy[total - ones]
    return (
        (2 - (marginal[:, None] + marginal) / joint)[np.triu_indices(len(ones), 1)].round(9).clip(0)
    )
