import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import comb

import metasearch as ms


def table(seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(120, 5))
    return X, X @ rng.normal(size=5) + rng.logistic(size=120) > 0.5


@pytest.mark.parametrize("seed", range(6))
def test_criteria_equal_statsmodels_in_any_units(seed):
    X, y = table(seed)
    mask = np.random.default_rng(seed).permutation(5) < seed
    fit = sm.Logit(y, np.column_stack([np.ones(120), X[:, mask]])).fit(disp=0)
    truths = {"bic": fit.bic, "aic": fit.aic, "ebic": fit.bic + 2 * np.log(comb(5, seed))}
    rescaled = (X + 100) * [1e-9, 1e-3, 1, 1e3, 1e9]
    for criterion, truth in truths.items():
        assert ms.Logistic(rescaled, y, criterion)(mask) == pytest.approx(truth, abs=1e-6)


def test_levels_count_and_dependent_columns_do_not():
    X, y = table()
    kind = pd.Series(np.resize(list("pqr"), 120))
    frame = pd.DataFrame({"a": X[:, 0], "copy": 3 * X[:, 0], "flat": 0.1, "kind": kind})
    fit = sm.Logit(y, np.column_stack([X[:, 0], pd.get_dummies(kind)])).fit(disp=0)
    assert ms.Logistic(frame, np.where(y, "yes", "no"))([True] * 4) == pytest.approx(fit.bic)


def test_weights_are_relative_and_zero_leaves_a_row_out():
    X, y = table()
    weights = np.arange(120) % 4
    used = weights > 0
    shares = weights[used] / weights[used].mean()
    fit = sm.GLM(y[used], sm.add_constant(X[used]), sm.families.Binomial(), freq_weights=shares)
    for scale in 1e-3, 1e3:
        score = ms.Logistic(X, y, sample_weight=scale * weights)([True] * 5)
        assert score == pytest.approx(fit.fit().bic_llf)


def test_perfect_separation_gives_a_finite_score_and_a_warning():
    X, _ = table()
    with pytest.warns(UserWarning, match="separate the classes perfectly"):
        best = ms.exhaustive(ms.Logistic(X, X[:, 2] > 0))
    assert best.features == ["x2"]
    assert best.score == pytest.approx(2 * np.log(120), abs=1e-3)


def test_three_classes_are_refused():
    with pytest.raises(ms.MetasearchError, match="needs two classes"):
        ms.Logistic(table()[0], np.arange(120) % 3)


def test_the_saheart_optimum(public_data):
    optima = json.loads((public_data / "optima.json").read_text())
    [known] = [optimum for optimum in optima if optimum["file"] == "saheart.csv"]
    frame = pd.read_csv(public_data / "saheart.csv")
    best = ms.exhaustive(ms.Logistic(frame.drop(columns="chd"), frame.chd))
    assert (best.features, best.proven) == (known["features"], True)
    assert best.score == pytest.approx(known["bic"], abs=1e-6)
