"""statsmodels' table of the regression behind a criterion, fitted on the chosen features."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from metasearch.data.design_matrix import encode
from metasearch.data.interactions import Term, uncentred
from metasearch.support.warning_filters import silenced
from metasearch.workflow.problem.observations import Observations

_MOST_CELLS = 5_000_000


def regression_summary(
    observations: Observations, features: Sequence[str], target: str, terms: Mapping[str, Term]
) -> str | None:
    """Return the table as text. None without features, or if the fit is too large or fails."""
    if not (plain := [name for name in features if name not in terms]):
        return None
    design = encode(observations.X[plain], drop_first=True)
    if design.matrix.size > _MOST_CELLS:
        return None
    parts = [pd.DataFrame(design.without_gaps(observations.weights), columns=design.labels)]
    parts += [
        pd.DataFrame(uncentred(observations.X, terms[n], observations.weights))
        for n in features
        if n in terms
    ]
    X = pd.concat(parts, axis=1)
    X.insert(0, "(intercept)", 1.0, allow_duplicates=True)
    y = pd.Series(_readable_target(observations), name=target)
    weights, offsets = (
        None if values is None else pd.Series(values)
        for values in (observations.weights, observations.offsets)
    )
    try:
        with silenced():
            fit = observations.family.statsmodels_fit(
                X, y, weights, observations.family_is_named, offsets
            )
            return fit and str(fit.summary())
    except (np.linalg.LinAlgError, ValueError):  # Separation, of which the result warns.
        return None


def _readable_target(observations: Observations) -> np.ndarray | pd.Categorical:
    """Return the target. Classes become a categorical of their names, the positive one last."""
    if not observations.family.has_classes:
        return observations.y
    classes, codes = np.unique(observations.y, return_inverse=True)
    return pd.Categorical.from_codes(codes, observations.class_names(classes))
