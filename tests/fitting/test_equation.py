"""What `fit` shows of its model is enough to compute its predictions."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers.commands import answer, run
from scipy.special import expit, softmax

import metasearch as ms

pytestmark = pytest.mark.filterwarnings("ignore")


def table(seed=0, rows=200):
    rng = np.random.default_rng(seed)
    days = rng.integers(0, 900, rows)
    frame = pd.DataFrame(
        {
            "noise": rng.normal(size=rows).round(2),
            "area": rng.normal(9000, 2000, rows).round(),
            "region": rng.choice(["EU", "US", "APAC"], rows),
            "opened": pd.Timestamp("2019-01-01") + pd.to_timedelta(days, unit="D"),
        }
    )
    area = (frame.area - 9000) / 2000
    y = area + 2 * (frame.region == "EU") * (1 + area) + days / 300 + rng.normal(size=rows) / 2
    frame.loc[::7, "area"] = frame.loc[::9, "opened"] = None
    return frame, y


def target(y, n_classes):
    return pd.qcut(y, n_classes, labels=list("lmn")[:n_classes]).astype(str) if n_classes else y


def through_link(linear, n_classes):
    return [linear, None, expit(linear), softmax(linear, axis=-1)][n_classes]


def by_hand(found, rows):
    """Follow the manual's account of the JSON."""
    values, linear = {}, np.array([found["intercept"]] * len(rows))
    for term in found["coefficients"]:
        if term["kind"] == "product":
            first, second = (values[one["term"]] - one["centre"] for one in term["factors"])
            value = first * second
        elif term["kind"] == "category":
            value = (1.0 * (rows.region == term["level"])).where(rows.region != "Mars")
        elif term["kind"] == "date":
            value = (rows[term["column"]] - pd.Timestamp(found["date_origin"])).dt.days
        else:
            value = rows[term["column"]]
        values[term["term"]] = value.fillna(term["fill"]) if term["level"] else value
        linear += np.multiply.outer(value.fillna(term["fill"]).to_numpy(), term["coefficient"])
    return linear


@pytest.mark.parametrize(
    ("n_classes", "flags"),
    [(0, ""), (2, ""), (3, ""), (0, "--levels"), (0, "--interactions --test-size 0.3")],
)
def test_the_json_reproduces_predict(n_classes, flags, folder):
    X, y = table()
    X.assign(y=target(y, n_classes)).to_csv("table.csv", index=False)
    found = answer(f"fit table.csv --target y --cv 3 --out model.json {flags}")
    kinds = {term["kind"] for term in found["coefficients"]}
    assert kinds == {"number", "date", "category", *["product"] * ("interactions" in flags)}
    new = table(1, 30)[0]
    new.loc[1, "region"] = "Mars"
    new.to_csv("new.csv", index=False)
    run("predict model.json new.csv --out out.csv")
    predicted = pd.read_csv("out.csv").iloc[:, -3 if n_classes == 3 else -1 :].to_numpy().squeeze()
    assert through_link(by_hand(found, new), n_classes) == pytest.approx(predicted)


def test_the_terminal_and_the_page_show_what_the_json_has(folder):
    X, y = table()
    X.assign(y=y).to_csv("table.csv", index=False)
    line = "fit table.csv --target y --cv 3 --out model.json --report page.html"
    found, printed = answer(line), run(line).stdout
    numbers = [term[key] for term in found["coefficients"] for key in ("coefficient", "fill")]
    for shown in printed, Path("page.html").read_text().replace("<wbr>", ""):
        assert all(f"{number:.7g}" in shown for number in [found["intercept"], *numbers])
        assert "days since 1970-01-01" in shown and str(X.opened.median().date()) in shown


def test_another_kind_of_model_has_no_equation(folder):
    X, y = table()
    X.assign(y=y).to_csv("table.csv", index=False)
    assert answer("fit table.csv --target y --cv 2 --model tree --out m.json")["intercept"] is None
    assert not hasattr(ms.SubsetRegressor("tree", cv=2).fit(X, y), "coef_")
    assert not hasattr(ms.SubsetRegressor(), "coef_")


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_coef_has_an_entry_for_each_column_of_numbers(n_classes):
    frame, y = table()
    X = np.column_stack([frame.noise, frame.area, frame.region == "EU"])
    kind = ms.SubsetClassifier if n_classes else ms.SubsetRegressor
    model = kind(cv=3, max_features=2).fit(X, target(y, n_classes))
    assert model.coef_.shape == [(3,), None, (1, 3), (3, 3)][n_classes]
    assert model.coef_names_.tolist() == ["x0", "x1", "x2"] and not model.coef_[..., 0].any()
    linear = np.where(np.isnan(X), model.fill_values_, X) @ model.coef_.T + model.intercept_
    predicted = (
        model.predict_proba(X)[:, 1 if n_classes == 2 else slice(3)]
        if n_classes
        else model.predict(X)
    )
    assert through_link(linear.squeeze(), n_classes) == pytest.approx(predicted)


def test_coef_has_an_entry_for_each_level_and_product():
    X, y = table()
    X = X.drop(columns="opened").dropna()
    model = ms.SubsetRegressor(cv=3, interactions=True, max_features=3).fit(X, y[X.index])
    terms = pd.get_dummies(X, prefix_sep="=")
    for level in "EU", "US":
        centred = f"(area - {X.area.median():g}):region={level}"
        terms[centred] = (X.area - X.area.median()) * (X.region == level)
    assert model.coef_names_.tolist() == list(terms)
    assert terms.to_numpy(float) @ model.coef_ + model.intercept_ == pytest.approx(model.predict(X))
