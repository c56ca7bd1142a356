"""`select` and `exhaustive` as they are typed."""

import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, RidgeCV
from statsmodels.regression.linear_model import WLS
from typer.testing import CliRunner

import metasearch as ms
from metasearch.cli import app

SELECT = "select shops.csv --target sales"


@pytest.fixture(autouse=True)
def shops(tmp_path, monkeypatch):
    """Sales depend on the area and on one of four regions."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(120, 3)).round(3), columns=["area", "rent", "staff"])
    frame["region"] = np.resize(["north", "east", "south", "west"], 120)
    frame["week"], frame["id"] = np.arange(120) // 5 + 1, np.arange(120)
    frame["sales"] = (3 * frame.area + 4 * (frame.region == "east") + rng.normal(size=120)).round(2)
    frame.to_csv("shops.csv", index=False)
    frame.assign(sales=np.where(frame.sales > 1, "up", "down")).to_csv("labels.csv", index=False)
    # A command takes over its process's signals and warnings.
    monkeypatch.setenv("PYTHONWARNINGS", os.environ.get("PYTHONWARNINGS", ""))
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    yield frame
    for number, handler in handlers.items():
        signal.signal(number, handler)


def run(line, code=0, stdin=None):
    result = CliRunner().invoke(app, shlex.split(line), input=stdin, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def answer(line, stdin=None):
    return json.loads(run(f"{line} --json", stdin=stdin).stdout)


def test_a_stated_budget_is_the_total_unless_the_front_adds_to_it():
    ms.Config(ms.Genetic(), 30).save("config.json")
    for flags in "--budget 30", "--searcher genetic --budget 30", "--config config.json":
        found = answer(f"select demo {flags}")
        assert (found["calls"], found["front_calls"]) == (30, None)
    longer = answer("select demo --config config.json --front 2000")
    assert longer["calls"] == 30 and 0 < longer["front_calls"] <= 2000
    assert longer["score"] == min(one["score"] for one in longer["by_size"]) < found["score"]
    assert answer("select demo")["front_calls"] > 0


def test_the_output_says_what_was_assumed_and_what_the_score_is_not():
    output = run(SELECT).output
    for words in (
        "Set aside as identifiers: id",
        "Objective: BIC",
        "OLS Regression Results",
        "p-values and intervals are optimistic",
        "Chosen 2 of 5: area, region",
        "flatters",
    ):
        assert words in output


def test_json_has_the_best_of_each_size_and_the_proven_optimum():
    found, best = answer(SELECT), answer("exhaustive shops.csv --target sales --jobs 1")
    assert found.keys() >= {"calls", "proposals", "stop_reason", "seconds", "parsimonious"}
    assert [entry["size"] for entry in found["by_size"]] == [1, 2, 3, 4, 5]
    assert found["features"] == best["features"] == ["area", "region"]
    assert best["proven"]
    assert found["score"] == pytest.approx(best["score"]) == best["bound"]


@pytest.mark.parametrize("command", ["select", "exhaustive"])
@pytest.mark.parametrize(
    "flags, features",
    [
        ("--keep RENT", ["area", "rent", "region"]),
        ("--keep id --drop region,week", ["area", "id"]),
        ("--together area,staff", ["area", "staff", "region"]),
        ("--max-features 1", ["area"]),
        ("--min-features 4 --drop week", ["area", "rent", "staff", "region"]),
        ("--penalty 170", ["area"]),
        ("--model ridge --group-by week --max-features 2", ["area", "region"]),
        ("--cv 3 --time-by week --max-features 2", ["area", "region"]),
    ],
)
def test_constraints_and_roles(command, flags, features):
    assert answer(f"{command} shops.csv --target sales --jobs 1 {flags}")["features"] == features


def test_the_weight_column_weighs_the_rows(shops):
    found = answer(f"{SELECT} --weight week")
    X = pd.get_dummies(shops[found["features"]], dtype=float)
    assert found["score"] == pytest.approx(WLS(shops.sales, X, shops.week).fit().bic)


@pytest.mark.parametrize("twin", ["East", "east.", "\uff45ast"])
def test_levels_that_are_spelled_alike_are_named(shops, twin):
    shops.loc[1, "region"] = twin
    shops.to_csv("shops.csv", index=False)
    [line] = [line for line in run(f"{SELECT} --json").stderr.splitlines() if "alike" in line]
    assert all(repr(level) in line for level in ("east", twin))


def test_levels_are_features_on_request():
    found = answer(f"{SELECT} --levels")
    assert (found["features"], found["levels"]) == (["area", "region"], ["region=east"])
    assert answer(f"{SELECT} --levels --keep Region=West")["levels"] == [
        "region=east",
        "region=west",
    ]


@pytest.mark.parametrize(
    "flags, objective",
    [
        ("", "cross-validated accuracy of LinearDiscriminantAnalysis"),
        ("--scoring f1", "cross-validated f1 of LinearDiscriminantAnalysis"),
        ("--weight week --cv 2", "cross-validated accuracy of LogisticRegression"),
        ("--model tree --shuffle", "cross-validated accuracy of DecisionTreeClassifier"),
        ("--objective aic", "logistic AIC"),
    ],
)
def test_labels_are_classes(flags, objective):
    found = answer(f"select labels.csv --target sales --max-features 1 --test-size 0.3 {flags}")
    assert (found["objective"], found["features"]) == (objective, ["area"])
    assert found["held_out"]["selected"] > 0.7


def test_a_logistic_summary_names_the_class():
    assert "sales=up" in run("select labels.csv --target sales --objective bic").stdout


def test_rows_set_aside_are_seen_by_the_estimate_alone(shops):
    found = answer(f"{SELECT} --time-by week --test-size 0.25")
    X, y = shops[["area", "region"]], shops.sales
    assert found["score"] == pytest.approx(ms.OLS(X[:90], y[:90])([True, True]))
    for key, model, columns, tolerance in [
        ("selected", LinearRegression(), X, 1e-9),
        ("all_features", RidgeCV(), X.join(shops[["rent", "staff"]]), 0.005),
    ]:
        levels = pd.get_dummies(columns)
        truth = model.fit(levels[:90], y[:90]).score(levels[90:], y[90:])
        assert found["held_out"][key] == pytest.approx(truth, abs=tolerance)


def test_outer_folds_and_stability():
    found = answer(f"{SELECT} --outer-folds 3 --stability 5")
    assert found["held_out"]["selected"] == pytest.approx(0.9, abs=0.05)
    assert 0 < found["held_out"]["standard_error"] < 0.05
    assert [name for name, share in found["stability"].items() if share > 0.5] == found["features"]
    assert "100%" in run(f"{SELECT} --stability 2").stdout


def test_standard_input_and_written_files(shops):
    line = "select - --target sales --weight week --out small.csv --json-out out/result.json"
    found = answer(line, stdin=shops.to_csv(index=False, sep=";", decimal="."))
    assert json.loads(Path("out/result.json").read_text()) == found
    written = pd.read_csv("small.csv")
    pd.testing.assert_frame_equal(written, shops[[*found["features"], "week", "sales"]])


def test_scores_of_a_slow_model_are_kept_unless_refused():
    line = f"{SELECT} --model tree --budget 4"
    fresh = answer(f"{line} --no-cache")
    assert not Path("studies").exists()
    assert answer(line)["by_size"] == answer(line)["by_size"] == fresh["by_size"]
    assert Path("studies/scores.db").exists()


def test_a_config_far_from_its_tuning_says_so():
    tuned_on = {"study": "s", "problems": ["wide"], "objectives": ["AIC"], "width": 200}
    config = ms.Config(ms.HillClimb(), 5000).to_dict() | {"tuned_on": tuned_on}
    Path("best.json").write_text(json.dumps(config))
    output = run(f"{SELECT} --config best.json --budget 20").output
    for tuned in "200 features", "5,000 calls", "AIC":
        assert f"tuned for {tuned}" in output


@pytest.mark.parametrize(
    "flags, message",
    [
        ("--keep aera", "Did you mean 'area'"),
        ("--keep sales", "not a feature"),
        ("--drop sales", "is the target"),
        ("--keep area --drop area", "both --keep and --drop"),
        ("--keep area --drop AREA", "is dropped"),
        ("--together area,rent --drop rent", "not a feature"),
        ("--levels --keep region=eats", "Did you mean 'region=east'"),
        ("--min-features 9", "Loosen"),
        ("--budget 0", "at least 1"),
        ("--cv 1", "--cv must be"),
        ("--cv 500", "Cannot split"),
        ("--objective bci", "Did you mean 'bic'"),
        ("--objective bic --cv 3", "uses no folds"),
        ("--objective bic --model tree", "pass --objective cv"),
        ("--objective bic --scoring r22", "Did you mean 'r2'"),
        ("--objective bic --scoring accuracy --test-size 0.2", "does not suit"),
        ("--model lda", "too many to be classes"),
        ("--model knn --weight week", "no sample weights"),
        ("--weight area", "must not be negative"),
        ("--time-by region", "numbers or dates"),
        ("--time-by week --group-by region", "not both"),
        ("--test-size 20", "between 0 and 1"),
        ("--test-size 0.2 --outer-folds 3", "not both"),
        ("--config shops.csv", "damaged"),
        ("--searcher genetc", "Did you mean 'genetic'"),
        ("--out shops.csv", "it is the input"),
        ("--out a.csv --json-out a.csv", "a file of their own"),
        ("--out a.txt", "must end in"),
    ],
)
def test_a_mistake_exits_2_with_one_message(flags, message):
    result = run(f"{SELECT} --json {flags}", code=2)
    assert message in result.stderr.splitlines()[-1]
    assert (result.stdout, result.stderr.count("Error:")) == ("", 1)


def test_tables_past_the_limits_are_refused():
    pd.DataFrame(np.ones((3, 20_001))).add_prefix("c").to_csv("wide.csv", index=False)
    assert "20,000" in run("select wide.csv --target c0", code=2).stderr
    codes = pd.DataFrame({"code": [f"k{n % 1001}" for n in range(3003)], "y": range(3003)})
    codes.to_csv("codes.csv", index=False)
    assert "1,000" in run("select codes.csv --target y", code=2).stderr


def test_the_raw_house_prices_table_works_as_it_is(public_data):
    path = shlex.quote(str(public_data / "house_prices_raw.csv"))
    found = answer(f"select {path} --target SalePrice --test-size 0.2")
    assert {"Neighborhood", "OverallQual"} <= set(found["features"])
    assert found["held_out"]["selected"] > 0.8


def test_a_name_that_the_output_cannot_encode_is_escaped(shops):
    shops.rename(columns={"area": "Fläche"}).to_csv("shops.csv", index=False)
    command = [sys.executable, "-m", "metasearch", *SELECT.split()]
    narrow = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert rb"Fl\xe4che" in subprocess.check_output(command, env=narrow)
