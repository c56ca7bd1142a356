"""The target, as estimators and scorers are to get it."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import get_tags

from metasearch.data.inputs import as_vector
from metasearch.support.errors import MetasearchError


def checked(y: Any, n_rows: int, estimator: Any) -> Any:
    """An array, or None. Only a plain vector for a classifier or regressor is held to more."""
    if y is None:
        if get_tags(estimator).target_tags.required:
            name = type(estimator).__name__
            raise MetasearchError(f"{name} requires y to be passed, but the target y is None.")
        return None
    y = y.tocsr() if sparse.issparse(y) else np.asarray(y)
    one_each = y.shape[1:] in ((), (1,)) and not y.dtype.names and not sparse.issparse(y)
    if y.shape[:1] == (n_rows,) and not one_each:
        return y
    classifier, regressor = is_classifier(estimator), is_regressor(estimator)
    y = as_vector(y, n_rows, "The target", numeric=regressor)
    if classifier and y.dtype.kind == "f" and (y % 1).any():
        raise MetasearchError("Unknown label type: the target is continuous. Use a regressor.")
    if (classifier or regressor) and (y == y[0]).all():
        raise MetasearchError(
            "The target has one value (one class) in every sample: nothing to predict."
        )
    # Fixed-width text sorts and compares many times faster than Python objects.
    plain = y.dtype == object and all(map(np.isscalar, y))
    return np.array(y.tolist()) if plain else y


def as_given(y: Any, array: Any) -> Any:
    """With its names, index and dtype, unless `checked` had to mend it to get `array`."""
    y = y.to_pandas() if hasattr(y, "to_pandas") else y
    if not isinstance(y, pd.Series | pd.DataFrame | np.ndarray) or y.shape != array.shape:
        return array
    parsed = array.dtype.kind in "biuf" and np.asarray(y).dtype.kind not in "biuf"
    return array if parsed else y


def is_vector(y: Any) -> bool:
    return y is not None and y.ndim == 1 and not y.dtype.names
