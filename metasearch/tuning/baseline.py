"""The yardsticks of each problem, measured before the first trial."""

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
from metasearch.records.outcome import Best
from metasearch.records.study import Plan, Reference
from metasearch.support.errors import MetasearchError
from metasearch.tuning.cases import Case, seed_for
from metasearch.tuning.request import Entry, Request
from metasearch.tuning.runner import Runner
from metasearch.tuning.sizing import TIERS

#: The share of the limits that the baselines may take.
_SHARE = 0.2
_PROBE_DENSITIES = (0.5, 0.1, 0.3, 0.2, 0.4)
_EFFORT = 0.5
#: A given optimum was worked out elsewhere, and may differ from our score by this share.
_TYPED_TIE = 1e-9
#: Proofs grow exponentially with the width, so a study does not try wider ones.
_MOST_BITS_TO_PROVE = 70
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
    """A problem that is enumerated keeps its scores, in `table`."""
    measured = [
        _measure(entry, index, plan, probes[index], runner)
        for index, entry in enumerate(request.entries)
    ]
    if any(problem.table for problem in runner.problems):
        runner.close()  # The next workers get the tables.
    return measured


def tables_of(runner: Runner) -> list[list[float] | None]:
    """A cheap objective's table is not worth its room in the storage."""
    return [
        list(problem.table.values()) if problem.table and not problem.traits.cheap else None
        for problem in runner.problems
    ]


def restore_tables(runner: Runner, tables: Sequence[list[float] | None]) -> None:
    for problem, scores in zip(runner.problems, tables, strict=True):
        problem.table = dict(zip(problem.space.masks(), scores, strict=True)) if scores else None


def _measure(entry: Entry, index: int, plan: Plan, probed: Probe, runner: Runner) -> Reference:
    problem, spending, name = entry.problem, runner.spending, entry.name
    sizes = TIERS[plan.economy]
    space, objective = problem.space, problem.objective
    share = _SHARE * (index + 1) / len(runner.problems)
    archive, proven = Leaders(problem), False
    at_budget: list[float] = []
    enumerable = _worth_enumerating(runner, problem, probed, plan)
    unknown = entry.optimum is None
    # Where calls are slow, a table of every score also spares the trials their fits.
    if unknown and _worth_bounding(problem) and (problem.traits.cheap or not enumerable):
        prover = Prover(problem, archive, runner.jobs, runner.progress, spending.deadline(share))
        prover.branch_and_bound(_EFFORT)
        proven = prover.bound is None
    elif unknown and enumerable:
        runner.progress.begin(f"Scoring every subset of {name}", space.n_subsets)
        scores = enumeration.every_score(
            problem,
            lambda chunks: runner.workers.map(_score_chunk, ((index, *chunk) for chunk in chunks)),
            runner.progress,
        )
        problem.table, proven = dict(scores), True
        spending.calls += space.n_subsets
    elif unknown:
        length = int(max(1, min(plan.budget * sizes.reference_length, spending.calls_left(share))))
        searcher = default_searcher([problem], length)
        seeds = (seed_for(plan.seed, "baseline", k) for k in range(sizes.reference_runs))
        cases = [Case(searcher, index, seed, length) for seed in seeds]
        for ran in runner.run(f"Best known for {name}", cases, share).values():
            if ran.trace:
                mask = space.mask(ran.subset)
                archive.consider(mask, problem.score_of(ran.loss, mask))
                at_budget += filter(math.isfinite, [ran.loss_after(plan.budget)])
    for mask, score in (problem.table or probed.scores).items():
        archive.consider(mask, score)
    everything = math.inf
    # A user's function may rely on the size limits.
    if space.allows(space.full) or not isinstance(objective, BlackBox):
        score = problem.score(space.full)
        everything = problem.loss(score, space.size(space.full))
        spending.calls += 1
        if space.allows(space.full):
            archive.consider(space.full, score)

    noise = noise_in(problem, archive) if problem.table else None
    spending.calls += problem.scorer.repeats
    baseline = _baseline(entry, archive, proven and not noise)
    loss = problem.sign * baseline.score
    gaps = [problem.loss(score, space.size(m)) - loss for m, score in probed.scores.items()]
    tie = max(problem.traits.resolution, (_TYPED_TIE if baseline.given else 1e-12) * abs(loss))
    gaps = [gap for gap in gaps if tie < gap < math.inf]
    return Reference(
        name=name,
        role=entry.role,
        objective=objective.name,
        direction=objective.direction,
        feature_names=list(space.names),
        baseline=baseline,
        all_features=problem.sign * everything if math.isfinite(everything) else None,
        spread=statistics.median(gaps) if gaps else abs(loss) or 1.0,
        tie=tie,
        usual_gap=statistics.median(at_budget or [loss]) - loss,
        notes=[noise] if noise else [],
    )


def _baseline(entry: Entry, archive: Leaders, proven: bool) -> Best:
    problem, space = entry.problem, entry.problem.space
    if entry.optimum is None:
        loss, _, mask = archive.by_size[archive.best_size()]
        features = space.features(space.subset(mask))
        return Best(score=problem.sign * loss, features=features, proven=proven)
    if archive.best_loss < problem.sign * entry.optimum - _TYPED_TIE * abs(entry.optimum):
        raise MetasearchError(
            f"A subset of {entry.name} scores {problem.sign * archive.best_loss:.10g}, which is "
            f"better than the given optimum of {entry.optimum:.10g}. Check it, and the direction."
        )
    return Best(score=entry.optimum, features=[], given=True)


def _worth_bounding(problem: Problem) -> bool:
    """Dropping a feature drops all that need it, so those count for less."""
    space = problem.space
    most = _MOST_BITS_TO_PROVE * (2 if space.heredity else 1)
    return problem.traits.can_bound and space.n_bits <= most


def _worth_enumerating(runner: Runner, problem: Problem, probed: Probe, plan: Plan) -> bool:
    """Trials become look-ups, so it pays whenever it costs less than they would."""
    count, spending = problem.space.n_subsets, runner.spending
    sizes = TIERS[plan.economy]
    study_calls = plan.budget * sizes.expected_runs(sizes.trials, sizes.cases, len(plan.spaces))
    most = _MOST_CHEAP_SUBSETS if problem.traits.cheap else min(_MOST_SUBSETS, study_calls / 2)
    share = _SHARE / len(runner.problems)
    return (
        count <= min(most, share * spending.max_calls)
        and count * probed.seconds_per_call / runner.workers.slots <= share * spending.timeout
    )


def _score_chunk(problems: Sequence[Problem], index: int, masks: list[int]) -> list[float]:
    return enumeration.score_chunk(problems[index], masks)
