"""The best subsets there are, or the best known with a bound."""

import math
import time
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from metasearch.config import default_searcher
from metasearch.engine.leaders import Leaders
from metasearch.engine.problem import Problem
from metasearch.engine.result import Baseline
from metasearch.engine.stopping import Limits
from metasearch.exact import enumeration
from metasearch.exact.branch_and_bound import WORK_PER_EFFORT, Proof
from metasearch.exact.tree import can_bound
from metasearch.parallel.workers import count_jobs, open_workers
from metasearch.searchers.staging import run_searcher
from metasearch.support.errors import MetasearchError, require_whole
from metasearch.support.progress import Progress

#: Quicker than starting processes.
_SECONDS_NOT_WORTH_WORKERS = 3
_SECONDS_PER_EFFORT = 20
#: Most proofs end within this effort. The others first get a better incumbent.
_QUICK_EFFORT = 0.025
#: For each of the searches behind such an incumbent.
_SHARE_OF_A_SEARCH = 0.04


@dataclass(frozen=True)
class Settled:
    #: On the loss of any subset that may yet join the leaders. None if they are proven.
    bound: float | None
    nodes: int
    failed: int = 0


def settle(
    problem: Problem,
    jobs: int,
    effort: float | None,
    max_hours: float,
    progress: Progress,
    timeout: float | None = None,
    top: int | None = None,
) -> Baseline:
    began = time.perf_counter()
    if not all(limit is None or limit > 0 for limit in (effort, max_hours, timeout)):
        raise MetasearchError("The effort, the timeout and the limit in hours must be above 0.")
    if top is not None:
        require_whole("The number of best subsets (--top)", top, 1)
    leaders, deadline = Leaders(problem, top or 1), time.time() + (timeout or math.inf)
    found = _settled(problem, leaders, count_jobs(jobs), effort, max_hours, progress, deadline)
    best = leaders.subset(leaders.best_size())
    notes = problem.cautions(problem.space.subset(leaders.best_mask()))
    if found.failed:
        notes = [*notes, f"{found.failed} of {found.nodes} subsets gave no finite score."]
    loss = leaders.by_size[leaders.best_size()][0]
    return Baseline(
        best.mask,
        best.features,
        best.score,
        found.bound is None,
        problem.sign * (loss if found.bound is None else min(found.bound, loss)),
        found.nodes,
        time.perf_counter() - began,
        notes,
        cost=best.cost,
        **(leaders.top() if top else {}),
    )


def _settled(
    problem: Problem,
    leaders: Leaders,
    jobs: int,
    effort: float | None,
    max_hours: float,
    progress: Progress,
    deadline: float,
) -> Settled:
    if not can_bound(problem.objective):
        seconds = enumeration.estimate_seconds(problem)
        patience = deadline - time.time()
        enumeration.refuse_if_too_long(problem, min(seconds / jobs, patience), max_hours)
        if seconds / jobs > patience:  # The first subsets in their order would be a poor answer.
            _search(problem, leaders, 50_000, 0, deadline - patience / 2)
        return _enumerated(problem, leaders, seconds, jobs, progress, deadline)

    allowed = effort or (1.0 if deadline == math.inf else math.inf)
    found = bounded(problem, leaders, allowed, jobs, progress, deadline)
    if found.bound is not None and effort is None and time.time() < deadline:
        # A wide table gives no bounds, but a limit on the size may leave few subsets.
        most = _SECONDS_PER_EFFORT if problem.objective._cheap else 3600 * max_hours
        seconds = enumeration.estimate_seconds(problem)
        if seconds / jobs < most:
            scored = _enumerated(problem, leaders, seconds, jobs, progress, deadline)
            return scored if scored.bound is None else found
    return found


def _enumerated(
    problem: Problem, leaders: Leaders, seconds: float, jobs: int, progress: Progress, end: float
) -> Settled:
    nodes = failed = 0
    progress.begin("Scoring every subset", problem.space.n_subsets)
    with open_workers(problem, jobs if seconds > _SECONDS_NOT_WORTH_WORKERS else 1) as workers:
        mapper = partial(workers.map, enumeration.score_chunk)
        scores = enumeration.every_score(
            problem, mapper, progress, seconds if end < math.inf else 0
        )
        with closing(scores):
            for mask, score in scores:
                leaders.consider(mask, score)
                nodes += 1
                failed += problem.loss(score, 0) == math.inf
                if time.time() > end and leaders.by_size and nodes < problem.space.n_subsets:
                    return Settled(-math.inf, nodes, failed)
    return Settled(None, nodes, failed)


def _search(problem: Problem, leaders: Leaders, calls: float, seed: int, deadline: float) -> None:
    limits = Limits(int(min(max(calls, 1), 50_000)), deadline=deadline)
    run = run_searcher(problem, default_searcher(problem.can_rank), limits, seed).context
    for _, score, mask in run.archive.by_size.values():
        leaders.consider(mask, score)
    if leaders.count > 1:
        for mask in sorted(run.seen.keys() - run.stopped, key=run.seen.__getitem__)[
            : leaders.count
        ]:
            leaders.consider(mask, problem.score(mask))


def bounded(
    problem: Problem,
    leaders: Leaders,
    effort: float,
    jobs: int,
    progress: Progress,
    deadline: float = math.inf,
) -> Settled:
    """Branch and bound from a short search, and from longer ones if it does not end soon."""
    began, work, n_bits = time.time(), effort * WORK_PER_EFFORT, problem.space.n_bits
    reported = 0.0

    def go_on() -> bool:
        nonlocal reported
        spent = max(proof.work / work, (time.time() - began) / max(deadline - began, 1e-9))
        progress.advance(spent - reported)
        reported = spent
        return time.time() < deadline

    def search(calls_per_bit: int, seed: int) -> None:
        calls, seconds = calls_per_bit * n_bits, _SHARE_OF_A_SEARCH * (deadline - began)
        if not problem.objective._cheap:
            per_call = proof.tree.misfit.work(min(proof.tree.n_columns // 2, 50))
            calls = min(
                calls, int(max(_SHARE_OF_A_SEARCH * min(work, 1e15) / per_call, 3 * n_bits))
            )
        _search(problem, leaders, calls, seed, min(time.time() + 5 * seconds, deadline))

    progress.begin("Branch and bound", 1)
    proof = Proof(problem, leaders)
    search(15, 0)
    proof.advance(min(work, _QUICK_EFFORT * WORK_PER_EFFORT), jobs, go_on)
    if proof.bound() is not None:
        for seed in range(1, 5):
            if go_on():
                search(150, seed)
        proof.advance(work, jobs, go_on)
    return Settled(proof.bound(), proof.nodes)
