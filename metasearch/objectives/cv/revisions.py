"""Marks for the problems whose stored scores may be another problem's, or break ties otherwise.

They are part of the score cache's key, so that such scores are not served again. A study is not
found by them, and so can still be extended.
"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from metasearch.learners.nesting import nested_estimators
from metasearch.objectives.cv.fold_data import EncodedFoldData, RawFoldData
from metasearch.objectives.cv.plain_columns import dtypes_of
from metasearch.objectives.cv.shortcuts.compiled_metric import OF_RANKING
from metasearch.objectives.cv.shortcuts.tree_probes import CRITERIA, rounds_as_kernel


def marks(model: Any, metric: str, data: EncodedFoldData | RawFoldData, cheap: bool) -> list[Any]:
    """List what tells this problem's scores from those that may have been stored for it."""
    if isinstance(data, RawFoldData):
        return []
    found: list[Any] = []
    is_tree = type(model) in (DecisionTreeClassifier, DecisionTreeRegressor)
    if is_tree and model.criterion in CRITERIA and not rounds_as_kernel(model.criterion):
        found.append("splits tie as in this build")
    single_precision = data.plain.singles and (data.scales or not is_tree)
    # Cheap scores are never cached.
    ties = not cheap and _rounding_breaks_ties(model, metric, data)
    if single_precision or ties:
        found.append(["rounded as given", *map(str, data.plain.dtypes)])
    return found


def orders_of_levels(X: Any, data: EncodedFoldData | RawFoldData) -> list[Any]:
    """List the categoricals whose order a model can see, since a table's digest leaves it out."""
    if not isinstance(data, RawFoldData):
        return []
    return [
        [position, kind.ordered, *map(str, kind.categories)]
        for position, kind in enumerate(dtypes_of(X))
        if isinstance(kind, pd.CategoricalDtype)
        and (kind.ordered or not kind.categories.is_monotonic_increasing)
    ]


def _rounding_breaks_ties(model: Any, metric: str, data: EncodedFoldData) -> bool:
    """Tell whether there are ties that the table's layout or dtypes can decide."""
    packages = {type(part).__module__.split(".")[:2][-1] for part in nested_estimators(model)}
    if "neighbors" in packages:
        exposed = data.standardises or any(kind != np.float64 for kind in data.plain.dtypes)
    elif packages <= {"tree", "ensemble"}:
        exposed = data.standardises
    elif metric in OF_RANKING:
        exposed = True
    else:  # A row falls on the very boundary between classes only in a coarse column.
        return data.standardises and is_classifier(model) and data.plain.repeat_values(0.5)
    return exposed and data.plain.repeat_values(1)
