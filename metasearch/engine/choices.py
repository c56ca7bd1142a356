"""From the features that a user keeps, drops, groups and ties to what is left to choose."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

from metasearch.engine.bits import from_indices, to_indices
from metasearch.engine.heredity import closed_downwards, closed_upwards
from metasearch.support.errors import MetasearchError, unknown

Features = Iterable[str | int]


class Choices:
    """Everything here is a subset, with one bit for each feature."""

    def __init__(
        self,
        names: Sequence[str],
        keep: Features,
        drop: Features,
        feature_groups: Iterable[Features],
        requires: Mapping[Any, Features] | None,
        apart: Iterable[Features],
    ) -> None:
        self.names = tuple(names)
        self._positions = {name: position for position, name in enumerate(names)}
        kept, dropped = self.locate(keep), self.locate(drop)
        groups = [group for group in map(self.locate, feature_groups) if group]
        grouped = 0
        for group in groups:
            self._refuse(grouped & group, "cannot be in two groups")
            grouped |= group
            kept |= group if group & kept else 0
            dropped |= group if group & dropped else 0
        self._refuse(kept & dropped, "cannot be both kept and dropped (a group moves as one)")
        needs, rivals = self._needs(requires), self._apart(apart, groups)
        tied = needs | {group: group | needs.get(group, 0) for group in groups}
        kept = closed_upwards(kept, tied)
        self._refuse(kept & dropped, "is dropped, but a kept one needs it")
        for group in (group for group in rivals if group & kept):
            if (group & kept).bit_count() > 1:
                self._refuse(group & kept, "cannot be both kept and apart")
            dropped |= group & ~kept
        dropped = closed_downwards(dropped, tied)
        everything = (1 << len(names)) - 1
        singles = [1 << position for position in to_indices(everything & ~grouped)]
        free = [unit for unit in groups + singles if not unit & (kept | dropped)]

        self.kept, self._dropped, self._needed, self._rivals = kept, dropped, needs, rivals
        #: The features behind each bit, as subsets.
        self.units = sorted(free, key=lambda unit: unit & -unit)

    def _needs(self, requires: Any) -> dict[int, int]:
        if requires is not None and not hasattr(requires, "items"):
            raise MetasearchError("requires must map a feature to those it needs: {'ab': ['a']}.")
        return {self.locate([own]): self.locate(needed) for own, needed in (requires or {}).items()}

    def _apart(self, apart: Iterable[Features], groups: Sequence[int]) -> list[int]:
        rivals = []
        for features in apart if isinstance(apart, Iterable) else [apart]:
            several = isinstance(features, Iterable) and not isinstance(features, str)
            if not several or (group := self.locate(features)).bit_count() < 2:
                raise MetasearchError(
                    "apart takes lists of two or more different features, as in [('a', 'b')]; "
                    f"not {features!r}."
                )
            for both in (group & together for together in groups):
                if both.bit_count() > 1:
                    self._refuse(both, "cannot be both together and apart")
            rivals.append(group)
        return rivals

    def _refuse(self, subset: int, reason: str) -> None:
        if subset:
            raise MetasearchError(f"{', '.join(self.features(subset))} {reason}.")

    def locate(self, features: Features) -> int:
        """The subset made of these names or positions."""
        positions = []
        for feature in [features] if isinstance(features, str) else features:
            if isinstance(feature, Integral) and not isinstance(feature, bool):
                if not 0 <= int(feature) < len(self.names):
                    last = len(self.names) - 1
                    raise MetasearchError(f"There is no feature {feature}: use 0 to {last}.")
                positions.append(int(feature))
            elif feature in self._positions:
                positions.append(self._positions[str(feature)])
            else:
                raise unknown("feature", str(feature), self.names)
        return from_indices(positions)

    def features(self, subset: int) -> list[str]:
        return [self.names[position] for position in to_indices(subset)]
