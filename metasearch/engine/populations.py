"""The generations of a search, for the figure of each feature's share."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from metasearch.engine.space import Space

_MOST_KEPT = 400


class Populations:
    """A record of a search's generations, thinned so that it stays small."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._generation, self._stride = 0, 1
        self._kept: dict[int, tuple[int, ...]] = {}

    def record(self, masks: Sequence[int]) -> None:
        """Record one generation. Long runs keep evenly spaced ones."""
        if self._generation % self._stride == 0:
            self._kept[self._generation] = tuple(masks)
            if len(self._kept) > _MOST_KEPT:
                self._stride *= 2
                self._kept = dict(list(self._kept.items())[::2])
        self._generation += 1

    def shares(self, most: int = _MOST_KEPT) -> dict[int, NDArray[np.float32]]:
        """Return each feature's share of the population, for at most `most` generations."""
        recorded = list(self._kept.items())
        return {
            generation: np.mean([self._space.flags(mask) for mask in masks], 0, np.float32)
            for generation, masks in recorded[:: 1 + len(recorded) // (most + 1)]
        }
