"""Tracing the best subset of each size, where the objective can tell which moves are promising."""

import math
from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from metasearch.engine.bits import to_flags
from metasearch.engine.capabilities import EstimateNeighbours
from metasearch.engine.context import Context, Proposals
from metasearch.engine.space import Space

#: Of each kind of move from a subset, so many of the most promising get a call.
_MOVES_OF_A_KIND = 2
#: Tracing takes work of the largest size cubed, times the features. This much is a few seconds.
_AFFORDABLE_WORK = 5e9


def affordable_size(space: Space) -> int:
    """Return the largest size that is worth tracing beyond the best subset."""
    return min(space.max_features, round(math.cbrt(_AFFORDABLE_WORK / len(space.names))))


def trace(run: Context, largest: int, depth: float, estimate: EstimateNeighbours) -> Proposals:
    """Score the most promising neighbours of the best subsets of each size, up to `largest`.

    It first moves on from the best of every size until none improves, the smallest first. Then
    comes the second best of each, and so on to the `depth` best.
    """
    space = run.space
    #: By size, best first: the masks that have yet to be moved from, and the losses of the others.
    waiting: dict[int, list[tuple[float, int]]] = defaultdict(list)
    done: dict[int, list[float]] = defaultdict(list)
    #: For each size with a mask waiting, how many that are done are as good as the first.
    places: dict[int, int] = {}
    known: set[int] = set()

    def update_place(size: int) -> None:
        places.pop(size, None)
        if waiting[size]:
            places[size] = bisect_right(done[size], waiting[size][0][0] + run.resolution)

    def add(mask: int, loss: float) -> None:
        known.add(mask)
        if (size := space.size(mask)) <= largest and loss < math.inf:
            insort(waiting[size], (loss, mask))
            update_place(size)

    def score_neighbours(mask: int) -> Proposals:
        masks = list(_promising(run, mask, largest, estimate, known))
        for neighbour, loss in zip(masks, (yield masks), strict=True):
            add(neighbour, loss)

    for loss, _, mask in list(run.archive.by_size.values()):
        add(mask, loss)
    if space.allows(0):
        add(0, (yield [0])[0])
    if not (waiting or space.steps(0, adding=True)):  # The least size is several steps away.
        add(start := space.repair(0, run.rng), (yield [start])[0])
    yield from score_neighbours(0)
    while places and min(places.values()) < depth:
        size = min(zip(places.values(), places, strict=True))[1]
        loss, mask = waiting[size].pop(0)
        insort(done[size], loss)
        update_place(size)
        yield from score_neighbours(mask)


def _promising(
    run: Context, mask: int, largest: int, estimate: EstimateNeighbours, known: set[int]
) -> Iterator[int]:
    """Yield the best few additions, removals and swaps that are valid and not `known`."""
    space, (flips, swaps) = run.space, estimate(mask)
    is_set, order = to_flags(mask, space.n_bits), flips.argsort(kind="stable")
    inside, partners = is_set.nonzero()[0], swaps.argmin(axis=1)
    changes = swaps[np.arange(len(inside)), partners]
    pairs = changes.argsort(kind="stable")[: np.count_nonzero(changes < math.inf)]
    kinds = (
        (mask | 1 << bit for bit in order[~is_set[order]].tolist()),
        (mask ^ 1 << bit for bit in order[is_set[order]].tolist()),
        (mask ^ 1 << int(inside[pair]) | 1 << int(partners[pair]) for pair in pairs),
    )
    for moves in kinds:
        for _, move in zip(range(_MOVES_OF_A_KIND), moves, strict=False):
            if move not in known and space.allows(move) and space.size(move) <= largest:
                yield move
