"""scikit-learn's conventions for input and seeds, which our selector and estimators share."""

import secrets
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data


def as_pandas(X: Any) -> Any:
    """Convert a polars frame or an Arrow table, with its names and types. Leave all else alone."""
    return X.to_pandas() if hasattr(X, "to_pandas") else X


def validate_input(estimator: Any, X: Any, reset: bool) -> Any:
    """Run scikit-learn's checks on `X`, so that a DataFrame stays as it is and text stays text."""
    X = as_pandas(X)
    has_text = isinstance(X, np.ndarray) and any(isinstance(cell, str) for cell in X[:1].flat)
    return validate_data(
        estimator,
        X,
        reset=reset,
        skip_check_array=isinstance(X, pd.DataFrame),
        accept_sparse="csr",
        dtype=None if has_text else "numeric",
        ensure_all_finite=False,
    )


def seed_of(random_state: Any) -> int:
    """Turn a `random_state` (None, a number or a generator) into a seed."""
    if random_state is None:
        return secrets.randbits(31)
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))
