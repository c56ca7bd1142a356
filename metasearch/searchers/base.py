"""A searcher is a frozen model of its settings, and a generator: `losses = yield masks`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from metasearch.engine.context import Context, Proposals


@dataclass(frozen=True)
class Tune:
    """Marks a field as tunable, over a range or over choices."""

    low: float = 0.0
    high: float = 1.0
    log: bool = False
    choices: tuple[Any, ...] = ()
    #: The field is a rate per bit, and `low` and `high` are expected numbers of flips.
    per_bit: bool = False


FlipRate = Annotated[
    Annotated[float, Field(gt=0, le=1)] | None,
    Field(description="chance that each bit flips; by default one flip is expected"),
    Tune(0.25, 16, log=True, per_bit=True),
]
Density = Annotated[
    float,
    Field(ge=0, le=1, description="share of the features in a starting subset"),
    Tune(0.005, 0.9, log=True),
]
WarmStart = Annotated[
    Literal["none", "forward", "backward", "rfe"],
    Field(description="a method that runs first, on half the budget at most"),
    Tune(choices=("none", "forward", "rfe")),
]


class Searcher(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: ClassVar[str]
    #: A stochastic searcher uses `run.start`, and its result varies with the seed.
    stochastic: ClassVar[bool] = True

    def _propose(self, run: Context) -> Proposals:
        """Yield lists of valid masks, and receive their losses. The run loop ends the search."""
        raise NotImplementedError

    @classmethod
    def _own_seconds(cls, n_bits: int) -> float:
        """Roughly what it adds to a call beyond the usual. Raises if it cannot take this width."""
        return 0.0

    @classmethod
    def _tunable(cls) -> dict[str, Tune]:
        fields = cls.model_fields.items()
        return {name: m for name, field in fields for m in field.metadata if isinstance(m, Tune)}

    def _rescaled(self, tuned_bits: int | None, n_bits: int) -> Self:
        """With every per-bit rate a number that keeps the expected flips at this width."""
        n_bits = max(n_bits, 1)
        rates = {}
        for name, tune in self._tunable().items():
            if tune.per_bit and (rate := getattr(self, name)) is None:
                rates[name] = min(0.5, 1 / n_bits)
            elif tune.per_bit and tuned_bits not in (None, n_bits):
                rates[name] = min(max(rate, 0.5), rate * tuned_bits / n_bits)
        return self.model_copy(update=rates)


def flipper(rng: Random, n_bits: int, rate: float, at_least_one: bool) -> Callable[[], int]:
    """Draws masks in which each bit is set with chance `rate`, by skipping from flip to flip."""
    if rate == 1:
        return lambda: (1 << n_bits) - 1
    per_log_miss = 1 / math.log1p(-rate)
    any_flip = -math.expm1(n_bits / per_log_miss) if at_least_one else 1.0
    draw, log1p = rng.random, math.log1p

    def flips() -> int:
        mask = 0
        bit = int(log1p(-draw() * any_flip) * per_log_miss)
        while bit < n_bits:
            mask |= 1 << bit
            bit += 1 + int(log1p(-draw()) * per_log_miss)
        return mask

    return flips
