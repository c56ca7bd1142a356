"""The scikit-learn estimators that `--model` names."""

from typing import Any

from sklearn import config_context, ensemble, linear_model, neighbors, tree
from sklearn.base import is_classifier
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from metasearch.learners.nesting import library_of
from metasearch.learners.routing import own_requests
from metasearch.support.errors import MetasearchError, unknown


def _lightgbm(kind: str) -> Any:
    try:
        import lightgbm
    except ImportError as error:
        raise MetasearchError("The model lightgbm needs LightGBM: pip install lightgbm.") from error
    return getattr(lightgbm, kind)(n_jobs=1, verbose=-1, importance_type="gain")


CLASSIFIERS = {
    "tree": tree.DecisionTreeClassifier,
    "forest": ensemble.RandomForestClassifier,
    "boosting": ensemble.HistGradientBoostingClassifier,
    "logistic": lambda: linear_model.LogisticRegression(max_iter=1000),
    "lda": LinearDiscriminantAnalysis,
    "ridge": linear_model.RidgeClassifier,
    "knn": neighbors.KNeighborsClassifier,
    "lightgbm": lambda: _lightgbm("LGBMClassifier"),
}
REGRESSORS = {
    "tree": tree.DecisionTreeRegressor,
    "forest": ensemble.RandomForestRegressor,
    "boosting": ensemble.HistGradientBoostingRegressor,
    "linear": linear_model.LinearRegression,
    "ridge": linear_model.Ridge,
    "knn": neighbors.KNeighborsRegressor,
    "lightgbm": lambda: _lightgbm("LGBMRegressor"),
}
LINEAR = {"linear", "logistic", "lda", "ridge"}
_SCALED = {"logistic", "linear", "ridge", "knn"}
#: `CrossValidated` would hand these the table as it is, with column names that they may refuse.
NEEDING_NUMBERS = {"lightgbm"}
#: The name under which a named model's scaler asks for weights. It tells it from a user's scaler.
_SCALER_WEIGHTS = "weights_of_named_model"
#: What these count in rows, whatever the rows weigh.
_COUNTED_IN_ROWS = {
    "tree": "the side that a gap takes",
    "forest": "its random draws",
    "boosting": "its smallest leaf",
    "lightgbm": "its bins and its smallest leaf",
}


def default_model(classes: bool, weighted: bool) -> str:
    """Name the quickest model that can do the job. LDA takes no weights."""
    if not classes:
        return "linear"
    return "logistic" if weighted else "lda"


def named_model(name: str, classes: bool) -> Any:
    models = CLASSIFIERS if classes else REGRESSORS
    if name not in CLASSIFIERS | REGRESSORS:
        raise unknown("model", name, CLASSIFIERS | REGRESSORS)
    if name not in models:
        raise MetasearchError(
            f"The model {name} cannot predict {'classes' if classes else 'a number'}. "
            f"Choose from: {', '.join(models)}."
        )
    return after_scaling(models[name]()) if name in _SCALED else models[name]()


def after_scaling(estimator: Any) -> Any:
    """Put a scaler before the estimator. In a `Learner`, it follows the sample weights."""
    with config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=_SCALER_WEIGHTS)
    return make_pipeline(scaler, estimator)


def without_weight_request(estimator: Any) -> Any | None:
    """Return what `after_scaling` made as a plain pipeline; None for any other estimator.

    A saved model must not hold the request, whose type is not a trusted one.
    """
    if type(estimator) is not Pipeline or type(estimator.steps[0][1]) is not StandardScaler:
        return None
    (name, scaler), *rest = estimator.steps
    if own_requests(scaler, "fit").get("sample_weight") != _SCALER_WEIGHTS:
        return None
    return Pipeline([(name, StandardScaler(**scaler.get_params())), *rest])


def weight_notes(estimator: Any, has_gaps: bool) -> list[str]:
    """Return a caution, if this is a named model to which a weight is not a number of rows."""
    for name, counted in _COUNTED_IN_ROWS.items():
        if (has_gaps or name != "tree") and _is_named(estimator, name):
            return [
                f"The model {name} weighs the rows, but goes by their number for {counted}. So a "
                "weight of 2 is not quite the same as the row twice."
            ]
    return []


def _is_named(estimator: Any, name: str) -> bool:
    """Tell whether an estimator is this named model, but for its seed."""
    if name == "lightgbm" and library_of(estimator) != name:  # It may not be installed.
        return False
    named = (CLASSIFIERS if is_classifier(estimator) else REGRESSORS)[name]()
    if type(named) is not type(estimator):
        return False
    return repr(named.set_params(random_state=estimator.random_state)) == repr(estimator)
