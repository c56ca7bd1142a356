"""The regularised fits behind `fit`, against scikit-learn's."""

import numpy as np
import pytest
from sklearn.linear_model import ElasticNet, LassoCV, LogisticRegression, Ridge, RidgeCV
from sklearn.model_selection import KFold

from metasearch.families import default_family
from metasearch.families.gaussian import GaussianRegression
from metasearch.families.logistic import LogitRegression
from metasearch.models.folds import EncodedTable
from metasearch.models.reference import fit_references


def rows(seed, n_classes, width):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, width)) + rng.normal(size=(60, 1))
    shares = rng.dirichlet(np.full(60, 3))
    X -= shares @ X
    y = X[:, 0] - X[:, 1] + rng.normal(size=60)
    if n_classes:
        y = y.argsort().argsort() * n_classes // 60
    Y = np.eye(n_classes)[y] if n_classes > 2 else y[:, None].astype(float)
    return (LogitRegression if n_classes else GaussianRegression)(X, Y, shares), y


@pytest.mark.parametrize("width", [6, 80])
@pytest.mark.parametrize("lasso, ridge", [(0.04, 0), (0, 0.2)])
@pytest.mark.parametrize("n_classes", [0, 2, 3, 5])
def test_a_weighted_fit_is_scikit_learns(n_classes, lasso, ridge, width):
    problem, y = rows(width + n_classes, n_classes, width)
    line = problem.fit(problem.null_fit(), lasso, ridge, gain=1e-12)
    if n_classes:
        peer = LogisticRegression(
            C=1 / (lasso + ridge) / 60,
            l1_ratio=float(lasso > 0),
            solver="saga" if lasso else "lbfgs",
            tol=1e-6,
            max_iter=10_000,
            random_state=0,
        )
    else:
        peer = ElasticNet(lasso, l1_ratio=1, tol=1e-9) if lasso else Ridge(60 * ridge)
    peer.fit(problem.X, y, sample_weight=60 * problem.shares)
    expected = (peer.predict_proba if n_classes else peer.predict)(problem.X)
    predictions = default_family(n_classes > 0).predict(line.linear_predictors(problem.X))
    assert predictions == pytest.approx(expected, abs=3e-3)


@pytest.mark.parametrize("n_real, better", [(3, LassoCV(alphas=30)), (60, RidgeCV([1, 10, 100]))])
def test_the_reference_is_as_good_as_the_penalty_that_suits_the_table(n_real, better):
    rng = np.random.default_rng(n_real)
    X = rng.normal(size=(2100, 60))
    y = X[:, :n_real].sum(axis=1) * (3 / n_real) ** 0.5 + rng.normal(size=2100)
    table = EncodedTable.of(X[:100], y[:100], default_family(has_classes=False))
    reference = fit_references(table, list(KFold(5).split(X[:100])))[0]
    line = reference.fold.in_table_units(reference.coefficients, slice(None))
    theirs = better.fit(X[:100], y[:100]).predict(X[100:])
    ours = line.linear_predictors(X[100:])[:, 0]
    assert np.mean((ours - y[100:]) ** 2) < 1.07 * np.mean((theirs - y[100:]) ** 2)


def test_one_tiny_weight_does_not_make_the_table_look_huge():
    weights = np.r_[1e-9, np.ones(49)]
    table = EncodedTable.of(np.eye(50), np.arange(50.0), default_family(has_classes=False), weights)
    assert 49 <= table.effective_rows(np.arange(50)) <= 250
