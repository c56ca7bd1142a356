"""What the information criteria charge for a model's size."""

import math

import numpy as np
from numpy.typing import NDArray

from metasearch.engine.bits import from_flags
from metasearch.support.errors import MetasearchError

NAMES = {"bic": "BIC", "aic": "AIC", "aicc": "AICc", "ebic": "EBIC"}
#: Models this close under a criterion are commonly held to be equally well supported.
MARGIN = 2.0, "2 points"


def size_penalties(
    criterion: str,
    n_rows: float,
    n_columns: int,
    n_predictors: int = 1,
    has_intercept: bool = True,
    n_events: float | None = None,
) -> NDArray[np.float64]:
    """Return the criterion's charge for each rank that the chosen columns may have.

    A survival model's sample size is its `n_events`.
    """
    ranks = np.arange(n_columns + 1)
    parameters = n_predictors * (ranks + has_intercept)
    sample_size = n_events or n_rows
    penalties = parameters * (2.0 if criterion in ("aic", "aicc") else math.log(sample_size))
    if criterion == "aicc":  # Hurvich and Tsai (1989).
        freedom = sample_size - parameters - 1.0
        penalties *= sample_size / np.where(freedom > 0, freedom, np.nan)
    if criterion == "ebic":
        log_choices = np.cumsum(np.log((n_columns + 1 - ranks[1:]) / ranks[1:]))
        penalties[1:] += 2 * log_choices
    # With no residual degree of freedom, any data fit.
    return np.where(ranks + 1 < n_rows, penalties, np.nan)


def count_rows(frequencies: NDArray[np.float64]) -> float:
    """Return the number of rows that frequency weights stand for. Refuse too few."""
    if (total := float(frequencies.sum())) < 3:
        raise MetasearchError(
            f"A regression needs at least 3 rows, and there are {total:g}. Frequency weights count "
            "rows, so do not scale them to add up to 1."
        )
    return total


def size_cap(n_rows: float, n_columns: int) -> int | None:
    """Return the most features for a table so wide that it could fit every row: n / ln(n).

    Near saturation the likelihood grows without bound. None for any other table.
    """
    return int(n_rows / math.log(n_rows)) if n_columns >= n_rows - 1 else None


def constant_features(starts: NDArray[np.int64], varies: NDArray[np.bool_]) -> int:
    """Return, as a subset, the features with no column that varies. They change no score."""
    return from_flags(np.diff(np.append(0, varies.cumsum())[starts]) == 0)
