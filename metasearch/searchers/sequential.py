"""Forward selection and backward elimination, plain or floating (Pudil et al. 1994)."""

import math
from collections.abc import Generator
from typing import Annotated, Any

from pydantic import Field

from metasearch.engine.bits import to_indices
from metasearch.engine.context import Context, Proposals
from metasearch.searchers.base import Searcher, Tune

#: A mask and its loss, which is infinite for an invalid mask.
_Position = tuple[int, float]


class _Sequential(Searcher):
    """The settings and the walk that `Forward` and `Backward` share."""

    stochastic = False

    floating: Annotated[
        bool,
        Field(description="after each step, step back while that beats the best of that size"),
        Tune(choices=(False, True)),
    ] = False
    patience: Annotated[
        int, Field(ge=0, description="steps without gain to take before stopping"), Tune(0, 10)
    ] = 0

    def _walk(self, run: Context, position: _Position, adding: bool) -> Proposals:
        """Take the best step in one direction, again and again, until patience runs out."""
        best_of_size = {position[0].bit_count(): position[1]}
        best, smallest, idle = position[1], position[0].bit_count(), 0
        while idle <= self.patience and (step := (yield from _best_step(run, position[0], adding))):
            position = step
            size = position[0].bit_count()
            best_of_size[size] = min(position[1], best_of_size.get(size, math.inf))
            while self.floating and (step := (yield from _best_step(run, position[0], not adding))):
                size = step[0].bit_count()
                if not step[1] < best_of_size.get(size, -math.inf) - run.resolution:
                    break
                position, best_of_size[size] = step, step[1]
            # Ties go to fewer features, so on the way down a tie at a new size is a gain too.
            tied = position[1] <= best + run.resolution and position[0].bit_count() < smallest
            gained = position[1] < best - run.resolution or tied or best == math.inf
            idle = 0 if gained else idle + 1
            smallest = min(smallest, position[0].bit_count())
            best = min(best, position[1])


class Forward(_Sequential):
    """Add the feature that helps most, until none helps.

    This is forward selection. Each step costs a call for every feature that is not yet chosen.

    Parameters
    ----------
    floating : bool, default=False
        Whether to remove features again after each step, while that beats the best subset of the
        size reached (Pudil et al. 1994).
    patience : int, default=0
        The number of steps without gain to take before stopping.

    Attributes
    ----------
    name : str
        "forward", its name in configs and on the command line.
    stochastic : bool
        False: it has a fixed starting point, so `search` refuses a `start`.

    Examples
    --------
    >>> import metasearch as ms
    >>> from sklearn.datasets import load_diabetes
    >>> objective = ms.OLS(*load_diabetes(return_X_y=True, as_frame=True))
    >>> ms.search(objective, ms.Forward()).features
    ['sex', 'bmi', 'bp', 's1', 's2', 's5']
    """

    name = "forward"

    def propose(self, run: Context) -> Proposals:
        start = yield from _smallest_start(run)
        [loss] = (yield [start]) if run.space.allows(start) else [math.inf]
        yield from self._walk(run, (start, loss), adding=True)


class Backward(_Sequential):
    """Remove the feature that is missed least, until all are missed.

    This is backward elimination. Each step costs a call for every feature that is still chosen. If
    the full set breaks a constraint, it starts from the largest subset that forward steps reach.

    Parameters
    ----------
    floating : bool, default=False
        Whether to add features again after each step, while that beats the best subset of the
        size reached (Pudil et al. 1994).
    patience : int, default=0
        The number of steps without gain to take before stopping.

    Attributes
    ----------
    name : str
        "backward", its name in configs and on the command line.
    stochastic : bool
        False: it has a fixed starting point, so `search` refuses a `start`.

    Examples
    --------
    >>> import metasearch as ms
    >>> from sklearn.datasets import load_diabetes
    >>> objective = ms.OLS(*load_diabetes(return_X_y=True, as_frame=True))
    >>> ms.search(objective, ms.Backward()).features
    ['sex', 'bmi', 'bp', 's1', 's2', 's5']
    """

    name = "backward"

    def propose(self, run: Context) -> Proposals:
        start = run.space.full
        if not run.space.allows(start):
            # Too large to score, so start from the largest subset that forward steps reach.
            start = yield from _smallest_start(run)
            while step := (yield from _best_step(run, start, adding=True)):
                start = step[0]
        [loss] = yield [start]
        yield from self._walk(run, (start, loss), adding=False)


def _smallest_start(run: Context) -> Generator[list[int], Any, int]:
    """Return the empty mask or, if no step from it is valid, a good mask of the least size."""
    space = run.space
    if space.allows(0) or space.steps(0, adding=True):
        return 0
    start = space.repair(0, run.rng)
    for placeholder in to_indices(start):
        if step := (yield from _best_step(run, start ^ 1 << placeholder, adding=True)):
            start = step[0]
    return start


def _best_step(
    run: Context, mask: int, adding: bool
) -> Generator[list[int], Any, _Position | None]:
    """Score the masks with one bit more, or one fewer. Return the best and its loss, if any."""
    neighbours = run.space.steps(mask, adding)
    if not neighbours:
        return None
    losses = yield neighbours
    limit = min(losses) + run.resolution
    return next(step for step in zip(neighbours, losses, strict=True) if step[1] <= limit)
