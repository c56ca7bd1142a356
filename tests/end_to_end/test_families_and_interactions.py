"""Counts, survival times and interactions, from a file to predictions."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers.commands import answer, run
from helpers.tables import patients

import metasearch as ms

pytestmark = pytest.mark.filterwarnings("ignore")


POISSON = "--family poisson --target visits --drop days,died"
COX = "--family cox --target days --event died --positive dead --drop visits"


@pytest.fixture
def wards(folder):
    patients()[0].to_csv("wards.csv", index=False)


@pytest.mark.parametrize("problem", [POISSON, COX])
def test_a_saved_model_predicts_the_true_rate_from_the_plain_columns(wards, problem):
    found = answer(f"fit wards.csv {problem} --interactions --test-size 0.2 --out model.json")
    assert {"age", "dose", "ward", "dose:ward"} <= set(found["features"])
    scored = found["held_out"]["scores"][found["held_out"]["metric"]]
    assert scored["selected"] > scored["constant"] + 0.1
    new, rate = patients(300, seed=1)
    new[["ward", "noise", "dose", "age"]].to_csv("new.csv", index=False)
    run("predict model.json new.csv --out rates.csv")
    errors = np.log(pd.read_csv("rates.csv").prediction / rate)
    assert errors.std() < 0.25 * np.log(rate).std()
    assert errors.mean() == pytest.approx(np.log(2) if problem == POISSON else 0, abs=0.15)


@pytest.mark.parametrize("flags", ["", "--levels", "--model tree --cv 2"])
def test_products_are_made_again_as_in_training_whatever_rows_come(folder, flags):
    frame = patients(300)[0].iloc[:, :4]
    frame["y"] = frame.age * frame.dose / 10 + 9 * frame.dose * (frame.ward == "west")
    frame.loc[:20, "dose"] = np.nan
    frame.to_csv("t.csv", index=False)
    run(f"fit t.csv --target y --interactions {flags} --out model.json --report fit.html")
    model, usual = ms.load_model("model.json"), frame.dose.fillna(frame.dose.median())
    assert json.loads((folder / "model.json").read_text())["products"]
    every = model.predict(frame)
    assert np.abs(every - frame.y)[21:].mean() < 0.1 * frame.y.std()
    assert model.predict(frame[250:253]) == pytest.approx(every[250:253])
    if "tree" not in flags:
        assert model.predict(frame.assign(dose=usual)) == pytest.approx(every)


def test_the_estimator_takes_a_family_and_interactions():
    frame, rate = patients()
    X, model = frame.iloc[:, :4], ms.SubsetRegressor(family="cox", interactions=True, cv=3)
    model.fit(X, frame.days, event=frame.died == "dead")
    assert list(X.columns[model.get_support()]) == model.model_.features
    assert np.corrcoef(np.log(model.predict(X)), np.log(rate))[0, 1] > 0.95
    with pytest.raises(ms.MetasearchError, match="needs `event`"):
        model.fit(X, frame.days)
    with pytest.raises(ms.MetasearchError, match="interactions=True"):
        ms.SubsetRegressor().fit(ms.with_interactions(X)[0], frame.days)


@pytest.mark.parametrize("problem", [POISSON, COX])
def test_select_tune_and_exhaustive_agree(wards, problem):
    problem = f"wards.csv {problem} --interactions"
    proven = answer(f"exhaustive {problem} --top 3")
    assert (proven["proven"], proven["features"]) == (True, ["age", "dose", "ward", "dose:ward"])
    seen = answer(f"select {problem} --top 3 --budget 500 --out chosen.csv")
    assert [one["features"] for one in seen["top"]] == [one["features"] for one in proven["top"]]
    assert seen["inclusion"] == pytest.approx(proven["inclusion"])
    assert list(pd.read_csv("chosen.csv"))[:3] == ["age", "dose", "ward"]
    said = run(f"select {problem} --test-size 0.3").stdout
    assert "dose:ward=west" in said and "Held-out" in said
    tuned = run(f"tune {problem} --searchers hill-climb --trials 2 --budget 10 --jobs 1").stdout
    assert "Proven optimum" in tuned and " ".join(problem.split()[1:3]) in tuned
    again = next(line for line in tuned.splitlines() if "metasearch select" in line)
    assert answer(again.partition("metasearch")[2])["objective"] == proven["objective"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target days --family cox", "needs --event"),
        ("--target days --event died", "holds alive, dead"),
        ("--target days --event died --family poisson", "--event is for --family cox"),
        (f"{COX} --cv 3", "Leave out --cv"),
        ("--target age --family poisson", "needs counts"),
        ("--target ward --family binomial", "--family multinomial"),
        ("--target ward --family poisson", "needs numbers"),
        (f"{POISSON} --model tree", "a model of its own"),
        (f"{POISSON} --task classification", "Leave out --task"),
        (f"{POISSON} --interactions --drop age:dos", "Did you mean 'age:dose'"),
        (f"{POISSON} --top 0", "at least 1"),
    ],
)
def test_a_mistake_names_its_cause(wards, flags, message):
    assert message in run(f"select wards.csv {flags}", code=2).stderr
