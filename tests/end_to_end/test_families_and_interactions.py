"""Counts, survival times and interactions, from a file to predictions."""

import json
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers.commands import answer, run

import metasearch as ms
from metasearch.models import rates, scores
from metasearch.models.standardised import Fold, Sample

pytestmark = pytest.mark.filterwarnings("ignore")


def patients(rows=500, seed=2):
    """The rate depends on age, and on the dose in one ward only."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)).round(3), columns=["age", "dose", "noise"])
    frame["age"] = 50 + 10 * frame.age
    frame["ward"] = rng.choice(["east", "north", "west"], rows)
    rate = np.exp((frame.age - 50) / 15 + frame.dose * (frame.ward == "west"))
    ends, leaves = rng.exponential(1 / rate), rng.exponential(2, rows)
    outcomes = {"visits": rng.poisson(2 * rate), "days": np.ceil(30 * np.minimum(ends, leaves))}
    return frame.assign(**outcomes, died=np.where(ends < leaves, "dead", "alive")), rate


POISSON = "--family poisson --target visits --drop days,died"
COX = "--family cox --target days --event died --positive dead --drop visits"


@pytest.fixture
def wards(folder):
    patients()[0].to_csv("wards.csv", index=False)


@pytest.mark.parametrize("family", rates.FAMILIES)
def test_without_a_penalty_the_regressions_are_those_of_statsmodels(family):
    frame, weights = patients(120)[0], np.resize([1, 2, 3], 120)
    X, repeated = frame[["age", "dose"]], frame.loc[frame.index.repeat(weights)]
    y = frame.visits if family == "poisson" else rates.as_outcomes(frame.days, frame.died == "dead")
    fold = Fold(Sample.of(X, y, False, weights, family), np.arange(120), np.arange(120))
    line = fold.regression.fit(fold.regression.constant(), ridge=1e-12, gain=1e-13)
    if family == "poisson":
        truth = sm.GLM(repeated.visits, sm.add_constant(repeated[X.columns]), sm.families.Poisson())
        deviance = truth.fit().deviance
    else:
        truth = sm.PHReg(repeated.days, repeated[X.columns], 1 * (repeated.died == "dead"))
        tied = repeated.days[repeated.died == "dead"].value_counts()
        deviance = -2 * (truth.fit().llf + tied @ np.log(tied))
    coef = fold.unscaled(line, slice(None)).coef[:, 0]
    assert coef == pytest.approx(np.asarray(truth.fit().params)[-2:], rel=1e-6)
    assert fold.test_loss(line.at(fold.X_test)) * len(repeated) == pytest.approx(deviance)


def test_concordance_counts_the_pairs_whose_order_is_known():
    rng = np.random.default_rng(0)
    times, risks, weights = rng.integers(1, 9, (3, 60)).astype(float)
    events, right, known = rng.random(60) < 0.6, 0, 0
    for i, j in permutations(range(60), 2):
        if events[i] and (times[i] < times[j] or (times[i] == times[j] and not events[j])):
            known += weights[i] * weights[j]
            right += weights[i] * weights[j] * (np.sign(risks[i] - risks[j]) + 1) / 2
    found = scores.score("concordance", rates.as_outcomes(times, events), risks, weights)
    assert found == pytest.approx(right / known)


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
