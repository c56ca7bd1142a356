"""Tables full of ties, against `cross_val_score` on the very same table."""

import numpy as np
import pandas as pd
import pytest
from helpers.cv_oracle import fast_share, scaled
from sklearn.base import is_classifier
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import metasearch as ms
from metasearch.objectives.cv import revisions

pytestmark = pytest.mark.filterwarnings("ignore")

FORMS = {
    "whole frame": pd.DataFrame,
    "float frame": lambda X: pd.DataFrame(X / 10),
    "frame by rows": lambda X: pd.DataFrame(X / 10, copy=False),
    "nullable frame": lambda X: pd.DataFrame(X).astype("Int64"),
    "boolean frame": lambda X: pd.DataFrame(X % 2 == 0),
    "mixed frame": lambda X: pd.DataFrame(X).astype({0: "f4", 1: "i1", 2: bool}),
    "gap elsewhere": lambda X: pd.DataFrame(X).assign(gap=[np.nan, *X[1:, 0]], text="a"),
    "whole array": lambda X: X,
    "fortran array": lambda X: np.asfortranarray(X / 10),
    "half array": lambda X: (X / 10).astype("f2"),
}
MODELS = {
    "scaled": scaled(KNeighborsRegressor()),
    "brute": KNeighborsClassifier(4, algorithm="brute"),
    "ball tree": make_pipeline(
        StandardScaler(with_mean=False),
        KNeighborsRegressor(weights="distance", algorithm="ball_tree"),
    ),
    "min-max": make_pipeline(MinMaxScaler(), KNeighborsClassifier()),
    "robust": make_pipeline(RobustScaler(), DecisionTreeClassifier(random_state=0)),
    "linear": scaled(LinearRegression()),
}


def ratings(seed, highest=7, n_rows=62, width=4):
    rng = np.random.default_rng(seed)
    X = rng.integers(1, highest + 1, (n_rows, width))
    return X, X[:, 0] + X[:, 1] + 2 * rng.normal(size=n_rows)


def assert_equal_on(subsets, model, X, y, cv=2, scoring=None):
    objective = ms.CrossValidated(model, X, y, cv, scoring)
    for columns in subsets:
        chosen = X.iloc[:, columns] if isinstance(X, pd.DataFrame) else X[:, columns]
        truth = cross_val_score(model, chosen, y, cv=cv, scoring=scoring).mean()
        mask = np.isin(range(X.shape[1]), columns)
        assert objective(mask) == pytest.approx(truth, abs=1e-9), columns
    return objective


@pytest.mark.parametrize("seed, form", list(enumerate(FORMS)))
@pytest.mark.parametrize("name", MODELS)
def test_ties_break_as_on_the_users_table(name, seed, form):
    X, y = ratings(seed)
    y = y > np.median(y) if is_classifier(MODELS[name]) else y
    assert_equal_on([[0], [0, 1, 2, 3]], MODELS[name], FORMS[form](X), y)


def test_only_subsets_in_single_precision_leave_the_kernel():
    X, y = ratings(0)
    objective = ms.CrossValidated(LinearRegression(), FORMS["mixed frame"](X), y)
    assert fast_share(objective, [[1, 0, 0, 0], [1, 1, 1, 0]]) == 0
    assert fast_share(objective, [[1, 0, 0, 1], [0, 1, 1, 0]]) == 1
    assert "single precision" in objective.route


@pytest.mark.parametrize("model", [LDA(), RidgeClassifier(), LogisticRegression()], ids=repr)
@pytest.mark.parametrize("form, width", [("whole frame", 4), ("whole array", 8)])
def test_equal_rows_that_the_estimator_ranks_by_rounding(model, form, width):
    for seed in range(4):
        X, y = ratings(seed, 2, width=width)
        X = FORMS[form](np.tile(X[:16], (4, 1))[: len(y)])
        assert_equal_on([list(range(width))], model, X, y > np.median(y), scoring="roc_auc")


def test_a_value_at_the_mean_takes_the_side_that_the_estimator_gives_it():
    """The tree splits at the mean of the two values that it is trained on, and tests the third."""
    for seed in range(8):
        rng = np.random.default_rng(seed)
        column = np.r_[rng.permutation([0.1, 0.3] * 30), [0.2] * 10]
        X, y = pd.DataFrame({"a": column, "b": 0.0}), np.r_[column[:60] > 0.2, np.arange(10)]
        model, cv = scaled(DecisionTreeRegressor(random_state=0)), [(range(60), range(60, 70))]
        assert_equal_on([[0], [0, 1]], model, X, y, [tuple(map(np.array, cv[0]))])


@pytest.mark.parametrize(
    "model, form, changed",
    [
        (MODELS["scaled"], "whole frame", True),
        (KNeighborsRegressor(), "boolean frame", True),
        (LinearRegression(), "half array", True),
        (KNeighborsRegressor(), "fortran array", False),
        (DecisionTreeRegressor(), "whole frame", False),
        (MODELS["linear"], "whole frame", False),
    ],
)
def test_only_scores_that_may_have_been_wrong_are_orphaned(model, form, changed, monkeypatch):
    X, y = ratings(0)
    objective = ms.CrossValidated(model, FORMS[form](X), y)
    fingerprint = objective._cache_key()
    monkeypatch.setattr(revisions, "marks", lambda *_: [])
    assert (fingerprint != objective._cache_key()) == changed
