"""Running one case of a study, and valuing its result."""

import hashlib
import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from metasearch.engine.problem import Problem
from metasearch.engine.stopping import Limits
from metasearch.records.outcome import Curve
from metasearch.records.study import Reference, Study
from metasearch.searchers import Searcher
from metasearch.searchers.staging import run_searcher

#: Gaps count linearly below this share of a problem's spread, and logarithmically above it.
GAP_UNIT = 0.003
#: What reaching the baseline at once is worth, against reaching it with the last call.
SPEED_WEIGHT = 0.5
_WORST_GAP = 1e6
#: The value of a run that finds nothing.
WORST_VALUE = math.asinh(_WORST_GAP) + SPEED_WEIGHT
_CURVE_POINTS = 48
_GENERATIONS_STORED = 80


class Case(NamedTuple):
    """One search: a searcher on one problem, with one seed and budget."""

    searcher: Searcher
    #: A position among the study's problems.
    problem: int
    seed: int
    budget: int
    #: A run stops at this loss, which is a proven optimum.
    good_enough: float = -math.inf
    #: Whether to send back a GA's populations.
    detailed: bool = False


@dataclass(frozen=True)
class CaseResult:
    """What a worker sends back of one search."""

    #: The call at which each improvement came, and its loss.
    trace: list[tuple[int, float]]
    calls: int
    #: The best subset, with a bit for each feature.
    subset: int
    timed_out: bool
    #: The least loss of each subset size.
    by_size: dict[int, float]
    #: Each feature's percentage of a GA's population by generation, if the case was `detailed`.
    shares: dict[int, list[int]]
    failed_calls: int = 0
    #: What a user's searcher raised.
    error: str | None = None

    @property
    def loss(self) -> float:
        return self.trace[-1][1] if self.trace else math.inf

    @property
    def has_generations(self) -> bool:
        return len(self.shares) > 1

    def loss_after(self, calls: int) -> float:
        """Return the best loss within so many calls."""
        reached = bisect_right(self.trace, (calls, math.inf))
        return self.trace[reached - 1][1] if reached else math.inf

    def calls_to(self, loss: float) -> int | None:
        """Return the calls that it took to reach this loss, or None if the run never did."""
        return next((call for call, reached in self.trace if reached <= loss), None)


def run_case(problems: Sequence[Problem], case: Case, deadline: float) -> CaseResult:
    """Run one search, in a worker. An error of a user's searcher is returned, not raised."""
    problem = problems[case.problem]
    limits = Limits(case.budget, case.good_enough, deadline)
    run = run_searcher(problem, case.searcher, limits, case.seed, may_fail=True)
    archive = run.context.archive
    subset = problem.space.subset(archive.best_mask()) if archive.by_size else 0
    by_size, shares = {size: loss for size, (loss, _, _) in archive.by_size.items()}, {}
    if case.detailed:
        shares = {
            generation: np.rint(100 * row).astype(int).tolist()
            for generation, row in run.context.populations.shares(_GENERATIONS_STORED).items()
        }
    calls, timed_out = run.context.calls, run.stop_reason == "timeout"
    return CaseResult(
        run.trace, calls, subset, timed_out, by_size, shares, run.failed_calls, run.context.error
    )


def seed_for(study_seed: int, stage: str, index: int) -> int:
    """Derive the seed of a stage's run from the study's seed.

    Each stage has seeds of its own, so no stage sees runs that an earlier one chose by.
    """
    return int.from_bytes(hashlib.sha256(f"{study_seed} {stage} {index}".encode()).digest()[:4])


def target_loss(reference: Reference) -> float:
    """Return the loss at which a run counts as having reached the baseline."""
    return reference.sign * reference.baseline.score + reference.tie


def run_value(run: CaseResult, reference: Reference, budget: int) -> float:
    """Return a run's value, which tuning minimises: its gap to the baseline, and its slowness.

    Values are on one scale for all problems. Among runs that hit, the earlier wins.
    """
    gap = run.loss - reference.sign * reference.baseline.score
    # On a finer scale, the odd run that passes a best known score would outweigh all the others.
    unit = max(GAP_UNIT * reference.spread, reference.usual_gap)
    gap = 0.0 if abs(gap) <= reference.tie else gap / unit
    calls = run.calls_to(target_loss(reference)) or budget
    return math.asinh(min(gap, _WORST_GAP)) + SPEED_WEIGHT * calls / budget


def case_value(study: Study, case: Case, run: CaseResult) -> float:
    return run_value(run, study.references[case.problem], case.budget)


def curve_of(runs: Sequence[CaseResult], sign: float, budget: int) -> Curve:
    """Return the quartiles of the runs' best scores so far, on a grid of calls."""
    grids = np.geomspace(1, budget, _CURVE_POINTS), np.linspace(1, budget, _CURVE_POINTS // 2)
    calls = np.unique(np.rint(np.concatenate(grids)).astype(int)).tolist()
    scores = np.array([[sign * run.loss_after(call) for call in calls] for run in runs])
    with np.errstate(invalid="ignore"):
        lower, upper = np.quantile(scores, [0.25, 0.75], axis=0)
    finite = [
        [x if math.isfinite(x) else None for x in row.tolist()]
        for row in (lower, np.median(scores, axis=0), upper)
    ]
    return Curve(calls=calls, lower=finite[0], median=finite[1], upper=finite[2])
