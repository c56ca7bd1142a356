"""The subsets that a search may visit: constraints, and the map from bits to features."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations, product
from itertools import count as counter
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasearch.engine.bits import from_flags, from_indices, to_flags, to_indices
from metasearch.engine.choices import Choices, Features
from metasearch.engine.conflicts import Conflicts
from metasearch.engine.costs import CostLimit, costs_by_position, validate_cost
from metasearch.engine.heredity import Heredity
from metasearch.support.errors import MetasearchError, require_whole

_MOST_COUNTED_ONE_BY_ONE = 2**18
_MOST_WORK_FOR_A_MASK = 30_000_000


class Space(Choices):
    """The valid masks under a search's constraints, with ways to draw, repair and list them.

    A mask has one bit for each free feature or group. Kept and dropped features have no bit.
    """

    def __init__(
        self,
        names: Sequence[str],
        keep: Features = (),
        drop: Features = (),
        feature_groups: Iterable[Features] = (),
        min_features: int = 1,
        max_features: int | None = None,
        costs: Mapping[Any, float] | Sequence[float] | None = None,
        max_cost: float | None = None,
        requires: Mapping[Any, Features] | None = None,
        apart: Iterable[Features] = (),
    ) -> None:
        super().__init__(names, keep, drop, feature_groups, requires, apart)
        self.n_bits = len(self.units)
        #: The mask with every bit set.
        self.full = (1 << self.n_bits) - 1
        #: The number of features behind each bit.
        self.weights = [unit.bit_count() for unit in self.units]
        self.n_kept = self.kept.bit_count()
        #: Each feature's cost, if they are given.
        self.costs = (
            None if costs is None else costs_by_position(costs, names, self.locate, self._dropped)
        )
        self.max_cost = (
            None if max_cost is None else validate_cost("The most that may be spent", max_cost)
        )
        self.cost_limit = self._make_cost_limit()
        self._bit_per_feature = self.n_bits == len(names)
        self.heredity = self._make_heredity(self._needs)
        self.conflicts = self._make_conflicts(self._apart_sets)
        #: Whether more than its size decides if a mask is valid.
        self.has_rules = bool(self.cost_limit or self.heredity or self.conflicts)
        #: Builds valid masks bit by bit. Conflicts alone need that too, with nothing to inherit.
        self._growth = self.heredity or (Heredity([0] * self.n_bits) if self.conflicts else None)
        #: Whether masks are subsets, and their number of bits is all that limits them.
        self.plain = self._bit_per_feature and not self.has_rules
        self._bits_by_weight = {
            weight: from_flags(np.equal(self.weights, weight)) for weight in set(self.weights)
        }
        self._ungrouped = set(self.weights) <= {1}
        self.limit_size(min_features, max_features)

    def _make_conflicts(self, apart_sets: Sequence[int]) -> Conflicts | None:
        """Translate `apart` from features to bits. Return None if it restricts nothing."""
        bits = (self._bit_of_feature[to_indices(group)] for group in apart_sets)
        conflicts = Conflicts((from_indices(indices) & self.full for indices in bits), self.n_bits)
        return conflicts if conflicts.groups else None

    def _make_heredity(self, needs: dict[int, int]) -> Heredity | None:
        """Translate `requires` from features to bits. Return None if it restricts nothing."""
        direct = [0] * (self.n_bits + 1)
        for feature, needed in needs.items():
            bits = self._bit_of_feature
            bit = int(bits[feature.bit_length() - 1])
            direct[bit] |= from_indices(bits[to_indices(needed)]) & self.full & ~(1 << bit)
        return Heredity(direct[:-1]) if any(direct[:-1]) else None

    def _make_cost_limit(self) -> CostLimit | None:
        """Translate `max_cost` from features to bits. Return None if it restricts nothing."""
        if self.max_cost is None:
            return None
        if self.costs is None:
            raise MetasearchError("A limit on the cost needs each feature's cost (--costs).")
        by_bit = np.array([self.costs[to_indices(unit)].sum() for unit in self.units])
        spent = self.costs[to_indices(self.kept)].sum()
        limit = CostLimit(by_bit, self.weights, spent, self.max_cost)
        return None if limit.allows(self.full) else limit

    def limit_size(self, least: int, most: int | None) -> None:
        """Set the limits on the number of features, and raise if no mask is then valid."""
        require_whole("min_features", least, 0)
        if most is not None:
            require_whole("max_features", most, 1)
        available = self.n_kept + sum(self.weights)
        self.min_features = int(least)
        self.max_features = available if most is None else min(int(most), available)
        self._reachable = self._reachable_sizes(range(self.n_bits))[-1]
        if not self.valid_sizes():
            raise MetasearchError(
                f"No subset has at least {least} and at most {available if most is None else most} "
                f"features: {available} are available, of which {self.n_kept} are kept"
                f"{'' if self._ungrouped else ', and groups move as one'}. Loosen the constraints."
            )
        if limit := self.cost_limit:
            sizes = [size for size in self.valid_sizes() if limit.affords_size(size - self.n_kept)]
            if not sizes:
                raise MetasearchError(
                    f"No subset of {least} or more features, with the kept ones, costs "
                    f"{self.max_cost:g} or less. Raise --max-cost, or loosen the constraints."
                )
            self._reachable, self.max_features = from_indices(sizes), sizes[-1]
        self._fallback_mask = self._any_valid_mask(self._growth) if self._growth else 0
        if self._fallback_mask is None:
            rule = (
                "keeps its features apart" if self.conflicts else "has all that its features need"
            )
            raise MetasearchError(
                f"No subset within the limits on size and cost {rule}. Loosen the constraints."
            )

    def _any_valid_mask(self, growth: Heredity) -> int | None:
        """Find one valid mask, or return None if there is none.

        Under conflicts this is a hard problem, so the search raises an error if it takes too long.
        """
        tries = counter()

        def reach(mask: int, free: int) -> int:
            if self.conflicts and next(tries) * self.n_bits > _MOST_WORK_FOR_A_MASK:
                raise MetasearchError(
                    f"Found no subset of {self.min_features} features that keeps its features "
                    "apart, though there may be one. Lower min_features."
                )
            return self._size_at_most(mask, free)

        sizes = self.min_features, self.max_features
        return next(growth.masks(self._fits, self.count_features, reach, *sizes), None)

    def _size_at_most(self, mask: int, free: int) -> int:
        """Return an upper bound on the size that the mask can grow to by the `free` bits."""
        if not self.conflicts:
            return self.count_features(mask | free)
        free &= ~self.conflicts.ruled_out_by(mask)
        return self.count_features(mask) + self.conflicts.size_at_most(self.weights, free)

    def _reachable_sizes(self, bits: Iterable[int]) -> list[int]:
        """Return the feature counts that each prefix of `bits` can make, each as a bit set."""
        sizes = [1 << self.n_kept]
        for bit in bits:
            sizes.append(sizes[-1] | sizes[-1] << self.weights[bit])
        return sizes

    def valid_sizes(self) -> list[int]:
        """Return the numbers of features that the limits on size and cost allow, ascending."""
        sizes = range(self.min_features, self.max_features + 1)
        return [size for size in sizes if self._reachable >> size & 1]

    @cached_property
    def _bit_of_feature(self) -> NDArray[np.int64]:
        """Each feature's bit, or `n_bits` for a feature that has none."""
        bits = np.full(len(self.names), self.n_bits)
        for bit, unit in enumerate(self.units):
            bits[to_indices(unit)] = bit
        return bits

    def subset(self, mask: int) -> int:
        """Return the features that the mask chooses, kept ones included, as a subset."""
        if self._bit_per_feature:
            return mask
        return self.kept | from_flags(to_flags(mask, self.n_bits + 1)[self._bit_of_feature])

    def flags(self, mask: int) -> NDArray[np.bool_]:
        """Return the features that the mask chooses as one boolean per feature."""
        return to_flags(self.subset(mask), len(self.names))

    def mask(self, subset: int) -> int:
        """Return the mask of the bits that have any feature in the subset."""
        return from_indices(bit for bit, unit in enumerate(self.units) if unit & subset)

    def size(self, mask: int) -> int:
        """Return the mask's number of features, kept ones included.

        A mask that costs too much, breaks heredity or holds a conflict counts as too large, so
        whatever obeys the limits on the size obeys every constraint.
        """
        count = self.count_features(mask)
        if self.has_rules and count <= self.max_features and not self._obeys_rules(mask):
            return self.max_features + 1
        return count

    def _obeys_rules(self, mask: int) -> bool:
        return (
            (not self.cost_limit or self.cost_limit.allows(mask))
            and (not self.conflicts or self.conflicts.obeyed(mask))
            and (not self.heredity or self.heredity.obeyed(mask))
        )

    def cost(self, mask: int) -> float:
        """Return the total cost of the mask's features. Without costs, each feature costs 1."""
        if self.costs is None:
            return self.count_features(mask)
        return float(f"{self.costs @ self.flags(mask):.12g}")

    def count_features(self, mask: int) -> int:
        if self._ungrouped:
            return self.n_kept + mask.bit_count()
        by_weight = self._bits_by_weight.items()
        return self.n_kept + sum(weight * (mask & bits).bit_count() for weight, bits in by_weight)

    def allows(self, mask: int) -> bool:
        """Return whether the mask is valid: whether it obeys every constraint."""
        size = mask.bit_count() if self.plain else self.size(mask)
        return self.min_features <= size <= self.max_features

    def steps(self, mask: int, adding: bool) -> list[int]:
        """Return the valid masks with one bit more, or one fewer."""
        flipped = [mask ^ 1 << bit for bit in to_indices(self.full ^ mask if adding else mask)]
        if self.heredity and adding:  # Most are ruled out this way, which is far quicker.
            needs = self.heredity.needs
            flipped = [
                step for step in flipped if not needs[(step ^ mask).bit_length() - 1] & ~step
            ]
        all_alike = self._ungrouped and not self.has_rules
        if all_alike and flipped and self.allows(flipped[0]):
            return flipped
        return list(filter(self.allows, flipped))

    def flipped(self, mask: int, bit: int) -> int:
        """Return the mask with this bit flipped, and what heredity and conflicts then demand."""
        if not self._growth:
            return mask ^ 1 << bit
        if mask >> bit & 1:
            return mask & ~self._growth.followers[bit]
        needed = self._growth.needs[bit]
        ruled_out = self.conflicts.ruled_out_by(needed) if self.conflicts else 0
        return self._growth.pruned(mask & ~ruled_out | needed)

    def sample(self, rng: Random, density: float) -> int:
        """Draw a valid mask: set each bit with chance `density`, and repair the outcome."""
        draws = np.frombuffer(rng.randbytes(4 * self.n_bits), "<u4")
        return self.repair(from_flags(draws < density * 2.0**32), rng)

    def repair(self, mask: int, rng: Random) -> int:
        """Return the mask if it is valid, and otherwise a random valid mask near it."""
        if self.plain and self.min_features <= mask.bit_count() <= self.max_features:
            return mask
        if self._growth:
            return self._regrow(self._growth.mended(mask, rng), self._growth, rng)
        mask, limit = self._resize(mask, rng), self.cost_limit
        if limit is None or limit.allows(mask):
            return mask
        if self.allows(trimmed := limit.trim(mask, rng)):
            return trimmed
        return limit.nearest(mask, self.valid_sizes()[0] - self.n_kept, rng)

    def _regrow(self, wanted: int, heredity: Heredity, rng: Random) -> int:
        """Take as many wanted bits as fit, each with what it needs; then others, if too few."""
        if self.allows(wanted):
            return wanted
        mask = 0
        for pool in map(to_indices, (wanted, self.full ^ wanted)):
            for bit in rng.sample(pool, len(pool)):
                if not wanted >> bit & 1 and self.count_features(mask) >= self.min_features:
                    break
                if self._fits(mask | heredity.needs[bit]):
                    mask |= heredity.needs[bit]
        return mask if self.allows(mask) else self._fallback_mask or 0

    def _fits(self, mask: int) -> bool:
        """Return whether the mask breaks no rule that further bits could only break again."""
        limit, conflicts = self.cost_limit, self.conflicts
        return (
            self.count_features(mask) <= self.max_features
            and (not limit or limit.allows(mask))
            and (not conflicts or conflicts.obeyed(mask))
        )

    def importances(self, by_feature: NDArray[np.float64]) -> NDArray[np.float64]:
        """Turn importances by feature into importances by bit. A group's is its features' sum."""
        sums = np.bincount(self._bit_of_feature, by_feature, self.n_bits)
        by_bit = sums[: self.n_bits].astype(float)
        return self.heredity.raise_parents(by_bit) if self.heredity else by_bit

    def _resize(self, mask: int, rng: Random) -> int:
        """Flip random bits until the mask has a valid number of features."""
        size = self.count_features(mask)
        if self.min_features <= size <= self.max_features:
            return mask
        if self._ungrouped:
            excess = size - self.max_features
            pool = to_indices(mask if excess > 0 else self.full ^ mask)
            return mask ^ from_indices(rng.sample(pool, max(excess, self.min_features - size)))
        # Groups make this a subset-sum problem: keep each bit as it is if the rest can make up
        # the nearest valid size.
        goal = min(self.valid_sizes(), key=lambda valid: abs(valid - size))
        order = rng.sample(range(self.n_bits), self.n_bits)
        for bit, rest in zip(order[::-1], self._reachable_sizes(order)[-2::-1], strict=True):
            left = goal - self.weights[bit] * (mask >> bit & 1)
            if left < 0 or not rest >> left & 1:
                mask ^= 1 << bit
            goal -= self.weights[bit] * (mask >> bit & 1)
        return mask

    def _compositions(self) -> Iterator[dict[int, int]]:
        """Yield each valid way to choose how many bits of each weight are set."""
        counts = Counter(self.weights)
        for taken in product(*(range(count + 1) for count in counts.values())):
            composition = dict(zip(counts, taken, strict=True))
            size = self.n_kept + sum(weight * n for weight, n in composition.items())
            if self.min_features <= size <= self.max_features:
                yield composition

    @cached_property
    def n_subsets(self) -> int:
        """The number of valid masks.

        Under heredity, conflicts or a limit on the cost, a large number is only an upper bound.
        """
        if self.has_rules:
            most = self._count_at_most()
            if most <= _MOST_COUNTED_ONE_BY_ONE:
                return sum(1 for _ in self.masks())
            return math.ceil(most) if most < self.full else self.full
        if self.min_features <= self.n_kept + 1 and self.allows(self.full):
            return self.full + 1 if self.allows(0) else self.full
        ways = np.zeros(self.max_features + 1, dtype=object)
        ways[self.n_kept] = 1
        for weight in self.weights:
            ways[weight:] = ways[weight:] + ways[:-weight]
        return int(ways[self.min_features :].sum())

    def _count_at_most(self) -> float:
        """Return the lowest of the rules' upper bounds on the number of valid masks."""
        (least, largest), most = self._free_sizes(), math.inf
        if self.cost_limit:
            most = self.cost_limit.count_at_most(least, largest)
        if self.heredity:
            fewest_bits = least if self._ungrouped else 0
            most = min(most, self.heredity.count_at_most(fewest_bits, largest))
        if self.conflicts:
            most = min(most, self.conflicts.count_at_most(self.weights, least, largest))
        return most

    def _free_sizes(self) -> tuple[int, int]:
        """Return the limits on the size, less the kept features."""
        return max(self.min_features - self.n_kept, 0), self.max_features - self.n_kept

    def masks(self) -> Iterator[int]:
        """Yield every valid mask once, without visiting invalid ones."""
        if self._growth:
            sizes = self.min_features, self.max_features
            yield from self._growth.masks(
                self._fits, self.count_features, self._size_at_most, *sizes
            )
            return
        if self.cost_limit:
            yield from self.cost_limit.masks(*self._free_sizes())
            return

        def choose(wanted: list[tuple[int, int]]) -> Iterator[int]:
            if not wanted:
                yield 0
                return
            weight, count = wanted[0]
            bits = [1 << bit for bit in to_indices(self._bits_by_weight[weight])]
            for rest in choose(wanted[1:]):
                for chosen in combinations(bits, count):
                    yield sum(chosen, rest)

        for composition in self._compositions():
            yield from choose(list(composition.items()))
