"""In a named model, a weight of 0 leaves a row out of its fold, and a whole one repeats it."""

import numpy as np
import pytest
import skops.io
from helpers.cv_oracle import FOLDS, ROWS, TABLES, masks, scaled, table
from sklearn import config_context
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import PoissonRegressor, Ridge

import metasearch as ms
from metasearch.learners.learner import Learner
from metasearch.learners.named_models import after_scaling, named_model

WEIGHTS = np.random.default_rng(3).integers(0, 4, ROWS)
SPLITS = list(FOLDS.split(WEIGHTS))
REPEATED = [tuple(np.repeat(rows, WEIGHTS[rows]) for rows in split) for split in SPLITS]
CHANGES = {
    **{kind: TABLES[kind] for kind in ("plain", "gaps", "rare levels")},
    "constant where it counts": lambda X, rng: {"a": np.where(WEIGHTS, 0.1, X.a)},
}


def misleading(n_classes, kind):
    """A table whose rows without weight lie far from the others."""
    X, y = table(n_classes, CHANGES[kind])
    X.loc[WEIGHTS == 0, X.select_dtypes("number").columns] += 5
    return X, y


@pytest.mark.parametrize("kind", CHANGES)
@pytest.mark.parametrize(
    "name, n_classes, scoring",
    [
        ("linear", 0, "r2"),
        ("ridge", 0, "r2"),
        ("ridge", 0, "explained_variance"),
        ("ridge", 3, "accuracy"),
        ("logistic", 2, "neg_log_loss"),
    ],
)
def test_a_weight_is_a_number_of_rows(name, n_classes, scoring, kind):
    model, (X, y) = named_model(name, bool(n_classes)), misleading(n_classes, kind)
    weighted = ms.CrossValidated(model, X, y, SPLITS, scoring, sample_weight=WEIGHTS)
    repeated = ms.CrossValidated(model, X, y, REPEATED, scoring)
    assert weighted.route == repeated.route
    for mask in masks(7, count=1):
        assert weighted(mask) == pytest.approx(repeated(mask), abs=1e-7)
    assert weighted._ranking(0b1111111)[1] == pytest.approx(
        repeated._ranking(0b1111111)[1], abs=1e-7
    )


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_scaler_is_weighted_where_the_estimator_is_fitted(dtype, routing):
    X, y = misleading(0, "plain")
    model, X, y = after_scaling(PoissonRegressor()), X.astype(dtype), np.abs(y).round()
    with config_context(enable_metadata_routing=routing):
        weighted = ms.CrossValidated(model, X, y, SPLITS, sample_weight=WEIGHTS)([1] * 7)
    assert weighted == pytest.approx(ms.CrossValidated(model, X, y, REPEATED)([1] * 7), abs=1e-4)


def test_a_trained_named_model_is_weighted_and_holds_only_trusted_types():
    X, y = misleading(0, "plain")
    X, learner = X.to_numpy(), Learner(named_model("ridge", False), X, {"sample_weight": WEIGHTS})
    fitted = learner.fit(X, y, np.arange(ROWS), np.arange(7))
    truth = scaled(Ridge()).fit(np.repeat(X, WEIGHTS, axis=0), np.repeat(y, WEIGHTS))
    assert fitted.predict(X) == pytest.approx(truth.predict(X))
    assert skops.io.get_untrusted_types(data=skops.io.dumps(fitted)) == []


def test_gaps_before_a_users_estimator_get_the_weighted_median():
    X, y = misleading(0, "gaps")
    weighted = ms.CrossValidated(Ridge(), X, y, SPLITS, sample_weight=WEIGHTS)
    assert weighted([1] * 7) == pytest.approx(ms.CrossValidated(Ridge(), X, y, REPEATED)([1] * 7))


def test_a_named_model_has_other_stored_scores_than_a_users_only_under_weights():
    def distinct(**weights):
        models = named_model("ridge", False), scaled(Ridge())
        return len({ms.CrossValidated(m, *table(0), **weights)._fingerprint() for m in models})

    assert (distinct(), distinct(sample_weight=WEIGHTS)) == (1, 2)


@pytest.mark.parametrize("name", ["lda", "knn"])
def test_a_model_without_weights_is_refused(name):
    with pytest.raises(ms.MetasearchError, match="takes no sample weights"):
        ms.CrossValidated(named_model(name, True), *table(2), sample_weight=WEIGHTS)


def test_a_named_model_that_counts_rows_says_so():
    def notes(model, kind="plain", weights=WEIGHTS):
        X, y = misleading(0, kind)
        return " ".join(ms.CrossValidated(model, X, y, sample_weight=weights)._cautions(1))

    for name in "forest", "boosting", "tree":
        assert f"{name} weighs the rows" in notes(named_model(name, False), "gaps")
    assert not notes(named_model("tree", False))
    assert not notes(named_model("forest", False), weights=None)
    assert not notes(RandomForestRegressor(7))
