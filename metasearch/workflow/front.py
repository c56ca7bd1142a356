"""Continuing from finished searches, to find the best subset at each size and cost."""

from metasearch.engine import front, loop
from metasearch.engine.context import Context, Proposals
from metasearch.engine.history import History
from metasearch.engine.stopping import Limits


def trace_front(
    searches: list[History], calls: int, largest: int, watcher: loop.Watcher | None = None
) -> History:
    """Spend `calls` more on the sizes up to `largest`, knowing all that `searches` saw."""
    problem = searches[0].problem

    def propose(run: Context) -> Proposals:
        for search in searches:
            seen, raced_out = search.context.seen, search.context.raced_out
            run.seen.update({mask: loss for mask, loss in seen.items() if mask not in raced_out})
            for size, (loss, score, mask) in search.context.archive.by_size.items():
                run.archive.offer(mask, size, score, loss)
        return front.trace(run, largest, problem.penalty)

    return loop.run(problem, propose, Limits(calls), seed=0, watcher=watcher)
