"""The target `y`, checked and put in the form that estimators and scorers get."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import get_tags

from metasearch.data.inputs import as_vector
from metasearch.support.errors import MetasearchError


def validate_target(y: Any, n_rows: int, estimator: Any) -> Any:
    """Return the target as an array, or None if there is none and the estimator needs none.

    Several columns, or survival records, pass as they are. Only a plain vector has its values
    checked.
    """
    if y is None:
        if get_tags(estimator).target_tags.required:
            name = type(estimator).__name__
            raise MetasearchError(f"{name} requires y to be passed, but the target y is None.")
        return None
    y = y.tocsr() if sparse.issparse(y) else np.asarray(y)
    is_column = y.shape[1:] in ((), (1,)) and not y.dtype.names and not sparse.issparse(y)
    if y.shape[:1] == (n_rows,) and not is_column:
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
    holds_scalars = y.dtype == object and all(map(np.isscalar, y))
    return np.array(y.tolist()) if holds_scalars else y


def with_original_type(y: Any, array: Any) -> Any:
    """Return `y` with its names, index and dtype, unless `validate_target` had to mend it.

    `array` is what `validate_target` made of it.
    """
    y = y.to_pandas() if hasattr(y, "to_pandas") else y
    if not isinstance(y, pd.Series | pd.DataFrame | np.ndarray) or y.shape != array.shape:
        return array
    parsed = array.dtype.kind in "biuf" and np.asarray(y).dtype.kind not in "biuf"
    return array if parsed else y


def is_vector(y: Any) -> bool:
    """Tell whether the target is one plain value a row, and not several columns or records."""
    return y is not None and y.ndim == 1 and not y.dtype.names
