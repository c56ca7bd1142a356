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
_FEWEST_LESSONS, _MOST_LESSONS = 8, 40


def worth_racing(problem: Problem, budget: int) -> bool:
    """A search that could score every subset is left to prove its answer."""
    return problem.traits.races and problem.table is None and budget < problem.space.n_subsets


class Race:
    def __init__(self, problem: Problem, context: Context) -> None:
        self._problem, self._context = problem, context
        self._variances: deque[float] = deque(maxlen=_MOST_LESSONS)

    def score(self, mask: int) -> float:
        """The score; or an estimate that is worse than the rival's, with the mask in `stopped`."""
        problem, rival = self._problem, self._rival(mask)
        if rival is None:
            return problem.score(mask)
        sign, theirs = problem.sign, problem.scorer.parts(problem.space.subset(rival))
        parts: list[float] = []
        deficits: list[float] = []
        for part, other in zip(
            problem.scorer.in_turn(problem.space.subset(mask)), theirs, strict=True
        ):
            parts.append(part)
            deficits.append(sign * (part - other))
            if len(parts) < len(theirs) and self._hopeless(deficits, len(theirs)):
                self._context.stopped.add(mask)
                return mean(theirs) + sign * fmean(deficits)
        if math.isfinite(sum(deficits)):
            self._variances.append(_variance(deficits))
        return mean(parts)

    def _rival(self, mask: int) -> int | None:
        """The best subset that is no larger and no dearer, so that the front loses nothing."""
        problem, space = self._problem, self._problem.space
        size, cost = space.size(mask), space.cost(mask)
        rivals = (
            (problem.sign * score, other)
            for n, (_, score, other) in self._context.archive.by_size.items()
            if n <= size and (space.costs is None or space.cost(other) <= cost)
        )
        return min(rivals, default=(0.0, None))[1]

    def _hopeless(self, deficits: list[float], n_folds: int) -> bool:
        if len(self._variances) < _FEWEST_LESSONS or not math.isfinite(sum(deficits)):
            return False
        variance = max(fmean(self._variances), _variance(deficits))
        doubt = math.sqrt(variance * (1 / len(deficits) - 1 / n_folds))
        return doubt > 0 and fmean(deficits) > _DEVIATIONS * doubt + self._context.resolution


def _variance(values: list[float]) -> float:
    centre = fmean(values)
    return sum((value - centre) ** 2 for value in values) / max(len(values) - 1, 1)
