"""Random search: the floor that every other searcher has to beat."""

from metasearch.engine.context import Context, Proposals
from metasearch.searchers.base import Density, Searcher, WarmStart


class RandomSearch(Searcher):
    """Independent random subsets.

    It learns nothing, and serves as the floor that other searchers have to beat.

    Parameters
    ----------
    initial_density : float, default=0.5
        The chance that each feature is in a subset. It applies to all subsets, not just the first.
    warm_start : {"none", "forward", "backward", "rfe"}, default="none"
        A searcher that runs first, on half the budget at most. "rfe" is skipped if the objective
        has no importances.

    Attributes
    ----------
    name : str
        "random", its name in configs and on the command line.
    stochastic : bool
        True: the result depends on the seed, and `search` accepts a `start`.

    Examples
    --------
    >>> import metasearch as ms
    >>> objective = ms.Function(lambda mask: mask @ range(-3, 9), 12)
    >>> ms.search(objective, ms.RandomSearch(initial_density=0.2), budget=50).calls
    50
    """

    name = "random"

    initial_density: Density = 0.5
    warm_start: WarmStart = "none"

    def propose(self, run: Context) -> Proposals:
        if run.start is not None:
            yield [run.start]
        while True:
            yield [run.space.sample(run.rng, self.initial_density) for _ in range(32)]
