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
    """Sample subsets from a normal distribution, and move it toward the better ones.

    This is CMA-ES with margin (Hamano et al. 2022), as `cmaes.CMAwM` implements it. It starts
    again when it has converged, and takes 2,000 features at most.

    Parameters
    ----------
    initial_mean : float, default=0.5
        Each bit's starting mean, from 0 to 1. A feature is chosen if its sample is above 0.5.
    sigma : float, default=1/6
        The starting standard deviation.
    population_size : int, default=None
        The number of samples in a generation, 4 or more. If None, it is 4 + 3 ln(bits).
    warm_start : {"none", "forward", "backward", "rfe"}, default="none"
        A searcher that runs first, on half the budget at most; this one goes on from its answer.
        "rfe" is skipped if the objective has no importances.

    Attributes
    ----------
    name : str
        "cma-es", its name in configs and on the command line.
    stochastic : bool
        True: the result depends on the seed, and `search` accepts a `start`.

    Examples
    --------
    >>> import metasearch as ms
    >>> objective = ms.Function(lambda mask: mask @ range(-3, 9), 12)
    >>> ms.search(objective, ms.CMAES(sigma=0.2), budget=300).score
    -6.0
    """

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
        self._own_seconds(space.n_bits)  # It refuses a space that is too wide.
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
