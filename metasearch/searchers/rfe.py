"""Recursive feature elimination (Guyon et al. 2002)."""

from typing import Annotated

from pydantic import Field

from metasearch.engine.bits import from_indices
from metasearch.engine.context import Context, Proposals, Rank
from metasearch.searchers.base import Searcher, Tune
from metasearch.support.errors import MetasearchError


class RFE(Searcher):
    """Fit, remove the least important features, and repeat. Each ranking costs one call.

    This is recursive feature elimination (Guyon et al. 2002). It needs an objective with
    importances, such as `OLS` or a model with `feature_importances_` or coefficients. It ranks all
    features first, so it also fits subsets above `max_features`, which are charged and never win.

    Parameters
    ----------
    step : float, default=0.2
        The share of the remaining features that each step removes, between 0 and 1. A step removes
        at least one.

    Attributes
    ----------
    name : str
        "rfe", its name in configs and on the command line.
    stochastic : bool
        False: it has a fixed starting point, so `search` refuses a `start`.

    Examples
    --------
    >>> import metasearch as ms
    >>> from sklearn.datasets import load_diabetes
    >>> objective = ms.OLS(*load_diabetes(return_X_y=True, as_frame=True))
    >>> ms.search(objective, ms.RFE(step=0.1)).features
    ['sex', 'bmi', 'bp', 's1', 's2', 's5']
    """

    name = "rfe"
    stochastic = False

    step: Annotated[
        float,
        Field(gt=0, lt=1, description="share of the features removed at each step"),
        Tune(0.02, 0.5, log=True),
    ] = 0.2

    def propose(self, run: Context) -> Proposals:
        if not run.can_rank:
            raise MetasearchError(
                "rfe needs a model with importances or coefficients, and this objective has "
                "neither. Choose another searcher."
            )
        space = run.space
        alive = list(range(space.n_bits))
        while alive:
            mask = from_indices(alive)
            if space.size(mask) < space.min_features or run.calls + 1 >= run.budget:
                break
            importances = yield Rank(mask)
            alive.sort(key=lambda bit: -importances[bit])
            remaining = len(alive) - max(1, round(self.step * len(alive)))
            fitting = self._most_that_fit(run, alive)
            # Do not step over the largest valid size, and reach it before the calls run out.
            if fitting < len(alive) and (remaining < fitting or run.calls + 1 >= run.budget):
                remaining = fitting
            del alive[remaining:]
        if not run.seen or space.allows(from_indices(alive)):
            yield [space.repair(from_indices(alive), run.rng)]

    @staticmethod
    def _most_that_fit(run: Context, ranked: list[int]) -> int:
        """Return how many of the top-ranked bits stay within `max_features`."""
        size = run.space.n_kept
        for count, bit in enumerate(ranked):
            size += run.space.weights[bit]
            if size > run.space.max_features:
                return count
        return len(ranked)
