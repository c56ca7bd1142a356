"""The scikit-learn estimators that `--model` names."""

from typing import Any

from sklearn import ensemble, linear_model, neighbors, tree
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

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
    return make_pipeline(StandardScaler(), estimator)
