"""Runs a searcher: from given masks, or after another searcher within one budget."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial

from metasearch.engine import loop
from metasearch.engine.context import Context, Proposals, Rank
from metasearch.engine.history import History
from metasearch.engine.problem import Problem
from metasearch.engine.stopping import Limits
from metasearch.searchers import Searcher, searcher_named
from metasearch.searchers.avoiding import avoiding_failures
from metasearch.searchers.base import is_built_in, rescaled
from metasearch.searchers.checking import checked_proposals

#: Masks, or a searcher to run first.
Start = Searcher | Sequence[int]


def run_searcher(
    problem: Problem,
    searcher: Searcher,
    limits: Limits,
    seed: int,
    start: Start = (),
    watcher: loop.Watcher | None = None,
    *,
    may_fail: bool = False,
) -> History:
    """Run a searcher on a problem, and return the run's history.

    With `may_fail`, an error in a user's searcher only ends the run, and its context keeps it.
    """
    propose, starts = proposer(searcher, start)
    if may_fail and not is_built_in(type(searcher)):
        propose = partial(_until_an_error, propose)
    # Only a stochastic searcher is raced over folds: the others compare exact scores.
    return loop.run(problem, propose, limits, seed, starts, watcher, searcher.stochastic)


def proposer(
    searcher: Searcher, start: Start
) -> tuple[Callable[[Context], Proposals], Sequence[int]]:
    """Return what the run loop needs: a function that proposes, and the masks to start from."""
    first, starts = (start, ()) if isinstance(start, Searcher) else (None, start)

    def propose(run: Context) -> Proposals:
        unfiltered = partial(_proposals, searcher, run, first)
        # A user's searcher may count on each of its masks being scored.
        avoids_failures = run.black_box and searcher.stochastic and is_built_in(type(searcher))
        return avoiding_failures(unfiltered, run) if avoids_failures else unfiltered()

    return propose, starts


def _until_an_error(propose: Callable[[Context], Proposals], run: Context) -> Proposals:
    """Pass on the proposals. If the searcher raises an error, keep it in `run.error` and end.

    The objective is called by the loop, so its errors never pass through here.
    """
    try:
        yield from propose(run)
    except (Exception, SystemExit) as error:
        run.error = f"{type(error).__name__}: {error}"


def _proposals(searcher: Searcher, run: Context, first: Searcher | None = None) -> Proposals:
    """Return what `searcher` proposes, after `first` or its own warm start has had its turn."""
    searcher = rescaled(searcher, None, run.space.n_bits)
    if len(run.starts) > 1:
        return _from_the_best_start(searcher, run)
    warm_start = getattr(searcher, "warm_start", "none")
    available = warm_start in ("forward", "backward") or (warm_start == "rfe" and run.can_rank)
    if first is None and run.start is None and available:
        first = searcher_named(warm_start)
    return (
        checked_proposals(searcher, run)
        if first is None
        else _one_after_the_other(first, searcher, run)
    )


def _from_the_best_start(searcher: Searcher, run: Context) -> Proposals:
    """Score all the starts, and then run the searcher from the best."""
    losses = dict(zip(run.starts, (yield run.starts), strict=True))
    run.starts = sorted(losses, key=losses.__getitem__)
    run.start = run.starts[0]
    yield from checked_proposals(searcher, run)


def _one_after_the_other(first: Searcher, second: Searcher, run: Context) -> Proposals:
    """Run `first` on half the budget at most, and then `second` from the best mask so far."""
    with _half_the_budget(run), closing(_proposals(first, run)) as stage, suppress(StopIteration):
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
    if run.archive.by_size:
        run.start = run.archive.best_mask()
    yield from checked_proposals(second, run)


@contextmanager
def _half_the_budget(run: Context) -> Iterator[None]:
    """Halve the calls that the searcher plans with. The loop still holds the whole budget."""
    whole_budget = run.budget
    run.budget //= 2
    try:
        yield
    finally:  # Also if the stage is closed early, to be started again.
        run.budget = whole_budget
