"""A searcher is a frozen model of its settings, and a generator: `losses = yield masks`."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

from metasearch.engine.context import Context, Proposals
from metasearch.support.errors import MetasearchError


@dataclass(frozen=True)
class Tune:
    """Marks a searcher's field as tunable, from `low` to `high` or over `choices`."""

    low: float = 0.0
    high: float = 1.0
    log: bool = False
    choices: Sequence[Any] = ()
    #: The field is a rate per bit, and `low` and `high` are expected numbers of flips.
    per_bit: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "choices", tuple(self.choices))
        if self.choices and (self.low, self.high, self.log, self.per_bit) != (0, 1, False, False):
            raise MetasearchError("Tune takes a range or choices, not both.")
        if not -math.inf < self.low < self.high < math.inf or (self.log and self.low <= 0):
            raise MetasearchError(
                f"Tune needs low below high, and above 0 on a log scale, not {self.low} to "
                f"{self.high}."
            )


FlipRate = Annotated[
    Annotated[float, Field(gt=0, le=1)] | None,
    Field(description="chance that each bit flips; by default one flip is expected"),
    Tune(0.25, 16, log=True, per_bit=True),
]
Density = Annotated[
    float,
    Field(ge=0, le=1, description="share of the features in a starting subset"),
    Tune(0.01, 0.9),
]
WarmStart = Annotated[
    Literal["none", "forward", "backward", "rfe"],
    Field(description="a method that runs first, on half the budget at most"),
    Tune(choices=("none", "forward", "rfe")),
]


def parts_of(annotation: Any) -> Iterator[Any]:
    """A type, and all the types and marks within it."""
    yield annotation
    for argument in get_args(annotation):
        yield from parts_of(argument)


#: Every searcher class that has been defined, by name: a config names one, and imports nothing.
DEFINED: dict[str, type["Searcher"]] = {}


class Searcher(BaseModel):
    """The base of all searchers. Fields are settings, and those marked with `Tune` are tuned.

    >>> from typing import Annotated
    >>> import metasearch as ms
    >>> class Draws(ms.Searcher):
    ...     density: Annotated[float, ms.Tune(0.1, 0.9)] = 0.5
    ...
    ...     def propose(self, run):
    ...         while True:
    ...             [loss] = yield [run.space.sample(run.rng, self.density)]
    >>> ms.search(ms.Function(sum, 4), Draws(), budget=15).score
    1.0
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    #: By default the class's name in lower case.
    name: ClassVar[str]
    #: A stochastic searcher uses `run.start`, and its result varies with the seed.
    stochastic: ClassVar[bool] = True
    #: Changes to the defaults that a study tries before it draws any.
    _first_tries: ClassVar[Sequence[dict[str, Any]]] = ()
    _tunable: ClassVar[dict[str, Tune]] = {}

    @classmethod
    def __pydantic_init_subclass__(cls, **keywords: Any) -> None:
        super().__pydantic_init_subclass__(**keywords)
        cls.name = vars(cls).get("name", cls.__name__.lower())
        for name, field in cls.model_fields.items():
            if isinstance(field.default, Tune):
                raise MetasearchError(
                    f"Tune is a mark, not a value. Write `{name}: Annotated[TYPE, Tune(...)] = "
                    "DEFAULT`."
                )
        marks = [
            (name, mark)
            for name, field in cls.model_fields.items()
            for mark in (*parts_of(field.annotation), *field.metadata)
        ]
        cls._tunable = {name: mark for name, mark in marks if isinstance(mark, Tune)}
        # A notebook may define a class again, but a built-in name is never taken over.
        if not (cls.name in DEFINED and is_built_in(DEFINED[cls.name])):
            DEFINED[cls.name] = cls

    def __hash__(self) -> int:
        """A user's setting may be a list."""
        return hash((self.name, *(value for _, value in self if isinstance(value, Hashable))))

    def __setstate__(self, state: dict[Any, Any]) -> None:
        """A pickle from an earlier release lacks the newer settings."""
        defaults = {name: field.default for name, field in type(self).model_fields.items()}
        super().__setstate__(state | {"__dict__": defaults | state["__dict__"]})

    def propose(self, run: Context) -> Proposals:
        """Yield lists of masks, and receive their losses. The run loop ends the search."""
        raise MetasearchError(f"{type(self).__name__} needs a method `propose(self, run)`.")

    @classmethod
    def _own_seconds(cls, n_bits: int) -> float:
        """Roughly what it adds to a call beyond the usual. Raises if it cannot take this width."""
        return 0.0


# What the package asks of a searcher. These are functions, so that users' classes do not get them.


def is_built_in(kind: type[Searcher]) -> bool:
    return kind.__module__.startswith(f"{__package__}.")


def check_name(kind: type[Searcher]) -> None:
    """Refuse a user's class with a built-in name: a config stores nothing but the name."""
    if is_built_in(DEFINED.get(kind.name, kind)) != is_built_in(kind):
        raise MetasearchError(f"The name {kind.name!r} is taken. Give your searcher another.")


def tunable_settings(kind: type[Searcher]) -> dict[str, Tune]:
    return kind._tunable


def first_tries(kind: type[Searcher]) -> Sequence[dict[str, Any]]:
    """Return the changes to the default settings that a study tries before it draws any."""
    return kind._first_tries


def seconds_per_call(kind: type[Searcher], n_bits: int) -> float:
    """Estimate the time that the searcher adds to a call. Raises if it cannot take this width."""
    return kind._own_seconds(n_bits)


def rescaled(searcher: Searcher, tuned_bits: int | None, n_bits: int) -> Searcher:
    """Return the searcher with per-bit rates that keep the expected flips at this width."""
    n_bits = max(n_bits, 1)
    rates = {}
    for name, tune in searcher._tunable.items():
        if tune.per_bit and (rate := getattr(searcher, name)) is None:
            rates[name] = min(0.5, 1 / n_bits)
        elif tune.per_bit and tuned_bits not in (None, n_bits):
            rates[name] = min(max(rate, 0.5), rate * tuned_bits / n_bits)
    return searcher.model_copy(update=rates)
