"""Simulated annealing that learns which moves are worth a call.

Regrowing brings in features that only help together. Restarts from an empty subset, tabu lists,
penalties on long-held features, an oscillating size penalty and crossing with earlier subsets are
left out: on generated problems none did clearly better.
"""

import math
from collections.abc import Generator
from itertools import filterfalse
from statistics import median
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveFloat

from metasearch.engine.bits import to_switches
from metasearch.engine.context import Context, Proposals, Rank
from metasearch.searchers.base import Searcher, Tune, WarmStart

#: Two features stand in for each other if swapping them costs less than this share of both flips,
_STAND_IN_SAVING = 0.8
#: and less than this many typical flips.
_STAND_IN_COST = 3
#: Each pruning step removes this share of the features above the current number.
_PRUNED_SHARE = 0.6
#: Pruning goes on to this many features below the current number.
_UNDERSHOOT = 4
_RESTART_DENSITY = 0.7


class Anneal(Searcher):
    """Flip or swap features, preferring the moves that cost least when last tried.

    This is simulated annealing. It tries each flip once, and then draws moves by the rank of their
    last cost, so hopeless features get few calls. If the objective has importances, it also
    *regrows*: it adds several features at random and prunes by importance.

    Temperatures are shares of the median cost of a flip, so the objective's units do not matter.

    Parameters
    ----------
    start_temperature : float, default=0.2
        The temperature at the first call.
    end_temperature : float, default=0.1
        The temperature at the last call. It changes geometrically in between.
    reheat : float, default=0.15
        The relative rise in temperature for each known subset that is proposed in a row.
    focus : float, default=2.5
        The preference for cheap moves, from 1 to 10. At 1, all are drawn alike.
    swap_probability : float, default=0.4
        The chance that a move swaps a chosen feature for another, and does not flip just one.
    stand_in_probability : float, default=0.4
        The chance that a swap is between two features that can replace each other: their swap once
        cost much less than their two flips. It has nothing to do with `tune`'s `stand_in`.
    regrow_share : float, default=0.5
        The share of the calls that regrow. It needs importances.
    regrow_size : int, default=20
        The most features that regrowing adds at once; 3 or more.
    restart_wait : float or None, default=1.5
        The calls per feature without gain after which it prunes a new random subset and goes on
        from there. It needs importances. If None, it never restarts.
    warm_start : {"none", "forward", "backward", "rfe"}, default="none"
        A searcher that runs first, on half the budget at most; this one goes on from its answer.
        "rfe" is skipped if the objective has no importances.

    Attributes
    ----------
    name : str
        "anneal", its name in configs and on the command line.
    stochastic : bool
        True: the result depends on the seed, and `search` accepts a `start`.

    Examples
    --------
    >>> import metasearch as ms
    >>> objective = ms.Function(lambda mask: mask @ range(-3, 9), 12)
    >>> ms.search(objective, ms.Anneal(focus=2), budget=300).score
    -6.0
    """

    name = "anneal"

    start_temperature: Annotated[
        float, Field(gt=0, description="temperature at the first call"), Tune(0.1, 1, log=True)
    ] = 0.2
    end_temperature: Annotated[
        float, Field(gt=0, description="temperature at the last call"), Tune(0.02, 0.5, log=True)
    ] = 0.1
    reheat: Annotated[
        float,
        Field(ge=0, description="rise in temperature for each repeat proposed in a row"),
        Tune(0.02, 2, log=True),
    ] = 0.15
    focus: Annotated[
        float,
        Field(ge=1, le=10, description="preference for cheap moves; 1 draws all alike"),
        Tune(1, 5),
    ] = 2.5
    swap_probability: Annotated[
        float, Field(ge=0, le=1, description="chance that a move is a swap"), Tune(0, 0.8)
    ] = 0.4
    stand_in_probability: Annotated[
        float,
        Field(
            ge=0,
            lt=1,
            description="chance that a swap is between features that can replace each other",
        ),
        Tune(0, 0.9),
    ] = 0.4
    regrow_share: Annotated[
        float,
        Field(
            ge=0, lt=1, description="share of the calls that add features and prune by importance"
        ),
        Tune(0, 0.8),
    ] = 0.5
    regrow_size: Annotated[
        int, Field(ge=3, description="most features added at once"), Tune(5, 50, log=True)
    ] = 20
    restart_wait: Annotated[
        PositiveFloat | None,
        Field(description="calls per feature without gain before pruning a new random subset"),
        Tune(choices=(None, 0.75, 1.5, 3.0, 6.0)),
    ] = 1.5
    warm_start: WarmStart = "none"

    def propose(self, run: Context) -> Proposals:
        space, seen, draw = run.space, run.seen, run.rng.random
        n_bits, bits = space.n_bits, [1 << bit for bit in range(space.n_bits)]
        size_of = int.bit_count if space.plain else space.size
        least, most = space.min_features, space.max_features
        focus, reheat, swapping = self.focus, self.reheat, self.swap_probability
        log = math.log
        standing_in = swapping * self.stand_in_probability

        costs = [0.0] * n_bits  # What flipping each bit did to the loss when it was last tried.
        current, loss = yield from _sweep(run, costs)
        stand_ins: list[list[int]] = [[] for _ in bits]
        by_cost = run.rng.sample(range(n_bits), n_bits)
        repeats = regrown = 0
        regrow_share = self.regrow_share if run.can_rank else 0.0
        wait = self.restart_wait * n_bits if run.can_rank and self.restart_wait else math.inf
        best_loss, best_call = loss, run.calls  # The best since the last restart.
        while True:
            by_cost.sort(key=costs.__getitem__)
            typical = _typical_cost(costs, by_cost, run.resolution)
            cooling = (self.end_temperature / self.start_temperature) ** (run.calls / run.budget)
            temperature = typical * self.start_temperature * cooling
            # Regrow: add features at random, and prune them by importance.
            while regrown < regrow_share * run.calls:
                path = yield from _prune(
                    run, _add_random_bits(run, current, self.regrow_size), current
                )
                regrown += max(1, len(path))
                reached, candidate = min(path, default=(loss, current))
                if reached <= loss - temperature * math.log(1 - draw()):
                    current, loss = candidate, reached
            if loss < best_loss - run.resolution:
                best_loss, best_call = loss, run.calls
            elif run.calls - best_call > wait:  # Restart.
                path = yield from _prune(run, space.sample(run.rng, _RESTART_DENSITY), current)
                loss, current = min(path, default=(loss, current))
                best_loss, best_call = loss, run.calls
            is_set = to_switches(current, n_bits).__getitem__
            inside, outside = list(filter(is_set, by_cost)), list(filterfalse(is_set, by_cost))
            replaceable = [bit for bit in inside if stand_ins[bit]]

            # One round of moves. Each flips the bit `first`, and a swap also flips `second`.
            for _ in range(max(8, n_bits // 4)):
                move = draw()
                if move >= swapping or not (inside and outside):
                    first, second = by_cost[int(n_bits * draw() ** focus)], -1
                    candidate = current ^ bits[first]
                else:
                    if move < standing_in and replaceable:
                        first = replaceable[int(len(replaceable) * draw())]
                        second = stand_ins[first][int(len(stand_ins[first]) * draw())]
                    else:
                        first = inside[int(len(inside) * draw() ** focus)]
                        second = outside[int(len(outside) * draw() ** focus)]
                    candidate = current ^ bits[first] ^ bits[second]
                if not least <= size_of(candidate) <= most:
                    # At a size limit, the flip takes a cheap partner from the other side.
                    others = outside if is_set(first) else inside
                    partner = bits[others[int(len(others) * draw() ** focus)]] if others else 0
                    candidate = space.repair(candidate ^ partner, run.rng)
                elif second >= 0 and (current & bits[second] or not current & bits[first]):
                    continue  # An earlier move of this round has flipped one of the two.

                repeats = repeats + 1 if candidate in seen else 0
                [reached] = yield (candidate,)
                change = reached - loss if reached != loss else 0.0
                accepted = change <= -temperature * (1 + reheat * repeats) * log(1 - draw())
                if second < 0:
                    costs[first] = -change if accepted else change
                elif (
                    change < _STAND_IN_COST * typical
                    and change < _STAND_IN_SAVING * (costs[first] + costs[second])
                    and second not in stand_ins[first]
                ):
                    stand_ins[first].append(second)
                    stand_ins[second].append(first)
                if accepted:
                    current, loss = candidate, reached


def _sweep(run: Context, costs: list[float]) -> Generator[list[int], Any, tuple[int, float]]:
    """Try each flip once, keeping gains, on half of the remaining calls at most.

    Fill in `costs`, and return the mask reached and its loss.
    """
    space = run.space
    current = space.repair(0, run.rng) if run.start is None else run.start
    [loss] = yield [current]
    order = run.rng.sample(range(space.n_bits), space.n_bits)
    order.sort(key=lambda bit: not current >> bit & 1)
    for bit in order[: (run.budget - run.calls) // 2]:
        if space.allows(candidate := current ^ 1 << bit):
            [reached] = yield [candidate]
            costs[bit] = abs(reached - loss) if reached != loss else 0.0
            if reached < loss - run.resolution:
                current, loss = candidate, reached
    return current, loss


def _add_random_bits(run: Context, mask: int, most: int) -> int:
    """Set up to `most` random bits, which lets in features that only help together.

    A product and its factors are such features.
    """
    n_bits, draw = run.space.n_bits, run.rng.random
    for _ in range(run.rng.randint(3, most)):
        mask |= 1 << int(n_bits * draw())
    return run.space.repair(mask, run.rng)


def _prune(run: Context, mask: int, current: int) -> Generator[Rank, Any, list[tuple[float, int]]]:
    """Remove the least important bits, to below the current size. Return each loss and mask."""
    space, seen, size = run.space, run.seen, current.bit_count()
    # A microsecond quicker than `to_flags`, and a whole call takes about ten.
    alive = np.frombuffer(to_switches(mask, space.n_bits), bool).nonzero()[0]
    path: list[tuple[float, int]] = []
    fewest = max(0, size - _UNDERSHOOT)
    while len(alive) > fewest and mask != current and space.allows(mask):
        if mask in seen:
            return [*path, (seen[mask], mask)]
        importances = yield Rank(mask)
        path.append((seen[mask], mask))
        ranked = alive[(-importances[alive]).argsort(kind="stable")]
        extra = len(alive) - size
        pruned = math.ceil(_PRUNED_SHARE * extra) if extra > 0 else 1
        alive = ranked[:-pruned]
        for bit in ranked[-pruned:].tolist():
            mask ^= 1 << bit
    return path


def _typical_cost(costs: list[float], by_cost: list[int], resolution: float) -> float:
    """Return the median cost; on a plateau, that of the flips which changed anything."""
    middle = costs[by_cost[len(by_cost) // 2]]
    if resolution < middle < math.inf:
        return middle
    return median([abs(cost) for cost in costs if resolution < abs(cost) < math.inf] or [0.0])
