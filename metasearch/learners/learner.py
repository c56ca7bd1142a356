"""An estimator with all that it is to be told, fitted on some rows and columns of a table."""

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
from metasearch.learners.nesting import copied, family, library_of
from metasearch.learners.remap_columns import Follower, statements
from metasearch.learners.views import Table
from metasearch.support.arrays import Rows


def with_categories(X: Any, estimator: Any) -> Any:
    """For a model that is to get floats, which CatBoost refuses as categories.

    The columns that it calls categories become categorical, and so get a column for each level.
    """
    table = Table(X, None, names := names_of(X))
    declared = {
        place
        for member in family(estimator)
        if library_of(member) == "catboost"
        for place in table.places(member.get_params().get("cat_features", ()))
    }
    if not declared or sparse.issparse(X):
        return X
    frame = pd.DataFrame(X).set_axis(names, axis=1)
    return frame.astype({names[place]: "category" for place in declared})


class Learner:
    """`given` holds weights, groups and fit parameters for the whole of `X`."""

    def __init__(
        self, estimator: Any, X: Any, given: Mapping[str, Any], for_scorer: Collection[str] = ()
    ) -> None:
        self._estimator, self._X = copied(estimator), X
        self._names = np.array(names_of(X), object)
        self._given = {name: value for name, value in given.items() if value is not None}
        self._delivery = routing.deliver(self._estimator, self._given, for_scorer)
        said = list(statements(estimator))
        extras = set(self._delivery.names.values()) - {routing.WEIGHTS, routing.GROUPS}
        self.has_parameters = bool(extras)
        #: Its settings or fit parameters are restated for each subset.
        self.follows = bool(said or extras)
        self._by_position = not all(map(settings.by_name, said))
        self._encoded: frozenset[str] | None = None
        #: By the training rows, since what a step makes of the whole table is learnt from them.
        self._wholes: dict[bytes, Table] = {}

    @property
    def plain(self) -> bool:
        """It is told nothing but the weights, if there are any, and those go to its last step."""
        only_weights = set(self._delivery.names.values()) <= {routing.WEIGHTS}
        return only_weights and not self._delivery.routed

    def identity(self) -> list[Any]:
        """What decides its fits, besides its settings, the table and the weights."""
        facts: list[Any] = ["positions in the whole table"] * self._by_position
        if not self.plain:
            facts.append({key: self._given[name] for key, name in self._delivery.names.items()})
        if self._delivery.routed:
            facts.append(str(get_routing_for_object(self._estimator)))
        return facts

    def check(self, y: Any, rows: Rows) -> None:
        """Refuse settings and fit parameters that do not even suit the whole table."""
        if self.follows:
            whole = self._whole(y, rows)
            self._told(whole, whole, rows)

    def fit(self, X: Any, y: Any, rows: Rows, features: Rows) -> Any:
        """`X` and `y` hold these rows. `features` has the feature that each column is from."""
        if not self.follows:
            model, arguments = copied(self._estimator), self.cut(self._delivery.names, rows)
        else:
            now = Table(X, y, self._names[features].tolist())
            if not isinstance(X, pd.DataFrame):
                now.encoded = self._categoricals()
            model, arguments = self._told(self._whole(y, rows), now, rows)
        with sklearn.config_context(enable_metadata_routing=self._delivery.routed):
            model.fit(X, y, **arguments)
        return model

    def cut(self, names: Mapping[str, str], rows: Rows) -> dict[str, Any]:
        """Arguments from what was given. Those with a value for each row are cut to these rows."""
        return {key: self._of_rows(name, rows) for key, name in names.items()}

    def _of_rows(self, key: str, rows: Rows) -> Any:
        value, name = self._given[key], key.rpartition("__")[2]
        other_rows = name.startswith(("eval_", "validation_")) or name.endswith(("_val", "_set"))
        if other_rows or settings.speaks_of_columns("", name, value):
            return value
        if sparse.issparse(value):
            return value.tocsr()[rows] if value.shape[0] == self._X.shape[0] else value
        listed = isinstance(value, list | tuple)
        shape = (len(value),) if listed else getattr(value, "shape", ())
        if shape[:1] != self._X.shape[:1]:
            return value
        return [value[row] for row in rows] if listed else take_rows(value, rows)

    def _told(self, whole: Table, now: Table, rows: Rows) -> tuple[Any, dict[str, Any]]:
        model = copied(self._estimator)
        with sklearn.config_context(enable_metadata_routing=False):
            follower = Follower(self._estimator, model, whole, now)
            arguments = self.cut(self._delivery.names, rows)
            return model, {key: follower.parameter(key, one) for key, one in arguments.items()}

    def _whole(self, y: Any, rows: Rows) -> Table:
        table = Table(self._X, y, self._names.tolist(), rows)
        return self._wholes.setdefault(rows.tobytes(), table)

    def _categoricals(self) -> frozenset[str]:
        """The features that get a column for each level when the table is turned into numbers."""
        if self._encoded is None:
            X = self._X
            columns = X.items() if isinstance(X, pd.DataFrame) else ()
            coded = (CodedColumn.of(str(name), cells) for name, cells in columns)
            self._encoded = frozenset(one.name for one in coded if one.kind == "category")
        return self._encoded
