"""A check of a shortcut against the estimator, since another release of that may differ."""

import math
from collections.abc import Callable

import numpy as np
import sklearn

from metasearch.engine.bits import from_indices
from metasearch.objectives.cv.shortcuts.base import Shortcut, Unsupported
from metasearch.support.arrays import Floats, Ints
from metasearch.support.warning_filters import silenced

#: Enough for a tree to meet ties between columns, and few enough to cost less than a usual call.
_FEATURES, _MOST_COLUMNS = 6, 40


def first_subset(starts: Ints) -> int:
    """Choose a small subset of narrow features, spread over the table, for a trial call."""
    widths = np.diff(starts)
    narrow = np.flatnonzero(widths <= max(widths.min(), _MOST_COLUMNS // _FEATURES))
    chosen = narrow[:: math.ceil(len(narrow) / _FEATURES)]
    return from_indices(chosen[: max(1, _MOST_COLUMNS // widths[chosen].max())].tolist())


def verify(
    shortcut: Shortcut, starts: Ints, fit: Callable[[int, int], tuple[float, Floats | None]]
) -> None:
    """Raise `Unsupported` unless the shortcut agrees with `fit` on one fold of a small subset."""
    subset = first_subset(starts)
    try:
        with silenced():
            expected, importances = fit(subset, 0)
    except Exception as error:
        raise Unsupported(f"it raised {type(error).__name__} on a first subset") from error
    score, quick_importances = (
        shortcut.score_fold(subset, 0),
        shortcut.fold_importances(subset, 0)[1],
    )
    if math.isnan(score):
        return
    same = math.isclose(score, expected, rel_tol=shortcut.tolerance, abs_tol=shortcut.tolerance)
    if same and shortcut.exact and quick_importances is not None and importances is not None:
        same = np.allclose(quick_importances, importances, rtol=0, atol=shortcut.tolerance)
    if not same:
        raise Unsupported(
            f"the kernel and scikit-learn {sklearn.__version__} disagreed on a first subset"
        )
