"""The GLM kernel against scikit-learn, statsmodels and SciPy."""

import numpy as np
import pytest
import statsmodels.api as sm
from helpers.cv_oracle import (
    FOLDS,
    ROWS,
    TABLES,
    assert_agrees,
    fast_share,
    masks,
    table,
    weighted,
)
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

import metasearch as ms
from metasearch.kernels import elementary
from metasearch.kernels.glm import lbfgs
from metasearch.kernels.glm.folds import Folds

pytestmark = pytest.mark.filterwarnings("ignore")


def test_exp_and_log_are_right_to_rounding():
    for x in np.linspace(-290, 290, 301) + 0.1:
        assert elementary.exp(x) == pytest.approx(np.exp(x), rel=1e-15, abs=0)
        assert elementary.log(np.exp(x)) == pytest.approx(x, rel=1e-14)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    "settings",
    [
        {"C": 0.01},
        {"C": np.inf, "tol": 1e-6},
        {"fit_intercept": False},
        {"max_iter": 3},
        {"class_weight": "balanced"},
        {"class_weight": {1: 2.5}},
    ],
    ids=str,
)
def test_settings_and_weights_give_the_estimators_score(settings, n_classes):
    X, y = table(n_classes, TABLES["duplicates"])
    model, weights = LogisticRegression(**settings), np.arange(ROWS) % 4 / 3
    objective = ms.CrossValidated(model, X, y, FOLDS, "neg_log_loss", sample_weight=weights)
    for mask in masks(7, count=0):
        truth = weighted(model, X.loc[:, mask], y, weights, "neg_log_loss")
        assert objective(mask) == pytest.approx(truth, rel=1e-6)
    assert fast_share(objective, masks(7)) > 0.7


def test_a_newton_solver_that_converges_is_met_by_newtons_method():
    model = LogisticRegression(solver="newton-cholesky", tol=1e-10, C=3)
    objective = assert_agrees(model, *table(2, TABLES["units"]), masks(7), scoring="neg_log_loss")
    assert fast_share(objective, masks(7)) == 1


@pytest.mark.parametrize("seed", range(40))
def test_lbfgs_takes_scipys_steps(seed):
    """Columns of very different sizes, so that the line search has to shrink and to stretch."""
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(50, 3)) + rng.normal(size=3)) * 10 ** rng.uniform(-2.5, 2.5, 3)
    y, design = 1.0 * (X[:, 0] / X[:, 0].std() > rng.normal(size=50)), sm.add_constant(X, False)

    def loss(point):
        linear = design @ point
        return np.mean(np.logaddexp(0, linear) - y * linear), (expit(linear) - y) @ design / 50

    options = {"maxiter": 10, "gtol": 1e-4, "ftol": 64 * np.finfo(float).eps}
    theirs, ours = (
        minimize(loss, np.zeros(4), method="L-BFGS-B", jac=True, options=options),
        np.zeros(4),
    )
    fold = Folds.of(X, y, np.full((1, 50), 1 / 50), np.zeros((1, 4)), np.ones((1, 4)))
    steps = np.array([lbfgs.RUNNING])
    lbfgs.minimise(fold, np.arange(4), np.zeros((1, 4)), ours[None], steps, 1e-4, 10)
    assert steps[0] == theirs.nit
    assert design @ ours == pytest.approx(design @ theirs.x, rel=1e-5, abs=1e-5)


def test_where_rounding_decides_the_estimator_is_fitted_and_the_route_says_so():
    X, y = load_breast_cancer(return_X_y=True)
    objective = ms.CrossValidated(LogisticRegression(), X, y, 2, "neg_log_loss")
    truth = cross_val_score(LogisticRegression(), X, y, cv=2, scoring="neg_log_loss").mean()
    assert objective([True] * 30) == pytest.approx(truth, rel=1e-9)
    assert "scale them" in objective.route


def test_a_table_of_several_blocks_of_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2500, 40))
    y = np.digitize(X[:, 0] + rng.normal(size=2500), [-0.5, 0.5])
    objective = ms.CrossValidated(LogisticRegression(), X, y, 2, "neg_log_loss")
    truth = cross_val_score(LogisticRegression(), X, y, cv=2, scoring="neg_log_loss").mean()
    assert objective([True] * 40) == pytest.approx(truth, rel=1e-9)
    assert fast_share(objective, [[True] * 40]) == 1
    fit = sm.Logit(y > 0, sm.add_constant(X)).fit(disp=0)
    assert ms.Logistic(X, y > 0)([True] * 40) == pytest.approx(fit.bic, abs=1e-7)


BOOTSTRAPS = [(np.random.default_rng(k).integers(0, 500, 600), np.arange(500, 600)) for k in (0, 1)]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("scaler", "cv", "shared"),
    [
        (StandardScaler(), 7, True),
        (MinMaxScaler((-1, 3)), 5, True),
        (RobustScaler(), BOOTSTRAPS, True),
        (StandardScaler(), TimeSeriesSplit(3), False),
    ],
    ids=["seven folds", "shifted", "repeated rows", "few rows each"],
)
def test_folds_fitted_together_score_as_the_estimator_and_as_alone(n_classes, scaler, cv, shared):
    rng = np.random.default_rng(n_classes)
    X = rng.normal(size=(600, 6)) * [1, 10, 1e-3, 1, 1, 0] + [0, 1e5, 0, 0, 0, 2]
    y = np.digitize(X[:, 0] + X[:, 3] + rng.normal(size=600), [0, 1][: n_classes - 1])
    X[599, 5] = 3  # Constant in one fold's training rows alone.
    model = make_pipeline(scaler, LogisticRegression())
    shortcut = ms.CrossValidated(model, X, y, cv, "neg_log_loss")._shortcut
    together = shortcut.score_folds(0b111111)
    assert (shortcut._shared is not None) == shared
    assert together == pytest.approx(
        cross_val_score(model, X, y, cv=cv, scoring="neg_log_loss"), rel=1e-8
    )
    assert together == [shortcut.score_fold(0b111111, k) for k in range(len(together))]


def awkward(seed):
    """Heavy tails, a constant, a copy, a near copy, and a flag that only one class has."""
    rng = np.random.default_rng(seed)
    X = rng.standard_t(3, size=(rng.integers(80, 300), 9))
    y = X[:, :4] @ rng.normal(size=4) + 2 * rng.logistic(size=len(X)) > rng.normal()
    plain = np.column_stack([X[:, :4], y & (X[:, 4] > 1), X[:, 5]])
    return (
        np.column_stack([plain[:, :5], X[:, 0] + 1e-6 * X[:, 5], 0 * y + 3, X[:, 1] - X[:, 2]]),
        plain,
        y,
    )


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("wide", [False, True])
def test_bic_under_separation_and_dependence(seed, wide):
    X, plain, y = awkward(seed)
    near = seed % 2
    weights = 1.0 + np.arange(len(y)) % (1 + seed % 3)
    design, shares = sm.add_constant(plain[:, : 5 + near]), weights / weights.mean()
    fit = sm.GLM(y, design, sm.families.Binomial(), freq_weights=shares).fit(tol=1e-12, maxiter=200)
    mask = [True] * 5 + [near, True, True] + [False] * 400 * wide  # A wide table has no warm start.
    X = np.column_stack([X, np.zeros((len(y), 400 * wide))])
    assert ms.Logistic(X, y, sample_weight=weights)(mask) == pytest.approx(fit.bic_llf, abs=1e-6)


def test_a_score_does_not_depend_on_the_calls_before_it():
    X, _, y = awkward(0)
    objective, chosen = ms.Logistic(X, y), masks(8, count=30)
    assert list(map(objective, chosen)) == list(map(objective, chosen[::-1]))[::-1]
