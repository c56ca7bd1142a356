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
    """A mark on a searcher's field that lets `tune` tune it, over a range or among choices.

    Put it in the field's annotation: ``name: Annotated[TYPE, Tune(...)] = DEFAULT``.

    Parameters
    ----------
    low : float, default=0.0
        The lower end of the range. The values are whole numbers if the field is an `int`.
    high : float, default=1.0
        The upper end of the range, above `low`.
    log : bool, default=False
        Whether to draw values on a logarithmic scale. `low` must then be above 0.
    choices : sequence, default=()
        The values to choose among, in place of a range. It goes with no other argument.
    per_bit : bool, default=False
        Whether the field is a rate per bit. `low` and `high` are then expected numbers of flips,
        and a config rescales the rate to the width of the problem that it is used on.

    Examples
    --------
    >>> from typing import Annotated
    >>> import metasearch as ms
    >>> class Cooling(ms.Searcher):
    ...     temperature: Annotated[float, ms.Tune(0.01, 10, log=True)] = 1.0
    ...     schedule: Annotated[str, ms.Tune(choices=["linear", "geometric"])] = "linear"
    >>> Cooling(temperature=0.5)
    Cooling(temperature=0.5, schedule='linear')
    """

    low: float = 0.0
    high: float = 1.0
    log: bool = False
    choices: Sequence[Any] = ()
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


# Settings that several searchers have.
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
    """Yield a type annotation, and all the types and marks within it."""
    yield annotation
    for argument in get_args(annotation):
        yield from parts_of(argument)


#: Every searcher class that has been defined, by name: a config names one, and imports nothing.
DEFINED_SEARCHERS: dict[str, type["Searcher"]] = {}


class Searcher(BaseModel):
    """The base class of all searchers: a frozen model of settings, with a method `propose`.

    To write your own, subclass it, declare its settings as pydantic fields with defaults, and
    define `propose`. The fields that are marked with `Tune` are tuned. A config holds only the
    searcher's name and settings, so define the class before you load its config.

    Attributes
    ----------
    name : str
        The name by which configs and studies refer to the class. By default it is the class's name
        in lower case. Set it in the class without an annotation, as `name = "mine"`, since it is
        not a setting. The built-in searchers' names are taken.
    stochastic : bool, default=True
        Whether the result varies with the seed. Write `stochastic = False` in a subclass that draws
        nothing and has a fixed starting point: `search` then refuses a `start`, and its losses are
        never estimates.

    Examples
    --------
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

    name: ClassVar[str]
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
        if not (cls.name in DEFINED_SEARCHERS and is_built_in(DEFINED_SEARCHERS[cls.name])):
            DEFINED_SEARCHERS[cls.name] = cls

    def __hash__(self) -> int:
        """Hash the settings that can be hashed: a user's setting may be a list."""
        return hash((self.name, *(value for _, value in self if isinstance(value, Hashable))))

    def __setstate__(self, state: dict[Any, Any]) -> None:
        """Unpickle, with defaults for the settings that an earlier release did not have."""
        defaults = {name: field.default for name, field in type(self).model_fields.items()}
        super().__setstate__(state | {"__dict__": defaults | state["__dict__"]})

    def propose(self, run: Context) -> Proposals:
        """Propose subsets and receive their losses, as a generator: ``losses = yield masks``.

        `search` and `tune` call this once for each run. The run loop scores the masks, remembers
        the best, and closes the generator when the budget is spent, so it may loop for ever. It
        may also return, which ends the search. A searcher is frozen: keep state in local variables.

        A *mask* is an integer with a bit for each free feature or group, so ``mask ^ (1 << k)``
        flips choice `k`. Kept and dropped features have no bit.

        A *loss* is the score with the sign that makes lower better, plus any penalty per feature.
        It is infinite if the score is NaN or infinite. Under cross-validation with `race`, the loss
        of a subset that is clearly not the best may be an estimate.

        Parameters
        ----------
        run : Context
            The state of the run. Read it, and do not change it.

            - ``run.space.n_bits``: the width of a mask.
            - ``run.space.sample(rng, density)``: a random valid mask, in which each bit is set
              with about that chance.
            - ``run.space.repair(mask, rng)``: the mask if it is valid, or a valid one near it.
            - ``run.rng``: a `random.Random`. Draw only from this, so that a seed gives one result.
            - ``run.start``: the mask to start from, or None if the searcher is to choose.
            - ``run.budget``, ``run.calls``: the calls allowed, and those spent so far.
            - ``run.seen``: a dict of the loss of each mask that has been scored.

        Yields
        ------
        list of int
            One or more masks. The `yield` evaluates to a list of their losses, in the same order.
            A new mask costs one call. A repeat is free, but some 10,000 in a row end the search.
            Workers share the masks of one list. Yield only valid masks: one that breaks a
            constraint is scored as a valid one near it.

        Examples
        --------
        >>> import metasearch as ms
        >>> class OneFlip(ms.Searcher):
        ...     def propose(self, run):
        ...         space, rng = run.space, run.rng
        ...         here = space.sample(rng, 0.5) if run.start is None else run.start
        ...         [loss] = yield [here]
        ...         while True:
        ...             there = space.repair(here ^ (1 << rng.randrange(space.n_bits)), rng)
        ...             [new_loss] = yield [there]
        ...             if new_loss <= loss:
        ...                 here, loss = there, new_loss
        >>> ms.search(ms.Function(lambda mask: mask @ [3, -1, 4, -2], 4), OneFlip()).features
        ['x1', 'x3']
        """
        raise MetasearchError(f"{type(self).__name__} needs a method `propose(self, run)`.")

    @classmethod
    def _own_seconds(cls, n_bits: int) -> float:
        """Estimate the time that it adds to a call. Raise if it cannot take this width."""
        return 0.0


# What the package asks of a searcher. These are functions, so that users' classes do not get them.


def is_built_in(kind: type[Searcher]) -> bool:
    return kind.__module__.startswith(f"{__package__}.")


def check_name(kind: type[Searcher]) -> None:
    """Refuse a user's class with a built-in name: a config stores nothing but the name."""
    if is_built_in(DEFINED_SEARCHERS.get(kind.name, kind)) != is_built_in(kind):
        raise MetasearchError(f"The name {kind.name!r} is taken. Give your searcher another.")


def tunable_settings(kind: type[Searcher]) -> dict[str, Tune]:
    """Return the `Tune` mark of each field that has one, by the field's name."""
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
        if not tune.per_bit:
            continue
        if (rate := getattr(searcher, name)) is None:
            rates[name] = min(0.5, 1 / n_bits)
        elif tuned_bits not in (None, n_bits):
            rates[name] = min(max(rate, 0.5), rate * tuned_bits / n_bits)
    return searcher.model_copy(update=rates)
