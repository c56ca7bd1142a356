"""The run loop. It alone owns the budget: searchers only propose masks and hear losses."""

import math
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasearch.engine.capabilities import Batched
from metasearch.engine.context import Context, Proposals, Rank
from metasearch.engine.history import History
from metasearch.engine.problem import Problem
from metasearch.engine.racing import FoldRace, worth_racing
from metasearch.engine.stopping import INTERRUPTED, Limits, Stop
from metasearch.kernels.allowance import ALLOWANCE
from metasearch.support import interrupts
from metasearch.support.threads import one_blas_thread
from metasearch.support.warning_filters import filters_kept

_LARGE_BATCH = 16
#: So many calls, and this share of the budget, show what the rest will take.
_TELLING_CALLS, _TELLING_SHARE = 20, 0.05

#: Books one call for a mask and its score, and returns the loss.
_Charge = Callable[[int, float], float]
#: Looks at a run after a call, and says how many calls may pass until it looks again. It may
#: raise `Stop`.
Watcher = Callable[[History], int]
#: A run, which pauses before each batch of new subsets if its scorer wants to prefetch them.
Steps = Generator[list[int], None, None]


def run(
    problem: Problem,
    propose: Callable[[Context], Proposals],
    limits: Limits,
    seed: int,
    starts: Sequence[int] = (),
    watcher: Watcher | None = None,
    stochastic: bool = False,
) -> History:
    """Run a searcher until it ends or meets a limit, and return the run's history.

    A `stochastic` searcher is expected to spend its budget, and may be told an estimate of a loss
    that cannot be the best.
    Ctrl-C ends a run that has a `watcher` as a limit does, and the caller must pass it on.
    """
    history, steps = begin(problem, propose, limits, seed, starts, watcher, stochastic)
    began = time.perf_counter()
    try:
        with closing(steps), one_blas_thread(), filters_kept(), interrupts.listening():
            for subsets in steps:
                problem.scorer.prefetch(subsets)
    except KeyboardInterrupt:
        if watcher is None:
            raise
        history.stop_reason = INTERRUPTED
    history.seconds = time.perf_counter() - began
    return history


def begin(
    problem: Problem,
    propose: Callable[[Context], Proposals],
    limits: Limits,
    seed: int,
    starts: Sequence[int] = (),
    watcher: Watcher | None = None,
    stochastic: bool = False,
) -> tuple[History, Steps]:
    """Set up a run without starting it. Going through its steps fills in its history.

    `run` goes through them at once, and `AskTell` one at a time.
    """
    context = Context(problem, int(limits.budget), seed, starts)
    history = History(problem, context)
    proposals = propose(context) if problem.space.n_bits else _propose_the_only_mask()
    charge = _charger(history, limits, watcher, stochastic)
    return history, _steps(proposals, history, limits, charge, race=stochastic)


def _propose_the_only_mask() -> Proposals:
    """Stand in for the searcher where the constraints leave nothing to choose."""
    yield [0]


def _steps(
    proposals: Proposals, history: History, limits: Limits, charge: _Charge, race: bool
) -> Steps:
    """Answer the searcher's proposals with losses, charging for each mask that is new."""
    # A cheap call takes microseconds, so everything used per call is bound to a local.
    problem, context, send = history.problem, history.context, proposals.send
    space, objective, seen = problem.space, problem.objective, context.seen
    score_of = problem.scorer.score_function() if space.plain else problem.score
    score_batch = None
    if problem.table is not None:
        score_of = problem.table.__getitem__
    elif race and worth_racing(problem, limits.budget):
        score_of = FoldRace(problem, context).score
    elif space.plain and isinstance(objective, Batched):
        score_batch = problem.scorer.scores_together
    pausing = problem.scorer.prefetches and problem.table is None
    patience, cap = context.patience, limits.most_proposals(space)
    proposed = last_new = 0
    answer: Any = None
    try:
        limits.check(0, space.n_subsets)
        while True:
            batch = send(answer)
            if isinstance(batch, Rank):
                proposed += 1
                context.raced_out.discard(batch.mask)
                answer = _rank(problem, batch.mask, charge)
                continue
            if pausing and (new := [mask for mask in dict.fromkeys(batch) if mask not in seen]):
                yield [space.subset(mask) for mask in new[: limits.budget - context.calls]]
            known = score_batch(batch) if score_batch and len(batch) >= _LARGE_BATCH else None
            answer = []
            for mask in batch:
                proposed += 1
                loss = seen.get(mask)
                if loss is None:
                    loss = charge(mask, known[mask] if known and mask in known else score_of(mask))
                    last_new = proposed
                elif proposed - last_new > patience:
                    raise Stop("stalled")
                elif proposed > cap:
                    raise Stop("proposal-cap")
                answer.append(loss)
    except StopIteration:
        pass
    except Stop as stop:
        history.stop_reason = str(stop)
    finally:
        history.proposals = proposed
        proposals.close()


def _charger(
    history: History, limits: Limits, watcher: Watcher | None, spends_budget: bool
) -> _Charge:
    """Return the function that books a call, records an improvement and checks the limits."""
    problem, context, trace = history.problem, history.context, history.trace
    space, seen, archive = problem.space, context.seen, context.archive
    size_of = int.bit_count if space.plain else space.size
    least, most, to_beat = space.min_features, space.max_features, archive.to_beat
    sign, penalty = problem.sign, problem.penalty
    last_call = min(limits.budget, space.n_subsets)
    telling = max(_TELLING_CALLS, int(_TELLING_SHARE * last_call)) if spends_budget else last_call
    allowed, is_timed = ALLOWANCE.seconds_left, limits.deadline < math.inf
    next_check = 0 if watcher or is_timed else min(telling, last_call)
    isfinite, stopped = math.isfinite, context.raced_out

    def charge(mask: int, score: float) -> float:
        nonlocal next_check
        context.calls = calls = context.calls + 1
        size = size_of(mask)
        if isfinite(score):
            loss = sign * score + penalty * size
        else:
            loss = math.inf
            # Larger subsets are only ranked, and may be saturated.
            if size <= most:
                history.failed_calls += 1
        if least <= size <= most:
            seen[mask] = loss
            if (
                loss < to_beat[size]
                and mask not in stopped
                and archive.offer(mask, size, score, loss)
            ):
                trace.append((calls, loss))
                if loss <= limits.good_enough:
                    raise Stop("optimum")
        if calls >= next_check:
            wait = watcher(history) if watcher else 1 if is_timed else last_call
            next_check = min(calls + wait, last_call)
            if telling <= calls < last_call:
                ALLOWANCE.end_if_too_short(allowed, calls / last_call)
            limits.check(calls, space.n_subsets - len(seen))
        return loss

    return charge


def _rank(problem: Problem, mask: int, charge: _Charge) -> NDArray[np.float64]:
    """Answer a `Rank`: charge one call, and return each bit's importance."""
    space, subset = problem.space, problem.space.subset(mask)
    score, importances = problem.scorer.ranking(subset, subset.bit_count() <= space.max_features)
    charge(mask, score)
    return importances if space.plain else space.importances(importances)
