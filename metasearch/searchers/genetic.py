"""A genetic algorithm on DEAP's operators."""

import math
from bisect import bisect_right
from collections.abc import Callable, Generator
from operator import attrgetter
from random import Random
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt

from metasearch.engine.context import Context, Proposals
from metasearch.searchers.base import Density, FlipRate, Searcher, Tune, WarmStart
from metasearch.searchers.deap_operators import drawing_from, tournaments
from metasearch.searchers.mutation import STEERED_STARTS, Balance, Focus, Mutation, Unique


class _Individual:
    """A mask with its `merit`: its negated loss, as DEAP's tournaments maximise."""

    __slots__ = ("mask", "merit")

    def __init__(self, mask: int, loss: float) -> None:
        self.mask = mask
        self.merit = -loss


_MASK, _MERIT = attrgetter("mask"), attrgetter("merit")
#: From a population and a number, so many parents and their children's masks.
_Breed = Callable[[list[_Individual], int], tuple[list[_Individual], list[int]]]
#: A generator of proposals that returns the next population.
_Renewal = Generator[list[int], Any, list[_Individual]]


class Genetic(Searcher):
    """Tournament selection, crossover and bit-flip mutation.

    This is a genetic algorithm on DEAP's operators. Its hall of fame is `Result.hall_of_fame`,
    which never breeds; only `elitism` does that.

    Parameters
    ----------
    population_size : int, default=30
        The number of individuals in a generation.
    crossover_probability : float, default=0.8
        The chance that a pair of parents is crossed.
    mutation_probability : float, default=0.7
        The chance that a child mutates.
    p_mutate : float, default=None
        The chance that a mutation flips each bit. If None, one flip is expected.
    tournament_size : int, default=3
        The number of individuals drawn for each parent's place. The best of them gets it.
    crossover : {"uniform", "one-point", "two-point"}, default="uniform"
        How a pair is crossed.
    elitism : int, default=1
        The number of best individuals that survive unchanged. It has no effect on a steady-state
        search, in which the best always survive.
    stop_after : int, default=None
        The number of generations without gain that end the search. If None, it goes on.
    initial_density : float, default=0.05
        The share of the features in an individual of the first generation. With a start, that
        generation consists of the start and its mutants.
    warm_start : {"none", "forward", "backward", "rfe"}, default="none"
        A searcher that runs first, on half the budget at most; this one goes on from its answer.
        "rfe" is skipped if the objective has no importances.
    replacement : {"generational", "steady-state"}, default="generational"
        Whether children replace all but the elite at once, or pair by pair the worst individuals.
    balance : float, default=0.0
        From 0 to 1. At 1, a flip is as likely to drop a feature as to add one. At 0 all bits are
        alike, so flips mostly add to a small subset.
    focus : float, default=1.0
        From 1 to 10. Above 1, flips favour the features whose earlier flips cost least.
    unique : bool, default=False
        Whether to flip further bits while the subset is one that was scored before.

    Attributes
    ----------
    name : str
        "genetic", its name in configs and on the command line.
    stochastic : bool
        True: the result depends on the seed, and `search` accepts a `start`.

    Examples
    --------
    >>> import metasearch as ms
    >>> objective = ms.Function(lambda mask: mask @ range(-3, 9), 12)
    >>> ms.search(objective, ms.Genetic(population_size=20), budget=300).score
    -6.0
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
        mutation = Mutation(
            run, self.p_mutate, self.balance, self.focus, self.unique, at_least_one=False
        )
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
        """Return the first generation: the starts and their mutants, or else random masks."""
        space, rng = run.space, run.rng
        starts = run.starts or ([] if run.start is None else [run.start])
        masks = starts[: self.population_size]
        while len(masks) < self.population_size:
            if starts:
                masks.append(mutation.vary(starts[len(masks) % len(starts)], True, masks))
            else:
                masks.append(mutation.vary(space.sample(rng, self.initial_density), False, masks))
        return masks

    def _generation(
        self, run: Context, population: list[_Individual], breed: _Breed, mutation: Mutation
    ) -> _Renewal:
        """Replace all but the elite by children."""
        n_elite = min(self.elitism, len(population) - 1)
        elite = sorted(population, key=_MERIT, reverse=True)[:n_elite]
        parents, children = breed(population, len(population) - n_elite)
        masks = [*children, *map(_MASK, elite)]
        run.populations.record(masks)
        losses = yield masks
        if mutation.learns:
            for parent, child, loss in zip(parents, children, losses, strict=False):
                if child != parent.mask:
                    mutation.learn(parent.mask, child, loss + parent.merit)
        return list(map(_Individual, masks, losses))

    def _steady_steps(
        self, run: Context, population: list[_Individual], breed: _Breed, mutation: Mutation
    ) -> _Renewal:
        """Breed a generation's worth of children, of which all but the worst can breed at once."""
        population.sort(key=_MERIT)
        merits = list(map(_MERIT, population))
        for _ in range(len(population) // 2):
            parents, children = breed(population, 2)
            losses = yield children
            for which in 0, 1:
                parent, child, loss = parents[which], children[which], losses[which]
                if mutation.learns:
                    mutation.learn(parent.mask, child, loss + parent.merit)
                if place := bisect_right(merits, -loss):  # Otherwise the child is the worst.
                    population.insert(place, _Individual(child, loss))
                    merits.insert(place, -loss)
                    del population[0], merits[0]
        run.populations.record(list(map(_MASK, population)))
        return population

    def _breeder(self, run: Context, mutation: Mutation) -> _Breed:
        """Return the function that selects parents, crosses them and mutates their children."""
        rng, draw, vary = run.rng, run.rng.random, mutation.vary
        select, size = tournaments(rng, self.population_size), self.tournament_size
        cross = self._crossover(rng, run.space.n_bits)
        crossing, mutating = self.crossover_probability, self.mutation_probability

        def breed(population: list[_Individual], count: int) -> tuple[list[_Individual], list[int]]:
            parents = select(population, count, size, "merit")
            masks = list(map(_MASK, parents))
            for right in range(1, count, 2):
                if draw() < crossing and (differing := masks[right - 1] ^ masks[right]):
                    exchanged = cross(differing)
                    masks[right - 1] ^= exchanged
                    masks[right] ^= exchanged
            children: list[int] = []
            for mask in masks:
                children.append(vary(mask, draw() < mutating, children))
            return parents, children

        return breed

    def _crossover(self, rng: Random, n_bits: int) -> Callable[[int], int]:
        """Return a function from the bits in which two parents differ to those they exchange."""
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
