"""A user's own function of a mask."""

import hashlib
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from metasearch.engine.bits import to_flags
from metasearch.engine.objective import Objective
from metasearch.support.errors import MetasearchError, require_whole, unknown

_DIRECTIONS = ("minimize", "maximize")


class Function(Objective):
    """Any deterministic function from a boolean array to a number.

    A `name` allows scores to be kept on disk. It is your promise that the function and its data
    are the same: change it when they change.

    >>> Function(lambda mask: mask.sum(), n_features=3, direction="maximize")([True, False, True])
    2.0
    """

    def __init__(
        self,
        fn: Callable[[NDArray[np.bool_]], float],
        n_features: int,
        direction: str = "minimize",
        *,
        feature_names: Sequence[str] | None = None,
        name: str | None = None,
    ) -> None:
        if not callable(fn):
            raise MetasearchError(f"Function needs something to call, not {type(fn).__name__}.")
        require_whole("n_features", n_features, 1)
        if direction not in _DIRECTIONS:
            raise unknown("direction", direction, _DIRECTIONS)
        if feature_names is None:
            feature_names = [f"x{position}" for position in range(n_features)]
        self.feature_names = tuple(map(str, feature_names))
        if not len(self.feature_names) == len(set(self.feature_names)) == n_features:
            raise MetasearchError(f"feature_names must be {n_features} different names.")
        self.name = name or str(getattr(fn, "__name__", type(fn).__name__)).strip("<>")
        self.direction = direction
        self._fn = fn
        self._named = name is not None

    def _score(self, subset: int) -> float:
        return float(self._fn(to_flags(subset, len(self.feature_names))))

    def _fingerprint(self) -> str:
        name = self.name if self._named else None
        described = repr((name, self.direction, self.feature_names))
        return hashlib.sha256(described.encode()).hexdigest()[:32]
