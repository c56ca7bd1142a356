"""Bit-flip mutation, which can balance adding against dropping and learn which flips cost least."""

import math
from collections.abc import Callable, Container
from random import Random
from typing import Annotated

import numpy as np
from pydantic import Field

from metasearch.engine.bits import to_switches
from metasearch.engine.context import Context
from metasearch.searchers.base import Tune

Balance = Annotated[
    float,
    Field(ge=0, le=1, description="1 makes a flip as likely to drop a feature as to add one"),
    Tune(0, 1),
]
Focus = Annotated[
    float,
    Field(ge=1, le=10, description="preference for flips that cost little; 1 draws all alike"),
    Tune(1, 5),
]
Unique = Annotated[
    bool,
    Field(description="flip further bits until the subset is one that was never scored"),
    Tune(choices=(False, True)),
]

#: Steered mutation from a nearly empty and from a half-full start. Studies begin with these.
STEERED_STARTS = tuple(
    {"balance": 0.5, "focus": 2.5, "unique": True, "initial_density": density}
    for density in (0.05, 0.5)
)

#: Flips in search of a new subset, before a repeat is let through.
_MOST_EXTRA_FLIPS = 8
#: A change is not put down to single bits if more than this many differ.
_MOST_BITS_BLAMED = 4


class Mutation:
    """The mutation operator of `Genetic` and `HillClimb`, which document its settings.

    It is *steered* if `balance` or `focus` makes some flips likelier than others.
    """

    def __init__(
        self, run: Context, rate: float, balance: float, focus: float, at_least_one: bool
    ) -> None:
        self._run, self._balance, self._focus = run, balance, focus
        self._n_bits = n_bits = run.space.n_bits
        self._uniform_flips = flipper(run.rng, n_bits, rate, at_least_one)
        self._steered = balance > 0 or focus > 1
        #: What having each bit adds to the loss, as far as past flips show.
        self._effects = [0.0] * n_bits
        self._shuffled = np.array(run.rng.sample(range(n_bits), n_bits) if self._steered else [])
        self._by_effect = self._shuffled
        self._sides: dict[int, tuple[list[int], list[int]]] = {}
        self._draws_until_sorting = 0

    def flips(self, mask: int) -> int:
        """Draw the bits to flip. Steering changes which they are, not how many."""
        flips = self._uniform_flips()
        if not self._steered:
            return flips
        steered = 0
        for _ in range(flips.bit_count()):
            steered |= self._one_flip(mask)
        return steered

    def make_new(self, mask: int, taken: Container[int] = ()) -> int:
        """Return the valid `mask`, or one nearby if it has been scored or is `taken`."""
        run, origin = self._run, mask
        for _ in range(_MOST_EXTRA_FLIPS):
            if mask not in run.seen and mask not in taken:
                break
            mask = run.space.repair(mask ^ self._one_flip(origin), run.rng)
        return mask

    def learn(self, before: int, after: int, change: float) -> None:
        """Share what the known effects leave unexplained among the bits that differ."""
        differing = before ^ after
        count = differing.bit_count()
        if self._focus == 1 or not 0 < count <= _MOST_BITS_BLAMED or not math.isfinite(change):
            return
        effects, flips = self._effects, []
        while differing:
            bit = differing.bit_length() - 1
            differing ^= 1 << bit
            sign = 1 if after >> bit & 1 else -1
            change -= sign * effects[bit]
            flips.append((bit, sign))
        for bit, sign in flips:
            effects[bit] += sign * change / count

    def _one_flip(self, mask: int) -> int:
        """Draw a single bit to flip, as a mask."""
        draw = self._run.rng.random
        if not self._steered:
            return 1 << int(self._n_bits * draw())
        inside, outside = self._cheapest_first(mask)
        dropping = (1 - self._balance) * len(inside) / self._n_bits + self._balance / 2
        side = (inside if draw() < dropping else outside) or inside or outside
        return 1 << side[int(len(side) * draw() ** self._focus)]

    def _cheapest_first(self, mask: int) -> tuple[list[int], list[int]]:
        """Return the bits that are set and those that are not, each with the cheapest flip first.

        The order is renewed only now and then, as sorting takes longer than a cheap call.
        """
        self._draws_until_sorting -= 1
        if self._draws_until_sorting < 0:
            effects = np.array(self._effects)[self._shuffled]
            self._by_effect = self._shuffled[effects.argsort(kind="stable")]
            self._draws_until_sorting = max(8, self._n_bits // 4)
            self._sides.clear()
        if mask not in self._sides:
            order = self._by_effect
            chosen = np.frombuffer(to_switches(mask, self._n_bits), bool)[order]
            self._sides[mask] = order[chosen][::-1].tolist(), order[~chosen].tolist()
        return self._sides[mask]


def flipper(rng: Random, n_bits: int, rate: float, at_least_one: bool) -> Callable[[], int]:
    """Return a function that draws masks in which each bit is set with chance `rate`.

    It skips from flip to flip, and so needs no draw for each bit.
    """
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
