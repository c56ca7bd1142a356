"""DEAP's operators, drawing from a run's own generator.

DEAP has no public way to pass one, so this leans on its operators using the module global `random`,
and on tournaments drawing by `selRandom`.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, repeat
from operator import gt
from random import Random
from types import FunctionType
from typing import Any


def drawing_from(rng: Random, operator: Any, **helpers: Any) -> Callable[..., Any]:
    """Return a copy of a DEAP operator that sees `rng` as its `random` module.

    Seeding the real module would disturb the caller's draws, and other threads would disturb ours.
    `helpers` replace the functions of those names that it calls.
    """
    namespace = operator.__globals__ | {"random": rng}
    for name, member in operator.__globals__.items():
        if isinstance(member, FunctionType) and member.__globals__ is operator.__globals__:
            namespace[name] = FunctionType(member.__code__, namespace, name, member.__defaults__)
    namespace.update(helpers)
    return namespace[operator.__name__]


def tournaments(rng: Random, population_size: int) -> Callable[..., Any]:
    """Return DEAP's `selTournament` for populations of this size.

    It meets the aspirants that `rng.choice` would draw, but no Python runs to draw them.
    """
    from deap import tools

    draws = map(rng.getrandbits, repeat(population_size.bit_length()))
    places = filter(partial(gt, population_size), draws)

    def aspirants(individuals: list, count: int) -> Iterator[Any]:
        return map(individuals.__getitem__, islice(places, count))

    return drawing_from(rng, tools.selTournament, selRandom=aspirants)
