"""Each compiled metric against scikit-learn's scorer."""

import numpy as np
import pytest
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
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeClassifier

import metasearch as ms
from metasearch.objectives.cv.shortcuts import compiled_metric

pytestmark = pytest.mark.filterwarnings("ignore")
OF_CLASSES = [
    *compiled_metric.OF_LABELS,
    *compiled_metric.OF_PROBABILITIES,
    *compiled_metric.OF_RANKING,
]
CASES = [
    (name, n)
    for name in OF_CLASSES
    for n in (2, 3)
    if compiled_metric.supported(name, np.arange(n))
]
OF_ONE_CLASS = [
    *("recall", "precision", "f1", "jaccard", "average_precision", "roc_auc", "neg_brier_score"),
    *("neg_log_loss", "positive_likelihood_ratio", "neg_negative_likelihood_ratio"),
]
WEIGHTS = np.random.default_rng(1).integers(0, 4, ROWS)
SOME = np.arange(7) % 2 == 0


@pytest.mark.parametrize("scoring, n_classes", CASES)
def test_a_metric_of_classes_with_weights(scoring, n_classes):
    X, y = table(n_classes, seed=len(scoring))
    # The stump's few leaves tie most rows, and of three classes it never predicts one.
    for model in LogisticRegression(), DecisionTreeClassifier(max_depth=1, random_state=0):
        objective = ms.CrossValidated(model, X, y, FOLDS, scoring, sample_weight=WEIGHTS)
        assert objective(SOME) == pytest.approx(
            weighted(model, X.loc[:, SOME], y, WEIGHTS, scoring)
        )
        assert fast_share(objective, [SOME]) == 1


@pytest.mark.parametrize("scoring", compiled_metric.OF_NUMBERS)
def test_a_metric_of_numbers_with_weights(scoring):
    X, y = table(0, TABLES["duplicates"])
    objective = ms.CrossValidated(LinearRegression(), X, y, FOLDS, scoring, sample_weight=WEIGHTS)
    for mask in masks(7, count=1):
        truth = weighted(LinearRegression(), X.loc[:, mask], y, WEIGHTS, scoring)
        assert objective(mask) == pytest.approx(truth, rel=1e-9)
    assert fast_share(objective, masks(7)) == 1


@pytest.mark.parametrize(
    "labels",
    [(1, 2), (-1, 1), (2, 3), (0.0, 1.0), (False, True), ("no", "yes"), ("0", "1")],
    ids=str,
)
@pytest.mark.parametrize(
    "model", [LDA(), DecisionTreeClassifier(max_depth=2, random_state=0)], ids=["lda", "tree"]
)
def test_the_positive_class_is_the_scorers(labels, model):
    X, y = table(2)
    X, y = X.to_numpy(), np.array(labels)[y]
    split = next(FOLDS.split(X))
    fitted = clone(model).fit(X[split[0]][:, SOME], y[split[0]])
    for scoring in OF_ONE_CLASS:
        objective = ms.CrossValidated(model, X, y, [split], scoring, error_score="raise")
        try:
            truth = get_scorer(scoring)(fitted, X[split[1]][:, SOME], y[split[1]])
        except ValueError:
            with pytest.raises(ValueError, match="pos_label"):
                objective(SOME)
            continue
        assert objective(SOME) == pytest.approx(truth), scoring
        assert "likelihood" in scoring or fast_share(objective, [SOME]) == 1, scoring


@pytest.mark.parametrize("scoring", ["roc_auc", "average_precision"])
@pytest.mark.parametrize("model", [LDA(), RidgeClassifier(), LogisticRegression()], ids=repr)
def test_equal_rows_tie_in_a_ranking(model, scoring):
    X, y = table(2, lambda X, rng: dict((X > 0).astype(float)))
    chosen = [np.arange(7) < size for size in (1, 2, 3)]
    assert fast_share(assert_agrees(model, X, y, chosen, scoring=scoring), chosen) > 0.7


def test_rows_that_tie_but_for_rounding_are_left_to_the_estimator():
    X = np.eye(3)[np.arange(ROWS) % 3]
    y = np.tile([0, 0, 0, 1, 1, 0, 0, 0, 1, 1, 1, 1, 1, 1, 0], ROWS // 15)  # Two levels are alike.
    assert (
        fast_share(ms.CrossValidated(RidgeClassifier(), X, y, KFold(3), "roc_auc"), [[1] * 3]) == 0
    )


@pytest.mark.parametrize("scoring", ["neg_log_loss", "neg_brier_score", "roc_auc"])
def test_separated_classes(scoring):
    X, y = table(2)
    X, y[:2] = X.assign(a=X.a + 9 * y), 1 - y[:2]  # Two rows are then wrong with near certainty.
    assert fast_share(assert_agrees(LDA(), X, y, masks(7), scoring=scoring), masks(7)) == 1


@pytest.mark.parametrize("scoring", ["f1_macro", "balanced_accuracy", "recall_weighted"])
def test_a_class_that_a_fold_does_not_test(scoring):
    X, y = table(3)
    y[:30] = y[:30] % 2
    assert fast_share(assert_agrees(LDA(), X, y, [SOME], KFold(3), scoring), [SOME]) == 1
