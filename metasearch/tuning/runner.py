"""Running cases on the workers, within the study's limits on time and calls."""

import math
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from metasearch.config import default_searcher
from metasearch.parallel.workers import Workers, open_workers
from metasearch.records.study import Study
from metasearch.records.study_state import problems_with_role
from metasearch.searchers import Searcher
from metasearch.searchers.base import rescaled
from metasearch.tuning.cases import Case, CaseResult, run_case, seed_for, target_loss
from metasearch.tuning.request import Request


@dataclass
class Spending:
    """The time and calls that a study has spent, and its limits on them.

    Each stage may spend until a share of the limits is gone, which leaves some for the rest.
    """

    timeout: float = math.inf
    max_calls: float = math.inf
    began: float = field(default_factory=time.time)
    calls: int = 0
    runs: int = 0
    cut_short: bool = False
    #: The time taken by the commands that ran the study before this one.
    earlier_seconds: float = 0.0

    @property
    def seconds(self) -> float:
        return self.earlier_seconds + time.time() - self.began

    def deadline(self, share: float) -> float:
        """Return the clock time at which this share of the timeout is gone."""
        return self.began + share * self.timeout

    def calls_left(self, share: float) -> float:
        """Return the calls left within this share of the limit; 0 once its deadline has passed."""
        return 0 if time.time() > self.deadline(share) else share * self.max_calls - self.calls


class Runner:
    """Runs a study's cases, and keeps their results and cost. Workers start when first needed."""

    def __init__(self, request: Request) -> None:
        self.problems = [entry.problem for entry in request.entries]
        self.progress = request.progress
        self.spending = Spending(request.timeout or math.inf, request.max_calls or math.inf)
        self.jobs, self._scheduler = request.jobs, request.scheduler
        #: The error of each searcher, with its settings, that failed after the trials.
        self.failures: dict[Searcher, str] = {}
        self._finished: dict[Case, CaseResult] = {}
        self._workers: Workers | None = None
        self._running = ExitStack()

    @property
    def workers(self) -> Workers:
        if self._workers is None:
            opening = open_workers(self.problems, self.jobs, self._scheduler)
            self._workers = self._running.enter_context(opening)
        return self._workers

    def close(self) -> None:
        """Stop the workers. Any needed later start afresh, with the problems as they then are."""
        self._running.close()
        self._workers = None

    def case(
        self,
        study: Study,
        searcher: Searcher,
        problem: int,
        stage: str,
        index: int,
        rescale: bool = True,
    ) -> Case:
        """Make the case with a stage's seed number `index`.

        With `rescale`, per-bit rates go from the study's width to the problem's.
        """
        plan, reference = study.plan, study.references[problem]
        n_bits = self.problems[problem].space.n_bits
        return Case(
            rescaled(searcher, plan.width if rescale else None, n_bits),
            problem,
            seed_for(plan.seed, stage, index) if searcher.stochastic else 0,
            plan.budget,
            target_loss(reference) if reference.baseline.is_optimum else -math.inf,
        )

    def has_failed(self, study: Study, searcher: Searcher) -> bool:
        """Whether these settings raised an error after the trials, on any problem."""
        widths = (problem.space.n_bits for problem in self.problems)
        return any(rescaled(searcher, study.plan.width, width) in self.failures for width in widths)

    def can_rank(self, problems: Sequence[int]) -> bool:
        return all(self.problems[index].can_rank for index in problems)

    def default(self, study: Study) -> Searcher:
        """Return the shipped default searcher for the tuned problems as a whole."""
        return default_searcher(
            [self.problems[k] for k in problems_with_role(study, "tuning")], study.plan.budget
        )

    def run(self, label: str, cases: Sequence[Case], share: float) -> dict[Case, CaseResult]:
        """Run the cases in order while this `share` of the limits allows, and return the results.

        No case runs twice in a study. A run that is cut off or fails is left out.
        """
        finished = self._finished
        waiting = [case for case in dict.fromkeys(cases) if case not in finished]
        self.progress.begin(label, len(waiting))
        deadline = self.spending.deadline(share)
        while waiting:
            # A run may stop early, so admit what fits at worst and then look again.
            left, count = self.spending.calls_left(share), 0
            while count < len(waiting) and (left := left - waiting[count].budget) >= 0:
                count += 1
            if not count:
                break
            admitted, waiting = waiting[:count], waiting[count:]
            tasks = ((case, deadline) for case in admitted if time.time() < deadline)
            # Results first, so that the workers are drained before the zip ends.
            for result, case in zip(self.workers.map(run_case, tasks), admitted, strict=False):
                self.spending.calls += result.calls
                self.spending.runs += 1
                self.progress.advance()
                if not result.timed_out:
                    finished[case] = result
                if result.error:
                    self.failures.setdefault(case.searcher, result.error)
        self.spending.cut_short |= not finished.keys() >= set(cases)
        done = ((case, finished[case]) for case in cases if case in finished)
        return {case: result for case, result in done if not result.error}
