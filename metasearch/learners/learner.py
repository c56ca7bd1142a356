"""Fitting an estimator, with its weights and fit parameters, on some rows and columns."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from scipy import sparse
from sklearn.utils.metadata_routing import get_routing_for_object

from metasearch.data.coding import CodedColumn
from metasearch.data.inputs import names_of, take_rows
from metasearch.learners import routing, settings
from metasearch.learners.named_models import without_weight_request
from metasearch.learners.nesting import nested_estimators, safe_clone
from metasearch.learners.remap_columns import ColumnRemapper, column_settings
from metasearch.learners.remap_values import uses_only_names
from metasearch.learners.views import TableView
from metasearch.support.arrays import Rows


def with_categories(X: Any, estimator: Any) -> Any:
    """Return `X` with the columns that a CatBoost model calls categories made categorical.

    This is for a model that is to get floats, which CatBoost refuses as categories. Those columns
    then get a column for each level.
    """
    table = TableView(X, None, names := names_of(X))
    declared = {
        place
        for member in nested_estimators(estimator)
        if settings.dialect_of(member) == "catboost"
        for place in table.places(member.get_params().get("cat_features", ()))
    }
    if not declared or sparse.issparse(X):
        return X
    frame = pd.DataFrame(X).set_axis(names, axis=1)
    return frame.astype({names[place]: "category" for place in declared})


class Learner:
    """A user's estimator, ready to be fitted on any rows and columns of the table `X`.

    `given` holds weights, groups and fit parameters for the whole of `X`. Those named in
    `for_scorer` need not reach `fit`.
    """

    def __init__(
        self, estimator: Any, X: Any, given: Mapping[str, Any], for_scorer: Collection[str] = ()
    ) -> None:
        named = without_weight_request(estimator)
        self._estimator, self._X = safe_clone(estimator if named is None else named), X
        self._names = np.array(names_of(X), object)
        self._given = {name: value for name, value in given.items() if value is not None}
        # A named model holds no requests of the user's. None leaves the setting as it is.
        with sklearn.config_context(enable_metadata_routing=None if named is None else False):
            self._plan = routing.plan_fit_arguments(self._estimator, self._given, for_scorer)
        #: Whether the weights also reach the first step, as they do a named model's scaler.
        self.weighs_scaler = named is not None and routing.WEIGHTS in self._given
        if self.weighs_scaler:
            scaler = self._estimator.steps[0][0]
            self._plan.names[f"{scaler}__{routing.WEIGHTS}"] = routing.WEIGHTS
        column_values = list(column_settings(estimator))
        self._was_misread = any(settings.was_misread(*setting) for setting in column_values)
        extras = set(self._plan.names.values()) - {routing.WEIGHTS, routing.GROUPS}
        self.has_parameters = bool(extras)
        #: Whether its settings or fit parameters are rewritten for each subset.
        self.remaps_columns = bool(column_values or extras)
        self._by_position = not all(uses_only_names(setting.value) for setting in column_values)
        self._one_hot_encoded: frozenset[str] | None = None
        #: By the training rows, since what a step makes of the whole table is learnt from them.
        self._whole_views: dict[bytes, TableView] = {}

    @property
    def plain(self) -> bool:
        """Whether `fit` gets nothing but the weights, if any, and needs no routing for them."""
        only_weights = set(self._plan.names.values()) <= {routing.WEIGHTS}
        return only_weights and not self._plan.routed

    def identity(self) -> list[Any]:
        """Return what decides its fits, besides its settings, the table and the weights.

        It is part of an objective's fingerprint, so a change here orphans cached scores.
        """
        facts: list[Any] = ["positions in the whole table"] if self._by_position else []
        if self._was_misread:
            facts.append("unmentioned columns as the library treats them")
        if self.weighs_scaler:
            facts.append("a weighted scaler")
        if not self.plain:
            facts.append({key: self._given[name] for key, name in self._plan.names.items()})
        if self._plan.routed:
            with self._plan.settings():
                facts.append(str(get_routing_for_object(self._estimator)))
        return facts

    def check(self, y: Any, rows: Rows) -> None:
        """Refuse settings and fit parameters that do not even suit the whole table."""
        if self.remaps_columns:
            whole = self._whole_view(y, rows)
            self._remapped(whole, whole, rows)

    def fit(self, X: Any, y: Any, rows: Rows, features: Rows) -> Any:
        """Fit a clone of the estimator, and return it.

        `X` and `y` hold only these `rows`. `features` has the feature that each column of `X` is
        from.
        """
        if not self.remaps_columns:
            model = safe_clone(self._estimator)
            arguments = self.arguments_for(self._plan.names, rows)
        else:
            subset = TableView(X, y, self._names[features].tolist())
            if not isinstance(X, pd.DataFrame):
                subset.one_hot_encoded = self._categorical_features()
            model, arguments = self._remapped(self._whole_view(y, rows), subset, rows)
        with self._plan.settings():
            model.fit(X, y, **arguments)
        return model

    def arguments_for(self, names: Mapping[str, str], rows: Rows) -> dict[str, Any]:
        """Return the given values as arguments. Those with a value for each row are cut to `rows`.

        `names` maps each argument to the name under which its value was given.
        """
        return {key: self._cut_to_rows(name, rows) for key, name in names.items()}

    def _cut_to_rows(self, key: str, rows: Rows) -> Any:
        value, name = self._given[key], key.rpartition("__")[2]
        held_out = name.startswith(("eval_", "validation_")) or name.endswith(("_val", "_set"))
        if held_out or settings.refers_to_columns("", name, value):
            return value
        if sparse.issparse(value):
            return value.tocsr()[rows] if value.shape[0] == self._X.shape[0] else value
        is_list = isinstance(value, list | tuple)
        shape = (len(value),) if is_list else getattr(value, "shape", ())
        if shape[:1] != self._X.shape[:1]:
            return value
        return [value[row] for row in rows] if is_list else take_rows(value, rows)

    def _remapped(
        self, whole: TableView, subset: TableView, rows: Rows
    ) -> tuple[Any, dict[str, Any]]:
        """Return a clone of the estimator and its fit arguments, both rewritten for the subset."""
        model = safe_clone(self._estimator)
        with sklearn.config_context(enable_metadata_routing=False):
            remapper = ColumnRemapper(self._estimator, model, whole, subset)
            arguments = self.arguments_for(self._plan.names, rows)
            return model, {
                key: remapper.fit_parameter(key, value) for key, value in arguments.items()
            }

    def _whole_view(self, y: Any, rows: Rows) -> TableView:
        table = TableView(self._X, y, self._names.tolist(), rows)
        return self._whole_views.setdefault(rows.tobytes(), table)

    def _categorical_features(self) -> frozenset[str]:
        """Return the features that get a column for each level when the table is encoded."""
        if self._one_hot_encoded is None:
            X = self._X
            columns = X.items() if isinstance(X, pd.DataFrame) else ()
            coded = (CodedColumn.of(str(name), cells) for name, cells in columns)
            self._one_hot_encoded = frozenset(
                column.name for column in coded if column.kind == "category"
            )
        return self._one_hot_encoded
