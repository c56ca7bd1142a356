"""Each problem's baseline, its optimum or best known subset, measured before the first trial."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from metasearch.config import default_searcher
from metasearch.engine.capabilities import BlackBox
from metasearch.engine.leaders import Leaders
from metasearch.engine.noise import noise_in
from metasearch.engine.problem import Problem
from metasearch.exact import enumeration
from metasearch.exact.exhaustive import Prover
from metasearch.kernels.allowance import ALLOWANCE
from metasearch.records.outcome import BestSubset
from metasearch.records.study import Plan, Reference
from metasearch.support.errors import MetasearchError
from metasearch.tuning.cases import Case, seed_for
from metasearch.tuning.request import ProblemEntry, Request
from metasearch.tuning.runner import Runner
from metasearch.tuning.sizing import TIERS

#: The share of the study's limits on time and calls that the baselines may take.
_LIMIT_SHARE = 0.2
#: The share of the features in each of the probe's random subsets.
_PROBE_DENSITIES = (0.5, 0.1, 0.3, 0.2, 0.4)
#: The work that branch and bound may do, in the units of `exhaustive`'s `effort`.
_EFFORT = 0.5
#: A given optimum was worked out elsewhere, and may differ from our score by this share.
_TYPED_TIE = 1e-9
#: Proofs grow exponentially with the width, so a study does not try wider ones.
_MOST_BITS_TO_PROVE = 70
#: The most subsets that are enumerated: of a cheap objective, and of any other.
_MOST_CHEAP_SUBSETS = 2**18
_MOST_SUBSETS = 2**16
#: What the run loop and a searcher add to a call.
_OVERHEAD_SECONDS = 15e-6


@dataclass(frozen=True)
class Probe:
    """A few random subsets' scores. They time the objective and tell one function from another."""

    scores: dict[int, float]
    seconds_per_call: float


def probe_problems(runner: Runner) -> list[Probe]:
    """Score a few random subsets of each problem, and charge the calls to the study."""
    ALLOWANCE.end()  # A study is a long job, and is sized by the time of a compiled call.
    probes = [_probe(problem) for problem in runner.problems]
    runner.spending.calls += sum(len(probe.scores) for probe in probes)
    return probes


def _probe(problem: Problem) -> Probe:
    rng = Random(0)
    masks = dict.fromkeys(problem.space.sample(rng, density) for density in _PROBE_DENSITIES)
    subsets = [problem.space.subset(mask) for mask in masks]
    if isinstance(problem.objective, BlackBox):
        problem.scorer.verify(subsets[0])
    for _ in range(3 if problem.traits.cheap else 1):  # The first rounds warm it up.
        scores, seconds = zip(*map(problem.scorer.timed, subsets), strict=True)
    return Probe(
        dict(zip(masks, scores, strict=True)), statistics.median(seconds) + _OVERHEAD_SECONDS
    )


def measure_baselines(
    request: Request, plan: Plan, probes: Sequence[Probe], runner: Runner
) -> list[Reference]:
    """Measure each problem's baseline. One that is enumerated keeps its scores in its `table`."""
    measured = [
        _measure(entry, index, plan, probes[index], runner)
        for index, entry in enumerate(request.entries)
    ]
    if any(problem.table for problem in runner.problems):
        runner.close()  # The next workers get the tables.
    return measured


def score_tables(runner: Runner) -> list[list[float] | None]:
    """Return each enumerated problem's scores, to be stored; None for the other problems.

    A cheap objective's table is not worth its room in the storage.
    """
    return [
        list(problem.table.values()) if problem.table and not problem.traits.cheap else None
        for problem in runner.problems
    ]


def restore_score_tables(runner: Runner, tables: Sequence[list[float] | None]) -> None:
    """Give the problems of a resumed study the scores that `score_tables` returned."""
    for problem, scores in zip(runner.problems, tables, strict=True):
        problem.table = dict(zip(problem.space.masks(), scores, strict=True)) if scores else None


def _measure(
    entry: ProblemEntry, index: int, plan: Plan, probe: Probe, runner: Runner
) -> Reference:
    """Measure one problem's baseline, and the scales by which runs on it are judged."""
    problem, leaders = entry.problem, Leaders(entry.problem)
    proven, default_losses = False, []
    if entry.optimum is None:
        share = _LIMIT_SHARE * (index + 1) / len(runner.problems)
        enumerable = _worth_enumerating(runner, problem, probe, plan)
        # Where calls are slow, a table of every score also spares the trials their fits.
        if _worth_bounding(problem) and (problem.traits.cheap or not enumerable):
            proven = _branch_and_bound(problem, leaders, runner, share)
        elif enumerable:
            _enumerate(entry, index, runner)
            proven = True
        else:
            default_losses = _run_long_searches(entry, index, plan, leaders, runner, share)
    for mask, score in (problem.table or probe.scores).items():
        leaders.consider(mask, score)
    full_loss = _loss_of_all_features(problem, leaders, runner)
    noise = noise_in(problem, leaders) if problem.table else None
    runner.spending.calls += problem.scorer.repeats

    baseline = _baseline(entry, leaders, proven and not noise)
    loss = problem.sign * baseline.score
    tie = max(problem.traits.resolution, (_TYPED_TIE if baseline.given else 1e-12) * abs(loss))
    return Reference(
        name=entry.name,
        role=entry.role,
        objective=problem.objective.name,
        direction=problem.objective.direction,
        feature_names=list(problem.space.names),
        baseline=baseline,
        all_features=problem.sign * full_loss if math.isfinite(full_loss) else None,
        spread=_spread(problem, probe, loss, tie),
        tie=tie,
        usual_gap=statistics.median(default_losses or [loss]) - loss,
        notes=[noise] if noise else [],
    )


def _branch_and_bound(problem: Problem, leaders: Leaders, runner: Runner, share: float) -> bool:
    """Improve `leaders` by branch and bound, and return whether the best is proven optimal."""
    deadline = runner.spending.deadline(share)
    prover = Prover(problem, leaders, runner.jobs, runner.progress, deadline)
    prover.branch_and_bound(_EFFORT)
    return prover.bound is None


def _enumerate(entry: ProblemEntry, index: int, runner: Runner) -> None:
    """Score every subset on the workers, and keep the scores in the problem's `table`."""
    problem = entry.problem
    runner.progress.begin(f"Scoring every subset of {entry.name}", problem.space.n_subsets)
    scores = enumeration.every_score(
        problem,
        lambda chunks: runner.workers.map(_score_chunk, ((index, *chunk) for chunk in chunks)),
        runner.progress,
    )
    problem.table = dict(scores)
    runner.spending.calls += problem.space.n_subsets


def _run_long_searches(
    entry: ProblemEntry, index: int, plan: Plan, leaders: Leaders, runner: Runner, share: float
) -> list[float]:
    """Improve `leaders` by long default searches. Return their losses at the study's budget."""
    problem, sizes = entry.problem, TIERS[plan.economy]
    calls_left = runner.spending.calls_left(share)
    length = int(max(1, min(plan.budget * sizes.reference_length, calls_left)))
    searcher = default_searcher([problem], length)
    seeds = (seed_for(plan.seed, "baseline", k) for k in range(sizes.reference_runs))
    cases = [Case(searcher, index, seed, length) for seed in seeds]
    losses = []
    for run in runner.run(f"Best known for {entry.name}", cases, share).values():
        if run.trace:
            mask = problem.space.mask(run.subset)
            leaders.consider(mask, problem.score_of(run.loss, mask))
            losses.append(run.loss_after(plan.budget))
    return [loss for loss in losses if math.isfinite(loss)]


def _loss_of_all_features(problem: Problem, leaders: Leaders, runner: Runner) -> float:
    """Score the full subset, and offer it to `leaders` if the constraints allow it."""
    space = problem.space
    allowed = space.allows(space.full)
    if not allowed and isinstance(problem.objective, BlackBox):
        return math.inf  # A user's function may rely on the size limits.
    score = problem.score(space.full)
    runner.spending.calls += 1
    if allowed:
        leaders.consider(space.full, score)
    return problem.loss(score, space.size(space.full))


def _spread(problem: Problem, probe: Probe, best_loss: float, tie: float) -> float:
    """Return how much worse than the baseline a random subset typically is."""
    size = problem.space.size
    gaps = [problem.loss(score, size(mask)) - best_loss for mask, score in probe.scores.items()]
    gaps = [gap for gap in gaps if tie < gap < math.inf]
    return statistics.median(gaps) if gaps else abs(best_loss) or 1.0


def _baseline(entry: ProblemEntry, leaders: Leaders, proven: bool) -> BestSubset:
    """Return the best of `leaders`, or the user's optimum. Raise if a subset beats that."""
    problem, space = entry.problem, entry.problem.space
    if entry.optimum is None:
        loss, _, mask = leaders.by_size[leaders.best_size()]
        features = space.features(space.subset(mask))
        return BestSubset(score=problem.sign * loss, features=features, proven=proven)
    if leaders.best_loss < problem.sign * entry.optimum - _TYPED_TIE * abs(entry.optimum):
        raise MetasearchError(
            f"A subset of {entry.name} scores {problem.sign * leaders.best_loss:.10g}, which is "
            f"better than the given optimum of {entry.optimum:.10g}. Check it, and the direction."
        )
    return BestSubset(score=entry.optimum, features=[], given=True)


def _worth_bounding(problem: Problem) -> bool:
    """Whether branch and bound applies, and the problem is narrow enough for it.

    Under heredity, dropping a feature drops all that need it, so more features are allowed.
    """
    space = problem.space
    most = _MOST_BITS_TO_PROVE * (2 if space.heredity else 1)
    return problem.traits.can_bound and space.n_bits <= most


def _worth_enumerating(runner: Runner, problem: Problem, probe: Probe, plan: Plan) -> bool:
    """Whether to score every subset before the trials.

    Trials become look-ups, so it pays whenever it costs less than they would.
    """
    count, spending = problem.space.n_subsets, runner.spending
    sizes = TIERS[plan.economy]
    study_calls = plan.budget * sizes.expected_runs(sizes.trials, sizes.cases, len(plan.spaces))
    most = _MOST_CHEAP_SUBSETS if problem.traits.cheap else min(_MOST_SUBSETS, study_calls / 2)
    share = _LIMIT_SHARE / len(runner.problems)
    return (
        count <= min(most, share * spending.max_calls)
        and count * probe.seconds_per_call / runner.workers.slots <= share * spending.timeout
    )


def _score_chunk(problems: Sequence[Problem], index: int, masks: list[int]) -> list[float]:
    return enumeration.score_chunk(problems[index], masks)
