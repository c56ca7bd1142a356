"""Subsets on which a model fails, and folds on which no model can be scored."""

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import AdaBoostRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer, roc_auc_score
from sklearn.model_selection import LeaveOneOut, cross_val_score
from typer.testing import CliRunner

import metasearch as ms
from metasearch.cli import app

pytestmark = pytest.mark.filterwarnings("ignore")

rng = np.random.default_rng(0)
X = rng.normal(size=(40, 5))
y = X[:, 0] + X[:, 1] + rng.normal(size=40) / 5
RARE = (np.arange(40) % 14 == 0).astype(int)


@pytest.mark.parametrize("searcher", [None, "forward", "backward", "genetic", "hill-climb"])
def test_a_subset_that_fails_never_wins_and_is_counted(searcher):
    with pytest.warns(UserWarning, match="no finite score. On the subset .* `n_components`"):
        result = ms.SearchSelector(PLSRegression(3), config=searcher, cv=2).fit(X, y).result_
    assert result.failed_calls and min(result.by_size) == 3
    truth = cross_val_score(PLSRegression(3), X[:, result.mask], y, cv=2).mean()
    assert result.score == pytest.approx(truth) and truth > 0.9


def test_error_score_is_a_number_or_raises():
    assert ms.CrossValidated(PLSRegression(3), X, y, error_score=-7)([1, 1, 0, 0, 0]) == -7
    with pytest.raises(ms.MetasearchError, match=r"failed on the subset .* `n_components`"):
        ms.SearchSelector(PLSRegression(3), error_score="raise").fit(X, y)
    with pytest.raises(ms.MetasearchError, match="error_score is a number"):
        ms.SearchSelector(Ridge(), error_score="ignore").fit(X, y)
    with pytest.raises(ms.MetasearchError, match="error_score is for an estimator"):
        ms.SearchSelector(error_score=0).fit(X, y)


@pytest.mark.parametrize("solve", [ms.search, ms.exhaustive])
def test_if_all_fail_the_models_own_error_is_given(solve):
    with pytest.raises(ms.MetasearchError, match=r"No subset got a finite .*'alpha' parameter"):
        solve(ms.CrossValidated(Ridge(-1), X, y))


class Fragile(Ridge):
    broken = True

    def fit(self, X, y):
        if Fragile.broken:
            raise OSError("the licence server is down")
        return super().fit(X, y)


def test_a_failure_is_not_cached(tmp_path, monkeypatch):
    selector = ms.SearchSelector(Fragile(), cv=2, cache=tmp_path / "scores.db", max_features=1)
    with pytest.raises(ms.MetasearchError, match="licence server"):
        selector.fit(X, y)
    monkeypatch.setattr(Fragile, "broken", False)
    assert selector.fit(X, y).result_.failed_calls == 0


def test_a_subset_regressor_passes_over_sizes_that_fail():
    assert ms.SubsetRegressor(PLSRegression(3), cv=2).fit(X, y).get_support().sum() >= 3
    with pytest.raises(ms.MetasearchError, match=r"model failed.*`n_components`"):
        ms.SubsetRegressor(PLSRegression(6), cv=2).fit(X, y)


def test_boosting_of_a_model_without_importances_is_searched():
    selector = ms.SearchSelector(AdaBoostRegressor(Ridge(), n_estimators=2), cv=2, budget=6)
    assert selector.fit(X, y).result_.failed_calls == 0


@pytest.mark.parametrize(
    "scoring",
    [
        "roc_auc",
        "neg_log_loss",
        make_scorer(roc_auc_score, response_method="decision_function"),
        lambda model, X, y: roc_auc_score(y, model.decision_function(X)),
    ],
)
def test_a_class_that_a_fold_never_tests_is_named(scoring):
    selector = ms.SearchSelector(LogisticRegression(), scoring=scoring, budget=3)
    with pytest.raises(ms.MetasearchError, match=r"class '1', which has 3 .* at most 3 folds"):
        selector.fit(X, RARE)
    assert np.isfinite(selector.set_params(cv=3).fit(X, RARE).result_.score)


@pytest.mark.parametrize("scoring", [None, "r2", "explained_variance", "d2_absolute_error_score"])
def test_folds_of_one_row_are_named(scoring):
    selector = ms.SearchSelector(Ridge(), cv=LeaveOneOut(), scoring=scoring, budget=3)
    with pytest.raises(ms.MetasearchError, match=r"single row.*neg_mean_squared_error"):
        selector.fit(X, y)


def test_leave_one_out_works_with_the_score_that_is_suggested():
    settings = {"cv": LeaveOneOut(), "scoring": "neg_mean_squared_error"}
    result = ms.SearchSelector(Ridge(), **settings).fit(X, y).result_
    truth = cross_val_score(Ridge(), X[:, result.mask], y, **settings).mean()
    assert result.score == pytest.approx(truth)


@pytest.mark.parametrize(
    "line, message",
    [
        ("select --target y --cv 41", "Cannot split 40 rows into 41 folds: each fold needs a row"),
        ("fit --target y --cv 41 --out m.json", "Use at most 40 folds (--cv"),
        ("select --target y --cv 40", "it tests a single row. Use at most 20 folds (--cv)"),
        ("tune --target y --cv 30", "it tests a single row"),
        ("select --target half --cv 21", "the commonest class has only 20"),
        ("select --target y --cv 5 --group-by four", "they form 4 groups"),
        ("select --target y --cv 4 --time-by four", "4 different times into 4 folds"),
        ("select --target y --outer-folds 41", "--outer-folds"),
        (
            "select --target y --outer-folds 30",
            "--outer-folds can give no estimate: r2 is undefined",
        ),
        ("fit --target y --weight w --outer-folds 40 --out m.json", "split 30 rows into 40 folds"),
    ],
)
def test_folds_that_cannot_work_are_refused_with_the_cause(tmp_path, monkeypatch, line, message):
    rows = np.arange(40)
    table, header = np.c_[X[:, :2], y, rows % 2, rows % 4, rows > 9], "a,b,y,half,four,w"
    np.savetxt(tmp_path / "t.csv", table, "%g", ",", header=header, comments="")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONWARNINGS", "")  # A command sets it for its workers.
    ran = CliRunner().invoke(app, [*line.split(), "t.csv"])
    assert ran.exit_code == 2 and message in ran.stderr


def test_a_fold_without_weight_is_refused():
    objective = ms.CrossValidated(Ridge(), X, y, sample_weight=np.arange(40) > 9)
    with pytest.raises(ms.MetasearchError, match="fold 1 of 5, the weights of all 8 test rows"):
        ms.search(objective)
