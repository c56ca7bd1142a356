"""Runs cases on the workers, within the study's limits on time and calls."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from metasearch.config import default_searcher
from metasearch.engine.problem import Problem
from metasearch.engine.progress import Progress
from metasearch.engine.workers import Workers
from metasearch.searchers import Searcher
from metasearch.study import Reference
from metasearch.tuning.cases import Case, Ran, run_case, seed_for, target_loss, value_of


@dataclass
class Allowance:
    """Each stage may spend until a share of the limits is gone, which leaves some for the rest."""

    timeout: float = math.inf
    max_calls: float = math.inf
    began: float = field(default_factory=time.time)
    calls: int = 0
    runs: int = 0
    cut_short: bool = False

    def deadline(self, share: float) -> float:
        return self.began + share * self.timeout

    def calls_left(self, share: float) -> float:
        return 0 if time.time() > self.deadline(share) else share * self.max_calls - self.calls


@dataclass
class Bench:
    problems: Sequence[Problem]
    workers: Workers
    allowance: Allowance
    progress: Progress
    budget: int
    width: int
    seed: int
    references: Sequence[Reference] = ()

    def having(self, role: str) -> list[int]:
        return [index for index, known in enumerate(self.references) if known.role == role]

    def case(
        self, searcher: Searcher, problem: int, stage: str, index: int, rescale: bool = True
    ) -> Case:
        reference = self.references[problem]
        n_bits = self.problems[problem].space.n_bits
        return Case(
            searcher._rescaled(self.width if rescale else None, n_bits),
            problem,
            seed_for(self.seed, stage, index) if searcher.stochastic else 0,
            self.budget,
            target_loss(reference) if reference.baseline.proven else -math.inf,
        )

    def default_for(self, problem: int) -> Searcher:
        posed = self.problems[problem]
        return default_searcher(posed.space.n_bits, self.budget, posed.objective._has_importances)

    def can_rank(self, role: str) -> bool:
        return all(self.problems[index].objective._has_importances for index in self.having(role))

    @property
    def default(self) -> Searcher:
        """The shipped default for the tuned problems as a whole."""
        return default_searcher(self.width, self.budget, self.can_rank("tuning"))

    def value(self, case: Case, ran: Ran) -> float:
        return value_of(ran, self.references[case.problem], self.budget)

    def run(self, label: str, cases: Sequence[Case], share: float) -> dict[Case, Ran]:
        """The cases in order, while the limits allow. A run that is cut off is left out."""
        waiting = list(dict.fromkeys(cases))
        finished: dict[Case, Ran] = {}
        self.progress.begin(label, len(waiting))
        deadline = self.allowance.deadline(share)
        while waiting:
            # A run may stop early, so admit what fits at worst and then look again.
            left, count = self.allowance.calls_left(share), 0
            while count < len(waiting) and (left := left - waiting[count].budget) >= 0:
                count += 1
            if not count:
                break
            admitted, waiting = waiting[:count], waiting[count:]
            tasks = ((case, deadline) for case in admitted if time.time() < deadline)
            # Results first, so that the workers are drained before the zip ends.
            for ran, case in zip(self.workers.map(run_case, tasks), admitted, strict=False):
                self.allowance.calls += ran.calls
                self.allowance.runs += 1
                self.progress.advance()
                if not ran.timed_out:
                    finished[case] = ran
        self.allowance.cut_short |= len(finished) < len(set(cases))
        return finished
