"""Resolves `keep`, `drop`, `feature_groups`, `requires` and `apart` to what is left to choose."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

from metasearch.engine.bits import from_indices, to_indices
from metasearch.engine.heredity import closed_downwards, closed_upwards
from metasearch.support.errors import MetasearchError, unknown

Features = Iterable[str | int]


class Choices:
    """The features that are kept, and the units (free features or groups) that a search chooses.

    Every integer here is a subset, with one bit for each feature.
    """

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
        #: Warnings about the constraints.
        self.notes: list[str] = []
        if groups and max(group.bit_count() for group in groups) == 1:
            self.notes.append(
                "Groups of one feature have no effect. Give each group as one list: "
                "--together a,b or feature_groups=[['a', 'b']]."
            )
        grouped = 0
        for group in groups:
            self._refuse(grouped & group, "cannot be in two groups")
            grouped |= group
            if group & kept:
                kept |= group
            if group & dropped:
                dropped |= group
        self._refuse(kept & dropped, "cannot be both kept and dropped (a group moves as one)")
        needs, apart_sets = self._locate_requires(requires), self._locate_apart(apart, groups)
        tied = needs | {group: group | needs.get(group, 0) for group in groups}
        kept = closed_upwards(kept, tied)
        self._refuse(kept & dropped, "is dropped, but a kept one needs it")
        for rivals in apart_sets:
            if (rivals & kept).bit_count() > 1:
                self._refuse(rivals & kept, "cannot be both kept and apart")
            if rivals & kept:
                dropped |= rivals & ~kept
        dropped = closed_downwards(dropped, tied)
        everything = (1 << len(names)) - 1
        singles = [1 << position for position in to_indices(everything & ~grouped)]
        free = [unit for unit in groups + singles if not unit & (kept | dropped)]

        self.kept, self._dropped = kept, dropped
        self._needs, self._apart_sets = needs, apart_sets
        #: The features behind each bit, as subsets.
        self.units = sorted(free, key=lambda unit: unit & -unit)

    def _locate_requires(self, requires: Any) -> dict[int, int]:
        """Return a map from each feature that needs others to those others."""
        if requires is not None and not hasattr(requires, "items"):
            raise MetasearchError("requires must map a feature to those it needs: {'ab': ['a']}.")
        return {
            self.locate([feature]): self.locate(needed)
            for feature, needed in (requires or {}).items()
        }

    def _locate_apart(self, apart: Iterable[Features], groups: Sequence[int]) -> list[int]:
        """Return the sets of features of which at most one may be chosen."""
        apart_sets = []
        for features in apart if isinstance(apart, Iterable) else [apart]:
            several = isinstance(features, Iterable) and not isinstance(features, str)
            if not several or (rivals := self.locate(features)).bit_count() < 2:
                raise MetasearchError(
                    "apart takes lists of two or more different features, as in [('a', 'b')]; "
                    f"not {features!r}."
                )
            for group in groups:
                if (rivals & group).bit_count() > 1:
                    self._refuse(rivals & group, "cannot be both together and apart")
            apart_sets.append(rivals)
        return apart_sets

    def _refuse(self, subset: int, reason: str) -> None:
        """Raise an error that names the subset's features, unless it is empty."""
        if subset:
            raise MetasearchError(f"{', '.join(self.features(subset))} {reason}.")

    def locate(self, features: Any) -> int:
        """Return the subset made of these names or positions."""
        positions = []
        several = isinstance(features, Iterable) and not isinstance(features, str)
        for feature in features if several else [features]:
            if isinstance(feature, Integral) and not isinstance(feature, bool):
                if not 0 <= int(feature) < len(self.names):
                    last = len(self.names) - 1
                    raise MetasearchError(f"There is no feature {feature}: use 0 to {last}.")
                positions.append(int(feature))
            elif isinstance(feature, str) and feature in self._positions:
                positions.append(self._positions[str(feature)])
            else:
                raise unknown("feature", str(feature), self.names)
        return from_indices(positions)

    def features(self, subset: int) -> list[str]:
        """Return the names of the subset's features."""
        return [self.names[position] for position in to_indices(subset)]
