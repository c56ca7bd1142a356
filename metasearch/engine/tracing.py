"""Continuing from what searches have found, to the best subset at each size and cost."""

import math
from collections.abc import Sequence

from metasearch.engine import front, guided_front, loop
from metasearch.engine.archive import Archive
from metasearch.engine.context import Context, Proposals
from metasearch.engine.history import History
from metasearch.engine.problem import Problem
from metasearch.engine.stopping import Limits


def trace_front(
    searches: Sequence[History],
    calls: int,
    largest: int,
    watcher: loop.Watcher | None = None,
    depth: float = math.inf,
) -> History:
    """Spend `calls` more on the sizes up to `largest`, knowing all that `searches` saw.

    With estimates of neighbours, it ends once it has moved on from the `depth` best of each size.
    """
    problem = searches[0].problem

    def propose(run: Context) -> Proposals:
        for search in searches:
            seen, raced_out = search.context.seen, search.context.raced_out
            run.seen.update({mask: loss for mask, loss in seen.items() if mask not in raced_out})
        return _trace(problem, run, [search.context.archive for search in searches], largest, depth)

    return loop.run(problem, propose, Limits(calls), seed=0, watcher=watcher)


def trace_every_size(problem: Problem, known: Archive, limits: Limits, depth: int) -> History:
    """Improve on the `known` subsets at every size that the problem and the time allow."""
    largest = guided_front.affordable_size(problem.space)
    return loop.run(
        problem, lambda run: _trace(problem, run, [known], largest, depth), limits, seed=0
    )


def _trace(
    problem: Problem, run: Context, archives: Sequence[Archive], largest: int, depth: float
) -> Proposals:
    for archive in archives:
        for size, (loss, score, mask) in archive.by_size.items():
            run.seen[mask] = loss
            run.archive.offer(mask, size, score, loss)
    if estimate := problem.neighbour_estimates:
        return guided_front.trace(run, largest, depth, estimate)
    return front.trace(run, largest, problem.penalty)
