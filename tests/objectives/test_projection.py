"""The objective that `fit` searches, as an ordinary one."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

import metasearch as ms
from metasearch.families import default_family
from metasearch.models.folds import EncodedTable
from metasearch.models.reference import fit_references


def table(seed, n_classes):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(90, 6)) + rng.normal(size=(90, 1)), columns=list("abcdef"))
    X["copy"], X["kind"] = X.a, rng.choice(list("pqr"), 90)
    y = X.a - X.b + 0.4 * X.c + (X.kind == "q") + rng.normal(size=90)
    return X, (pd.qcut(y, n_classes, labels=False) if n_classes else y).to_numpy()


def test_the_score_is_the_loss_added_by_a_ridge_fit_of_the_references_predictions():
    X, y = table(0, 0)
    X, splits = X[list("abcdef")], list(KFold(4).split(X))
    reference = fit_references(EncodedTable.of(X, y, default_family(has_classes=False)), splits)[0]
    fitted = reference.fold.in_table_units(reference.coefficients, slice(None))
    followed = fitted.linear_predictors(X.to_numpy())[:, 0]
    followed -= followed.mean()
    objective, noise = ms.Projection(X, y, splits), reference.held_out_loss
    ridge = 0.03 * 90 * noise / y.var()
    for mask in np.random.default_rng(0).random((10, 6)) < 0.6:
        Z = ((X - X.mean()) / X.std(ddof=0)).to_numpy()[:, mask]
        coef = np.linalg.solve(Z.T @ Z + ridge * np.eye(mask.sum()), Z.T @ followed)
        added = (np.sum((followed - Z @ coef) ** 2) + ridge * coef @ coef) / 90
        charge = 2.5 * mask.sum() / reference.in_lasso.sum()
        assert objective(mask) == pytest.approx(100 * np.log1p(added / noise) + charge)


@pytest.mark.parametrize("seed, n_classes", list(product(range(2), [0, 2, 3])))
def test_the_proof_and_the_searchers_agree_with_scoring_every_subset(seed, n_classes):
    objective = ms.Projection(*table(seed, n_classes), cv=3, classes=n_classes > 0)
    masks = np.array(list(product([False, True], repeat=8))[1:])
    scores = np.array([objective(mask) for mask in masks])
    for most in 2, 8:
        best = ms.exhaustive(objective, max_features=most)
        assert best.proven and best.score == pytest.approx(scores[masks.sum(1) <= most].min())
    for searcher in "forward", "rfe", "genetic":
        found = ms.search(objective, searcher, budget=300)
        assert found.score < np.quantile(scores, 0.05)
        for one in found.by_size.values():
            assert one.score == pytest.approx(objective(one.mask))


def test_a_config_tuned_on_it_is_used_by_a_model(tmp_path):
    X, y = table(0, 0)
    settings = {"budget": 30, "trials": 2, "storage": tmp_path / "studies.db", "jobs": 1}
    study = ms.tune(ms.Projection(X, y), searchers=["hill-climb"], **settings)
    assert study.baseline.proven
    assert "b" in ms.SubsetRegressor(config=study.config, cv=3).fit(X, y).model_.features
