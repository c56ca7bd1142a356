"""Choosing between branch and bound and enumeration, and finding incumbents by searching."""

import math
import time
from collections.abc import Container
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from metasearch.config import default_searcher
from metasearch.engine.leaders import Leaders, check_top
from metasearch.engine.noise import noise_in
from metasearch.engine.problem import Problem
from metasearch.engine.result import Baseline
from metasearch.engine.stopping import Limits
from metasearch.engine.tracing import trace_every_size
from metasearch.exact import enumeration
from metasearch.exact.branch_and_bound import WORK_PER_EFFORT, Proof
from metasearch.parallel.workers import count_jobs, open_workers
from metasearch.searchers.staging import run_searcher
from metasearch.support.errors import MetasearchError
from metasearch.support.interrupts import interruption
from metasearch.support.progress import Progress
from metasearch.support.timeouts import check_timeout

#: An enumeration this short is over before processes have started.
_SECONDS_NOT_WORTH_WORKERS = 3
_SECONDS_PER_EFFORT = 20
_MOST_CALLS = 50_000
#: Most proofs end within this effort. The others first get a better incumbent.
_QUICK_EFFORT = 0.025
#: Of the effort or the time, for each of the four searches behind such an incumbent.
_SHARE_OF_A_SEARCH = 0.04
#: For the best of every size: the least calls for each, and the runners-up to move on from.
_CALLS_PER_SIZE, _DEPTH = 30, 5


@dataclass(frozen=True)
class ProofLimits:
    """When a proof gives up, or is refused. Each field is the argument of `exhaustive`."""

    effort: float | None = None
    timeout: float | None = None
    max_hours: float = 1.0

    def __post_init__(self) -> None:
        if not (self.effort is None or self.effort > 0) or not (self.max_hours or 0) > 0:
            raise MetasearchError("The effort and the limit in hours must be above 0.")
        check_timeout(self.timeout)


def prove(
    problem: Problem,
    limits: ProofLimits,
    top: int | None,
    jobs: int,
    progress: Progress,
    by_size: bool = False,
) -> Baseline:
    """Prove the best subset, or the `top` best, and with `by_size` the best of every size.

    At a limit, return the best known with a bound. Ctrl-C raises `KeyboardInterrupt` with the best
    so far as its `result`.
    """
    check_top(top)
    began, deadline = time.perf_counter(), time.time() + (limits.timeout or math.inf)
    prover = Prover(
        problem, Leaders(problem, top or 1, by_size), count_jobs(jobs), progress, deadline
    )

    def baseline() -> Baseline:
        leaders, bound = prover.leaders, prover.bound
        loss, best = leaders.by_size[size := leaders.best_size()][0], leaders.subset(size)
        notes = problem.cautions(problem.space.subset(leaders.best_mask()))
        if prover.failed:
            notes = [*notes, f"{prover.failed} of {prover.nodes} subsets gave no finite score."]
        if prover.noise:
            notes = [*notes, prover.noise]
        sizes = sorted(leaders.by_size) if by_size else []
        return Baseline(
            best.mask,
            best.features,
            best.score,
            bound is None,
            problem.sign * (loss if bound is None else min(bound, loss)),
            prover.nodes,
            time.perf_counter() - began,
            notes,
            cost=best.cost,
            by_size={size: leaders.subset(size) for size in sizes},
            proven_sizes=[size for size in sizes if bound is None or size in prover.proven_sizes],
            _penalty=problem.penalty,
            _sign=problem.sign,
            _noisy=prover.noise is not None,
            **(leaders.top() if top else {}),
        )

    try:
        prover.prove(limits.effort, limits.max_hours)
    except KeyboardInterrupt:
        raise interruption(baseline() if prover.leaders.by_size else None) from None
    return baseline()


@dataclass
class Prover:
    """Improves `leaders`, the best subsets so far, until they are proven or a limit is reached."""

    problem: Problem
    leaders: Leaders
    jobs: int
    progress: Progress
    #: By `time.time`.
    deadline: float = math.inf
    #: On the loss of any subset that may yet join the leaders. None once they are proven.
    bound: float | None = -math.inf
    #: The sizes whose best subset is certain, if branch and bound has ended at a limit.
    proven_sizes: Container[int] = ()
    nodes: int = 0
    failed: int = 0
    #: A warning, if the scores turned out not to repeat.
    noise: str | None = None

    def prove(self, effort: float | None, max_hours: float) -> None:
        """Use branch and bound where the objective allows it; otherwise score every subset."""
        problem, seconds_left = self.problem, self.deadline - time.time()
        if not problem.traits.can_bound:
            if effort is not None:
                self.progress.warn("The effort is for branch and bound, so it sets no limit here.")
            seconds = enumeration.estimate_seconds(problem)
            enumeration.refuse_if_too_long(
                problem, min(seconds / self.jobs, seconds_left), max_hours
            )
            if seconds / self.jobs > seconds_left:
                # The best of the first subsets in their order would be a poor answer.
                self._search(_MOST_CALLS, 0, self.deadline - seconds_left / 2)
            self._enumerate(seconds)
            if noise := noise_in(problem, self.leaders):
                self.noise, self.bound = noise, -math.inf
            return
        unlimited = effort is None and seconds_left == math.inf
        self.branch_and_bound(1.0 if unlimited else effort or math.inf)
        if self.bound is not None and unlimited and not problem.traits.cheap:
            seconds = enumeration.estimate_seconds(problem)
            if seconds / self.jobs < 3600 * max_hours:
                self._enumerate(seconds)

    def _enumerate(self, seconds: float) -> None:
        """Score every subset, which is expected to take so many seconds."""
        problem, leaders, timed = self.problem, self.leaders, self.deadline < math.inf
        self.progress.begin("Scoring every subset", total := problem.space.n_subsets)
        jobs = self.jobs if seconds > _SECONDS_NOT_WORTH_WORKERS else 1
        with open_workers(problem, jobs) as workers:
            mapper = partial(workers.map, enumeration.score_chunk)
            scores = enumeration.every_score(
                problem, mapper, self.progress, seconds if timed else 0
            )
            with closing(scores):
                for self.nodes, (mask, score) in enumerate(scores, 1):
                    leaders.consider(mask, score)
                    self.failed += problem.loss(score, 0) == math.inf
                    if time.time() > self.deadline and leaders.by_size and self.nodes < total:
                        return
        self.bound = None

    def _search(self, calls: float, seed: int, deadline: float) -> None:
        """Improve the incumbents by a run of the default searcher."""
        limits = Limits(int(min(max(calls, 1), _MOST_CALLS)), deadline=deadline)
        # The default for few calls thinks for milliseconds, which a cheap call does not repay.
        as_if_for = _MOST_CALLS if self.problem.traits.cheap else limits.budget
        searcher = default_searcher([self.problem], as_if_for)
        self.leaders.learn_from(run_searcher(self.problem, searcher, limits, seed).context)

    def _trace(self, calls: float, depth: int, deadline: float) -> None:
        """If every size is wanted, improve the incumbent of each by local search."""
        if self.leaders.every_size:
            limits = Limits(int(min(max(calls, 1), _MOST_CALLS)), deadline=deadline)
            traced = trace_every_size(self.problem, self.leaders, limits, depth)
            self.leaders.learn_from(traced.context)

    def branch_and_bound(self, effort: float) -> None:
        """Start from a short search. If the proof does not end soon, search longer and go on."""
        began, work, space = time.time(), effort * WORK_PER_EFFORT, self.problem.space
        seconds, reported = max(self.deadline - began, 1e-9), 0.0

        def keep_going() -> bool:
            nonlocal reported
            spent = max(proof.work / work, (time.time() - began) / seconds)
            self.progress.advance(spent - reported)
            self.progress.found(self.problem.sign * self.leaders.best_loss)
            self.bound, self.nodes, reported = proof.floor, proof.nodes, spent
            return time.time() < self.deadline

        def affordable(calls_per_bit: int) -> float:
            calls = _SHARE_OF_A_SEARCH * work / proof.tree.work_of_a_call
            return min(calls_per_bit * space.n_bits, max(calls, 3 * space.n_bits))

        def after(share: float) -> float:
            return min(time.time() + share * seconds, self.deadline)

        self.progress.begin("Branch and bound", 1)
        proof = Proof(self.problem, self.leaders)
        if not (self.leaders.every_size and self.problem.neighbour_estimates):
            self._search(affordable(15), 0, after(0.5))
        self._trace(max(_CALLS_PER_SIZE, space.n_bits) * space.max_features, 1, after(0.5))
        if time.time() > self.deadline:  # Compiling took it all, and there must be an answer.
            self._search(3 * space.n_bits, 0, math.inf)
        proof.advance(min(work, _QUICK_EFFORT * WORK_PER_EFFORT), self.jobs, keep_going)
        # A wide table gives no bounds, but a limit on the size may leave few subsets.
        scoring_all = min(space.n_subsets, 10**30) * proof.tree.work_of_a_call
        enumerable = scoring_all < min(work, seconds / _SECONDS_PER_EFFORT * WORK_PER_EFFORT) / 1.5
        if proof.bound() is not None:
            for seed in range(1, 5):
                if not enumerable and keep_going():
                    self._search(affordable(150), seed, after(_SHARE_OF_A_SEARCH))
            if not enumerable and keep_going():
                self._trace(affordable(150), _DEPTH, after(_SHARE_OF_A_SEARCH))
            proof.advance(scoring_all / 2 if enumerable else work, self.jobs, keep_going)
        self.bound, self.nodes = proof.bound(), proof.nodes
        if self.leaders.every_size:
            self.proven_sizes = self.leaders.by_size.keys() - proof.sizes_in_doubt()
        if self.bound is not None and enumerable:
            self._enumerate(scoring_all / WORK_PER_EFFORT * _SECONDS_PER_EFFORT)
