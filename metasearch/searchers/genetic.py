"""A genetic algorithm on DEAP's operators."""

import math
from bisect import insort
from collections.abc import Callable, Generator
from heapq import nlargest
from operator import attrgetter
from random import Random
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt

from metasearch.engine.context import Context, Proposals
from metasearch.searchers.base import Density, FlipRate, Searcher, Tune, WarmStart
from metasearch.searchers.deap_operators import drawing_from
from metasearch.searchers.mutation import STEERED_STARTS, Balance, Focus, Mutation, Unique


class _Individual:
    __slots__ = ("mask", "merit")

    def __init__(self, mask: int, loss: float) -> None:
        self.mask = mask
        self.merit = -loss


_MERIT = attrgetter("merit")
#: From a population and a number, so many parents and their children's masks.
_Breed = Callable[[list[_Individual], int], tuple[list[_Individual], list[int]]]
_Renewal = Generator[list[int], Any, list[_Individual]]


class Genetic(Searcher):
    """Tournament selection, crossover and bit-flip mutation.

    The hall of fame is `Result.hall_of_fame`. It never breeds; only `elitism` does that.
    """

    name = "genetic"
    _first_tries = tuple(
        start | {"population_size": 20, "replacement": "steady-state"} for start in STEERED_STARTS
    )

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
    replacement: Annotated[
        Literal["generational", "steady-state"],
        Field(description="children replace all but the elite, or pair by pair the worst"),
        Tune(choices=("generational", "steady-state")),
    ] = "generational"
    balance: Balance = 0.0
    focus: Focus = 1.0
    unique: Unique = False

    def propose(self, run: Context) -> Proposals:
        assert self.p_mutate is not None
        mutation = Mutation(run, self.p_mutate, self.balance, self.focus, at_least_one=False)
        breed = self._breeder(run, mutation)
        renew = self._generation if self.replacement == "generational" else self._steady_steps
        masks = self._founders(run, mutation)
        run.populations.record(masks)
        population = list(map(_Individual, masks, (yield masks)))
        best, idle = math.inf, 0
        while True:
            least = -max(map(_MERIT, population))
            idle = 0 if least < best - run.resolution else idle + 1
            best = min(best, least)
            if idle == self.stop_after:
                return
            population = yield from renew(run, population, breed, mutation)

    def _founders(self, run: Context, mutation: Mutation) -> list[int]:
        """The starts, and then mutants of each in turn."""
        space, rng = run.space, run.rng
        starts = run.starts or ([] if run.start is None else [run.start])
        masks = starts[: self.population_size]
        while len(masks) < self.population_size:
            if starts:
                start = starts[len(masks) % len(starts)]
                mask = space.repair(start ^ mutation.flips(start), rng)
            else:
                mask = space.sample(rng, self.initial_density)
            masks.append(mutation.made_new(mask, masks) if self.unique else mask)
        return masks

    def _generation(
        self, run: Context, population: list[_Individual], breed: _Breed, mutation: Mutation
    ) -> _Renewal:
        elite = nlargest(min(self.elitism, len(population) - 1), population, _MERIT)
        parents, children = breed(population, len(population) - len(elite))
        masks = children + [individual.mask for individual in elite]
        run.populations.record(masks)
        losses = yield masks
        for parent, child, loss in zip(parents, children, losses, strict=False):
            mutation.learn(parent.mask, child, loss + parent.merit)
        return list(map(_Individual, masks, losses))

    def _steady_steps(
        self, run: Context, population: list[_Individual], breed: _Breed, mutation: Mutation
    ) -> _Renewal:
        """A generation's worth of children. Each can breed at once, unless it is the worst."""
        population.sort(key=_MERIT)
        for _ in range(len(population) // 2):
            parents, children = breed(population, 2)
            losses = yield children
            for parent, child, loss in zip(parents, children, losses, strict=True):
                mutation.learn(parent.mask, child, loss + parent.merit)
                insort(population, _Individual(child, loss), key=_MERIT)
                del population[0]
        run.populations.record([individual.mask for individual in population])
        return population

    def _breeder(self, run: Context, mutation: Mutation) -> _Breed:
        from deap import tools

        rng, repair = run.rng, run.space.repair
        select = drawing_from(rng, tools.selTournament)
        cross = self._crossover(rng, run.space.n_bits)

        def breed(population: list[_Individual], count: int) -> tuple[list[_Individual], list[int]]:
            parents = select(population, count, self.tournament_size, "merit")
            masks = [parent.mask for parent in parents]
            for right in range(1, count, 2):
                differing = masks[right - 1] ^ masks[right]
                if rng.random() < self.crossover_probability and differing:
                    exchanged = cross(differing)
                    masks[right - 1] ^= exchanged
                    masks[right] ^= exchanged
            children: list[int] = []
            for mask in masks:
                flips = mutation.flips(mask) if rng.random() < self.mutation_probability else 0
                child = repair(mask ^ flips, rng)
                children.append(mutation.made_new(child, children) if self.unique else child)
            return parents, children

        return breed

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
