"""Local search that remembers what each flip cost, and kicks the cheapest bits when it is stuck."""

import math
from collections.abc import Generator, Sequence
from typing import Any

import numpy as np

from metasearch.engine.bits import from_indices, to_indices
from metasearch.engine.context import Context
from metasearch.searchers.exchanging import flip_with_exchange, is_proposable

#: A generator of proposals that returns the mask that it reached, and its loss.
Climb = Generator[list[int], Any, tuple[int, float]]
#: A flipped mask, its loss, and by how much that differs; 0 for a tie.
_FlipResult = tuple[int, float, float]
#: The patience for kicks grows with their past success, between these multiples of the setting.
_LEAST_PATIENCE, _LEAST_PATIENCE_WITH_SWAPS, _MOST_PATIENCE = 0.05, 0.4, 4.0
_UNKNOWN_VARIANCE = 1e6
#: The shares of the kicks that swap, that take any number of bits, and that flip all they take.
_SWAPPING, _ON_ANY_SCALE, _FLIPPING_ALL = 0.6, 0.3, 0.2


class Climber:
    """The local search of `Linkage`. What it learns about the bits lasts from climb to climb."""

    def __init__(self, run: Context, kick_patience: float, kick_size: float) -> None:
        self._run, self._n_bits = run, run.space.n_bits
        self._kick_patience, self._kick_size = kick_patience, kick_size
        #: What the last flip of each bit changed, whichever way; and what having it adds.
        self._costs, self._effects = [0.0] * self._n_bits, np.zeros(self._n_bits)
        #: The variance of each effect, in units of that of one which was just measured by itself.
        self._variances = np.full(self._n_bits, _UNKNOWN_VARIANCE)
        self._climbs = self._good_kicks = 0

    def climb(self, mask: int, loss: float) -> Climb:
        """Climb to a mask that no flip improves, and that no kick has improved for a while."""
        run, tie = self._run, self._run.resolution
        mask, loss = yield from self._descend(mask, loss, self._shuffled_bits())
        self._climbs += 1
        cheapest, patience, idle = self._cheapest_first(), self._patience(), 0
        while idle < patience:
            taken, flips = self._kick(mask, cheapest)
            [reached] = yield [kicked := run.space.repair(mask ^ flips, run.rng)]
            idle += 1
            if reached < loss - tie:
                self._good_kicks += 1
                mask, loss = yield from self._descend(kicked, reached, taken)
                cheapest, patience, idle = self._cheapest_first(), self._patience(), 0
            elif reached <= loss + tie:
                mask = kicked
        return mask, loss

    def anneal(self, mask: int, loss: float, sweeps: int, temperature: float) -> Climb:
        """Flip all bits in turn, `sweeps` times, accepting gains and ever smaller setbacks.

        The temperature is a share of a typical flip's cost, so the first sweep is greedy.
        """
        order, best, rng = self._shuffled_bits(), (loss, mask), self._run.rng
        for sweep in range(sweeps):
            typical = sorted(self._costs)[self._n_bits // 2]
            heat = temperature * (1 - sweep / sweeps) * typical if typical < math.inf else 0.0
            for bit in order:
                flipped, reached, change = yield from self._try_flip(mask, loss, bit)
                if change <= -heat * math.log(1 - rng.random()):
                    mask, loss = flipped, reached
                    best = min(best, (loss, mask))
        return best[1], best[0]

    def _shuffled_bits(self) -> list[int]:
        return self._run.rng.sample(range(self._n_bits), self._n_bits)

    def _cheapest_first(self) -> list[int]:
        return sorted(self._shuffled_bits(), key=self._costs.__getitem__)

    def _patience(self) -> float:
        """Return the number of kicks without gain after which a climb ends."""
        least = _LEAST_PATIENCE if 0.0 in self._costs else _LEAST_PATIENCE_WITH_SWAPS
        success = (1 + self._good_kicks) / self._climbs**2
        return self._kick_patience * self._n_bits * min(max(success, least), _MOST_PATIENCE)

    def _kick(self, mask: int, cheapest: list[int]) -> tuple[list[int], int]:
        """Draw a kick. Return the bits to look at after it, and the mask of those that it flips.

        It takes all bits whose flips changed nothing, and a few more. That crosses a plateau or a
        shallow valley in one call, and spares the bits that are plainly right. Where there is no
        plateau, it may instead swap two cheap bits, as features often stand in for each other.
        """
        rng, n_neutral = self._run.rng, self._costs.count(0.0)
        if not n_neutral and 0 < mask < self._run.space.full and rng.random() < _SWAPPING:
            sides = ([bit for bit in cheapest if mask >> bit & 1 == side] for side in (0, 1))
            pair = [bits[int(len(bits) * rng.random() ** 2)] for bits in sides]
            return cheapest, from_indices(pair)
        if rng.random() < _ON_ANY_SCALE:
            count = 1 + int(self._n_bits ** rng.random())
        else:
            count = n_neutral + 1 + int(rng.expovariate(1 / self._kick_size))
        flips = from_indices(cheapest[:count])
        if rng.random() >= _FLIPPING_ALL:
            flips &= rng.getrandbits(self._n_bits)
        return cheapest[: max(count, n_neutral + math.ceil(self._kick_size))], flips

    def _descend(self, mask: int, loss: float, bits: Sequence[int]) -> Climb:
        """Flip these bits in turn, keeping gains and ties, until none has gained since its try."""
        untried, turn = len(bits), 0
        while untried:
            flipped, reached, change = yield from self._try_flip(mask, loss, bits[turn % len(bits)])
            turn, untried = turn + 1, len(bits) - 1 if change < 0 else untried - 1
            if change <= 0:
                mask, loss = flipped, reached
        return mask, loss

    def _try_flip(self, mask: int, loss: float, bit: int) -> Generator[list[int], Any, _FlipResult]:
        """Score the mask with this bit flipped, and others too if the constraints demand it."""
        run = self._run
        flipped: int | None = mask ^ 1 << bit
        if not is_proposable(run, mask ^ 1 << bit):
            flipped = flip_with_exchange(run, mask, bit, self._effects)
        if flipped is None:
            return mask, loss, math.inf
        [reached] = yield [flipped]
        change = 0.0 if reached == loss or abs(reached - loss) <= run.resolution else reached - loss
        self._learn(bit, mask, flipped, change)
        return flipped, reached, change

    def _learn(self, bit: int, before: int, after: int, change: float) -> None:
        """Update the bit's cost, and the effects of the bits that moved.

        What the known effects leave unexplained is shared in proportion to their variances.
        """
        self._costs[bit] = abs(change)
        if not math.isfinite(change):
            return
        if before ^ after == 1 << bit:
            self._effects[bit], self._variances[bit] = change if after > before else -change, 1.0
            return
        moved = to_indices(before ^ after)
        signs = np.array([1 if after >> moved_bit & 1 else -1 for moved_bit in moved])
        shares = self._variances[moved] / self._variances[moved].sum()
        self._effects[moved] += signs * shares * (change - signs @ self._effects[moved])
        self._variances[moved] = self._variances[moved] * (1 - shares) + 1
