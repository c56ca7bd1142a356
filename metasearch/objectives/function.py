"""`Function`: a user's own function of a mask, as an objective."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasearch.engine.bits import to_flags
from metasearch.engine.objective import Objective
from metasearch.support.errors import MetasearchError, require_whole, unknown
from metasearch.support.formatting import counted

_DIRECTIONS = ("minimize", "maximize")


class Function(Objective):
    """Your own score of a subset, as an objective.

    Searchers need only a score for each mask, so this poses any binary problem. The empty subset is
    left out unless the search gets ``min_features=0``.

    Parameters
    ----------
    fn : callable
        Takes a boolean array, with one entry for each feature, and returns a number. NaN marks a
        subset as infeasible. It should give the same number for the same subset.
    n_features : int
        The length of that array.
    direction : {"minimize", "maximize"}, default="minimize"
        Whether lower or higher scores are better.
    feature_names : sequence of str, default=None
        A different name for each feature. If None, they are "x0", "x1" and so on.
    name : str, default=None
        Allows scores to be kept on disk. It is your promise that the function and its data are
        the same: change it when they change.
    batch : bool, default=False
        If True, `fn` takes a 2-d array with a row for each subset, and returns a score for each.

    Attributes
    ----------
    name : str
        The given name, or else that of `fn`.
    feature_names : tuple of str
        The features' names, in the order of a mask.
    n_features : int
        The number of features.
    direction : {"minimize", "maximize"}
        Whether lower or higher scores are better.
    route : str
        How scores are computed: "the objective's own code".

    Examples
    --------
    >>> import metasearch as ms
    >>> objective = ms.Function(lambda mask: mask @ [3, -1, 4], n_features=3, direction="maximize")
    >>> objective([True, True, False])
    2.0
    >>> ms.search(objective).features
    ['x0', 'x2']
    """

    _batch = False  # For those that were pickled before there were batches.

    def __init__(
        self,
        fn: Callable[[NDArray[np.bool_]], Any],
        n_features: int,
        direction: str = "minimize",
        *,
        feature_names: Sequence[str] | None = None,
        name: str | None = None,
        batch: bool = False,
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
        self._batch = bool(batch)

    def _score(self, subset: int) -> float:
        if self._batch:
            return self._scores([subset])[0]
        return float(self._fn(to_flags(subset, len(self.feature_names))))

    def _scores(self, subsets: Sequence[int]) -> list[float]:
        masks = np.array([to_flags(subset, self.n_features) for subset in subsets])
        return one_score_each(self._fn(masks), len(masks))

    def _fingerprint(self) -> str:
        name = self.name if self._named else None
        described = repr((name, self.direction, self.feature_names))
        return hashlib.sha256(described.encode()).hexdigest()[:32]


def one_score_each(scores: Any, count: int) -> list[float]:
    """Return a user's scores as `count` floats, or raise if they are not. None stands for NaN."""
    try:
        values = np.array(list(scores) if isinstance(scores, Iterator) else scores, float)
    except (TypeError, ValueError) as error:
        raise MetasearchError(f"Scores must be numbers: {error}.") from None
    if values.shape not in ((count,), (count, 1)):
        raise MetasearchError(
            f"Expected a list of {counted(count, 'score')}, one for each mask, not an array of "
            f"shape {values.shape}."
        )
    return values.ravel().tolist()
