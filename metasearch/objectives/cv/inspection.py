"""What can be learnt about a scikit-learn estimator by inspecting it."""

import inspect
from contextlib import suppress
from typing import Any

import cloudpickle
import joblib
import numpy as np
from sklearn import linear_model, svm
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import get_scorer_names
from sklearn.neighbors import KNeighborsClassifier

from metasearch.learners.importances import has_feature_importances, own_importances
from metasearch.learners.nesting import is_estimator, nested_estimators, safe_clone
from metasearch.support.arrays import Floats
from metasearch.support.errors import MetasearchError, unknown

_LINEAR_MODELS = """
    ARDRegression BayesianRidge ElasticNet ElasticNetCV HuberRegressor Lars LassoCV LinearRegression
    LogisticRegression MultiTaskElasticNetCV MultiTaskLassoCV OrthogonalMatchingPursuit
    OrthogonalMatchingPursuitCV PassiveAggressiveClassifier Perceptron QuantileRegressor Ridge
    RidgeCV RidgeClassifier RidgeClassifierCV SGDClassifier TheilSenRegressor
    GammaRegressor PoissonRegressor SGDRegressor TweedieRegressor
"""
#: Nothing on these classes shows before a fit that they will have `coef_`.
_WITH_COEFFICIENTS = (
    *(kind for name, kind in vars(linear_model).items() if name in _LINEAR_MODELS.split()),
    LinearDiscriminantAnalysis,
    svm.LinearSVC,
    svm.LinearSVR,
)


def seeded(estimator: Any, seed: int) -> Any:
    """Copy an estimator, and give `seed` to it and every member whose `random_state` is None."""
    copy = safe_clone(estimator)
    for member in nested_estimators(copy):
        if isinstance(member, FrozenEstimator):  # It is the user's own object, and fitted already.
            continue
        settings = member.get_params(deep=False).values()
        for part in [member, *(value for value in settings if not is_estimator(value))]:
            if getattr(part, "random_state", 0) is None:
                part.random_state = seed
    return copy


def infer_metric(final: Any, scoring: Any) -> str:
    """Name the metric that `scoring`, or else the model's `score`, computes; "score" if unknown."""
    if isinstance(scoring, str):
        return scoring
    score_method = getattr(type(final), "score", None) if scoring is None else None
    if score_method in (ClassifierMixin.score, KNeighborsClassifier.score):
        return "accuracy"
    if score_method is RegressorMixin.score:
        return "r2"
    return "score"


def offers_importances(model: Any) -> bool:
    """Tell, even before a fit, whether a model has `feature_importances_` or `coef_` after one."""
    return (
        has_feature_importances(model)
        or isinstance(model, _WITH_COEFFICIENTS)
        or (hasattr(type(model), "coef_") and getattr(model, "kernel", None) == "linear")
    )


def importances(model: Any, X: Any, weights: Floats | None = None) -> Floats:
    """Return a fitted model's importance of each column of its training data `X`.

    Coefficients are taken per standard deviation and squared, so that units do not matter.
    """
    if hasattr(model, "feature_importances_"):
        return own_importances(model)
    coef, values = (m.toarray() if hasattr(m, "toarray") else m for m in (model.coef_, X))
    return (np.atleast_2d(coef) ** 2).sum(axis=0) * variances(np.asarray(values, float), weights)


def variances(X: Floats, weights: Floats | None) -> Floats:
    """Return each column's variance, in which a row counts by its weight."""
    if weights is None or (weights == weights[0]).all():
        return X.var(axis=0)
    shares = weights / weights.sum()
    return shares @ (X - shares @ X) ** 2


def check_estimator(estimator: Any) -> None:
    """Refuse anything but an instance of a scikit-learn estimator."""
    if not hasattr(estimator, "fit") or isinstance(estimator, type):
        raise MetasearchError(f"Expected an estimator, such as Ridge(), not {estimator!r}.")
    if not all(hasattr(estimator, name) for name in ("get_params", "__sklearn_tags__")):
        raise MetasearchError(
            f"scikit-learn cannot copy or describe {type(estimator).__name__}. Derive it from "
            "sklearn.base.BaseEstimator."
        )


def check_scoring_name(scoring: Any) -> None:
    """Refuse an unknown scorer's name, or several scorers."""
    if isinstance(scoring, str) and scoring not in get_scorer_names():
        raise unknown("scoring", scoring, get_scorer_names())
    if isinstance(scoring, list | tuple | set | dict):
        raise MetasearchError("A search needs one scorer, not several.")


def describe_settings(value: Any) -> Any:
    """Turn an estimator or a setting into plain values, for a fingerprint.

    `repr` would abbreviate them, or show an address. Stored scores and studies are found by the
    fingerprint, so the result must not change between releases.
    """
    if is_estimator(value) and not isinstance(value, FrozenEstimator):  # Its fit counts too.
        return describe_settings(type(value)), describe_settings(value.get_params(deep=False))
    if isinstance(value, dict):
        return sorted((str(key), describe_settings(member)) for key, member in value.items())
    if isinstance(value, list | tuple):
        return [describe_settings(member) for member in value]
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, type):
        return value.__module__, value.__qualname__, *_source_if_foreign(value)
    return joblib.hash(cloudpickle.dumps(value))


def _source_if_foreign(kind: type) -> list[str]:
    """Return the source of a class that is not scikit-learn's, if it can be read.

    Scores are then not reused after a user has edited their estimator's class.
    """
    if not kind.__module__.startswith("sklearn."):
        with suppress(OSError, TypeError):
            return [inspect.getsource(kind)]
    return []
