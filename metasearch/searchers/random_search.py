"""The floor that every other searcher has to beat."""

from metasearch.engine.context import Context, Proposals
from metasearch.searchers.base import Density, Searcher, WarmStart


class RandomSearch(Searcher):
    """Independent random subsets."""

    name = "random"

    initial_density: Density = 0.5
    warm_start: WarmStart = "none"

    def propose(self, run: Context) -> Proposals:
        if run.start is not None:
            yield [run.start]
        while True:
            yield [run.space.sample(run.rng, self.initial_density) for _ in range(32)]
