"""Running a searcher, perhaps from another's result within one budget."""

from contextlib import closing, suppress

from metasearch.engine import loop
from metasearch.engine.context import Context, Proposals, Rank
from metasearch.engine.history import History
from metasearch.engine.problem import Problem
from metasearch.engine.stopping import Limits
from metasearch.searchers import Searcher, named
from metasearch.searchers.checking import checked


def run_searcher(
    problem: Problem,
    searcher: Searcher,
    limits: Limits,
    seed: int,
    start: Searcher | int | None = None,
    watcher: loop.Watcher | None = None,
    *,
    may_fail: bool = False,
) -> History:
    """`start` is a mask, or a searcher to run first.

    With `may_fail`, an error in a user's searcher only ends the run, and is kept in its context.
    """
    first, mask = (start, None) if isinstance(start, Searcher) else (None, start)
    # The searchers without chance in them are textbook procedures, which compare exact scores.
    race = searcher.stochastic
    propose = _until_an_error if may_fail and not searcher._built_in() else _proposals
    return loop.run(
        problem, lambda run: propose(searcher, run, first), limits, seed, mask, watcher, race
    )


def _until_an_error(searcher: Searcher, run: Context, first: Searcher | None = None) -> Proposals:
    """The objective is called by the loop, so its errors never pass through here."""
    try:
        yield from _proposals(searcher, run, first)
    except (Exception, SystemExit) as error:
        run.error = f"{type(error).__name__}: {error}"


def _proposals(searcher: Searcher, run: Context, first: Searcher | None = None) -> Proposals:
    """What `searcher` proposes, after `first` or else its own warm start has had its turn."""
    searcher = searcher._rescaled(None, run.space.n_bits)
    warm_start = getattr(searcher, "warm_start", "none")
    available = warm_start != "none" and (warm_start != "rfe" or run.can_rank)
    if first is None and run.start is None and available:
        first = named(warm_start)
    return checked(searcher, run) if first is None else _in_turn(first, searcher, run)


def _in_turn(first: Searcher, second: Searcher, run: Context) -> Proposals:
    whole_budget = run.budget
    run.budget //= 2  # What the first stage plans with. The loop still holds the whole budget.
    with closing(_proposals(first, run)) as stage, suppress(StopIteration):
        answer = None
        repeats = 0
        while run.calls < run.budget and repeats < run.patience // 2:
            batch = stage.send(answer)
            calls_before = run.calls
            if isinstance(batch, Rank):
                answer = yield batch
                continue
            answer = []
            while len(answer) < len(batch) and run.calls < run.budget:
                answer += yield batch[len(answer) : len(answer) + run.budget - run.calls]
            repeats = repeats + len(batch) if run.calls == calls_before else 0
    run.budget = whole_budget
    if run.archive.by_size:
        run.start = run.archive.best_mask()
    yield from checked(second, run)
