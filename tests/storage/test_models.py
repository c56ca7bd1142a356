"""A saved model predicts what it did, or says why it cannot be read."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from helpers.commands import run
from helpers.stored import FIXTURES
from helpers.tables import shops
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPRegressor

import metasearch as ms

FIXTURE = FIXTURES / "model-1.json"
X = shops(60)[["area", "region"]].mask(np.eye(60, 2, dtype=bool))
y = shops(60).sales
QUICK = {"cv": 2, "budget": 5, "keep": ["area", "region"]}


@pytest.mark.parametrize("name", [None, "tree", "boosting", "knn", "lda", "lightgbm"])
def test_each_kind_of_model_comes_back(name, tmp_path):
    if name == "lightgbm":
        pytest.importorskip("lightgbm")
    fitted = ms.SubsetClassifier(name, **QUICK).fit(X, np.where(y > 4, "high", "low"))
    fitted.save(tmp_path / "model.json")
    loaded = ms.load_model(tmp_path / "model.json")
    assert np.array_equal(loaded.predict_proba(X), fitted.predict_proba(X))
    assert loaded.predict(X).tolist() == fitted.predict(X).tolist()


class Mean(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.mean_ = y.mean()
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


def test_a_class_of_ones_own_is_loaded_only_on_trust(tmp_path):
    with pytest.warns(UserWarning, match=r"could run code.*Mean"):
        ms.SubsetRegressor(Mean(), **QUICK).fit(X, y).save(tmp_path / "model.json")
    with pytest.raises(ms.MetasearchError, match=r"could run code.*Mean"):
        ms.load_model(tmp_path / "model.json")
    loaded = ms.load_model(tmp_path / "model.json", trusted=[f"{__name__}.Mean"])
    assert loaded.predict(X) == pytest.approx(y.mean())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "estimator", [MLPRegressor(max_iter=5), GridSearchCV(Ridge(), {"alpha": [1, 2]}, cv=2)]
)
def test_the_flag_that_saving_names_lets_predict_load_the_model(estimator, folder):
    fitted = ms.SubsetRegressor(estimator, **QUICK).fit(X, y)
    with pytest.warns(UserWarning, match="could run code") as caught:
        fitted.save("model.json")
    [flag] = re.findall(r"--trusted [^`]+", str(caught[0].message))
    X.to_csv("new.csv", index=False)
    assert flag in run("predict model.json new.csv --out out.csv", code=2).stderr
    run(f"predict model.json new.csv --out out.csv {flag}")
    assert pd.read_csv("out.csv").prediction.to_numpy() == pytest.approx(fitted.predict(X))


def test_version_2_predicts_what_its_numbers_say():
    stored = json.loads((FIXTURES / "model-2.json").read_text())["predictor"]
    linear = stored["intercepts"][0] + np.ravel(stored["coefficients"]) @ [2, -1] + 0.5
    row = pd.DataFrame({"a": [2], "b": -1, "known": 0.5, "years": 3})
    assert ms.load_model(FIXTURES / "model-2.json").predict(row) == pytest.approx(
        [3 * np.exp(linear)]
    )


def test_version_1_predicts_what_its_numbers_say():
    stored = json.loads(FIXTURE.read_text())["predictor"]
    area, east, _, _, _, day = np.ravel(stored["coefficients"])
    row = pd.DataFrame({"area": [2.0], "region": "east", "opened": pd.Timestamp("1970-01-11")})
    expected = stored["intercepts"][0] + 2 * area + east + 10 * day
    assert ms.load_model(FIXTURE).predict(row) == pytest.approx([expected])


def test_line_ends_and_a_byte_order_mark_do_no_harm(tmp_path):
    path = tmp_path / "model.json"
    path.write_text(FIXTURE.read_text(), "utf-8-sig", newline="\r\n")
    assert ms.load_model(path).features == ["area", "region", "opened"]


@pytest.mark.parametrize(
    "damage, message",
    [
        (lambda text: text[:200], "not whole JSON"),
        (lambda text: "", "not whole JSON"),
        (lambda text: "[]", "is not a model"),
        (lambda text: text.replace("east", "eats"), "changed since it was written"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 99'), "Upgrade"),
    ],
)
def test_a_damaged_file_is_refused(damage, message, tmp_path):
    (tmp_path / "model.json").write_text(damage(FIXTURE.read_text()))
    with pytest.raises(ms.MetasearchError, match=message):
        ms.load_model(tmp_path / "model.json")
