"""CMA-ES with margin (Hamano et al. 2022), from the cmaes package."""

from typing import Annotated

import numpy as np
from pydantic import Field

from metasearch.engine.bits import from_flags, to_flags
from metasearch.engine.context import Context, Proposals
from metasearch.searchers.base import Searcher, Tune, WarmStart
from metasearch.support.errors import MetasearchError
from metasearch.support.threads import one_blas_thread

#: Each generation factorises a covariance matrix of this side.
MAX_BITS = 2000


class CMAES(Searcher):
    """Sample subsets from a normal distribution, and move it toward the better ones."""

    name = "cma-es"

    initial_mean: Annotated[
        float,
        Field(ge=0, le=1, description="each bit's starting mean; a sample above 0.5 is in"),
        Tune(0.1, 0.6),
    ] = 0.5
    sigma: Annotated[
        float, Field(gt=0, le=10, description="starting spread"), Tune(0.05, 0.5, log=True)
    ] = 1 / 6
    population_size: Annotated[
        Annotated[int, Field(ge=4, le=100_000)] | None,
        Field(description="samples in a generation; by default 4 + 3 ln(bits)"),
    ] = None
    warm_start: WarmStart = "none"

    @classmethod
    def _own_seconds(cls, n_bits: int) -> float:
        if n_bits > MAX_BITS:
            raise MetasearchError(f"cma-es takes {MAX_BITS:,} features at most. Use anneal.")
        return 1e-4 + 2.5e-8 * n_bits**2

    def propose(self, run: Context) -> Proposals:
        from cmaes import CMAwM

        space = run.space
        self._own_seconds(space.n_bits)
        width = max(space.n_bits, 2)  # The library needs two dimensions.
        mean = np.full(width, self.initial_mean)
        if run.start is not None:
            yield [run.start]
            mean = np.clip(0.5 + 2 * self.sigma * (2.0 * to_flags(run.start, width) - 1), 0, 1)
        # The import may have loaded a BLAS that the run's own limit has not met.
        with one_blas_thread():
            while True:
                optimiser = CMAwM(
                    mean=mean.copy(),
                    sigma=self.sigma,
                    bounds=np.tile([0.0, 1.0], (width, 1)),
                    steps=np.ones(width),
                    seed=run.rng.getrandbits(32),
                    population_size=self.population_size,
                )
                while True:
                    samples = [optimiser.ask() for _ in range(optimiser.population_size)]
                    masks = [from_flags(rounded > 0.5) & space.full for rounded, _ in samples]
                    masks = [space.repair(mask, run.rng) for mask in masks]
                    losses = yield masks
                    if run.feasibility:  # Among masks without a score, the less risky lead.
                        risks = [run.feasibility.risk(mask) for mask in masks]
                        losses = np.lexsort([risks, losses]).argsort()
                    # Only the order matters, and ranks are finite where losses may not be.
                    ranks = np.argsort(np.argsort(losses, kind="stable"))
                    optimiser.tell(
                        [(raw, rank) for (_, raw), rank in zip(samples, ranks, strict=True)]
                    )
                    if optimiser.should_stop():
                        break
