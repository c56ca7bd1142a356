"""A fitted model's own importances, by the measure that suits a choice of features."""

from copy import copy
from typing import Any

from metasearch.support.arrays import Floats


def has_feature_importances(model: Any) -> bool:
    """Tell, even before a fit, whether a model has `feature_importances_` after one."""
    inner = getattr(model, "estimator", None)  # AdaBoost averages its members'.
    members = [model] if inner is None else [model, inner]
    return all(hasattr(type(member), "feature_importances_") for member in members)


def own_importances(model: Any) -> Floats:
    """Return `feature_importances_`, but for boosted trees the total gain of a column's splits.

    By default LightGBM counts the splits, of which noise gets many, and XGBoost averages their
    gains, so that one lucky split outranks a column that is used throughout.
    """
    libraries = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    if "lightgbm" in libraries and model.importance_type == "split":
        measure = "gain"
    elif "xgboost" in libraries and model.importance_type is None and model.booster != "gblinear":
        measure = "total_gain"
    else:
        return model.feature_importances_
    by_gain = copy(model)
    by_gain.importance_type = measure
    return by_gain.feature_importances_
