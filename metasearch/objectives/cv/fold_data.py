"""What an estimator is given in each fold: the user's own table, or numbers encoded once."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import get_tags

from metasearch.data import design_matrix
from metasearch.data.inputs import names_of, take_columns, take_rows
from metasearch.learners import settings
from metasearch.learners.learner import Learner
from metasearch.learners.nesting import library_of, nested_estimators
from metasearch.learners.views import TableView
from metasearch.objectives.cv.plain_columns import PlainColumns, dtypes_of
from metasearch.support.arrays import Flags, Floats, Split


class RawFoldData:
    """Slices of the user's table, names and dtypes intact, for estimators that encode it."""

    def __init__(self, X: Any, splits: list[Split], reason: str) -> None:
        self._X, self._splits = X, splits
        #: Why the table is not prepared once.
        self.reason = reason

    def columns(self, flags: NDArray[np.bool_]) -> NDArray[np.intp]:
        """List the columns of the flagged features."""
        return flags.nonzero()[0]

    def owners(self, columns: NDArray[np.intp]) -> NDArray[np.intp]:
        """Return the feature that each of these columns belongs to."""
        return columns

    def for_estimator(self, index: int, columns: NDArray[np.intp]) -> list[Any]:
        """Return the training and test rows of a fold, in these columns."""
        chosen = take_columns(self._X, columns)
        return [take_rows(chosen, rows) for rows in self._splits[index]]


class EncodedFoldData:
    """The table encoded as numbers. It has the methods of `RawFoldData`.

    Medians and scales work column by column, so each fold learns them once for all subsets. That
    serves the kernels, which allow for rounding, and subsets that need filling or encoding.
    """

    def __init__(
        self,
        X: Any,
        splits: list[Split],
        scaler: Any,
        keep_gaps: bool,
        weights: Floats | None,
        weighs_scaler: bool,
    ) -> None:
        self.design = design = design_matrix.encode(X)
        self.plain = PlainColumns(X, design, keep_gaps)
        self._splits, self._scaler = splits, scaler
        self._scaler_weights = weights if weighs_scaler else None
        self.has_gaps = bool(np.isnan(design.matrix.sum()))
        self._fills: list[Floats] = []
        self._scalings: list[list[tuple[np.ufunc, Floats]]] = []
        self.scales = scaler is not None
        #: Whether the scaler learns sums, which round by the table's layout.
        self.standardises = type(scaler) is StandardScaler
        #: Whether weights decide what fills a gap, or how a column is scaled.
        self.learns_by_weight = scaler is not None and weighs_scaler
        if self.has_gaps and not keep_gaps:
            self.learns_by_weight |= weights is not None
            self._fills = [design.fill_values(train, weights) for train, _ in splits]
            self.has_gaps = False
        if scaler is not None:
            all_columns = np.arange(design.matrix.shape[1])
            self._scalings = [
                _scaling_steps(self._fit_scaler(k, self._filled(k, all_columns, train)))
                for k, (train, _) in enumerate(splits)
            ]

    def _fit_scaler(self, index: int, X_train: Any) -> Any:
        scaler, weights = clone(self._scaler), self._scaler_weights
        if weights is None:
            return scaler.fit(X_train)
        return scaler.fit(X_train, sample_weight=weights[self._splits[index][0]])

    def columns(self, flags: NDArray[np.bool_]) -> NDArray[np.intp]:
        return self.design.columns(flags)

    def owners(self, columns: NDArray[np.intp]) -> NDArray[np.intp]:
        return np.searchsorted(self.design.starts, columns, side="right") - 1

    def for_estimator(self, index: int, columns: NDArray[np.intp]) -> list[Any]:
        """Return a fold's rows. Plain columns are to the bit as in `cross_val_score`."""
        features = self.owners(columns)
        if not self.plain.flags[features].all():
            return self.fold(index, columns)
        parts = self.plain.fold(self._splits[index], features)
        if not self.scales:
            return parts
        with config_context(assume_finite=True, skip_parameter_validation=True):
            scaler = self._fit_scaler(index, parts[0])
            return [np.asarray(scaler.transform(part)) for part in parts]

    def fold(self, index: int, columns: NDArray[np.intp]) -> list[Any]:
        """Return a fold's training and test rows in double precision, scaled as learnt once."""
        return [self.transform(index, columns, rows) for rows in self._splits[index]]

    def transform(self, index: int, columns: NDArray[np.intp], rows: Any = None) -> Floats:
        """Copy some rows, or all, filled and scaled with what fold `index` has learnt."""
        chosen = self._filled(index, columns, rows)
        if self._scalings:
            for operation, by_column in self._scalings[index]:
                operation(chosen, by_column[columns], out=chosen)
        return chosen

    @property
    def fills_gaps(self) -> bool:
        """Whether folds differ by more than their `scaling`."""
        return bool(self._fills)

    def scaling(self, index: int) -> tuple[Floats, Floats]:
        """Return the centres and scales for which fold `index` sees `(X - centres) * scales`."""
        centres, scales = np.zeros(self.design.starts[-1]), np.ones(self.design.starts[-1])
        for operation, by_column in self._scalings[index] if self._scalings else ():
            if operation in (np.multiply, np.divide):
                scales = operation(scales, by_column)
            else:
                centres = -operation(-centres, by_column / scales)
        return centres, scales

    def _filled(self, index: int, columns: NDArray[np.intp], rows: Any) -> Floats:
        matrix = self.design.matrix
        if rows is None:
            chosen = matrix[:, columns]
        else:
            chosen = (matrix if len(columns) == matrix.shape[1] else matrix[:, columns])[rows]
        if self._fills:
            np.copyto(chosen, self._fills[index][columns], where=np.isnan(chosen))
        return chosen

    def scaled_by_layout(self) -> Flags:
        """Flag the plain features whose scaled values depend on the layout, even as float32.

        Typically a value equals the mean, and rounding decides on which side of 0 it falls.
        """
        flags = np.zeros_like(self.plain.flags)
        if not self.standardises or not self.plain.flags.any():
            return flags
        columns = self.design.columns(self.plain.flags)
        for index, (train, _) in enumerate(self._splits):
            values, ours = self.design.matrix[:, columns], self.transform(index, columns)
            ours = ours.astype(np.float32)
            for layout in np.ascontiguousarray, np.asfortranarray:
                scaler = self._fit_scaler(index, layout(values[train]))
                theirs = np.asarray(scaler.transform(values), np.float32)
                flags[self.plain.flags] |= (np.abs(theirs - ours) > 0).any(axis=0)
        return flags


def _scaling_steps(scaler: Any) -> list[tuple[np.ufunc, Floats]]:
    """List what a fitted scaler does to each column, in its order, so as to round as it does."""
    if type(scaler) is MinMaxScaler:
        return [(np.multiply, scaler.scale_), (np.add, scaler.min_)]
    centre = (
        scaler.mean_ if getattr(scaler, "with_mean", False) else getattr(scaler, "center_", None)
    )
    steps: list[tuple[np.ufunc, Any]] = [(np.subtract, centre), (np.divide, scaler.scale_)]
    return [(operation, values) for operation, values in steps if values is not None]


def make_fold_data(
    estimator: Any,
    X: Any,
    splits: list[Split],
    own_scorer: bool,
    learner: Learner,
    always_encoded: bool,
    weights: Floats | None,
) -> tuple[Any, RawFoldData | EncodedFoldData]:
    """Return the estimator that is left to fit, and the data that each fold gives it.

    A leading scaler is taken out of a two-step pipeline if the encoded data can do its work.
    """
    if learner.has_parameters:  # They may hold further rows, which must look like the table's.
        return estimator, RawFoldData(X, splits, "it has fit parameters")
    scaler, model = None, estimator
    two_steps = type(estimator) is Pipeline and len(estimator) == 2
    # A scorer of the user's own may look inside the pipeline, so it gets all of it.
    if two_steps and learner.plain and not own_scorer and _can_scale_once(estimator[0], X):
        scaler, model = estimator
    if not always_encoded and (reason := _why_not_encoded(model, X, scaler is not None)):
        return estimator, RawFoldData(X, splits, reason)
    keep_gaps = get_tags(model).input_tags.allow_nan
    return model, EncodedFoldData(X, splits, scaler, keep_gaps, weights, learner.weighs_scaler)


def is_plain_scaler(step: Any) -> bool:
    """Tell whether a step is a `StandardScaler` that both centres and scales."""
    return type(step) is StandardScaler and step.with_mean and step.with_std


def _can_scale_once(step: Any, X: Any) -> bool:
    """Tell whether a step is a scaler whose work `EncodedFoldData` can do.

    Other scalers than the plain one are given the table as it is, so it must be numbers.
    """
    if is_plain_scaler(step):
        return True
    known = type(step) in (StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler)
    if not known or getattr(step, "clip", False) or sparse.issparse(X):
        return False
    numbers = all(kind == np.float64 or kind == np.int64 for kind in dtypes_of(X))
    return numbers and not np.isnan(np.asarray(X).sum())


def _why_not_encoded(model: Any, X: Any, scaled: bool) -> str | None:
    """Say why the model must get the user's own table, or return None if it can be encoded."""
    members = [model, *model.get_params(deep=True).values()]
    estimators = [member for member in members if hasattr(member, "fit")]
    if any(isinstance(member, Pipeline | ColumnTransformer | FeatureUnion) for member in members):
        return "no kernel covers this pipeline's earlier steps, or a scorer that may look at them"
    if any(not type(member).__module__.startswith("sklearn.") for member in estimators):
        return "it is not scikit-learn's"
    if sparse.issparse(X):
        # A scaler that centres cannot take a sparse table.
        return "the table is sparse" if get_tags(model).input_tags.sparse and not scaled else None
    dtypes = dtypes_of(X)
    # Converting would change the answer, except a tree's, which works in single precision anyway.
    float32 = all(kind == np.float32 for kind in dtypes) and not np.isnan(np.asarray(X).sum())
    if float32 and (scaled or type(model) not in (DecisionTreeClassifier, DecisionTreeRegressor)):
        return "the table is float32, which it rounds in its own way (convert it to float64)"
    categories = [kind for kind in dtypes if isinstance(kind, pd.CategoricalDtype)]
    if (
        getattr(model, "categorical_features", None) is not None
        and categories
        and all(kind.kind in "biuf" or kind in categories for kind in dtypes)
        and all(len(kind.categories) <= 255 for kind in categories)
    ):
        return "it handles categories itself"
    return "it handles categories itself" if _declares_all_text(model, X) else None


def _declares_all_text(model: Any, X: Any) -> bool:
    """Tell whether there are text columns, and the model's settings declare all as categorical."""
    text = {position for position, kind in enumerate(dtypes_of(X)) if kind.kind not in "biuf"}
    table = TableView(X, None, names_of(X))
    return bool(text) and any(
        text <= set(table.places(value))
        for member in nested_estimators(model)
        for name, value in member.get_params(deep=False).items()
        if settings.declares_categories(library_of(member), name, value)
    )
