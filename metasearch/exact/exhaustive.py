"""The best subsets there are, or the best known with a bound."""

import math
import time
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from metasearch.config import default_searcher
from metasearch.engine.leaders import Leaders, check_top
from metasearch.engine.noise import noise_in
from metasearch.engine.problem import Problem
from metasearch.engine.result import Baseline
from metasearch.engine.stopping import Limits
from metasearch.exact import enumeration
from metasearch.exact.branch_and_bound import WORK_PER_EFFORT, Proof
from metasearch.exact.tree import can_bound
from metasearch.parallel.workers import count_jobs, open_workers
from metasearch.searchers.staging import run_searcher
from metasearch.support.errors import MetasearchError
from metasearch.support.interrupts import interruption
from metasearch.support.progress import Progress

#: Quicker than starting processes.
_SECONDS_NOT_WORTH_WORKERS = 3
_SECONDS_PER_EFFORT = 20
_MOST_CALLS = 50_000
#: Most proofs end within this effort. The others first get a better incumbent.
_QUICK_EFFORT = 0.025
#: Of the effort or the time, for each of the four searches behind such an incumbent.
_SHARE_OF_A_SEARCH = 0.04


def check_limits(
    effort: float | None, max_hours: float, timeout: float | None, top: int | None
) -> None:
    if not all(limit is None or limit > 0 for limit in (effort, max_hours, timeout)):
        raise MetasearchError("The effort, the timeout and the limit in hours must be above 0.")
    check_top(top)


def settle(
    problem: Problem,
    jobs: int,
    effort: float | None,
    max_hours: float,
    progress: Progress,
    timeout: float | None = None,
    top: int | None = None,
) -> Baseline:
    """Ctrl-C raises `KeyboardInterrupt` with the best so far as its `result`."""
    check_limits(effort, max_hours, timeout, top)
    began, deadline = time.perf_counter(), time.time() + (timeout or math.inf)
    attempt = Attempt(problem, Leaders(problem, top or 1), count_jobs(jobs), progress, deadline)

    def baseline() -> Baseline:
        leaders, bound = attempt.leaders, attempt.bound
        loss, best = leaders.by_size[size := leaders.best_size()][0], leaders.subset(size)
        notes = problem.cautions(problem.space.subset(leaders.best_mask()))
        if attempt.failed:
            notes = [*notes, f"{attempt.failed} of {attempt.nodes} subsets gave no finite score."]
        if attempt.noise:
            notes = [*notes, attempt.noise]
        return Baseline(
            best.mask,
            best.features,
            best.score,
            bound is None,
            problem.sign * (loss if bound is None else min(bound, loss)),
            attempt.nodes,
            time.perf_counter() - began,
            notes,
            cost=best.cost,
            _noisy=attempt.noise is not None,
            **(leaders.top() if top else {}),
        )

    try:
        attempt.settle(effort, max_hours)
    except KeyboardInterrupt:
        raise interruption(baseline() if attempt.leaders.by_size else None) from None
    return baseline()


@dataclass
class Attempt:
    """At proving the `leaders`, which it improves."""

    problem: Problem
    leaders: Leaders
    jobs: int
    progress: Progress
    #: By `time.time`.
    deadline: float = math.inf
    #: On the loss of any subset that may yet join the leaders. None once they are proven.
    bound: float | None = -math.inf
    nodes: int = 0
    failed: int = 0
    #: A warning, if the scores turned out not to repeat.
    noise: str | None = None

    def settle(self, effort: float | None, max_hours: float) -> None:
        problem, patience = self.problem, self.deadline - time.time()
        if not can_bound(problem.objective):
            if effort is not None:
                self.progress.note("The effort is for branch and bound, so it sets no limit here.")
            seconds = enumeration.estimate_seconds(problem)
            enumeration.refuse_if_too_long(problem, min(seconds / self.jobs, patience), max_hours)
            if seconds / self.jobs > patience:  # The first in their order would be a poor answer.
                self._search(_MOST_CALLS, 0, self.deadline - patience / 2)
            self._enumerate(seconds)
            if noise := noise_in(problem, self.leaders):
                self.noise, self.bound = noise, -math.inf
            return
        unlimited = effort is None and patience == math.inf
        self.branch(1.0 if unlimited else effort or math.inf)
        if self.bound is not None and unlimited and not problem.traits.cheap:
            seconds = enumeration.estimate_seconds(problem)
            if seconds / self.jobs < 3600 * max_hours:
                self._enumerate(seconds)

    def _enumerate(self, seconds: float) -> None:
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
        limits = Limits(int(min(max(calls, 1), _MOST_CALLS)), deadline=deadline)
        searcher = default_searcher([self.problem], limits.budget)
        self.leaders.learn_from(run_searcher(self.problem, searcher, limits, seed).context)

    def branch(self, effort: float) -> None:
        """Branch and bound from a short search, and from longer ones if it does not end soon."""
        began, work, space = time.time(), effort * WORK_PER_EFFORT, self.problem.space
        seconds, reported = max(self.deadline - began, 1e-9), 0.0

        def go_on() -> bool:
            nonlocal reported
            spent = max(proof.work / work, (time.time() - began) / seconds)
            self.progress.advance(spent - reported)
            self.progress.found(self.problem.sign * self.leaders.best_loss)
            self.bound, self.nodes, reported = proof.floor, proof.nodes, spent
            return time.time() < self.deadline

        def search(calls_per_bit: int, seed: int, share: float) -> None:
            affordable = _SHARE_OF_A_SEARCH * work / proof.tree.work_of_a_call
            calls = min(calls_per_bit * space.n_bits, max(affordable, 3 * space.n_bits))
            self._search(calls, seed, min(time.time() + share * seconds, self.deadline))

        self.progress.begin("Branch and bound", 1)
        proof = Proof(self.problem, self.leaders)
        search(15, 0, 0.5)
        if time.time() > self.deadline:  # Compiling took it all, and there must be an answer.
            self._search(3 * space.n_bits, 0, math.inf)
        proof.advance(min(work, _QUICK_EFFORT * WORK_PER_EFFORT), self.jobs, go_on)
        # A wide table gives no bounds, but a limit on the size may leave few subsets.
        scoring_all = min(space.n_subsets, 10**30) * proof.tree.work_of_a_call
        enumerable = scoring_all < min(work, seconds / _SECONDS_PER_EFFORT * WORK_PER_EFFORT) / 1.5
        if proof.bound() is not None:
            for seed in () if enumerable else range(1, 5):
                if go_on():
                    search(150, seed, _SHARE_OF_A_SEARCH)
            proof.advance(scoring_all / 2 if enumerable else work, self.jobs, go_on)
        self.bound, self.nodes = proof.bound(), proof.nodes
        if self.bound is not None and enumerable:
            self._enumerate(scoring_all / WORK_PER_EFFORT * _SECONDS_PER_EFFORT)
