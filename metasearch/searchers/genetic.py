"""A generational genetic algorithm on DEAP's operators."""

import math
from collections.abc import Callable
from heapq import nlargest
from operator import attrgetter
from random import Random
from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from metasearch.engine.context import Context, Proposals
from metasearch.searchers.base import Density, FlipRate, Searcher, Tune, WarmStart, flipper
from metasearch.searchers.deap_operators import drawing_from


class _Individual:
    __slots__ = ("mask", "merit")

    def __init__(self, mask: int, loss: float) -> None:
        self.mask = mask
        self.merit = -loss


class Genetic(Searcher):
    """Tournament selection, crossover and bit-flip mutation.

    The hall of fame is `Result.hall_of_fame`. It never breeds; only `elitism` does that.
    """

    name = "genetic"

    population_size: Annotated[
        int,
        Field(ge=2, le=100_000, description="individuals in a generation"),
        Tune(6, 300, log=True),
    ] = 30
    crossover_probability: Annotated[
        float, Field(ge=0, le=1, description="chance that a pair is crossed"), Tune(0, 1)
    ] = 0.8
    mutation_probability: Annotated[
        float, Field(ge=0, le=1, description="chance that an individual mutates"), Tune(0.1, 1)
    ] = 0.7
    p_mutate: FlipRate = None
    tournament_size: Annotated[
        int, Field(ge=1, le=1000, description="rivals for each parent's place"), Tune(2, 10)
    ] = 3
    crossover: Annotated[
        Literal["uniform", "one-point", "two-point"],
        Field(description="how a pair is crossed"),
        Tune(choices=("uniform", "one-point", "two-point")),
    ] = "uniform"
    elitism: Annotated[
        int, Field(ge=0, description="best individuals that survive unchanged"), Tune(0, 4)
    ] = 1
    stop_after: Annotated[
        PositiveInt | None, Field(description="generations without gain that end the search")
    ] = None
    initial_density: Density = 0.05
    warm_start: WarmStart = "none"

    def _propose(self, run: Context) -> Proposals:
        from deap import tools

        space, rng = run.space, run.rng
        assert self.p_mutate is not None
        select = drawing_from(rng, tools.selTournament)
        cross = self._crossover(rng, space.n_bits)
        flips = flipper(rng, space.n_bits, self.p_mutate, at_least_one=False)
        n_elite = min(self.elitism, self.population_size - 1)

        if run.start is None:
            masks = [space.sample(rng, self.initial_density) for _ in range(self.population_size)]
        else:
            relatives = range(self.population_size - 1)
            masks = [run.start] + [space.repair(run.start ^ flips(), rng) for _ in relatives]
        best, idle = math.inf, 0
        while True:
            run.populations.record(masks)
            losses = yield masks
            idle = 0 if min(losses) < best - run.resolution else idle + 1
            best = min(best, *losses)
            if idle == self.stop_after:
                return
            population = list(map(_Individual, masks, losses))
            parents = select(population, len(masks) - n_elite, self.tournament_size, "merit")
            masks = [parent.mask for parent in parents]
            for right in range(1, len(masks), 2):
                differing = masks[right - 1] ^ masks[right]
                if rng.random() < self.crossover_probability and differing:
                    exchanged = cross(differing)
                    masks[right - 1] ^= exchanged
                    masks[right] ^= exchanged
            masks = [
                space.repair(
                    mask ^ flips() if rng.random() < self.mutation_probability else mask, rng
                )
                for mask in masks
            ]
            masks += [elite.mask for elite in nlargest(n_elite, population, attrgetter("merit"))]

    def _crossover(self, rng: Random, n_bits: int) -> Callable[[int], int]:
        """A function from the bits in which two parents differ to those that they exchange."""
        from deap import tools

        if self.crossover == "uniform" or n_bits == 1:
            # What cxUniform does at 0.5, in one draw rather than one per gene.
            return lambda differing: differing & rng.getrandbits(n_bits)
        operator = tools.cxOnePoint if self.crossover == "one-point" else tools.cxTwoPoint
        mate = drawing_from(rng, operator)
        zeros, ones = b"0" * n_bits, b"1" * n_bits
        return lambda differing: (
            differing & int(mate(bytearray(zeros), bytearray(ones))[0][::-1], 2)
        )
