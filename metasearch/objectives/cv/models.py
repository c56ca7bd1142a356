"""Models by name, and those behind the information criteria."""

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
_SCALED = {"logistic", "linear", "ridge", "knn"}
#: Those that `CrossValidated` would hand the table as it is, with names that they may refuse.
FOREIGN = {"lightgbm"}


def default_model(classes: bool, weighted: bool) -> str:
    """The quickest model that can do the job. LDA takes no weights."""
    return "linear" if not classes else "logistic" if weighted else "lda"


def named_model(name: str, classes: bool) -> Any:
    models = CLASSIFIERS if classes else REGRESSORS
    if name not in CLASSIFIERS | REGRESSORS:
        raise unknown("model", name, CLASSIFIERS | REGRESSORS)
    if name not in models:
        raise MetasearchError(
            f"The model {name} cannot predict {'classes' if classes else 'a number'}. "
            f"Choose from: {', '.join(models)}."
        )
    return make_pipeline(StandardScaler(), models[name]()) if name in _SCALED else models[name]()


def unpenalised_model(classes: bool) -> Any:
    """The model that an information criterion stands for."""
    if classes:
        model = linear_model.LogisticRegression(max_iter=1000)
        # scikit-learn 1.10 deprecates `C`.
        model.set_params(**{"alpha": 1e-8} if hasattr(model, "alpha") else {"C": 1e8})
    else:
        model = linear_model.LinearRegression(tol=1e-10)
    return make_pipeline(StandardScaler(), model)


def poisson_model() -> Any:
    model = linear_model.PoissonRegressor(alpha=1e-8, solver="newton-cholesky", tol=1e-8)
    return make_pipeline(StandardScaler(), model)
