"""Stops scoring a subset once its first folds show that it cannot beat the best of its size.

Folds differ far more than subsets do, so each is compared with the rival's score on that fold. The
decision rests on the scores alone: a cache or more workers change no result.
"""

import math
from collections import deque
from statistics import fmean

from metasearch.engine.context import Context
from metasearch.engine.problem import Problem
from metasearch.engine.scorer import mean

#: The deficit must be so many standard deviations of what the other folds could change.
_DEVIATIONS = 2.0
#: The spread between folds is learnt from the latest subsets that were scored on all of them.
_FEWEST_VARIANCES, _MOST_VARIANCES = 8, 40


def worth_racing(problem: Problem, budget: int) -> bool:
    """Return whether to race. A search that could score every subset is left to prove its best."""
    return problem.traits.races and problem.table is None and budget < problem.space.n_subsets


class FoldRace:
    """Scores masks fold by fold against a rival, and gives up on those that fall far behind."""

    def __init__(self, problem: Problem, context: Context) -> None:
        self._problem, self._context = problem, context
        self._variances: deque[float] = deque(maxlen=_MOST_VARIANCES)

    def score(self, mask: int) -> float:
        """Return the mask's score, or an estimate that is worse than the rival's.

        With an estimate, the mask is added to the context's `raced_out`.
        """
        problem, rival = self._problem, self._rival(mask)
        if rival is None:
            return problem.score(mask)
        sign, rival_parts = problem.sign, problem.scorer.parts(problem.space.subset(rival))
        parts: list[float] = []
        deficits: list[float] = []
        for part, rival_part in zip(
            problem.scorer.parts_in_turn(problem.space.subset(mask)), rival_parts, strict=True
        ):
            parts.append(part)
            deficits.append(sign * (part - rival_part))
            if len(parts) < len(rival_parts) and self._hopeless(deficits, len(rival_parts)):
                self._context.raced_out.add(mask)
                return mean(rival_parts) + sign * fmean(deficits)
        if math.isfinite(sum(deficits)):
            self._variances.append(_variance(deficits))
        return mean(parts)

    def _rival(self, mask: int) -> int | None:
        """Return the best mask that is no larger and no dearer, so that the front loses nothing."""
        problem, space = self._problem, self._problem.space
        size, cost = space.size(mask), space.cost(mask)
        rivals = (
            (problem.sign * score, other)
            for n, (_, score, other) in self._context.archive.by_size.items()
            if n <= size and (space.costs is None or space.cost(other) <= cost)
        )
        return min(rivals, default=(0.0, None))[1]

    def _hopeless(self, deficits: list[float], n_folds: int) -> bool:
        """Return whether the remaining folds are unlikely to make up the deficits so far."""
        if len(self._variances) < _FEWEST_VARIANCES or not math.isfinite(sum(deficits)):
            return False
        variance = max(fmean(self._variances), _variance(deficits))
        deviation = math.sqrt(variance * (1 / len(deficits) - 1 / n_folds))
        margin = _DEVIATIONS * deviation + self._context.resolution
        return deviation > 0 and fmean(deficits) > margin


def _variance(values: list[float]) -> float:
    centre = fmean(values)
    return sum((value - centre) ** 2 for value in values) / max(len(values) - 1, 1)
