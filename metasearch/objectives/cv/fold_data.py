"""What an estimator is given in each fold: the user's own table, or numbers prepared once."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

from metasearch.data import encoding
from metasearch.data.encoding import Floats
from metasearch.objectives.cv.folds import Split


class AsGiven:
    """Slices with names and dtypes intact, for estimators that prepare their own input."""

    def __init__(self, X: Any, splits: list[Split]) -> None:
        self._X, self._splits = X, splits

    def columns(self, flags: NDArray[np.bool_]) -> NDArray[np.intp]:
        return flags.nonzero()[0]

    def owners(self, columns: NDArray[np.intp]) -> NDArray[np.intp]:
        return columns

    def fold(self, index: int, columns: NDArray[np.intp]) -> list[Any]:
        chosen = encoding.take_columns(self._X, columns)
        return [encoding.take_rows(chosen, rows) for rows in self._splits[index]]


class Prepared:
    """Encoded numbers. Medians and scales work column by column, so each fold learns them once."""

    def __init__(self, X: Any, splits: list[Split], scaler: Any, keep_gaps: bool) -> None:
        self.design = design = encoding.encode(X)
        self._splits = splits
        self.has_gaps = bool(np.isnan(design.matrix.sum()))
        self._fills: list[Floats] = []
        self._scalings: list[tuple[Floats, Floats]] = []
        if self.has_gaps and not keep_gaps:
            self._fills = [design.fill_values(train) for train, _ in splits]
            self.has_gaps = False
        if scaler is not None:
            everything = np.arange(design.matrix.shape[1])
            fitted = [clone(scaler).fit(self.fold(k, everything)[0]) for k in range(len(splits))]
            self._scalings = [(one.mean_, one.scale_) for one in fitted]

    def columns(self, flags: NDArray[np.bool_]) -> NDArray[np.intp]:
        return self.design.columns(flags)

    def owners(self, columns: NDArray[np.intp]) -> NDArray[np.intp]:
        return np.searchsorted(self.design.starts, columns, side="right") - 1

    def fold(self, index: int, columns: NDArray[np.intp]) -> list[Any]:
        chosen = self.design.matrix[:, columns]
        if self._fills:
            chosen = encoding.filled(chosen, self._fills[index][columns])
        if self._scalings:
            mean, scale = self._scalings[index]
            chosen = (chosen - mean[columns]) / scale[columns]
        return [chosen[rows] for rows in self._splits[index]]


def arrange(
    estimator: Any, X: Any, splits: list[Split], scoring: Any, always_encoded: bool
) -> tuple[Any, AsGiven | Prepared]:
    """The estimator that is left to fit, and its data."""
    scaler, model = None, estimator
    # A scorer of the user's own may look inside the pipeline, so it gets all of it.
    own_scorer = callable(scoring) and not type(scoring).__module__.startswith("sklearn.")
    two_steps = type(estimator) is Pipeline and len(estimator) == 2
    if two_steps and _is_plain_scaler(estimator[0]) and not own_scorer:
        scaler, model = estimator
    if not always_encoded and _prepares_its_own_input(model, X):
        return estimator, AsGiven(X, splits)
    return model, Prepared(X, splits, scaler, keep_gaps=get_tags(model).input_tags.allow_nan)


def _is_plain_scaler(step: Any) -> bool:
    return type(step) is StandardScaler and step.with_mean and step.with_std


def _prepares_its_own_input(model: Any, X: Any) -> bool:
    members = [model, *model.get_params(deep=True).values()]
    estimators = [member for member in members if hasattr(member, "fit")]
    dtypes = list(X.dtypes) if isinstance(X, pd.DataFrame) else [X.dtype]
    categories = [kind for kind in dtypes if isinstance(kind, pd.CategoricalDtype)]
    takes_categories = getattr(model, "categorical_features", None) is not None
    return (
        any(isinstance(member, Pipeline | ColumnTransformer | FeatureUnion) for member in members)
        or any(not type(member).__module__.startswith("sklearn.") for member in estimators)
        or (sparse.issparse(X) and get_tags(model).input_tags.sparse)
        # Converting these would change the estimator's answer.
        or (
            all(kind == np.float32 for kind in dtypes)
            and not sparse.issparse(X)
            and not np.isnan(np.asarray(X).sum())
        )
        or (
            takes_categories
            and bool(categories)
            and all(kind.kind in "biuf" or kind in categories for kind in dtypes)
            and all(len(kind.categories) <= 255 for kind in categories)
        )
    )
