"""The yardsticks of each problem, measured before the first trial."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from metasearch.baselines import enumeration
from metasearch.baselines.exhaustive import bounded
from metasearch.engine.archive import Archive
from metasearch.engine.problem import Problem
from metasearch.objectives.ols import OLS
from metasearch.study import Best, Reference
from metasearch.tuning.bench import Bench
from metasearch.tuning.cases import Case, seed_for
from metasearch.tuning.sizing import Sizes

#: The share of the limits that the baselines may take.
_SHARE = 0.2
_PROBE_DENSITIES = (0.5, 0.1, 0.3, 0.2, 0.4)
_EFFORT = 0.5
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


def probe(problem: Problem) -> Probe:
    rng = Random(0)
    masks = dict.fromkeys(problem.space.sample(rng, density) for density in _PROBE_DENSITIES)
    subsets = [problem.space.subset(mask) for mask in masks]
    if problem.objective._opaque:
        problem.scorer.verify(subsets[0])
    for _ in range(3 if problem.objective._cheap else 1):  # The first rounds warm it up.
        scores, seconds = zip(*map(problem.scorer.timed, subsets), strict=True)
    return Probe(
        dict(zip(masks, scores, strict=True)), statistics.median(seconds) + _OVERHEAD_SECONDS
    )


def measure(
    bench: Bench, index: int, name: str, role: Any, probed: Probe, sizes: Sizes, jobs: int
) -> Reference:
    """Sets `problem.table` if the baseline was found by enumeration."""
    problem, allowance = bench.problems[index], bench.allowance
    space, objective = problem.space, problem.objective
    share = _SHARE * (index + 1) / len(bench.problems)
    archive, proven = Archive(problem), False
    if isinstance(objective, OLS) and space.n_bits <= _MOST_BITS_TO_PROVE:
        archive, bound, _ = bounded(
            problem, _EFFORT, jobs, bench.progress, allowance.deadline(share)
        )
        proven = bound is None
    elif _worth_enumerating(bench, problem, probed, sizes):
        bench.progress.begin(f"Scoring every subset of {name}", space.n_subsets)
        scores = enumeration.every_score(
            problem,
            lambda chunks: bench.workers.map(_score_chunk, ((index, *chunk) for chunk in chunks)),
            bench.progress,
        )
        problem.table, proven = dict(scores), True
        allowance.calls += space.n_subsets
    else:
        searcher = bench.default_for(index)
        length = int(
            max(1, min(bench.budget * sizes.reference_length, allowance.calls_left(share)))
        )
        seeds = (seed_for(bench.seed, "baseline", k) for k in range(sizes.reference_runs))
        cases = [Case(searcher, index, seed, length) for seed in seeds]
        for ran in bench.run(f"Best known for {name}", cases, share).values():
            if ran.trace:
                mask = space.mask(ran.subset)
                archive.consider(
                    mask, problem.sign * (ran.loss - problem.penalty * space.size(mask))
                )
    for mask, score in (problem.table or probed.scores).items():
        archive.consider(mask, score)
    everything = math.inf
    # A user's function may rely on the size limits.
    if space.allows(space.full) or not objective._opaque:
        score = problem.score(space.full)
        everything = problem.loss(score, space.size(space.full))
        allowance.calls += 1
        if space.allows(space.full):
            archive.consider(space.full, score)

    loss, _, mask = archive.by_size[archive.best_size()]
    gaps = [problem.loss(score, space.size(m)) - loss for m, score in probed.scores.items()]
    tie = max(objective._resolution, 1e-12 * abs(loss))
    gaps = [gap for gap in gaps if tie < gap < math.inf]
    return Reference(
        name=name,
        role=role,
        objective=objective.name,
        direction=objective.direction,
        feature_names=list(space.names),
        baseline=Best(
            score=problem.sign * loss, features=space.features(space.subset(mask)), proven=proven
        ),
        all_features=problem.sign * everything if math.isfinite(everything) else None,
        spread=statistics.median(gaps) if gaps else abs(loss) or 1.0,
        tie=tie,
    )


def _worth_enumerating(bench: Bench, problem: Problem, probed: Probe, sizes: Sizes) -> bool:
    """Trials become look-ups, so it pays whenever it costs less than they would."""
    count, allowance = problem.space.n_subsets, bench.allowance
    study_calls = bench.budget * sizes.expected_runs(sizes.trials, sizes.cases)
    most = _MOST_CHEAP_SUBSETS if problem.objective._cheap else min(_MOST_SUBSETS, study_calls / 2)
    share = _SHARE / len(bench.problems)
    return (
        count <= min(most, share * allowance.max_calls)
        and count * probed.seconds_per_call / bench.workers.slots <= share * allowance.timeout
    )


def _score_chunk(problems: Sequence[Problem], index: int, masks: list[int]) -> list[float]:
    return enumeration.score_chunk(problems[index], masks)
