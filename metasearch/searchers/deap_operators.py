"""DEAP's operators, drawing from a run's own generator.

DEAP has no public way to pass one, so this leans on its operators using the module global `random`.
"""

from collections.abc import Callable
from random import Random
from types import FunctionType
from typing import Any


def drawing_from(rng: Random, operator: Any) -> Callable[..., Any]:
    """Return a copy of a DEAP operator that sees `rng` as its `random` module.

    Seeding the real module would disturb the caller's draws, and other threads would disturb ours.
    """
    namespace = operator.__globals__ | {"random": rng}
    for name, member in operator.__globals__.items():
        if isinstance(member, FunctionType) and member.__globals__ is operator.__globals__:
            namespace[name] = FunctionType(member.__code__, namespace, name, member.__defaults__)
    return namespace[operator.__name__]
