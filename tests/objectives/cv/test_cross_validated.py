import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_iris, make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    RepeatedStratifiedKFold,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeRegressor

import metasearch as ms
from metasearch.learners.named_models import CLASSIFIERS, REGRESSORS, named_model
from metasearch.objectives.cv.cross_validated import metric_name, unscorable_folds

X, y = load_iris(return_X_y=True)


def test_the_small_decision_tree_example():
    X, y = make_classification(1000, 5, n_informative=2, n_redundant=3, random_state=1)
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=3, random_state=1)
    objective = ms.CrossValidated(DecisionTreeClassifier(), X, y, folds, "accuracy")
    singles = [round(objective(mask), 6) for mask in np.eye(5, dtype=bool)]
    assert singles == [0.639333, 0.797, 0.516667, 0.514333, 0.777667]
    best = ms.exhaustive(objective)
    assert (np.flatnonzero(best.mask).tolist(), best.proven) == ([0, 3, 4], True)
    assert best.score == pytest.approx(0.831)


@pytest.mark.parametrize(
    "name, classes", [*((n, True) for n in CLASSIFIERS), *((n, False) for n in REGRESSORS)]
)
def test_named_models_score_as_scikit_learn_does(name, classes):
    model, target = named_model(name, classes), y if classes else X[:, 3]
    small = {"random_state": 0, "n_estimators": 5, "max_iter": 5}
    model.set_params(**{key: small[key] for key in small.keys() & model.get_params().keys()})
    objective = ms.CrossValidated(model, X, target, cv=2)
    truth = cross_val_score(model, X[:, :3], target, cv=2).mean()
    assert objective([1, 1, 1, 0]) == pytest.approx(truth, abs=1e-8)
    assert ("accuracy" if classes else "r2") in objective.name


def fingerprints():
    frame = pd.DataFrame(X, columns=list("abcd")).assign(word=np.array(["p", "q"])[y % 2])
    changed = frame.copy()
    changed.iloc[7, 2] += 1e-9
    tree = DecisionTreeClassifier()
    base = {"estimator": tree, "X": frame, "y": y}
    changes = [
        {},
        {"X": changed},
        {"X": frame.rename(columns={"a": "z"})},
        {"X": X},
        {"y": np.roll(y, 1)},
        {"y": y.astype(str)},
        {"cv": 4},
        {"cv": KFold(shuffle=True)},
        {"cv": KFold(shuffle=True, random_state=1)},
        {"random_state": 1},
        {"sample_weight": y + 1},
        {"estimator": DecisionTreeClassifier(max_depth=2)},
        {"estimator": make_pipeline(StandardScaler(), tree)},
        {"estimator": make_pipeline(StandardScaler(), DecisionTreeClassifier(max_depth=2))},
        {"scoring": "balanced_accuracy"},
        {"scoring": make_scorer(fbeta_score, beta=1, average="macro")},
        {"scoring": make_scorer(fbeta_score, beta=2, average="macro")},
    ]
    objectives = [ms.CrossValidated(**base | change) for change in changes]
    objectives += [ms.Logistic(table, y > 0) for table in (frame, changed)]
    objectives += [ms.Logistic(frame, y > 1), ms.Logistic(frame, y > 0, "aic")]
    objectives += [ms.Function(sum, 4, name=name) for name in ("one", "two")]
    return [objective._fingerprint() for objective in objectives]


def test_fingerprints_tell_objectives_apart_and_survive_a_new_process():
    here = fingerprints()
    assert len(set(here)) == len(here)
    code = f"from {Path(__file__).stem} import fingerprints; print(*fingerprints())"
    there = subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parent)
    assert there.decode().split() == here


def test_a_changed_scorer_function_changes_the_fingerprint():
    one, two = (
        ms.CrossValidated(Ridge(), X, y, scoring=scorer)._fingerprint()
        for scorer in (lambda model, X, y: 1.0, lambda model, X, y: 2.0)
    )
    assert one != two


def test_the_metric_and_the_folds_on_which_it_is_undefined_are_named():
    lda = LinearDiscriminantAnalysis()
    sound = ms.CrossValidated(lda, X, y)
    assert (metric_name(sound), unscorable_folds(sound)) == ("accuracy", None)
    sorted_by_class = ms.CrossValidated(lda, X, y, KFold(5), "roc_auc_ovr")
    assert "roc_auc_ovr is undefined on fold 1 of 5" in unscorable_folds(sorted_by_class).cause


def test_importances_rank_a_category_as_one_feature():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"noise": rng.normal(size=150) / 1e3, "kind": np.array(list("pqr"))[y]})
    result = ms.search(ms.CrossValidated(Ridge(), frame, y, KFold(shuffle=True)), ms.RFE())
    assert result.by_size[1].features == ["kind"]


@pytest.mark.parametrize(
    "change, message",
    [
        ({"estimator": Ridge}, "Expected an estimator"),
        ({"scoring": "acuracy"}, "Did you mean 'accuracy'"),
        ({"scoring": ["accuracy", "f1"]}, "one scorer"),
        ({"scoring": fbeta_score}, "make_scorer"),
        ({"y": y[1:]}, "one value for each of 150 rows"),
        ({"y": X[:, 0]}, "continuous"),
        ({"y": 0 * y}, "one class"),
        ({"cv": 200}, "Cannot split"),
        ({"cv": KFold(), "groups": np.arange(150) % 7}, "both training and test"),
        ({"estimator": KNeighborsClassifier(), "sample_weight": y + 1}, "no sample weights"),
        ({"X": np.where(X > 7.8, np.inf, X)}, "'x0' contains infinity"),
    ],
)
def test_mistakes_are_named(change, message):
    with pytest.raises(ms.MetasearchError, match=message):
        ms.CrossValidated(**{"estimator": LinearDiscriminantAnalysis(), "X": X, "y": y} | change)


ALL = [True] * 4
NOISE = np.random.default_rng(0).normal(size=len(y))


@pytest.mark.parametrize(
    ("model", "seed"),
    [
        (ExtraTreeRegressor(), None),
        (ExtraTreeRegressor(), np.random.RandomState(0)),
        (GridSearchCV(Pipeline([("m", Ridge())]), {"m": [ExtraTreeRegressor()]}, cv=2), 0),
    ],
)
def test_a_subset_has_one_score_wherever_the_chance_lies(model, seed):
    objective = ms.CrossValidated(model, X, NOISE, cv=2, random_state=seed)
    assert objective(ALL) == objective(ALL)


def test_the_cache_tells_apart_steps_that_were_frozen_after_different_fits(tmp_path):
    for stretch in 1, 10:
        model = make_pipeline(FrozenEstimator(StandardScaler().fit(X * stretch)), Ridge(50))
        objective = ms.CrossValidated(model, X, y + NOISE)
        found = ms.search(objective, min_features=4, cache=tmp_path / "scores.db")
        assert found.score == pytest.approx(cross_val_score(model, X, y + NOISE).mean())


def test_the_cache_tells_apart_orders_of_levels_that_the_model_sees():
    keys = set()
    for order in "abc", "bac":
        table = pd.DataFrame({"kind": pd.Categorical(np.array(list("abc"))[y], list(order))})
        keys.add(ms.CrossValidated(HistGradientBoostingRegressor(), table, NOISE)._cache_key())
    assert len(keys) == 2


def test_a_tree_that_fails_on_one_fold_gets_the_error_score():
    counts = np.r_[np.zeros(140), np.arange(1, 11)]
    tree = DecisionTreeRegressor(criterion="poisson", random_state=0)
    given = {"scoring": "neg_mean_squared_error", "error_score": -99}
    with pytest.warns(match="fits failed"):
        expected = cross_val_score(tree, X, counts, **given).mean()
    assert ms.CrossValidated(tree, X, counts, **given)(ALL) == pytest.approx(expected)


def test_a_sparse_table_is_scaled_as_the_dense_one():
    model = make_pipeline(StandardScaler(), LogisticRegression())
    score = ms.CrossValidated(model, sparse.csr_matrix(X), y)(ALL)
    assert score == pytest.approx(cross_val_score(model, X, y).mean())


def test_no_number_of_folds_means_five_that_keep_the_groups():
    groups = np.arange(len(y)) % 6
    expected = cross_val_score(Ridge(), X, y, cv=GroupKFold(5), groups=groups).mean()
    assert ms.CrossValidated(Ridge(), X, y, cv=None, groups=groups)(ALL) == pytest.approx(expected)


def test_elimination_ranks_by_the_coefficients_of_a_glm():
    objective = ms.CrossValidated(
        PoissonRegressor(), np.c_[NOISE, X[:, 2]], y, cv=KFold(2, shuffle=True)
    )
    assert ms.search(objective, "rfe", max_features=1).features == ["x1"]
