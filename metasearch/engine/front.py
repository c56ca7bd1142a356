"""The Pareto front of loss against size or cost, and a search that fills it in.

An ordinary search aims at one best subset, and only passes by the other sizes and costs.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import combinations

from metasearch.engine.bits import to_indices
from metasearch.engine.context import Context, Proposals


class Front:
    """A Pareto front: the items that no other beats in both cost and loss, cheapest first."""

    def __init__(self, tie: float = 0.0) -> None:
        self._tie = tie
        self._costs: list[float] = []
        self._losses: list[float] = []
        self.items: list = []

    def offer(self, item: object, cost: float, loss: float) -> None:
        """Add the item unless one that costs no more is as good, and drop those that it beats."""
        start = end = bisect_right(self._costs, cost)
        if not loss < (self._losses[start - 1] - self._tie if start else math.inf):
            return
        if start and self._costs[start - 1] == cost:
            start -= 1
        while end < len(self._costs) and self._losses[end] >= loss - self._tie:
            end += 1
        self._costs[start:end], self._losses[start:end], self.items[start:end] = (
            [cost],
            [loss],
            [item],
        )


def front_of(run: Context, penalty: float) -> Front:
    """Return the front of the masks that a run has seen. Without costs, each feature costs 1."""
    front = Front(run.resolution)
    smallest_first = [mask for _, (_, _, mask) in sorted(run.archive.by_size.items())]
    _offer_masks(front, run, penalty, smallest_first)
    if run.space.costs is not None:
        _offer_masks(front, run, penalty, run.seen)
    return front


def _offer_masks(front: Front, run: Context, penalty: float, masks: Iterable[int]) -> None:
    """Offer the masks without their penalty, as the front shows what each feature earns."""
    for mask in masks:
        if mask in run.raced_out:
            continue
        loss = run.seen[mask]
        if penalty:
            loss -= penalty * run.space.size(mask)
        front.offer(mask, run.space.cost(mask), loss)


def trace(run: Context, largest: int, penalty: float) -> Proposals:
    """Improve on what `run` has seen, up to a size, until no neighbour is better.

    Steps come before swaps, and small subsets before large ones, as they take the fewest calls.
    Any calls that are left score every subset of the smallest sizes.
    """
    space, by_cost = run.space, front_of(run, penalty)

    def score(masks: Iterable[int]) -> Proposals:
        """Propose those of the masks that are valid and new."""
        if new := [mask for mask in masks if mask not in run.seen and space.allows(mask)]:
            yield new
            if space.costs is not None:
                _offer_masks(by_cost, run, penalty, new)

    def steps(mask: int) -> Iterator[list[int]]:
        yield space.steps(mask, adding=True)
        yield space.steps(mask, adding=False)

    def swaps(mask: int) -> Iterator[list[int]]:
        return (space.steps(mask ^ 1 << bit, adding=True) for bit in to_indices(mask))

    done: set[tuple[Callable, int]] = set()

    def polish() -> Proposals:
        """Try the steps and swaps around each best mask, until all have been tried."""
        while True:
            best = [mask for n, (_, _, mask) in sorted(run.archive.by_size.items()) if n <= largest]
            if space.costs is not None:
                best += by_cost.items
            moves = ((kind, mask) for kind in (steps, swaps) for mask in best)
            if (move := next((move for move in moves if move not in done), None)) is None:
                return
            done.add(move)
            batches_around, mask = move
            for batch in batches_around(mask):
                yield from score(batch)

    bits = [1 << bit for bit in range(space.n_bits)]
    yield from score([0, *bits])
    for count in range(2, space.n_bits + 1):
        if count > 2 or math.comb(len(bits), count) > run.budget / 4:
            yield from polish()
        if math.comb(len(bits), count) > run.budget - run.calls or count > space.max_features:
            break
        yield from score(map(sum, combinations(bits, count)))
    yield from polish()
