"""Bit-flip mutation, which can balance adding against dropping and learn which flips cost least."""

import math
from array import array
from collections.abc import Callable, Container
from functools import lru_cache
from random import Random
from typing import Annotated

import numpy as np
from pydantic import Field

from metasearch.engine.bits import to_switches
from metasearch.engine.context import Context
from metasearch.searchers.base import Tune
from metasearch.support.arrays import Floats, Ints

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
#: About a large population, whose members breed again and again.
_MASKS_KEPT = 256


class Mutation:
    """The mutation operator of `Genetic` and `HillClimb`, which document its settings.

    It is *steered* if `balance` or `focus` makes some flips likelier than others.
    """

    def __init__(
        self,
        run: Context,
        rate: float,
        balance: float,
        focus: float,
        unique: bool,
        at_least_one: bool,
    ) -> None:
        n_bits, draw = run.space.n_bits, run.rng.random
        self._rng, self._seen, self._repair = run.rng, run.seen, run.space.repair
        self._unique = unique
        self._uniform_flips = flipper(run.rng, n_bits, rate, at_least_one)
        self._steered = balance > 0 or focus > 1
        #: Whether `learn` is to be told what each change did.
        self.learns = focus > 1
        #: What having each bit adds to the loss, as far as past flips show.
        self._effects = array("d", bytes(8 * n_bits))
        self._one_flip: Callable[[int], int] = lambda _: 1 << int(n_bits * draw())
        if self._steered:
            self._one_flip = _steered_flipper(run.rng, np.frombuffer(self._effects), balance, focus)

    def vary(self, mask: int, mutating: bool, taken: Container[int]) -> int:
        """Return a valid mask: this one, with some bits flipped if it is `mutating`.

        Steering changes which bits they are, not how many. If masks are to be unique, it flips more
        while the mask has been scored or is `taken`.
        """
        one_flip, repair, rng, seen = self._one_flip, self._repair, self._rng, self._seen
        if mutating and (flips := self._uniform_flips()):
            if self._steered:
                count, flips = flips.bit_count(), one_flip(mask)
                while count := count - 1:
                    flips |= one_flip(mask)
            mask ^= flips
        origin = mask = repair(mask, rng)
        tries = _MOST_EXTRA_FLIPS if self._unique else 0
        while tries and (mask in seen or mask in taken):
            mask, tries = repair(mask ^ one_flip(origin), rng), tries - 1
        return mask

    def learn(self, before: int, after: int, change: float) -> None:
        """Share what the known effects leave unexplained among the bits that differ."""
        differing, effects = before ^ after, self._effects
        count = differing.bit_count()
        if not 0 < count <= _MOST_BITS_BLAMED or not math.isfinite(change):
            return
        if count == 1:  # The usual case, without the loops below.
            bit = differing.bit_length() - 1
            effects[bit] += (change if after > before else -change) - effects[bit]
            return
        flips = []
        while differing:
            bit = differing.bit_length() - 1
            differing ^= 1 << bit
            sign = 1.0 if after >> bit & 1 else -1.0
            change -= sign * effects[bit]
            flips.append((bit, sign))
        for bit, sign in flips:
            effects[bit] += sign * change / count


def _steered_flipper(
    rng: Random, effects: Floats, balance: float, focus: float
) -> Callable[[int], int]:
    """Return a function that draws one bit of a mask to flip, the cheapest most often.

    The bits are sorted by their `effects` only now and then: that takes as long as a cheap call.
    """
    n_bits, draw = len(effects), rng.random
    order = shuffled = np.array(rng.sample(range(n_bits), n_bits))
    draws_per_sorting, draws_left = max(8, n_bits // 4), 0
    #: For the masks met since the last sorting, their clear and their set bits, cheapest first.
    sides: tuple[dict[int, Ints], dict[int, Ints]] = {}, {}
    is_set = lru_cache(_MASKS_KEPT)(lambda mask: np.frombuffer(to_switches(mask, n_bits), bool))
    dropping = [(1 - balance) * size / n_bits + balance / 2 for size in range(n_bits + 1)]

    def one_flip(mask: int) -> int:
        nonlocal order, sides, draws_left
        draws_left -= 1
        if draws_left < 0:
            order, sides = shuffled[effects[shuffled].argsort(kind="stable")], ({}, {})
            draws_left = draws_per_sorting
        size = mask.bit_count()
        drops = (draw() < dropping[size] and size > 0) or size == n_bits
        side = sides[drops].get(mask)
        if side is None:
            flags = is_set(mask)[order]
            side = sides[drops][mask] = order[flags][::-1] if drops else order[~flags]
        return 1 << side.item(int(len(side) * draw() ** focus))

    return one_flip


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
