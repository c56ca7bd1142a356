"""Checks that a user's function gives the same score twice, which searches and proofs rely on."""

import dataclasses
import math

from metasearch.engine.archive import Archive
from metasearch.engine.bits import from_flags
from metasearch.engine.problem import Problem
from metasearch.engine.result import Result
from metasearch.support.errors import MetasearchError
from metasearch.support.formatting import spell_score

_SCORED_AGAIN = 5


def noise_in(problem: Problem, archive: Archive) -> str | None:
    """Score the best subsets of the best few sizes again. Return a warning if one differs."""
    for _, score, mask in sorted(archive.by_size.values())[:_SCORED_AGAIN]:
        if (other := _other_score(problem, problem.space.subset(mask), score)) is not None:
            return (
                f"The function is noisy: one subset scored {score:.10g}, and then {other:.10g}. So "
                "nothing is proven, and the best score is partly luck. Fix the function's seeds."
            )
    return None


def with_fresh_score(problem: Problem, result: Result) -> Result:
    """Score the winner again, and if the score differs, return the result with the new one.

    A noisy function's best score is partly luck, and the winner's next score is not.
    """
    fresh = _other_score(problem, from_flags(result.mask), result.score)
    if fresh is None:
        return result
    note = (
        f"The function is noisy: the chosen subset scored {result.score:.10g} in the search, and "
        f"{fresh:.10g} when scored again."
    )
    if not math.isfinite(fresh):
        return dataclasses.replace(result, notes=[*result.notes, note])
    note += f" Its score is the fresh one, {spell_score(fresh)}; all others are the search's."
    return dataclasses.replace(result, score=fresh, notes=[*result.notes, note])


def _other_score(problem: Problem, subset: int, score: float) -> float | None:
    """Score a subset again. None if the score is the same, or the function refuses a repeat."""
    try:
        return problem.scorer.differing_score(subset, score)
    except MetasearchError:
        return None
