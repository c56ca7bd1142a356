"""Where a search starts, from the ways in which users say it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from metasearch.engine.bits import from_flags
from metasearch.engine.result import Subset
from metasearch.engine.space import Space
from metasearch.searchers import Searcher
from metasearch.searchers.staging import Start
from metasearch.support.errors import MetasearchError


def starting_points(space: Space, searcher: Searcher, start: Any) -> Start:
    """Turn the `start` of `search` into masks of the space, or a searcher to run first."""
    if start is None:
        return ()
    if not searcher.stochastic:
        raise MetasearchError(f"{searcher.name} has a fixed starting point, so it takes no start.")
    if isinstance(start, Searcher):
        return start
    if isinstance(start, Subset | str) or not isinstance(start, Iterable):
        return [_mask(space, start)]
    if hasattr(start, "keys") and hasattr(start, "get") and set(start.keys()) == set(space.names):
        start = [start.get(name) for name in space.names]  # A Series of flags, by feature.
    parts = list(np.asarray(start) if hasattr(start, "ndim") else start)
    is_a_start = [
        isinstance(part, Subset | Iterable) and not isinstance(part, str) for part in parts
    ]
    if any(is_a_start) and not all(is_a_start):
        raise MetasearchError("Each of several starts is a mask, a list of features or a result.")
    return [_mask(space, one) for one in (parts if any(is_a_start) else [parts])]


def _mask(space: Space, start: Any) -> int:
    """Read one start: a result, a mask, or features by name or position."""
    if isinstance(start, Subset):
        start = start.features
    values = np.asarray(start)
    zeros_and_ones = (
        values.dtype.kind in "iuf" and values.size > 2 and np.isin(values, (0, 1)).all()
    )
    if values.dtype == bool or zeros_and_ones:
        if values.shape != (len(space.names),):
            raise MetasearchError(f"A starting mask needs {len(space.names)} values.")
        return space.mask(from_flags(values != 0))
    return space.mask(space.locate(start))
