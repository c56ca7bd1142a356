import json
import os
import shlex
from functools import partial

import numpy as np
import optuna
import pandas as pd
import pytest
from helpers.studies import command
from optuna_dashboard import get_note

import metasearch as ms


@pytest.fixture
def site(site):
    rng = np.random.default_rng(0)
    for name, width, target in ("my table", 12, "price"), ("b", 20, "rent"), ("c", 9, "price"):
        table = pd.DataFrame(rng.normal(size=(80, width))).add_prefix("f")
        table[target] = table["f0"] + table["f3"] + 0.1 * rng.normal(size=80)
        table.to_csv(site / f"{name}.csv", index=False)
    (site / "empty.csv").write_text("a,b,price\n")
    return site


TUNE = "tune --budget 60 --trials 4 --jobs 1"


def test_the_printed_commands_reuse_the_study(site):
    tuned = site.run(TUNE, "my table.csv", "--target", "PRICE", "--drop", "f1").ends()
    assert "Proven optimum" in tuned.out and "BIC" in tuned.err
    select, check, _, report = (shlex.split(line)[1:] for line in tuned.out.splitlines()[-4:])
    assert site.run("", *check, "--jobs", "1").ends().out.startswith("Keep")
    chosen = json.loads(site.run("", *select, "--json").ends().out)
    assert {"f0", "f3"} <= set(chosen["features"]) and chosen["calls"] <= 60
    assert site.run("", *report).ends() and (site / "report.html").exists()

    [listed] = json.loads(site.run("studies --json").ends().out)["studies"]
    assert (listed["trials"], listed["state"]) == (4, "finished")
    site.run("export --out again.json", listed["study"]).ends()
    assert (site / "again.json").read_text() == (site / select[-1]).read_text()


@pytest.mark.parametrize(
    "words",
    [
        "digits --budget 60",
        "b.csv c.csv --held-out c.csv --target rent,price,price --budget 30",
        "b.csv --target rent --budget 30 --searchers anneal,genetic,hill-climb,random,forward,rfe",
    ],
)
def test_the_answer_comes_first_and_the_method_only_if_asked_for(site, words):
    line = f"tune {words} --trials 16 --jobs 1 --study s"
    short, whole = (site.run(line, *flags).ends().out for flags in ([], ["--verbose"]))
    assert short.startswith(f"{site.study()}\n") and whole.startswith(f"{site.study()}\n")
    assert len(short.splitlines()) <= 45
    assert "population_size=" in short and "p_mutate=" in short
    assert all(term in whole and term not in short for term in ("trial value", "interval"))


def test_digits_shows_what_tuning_does_for_the_ga(site):
    found = json.loads(site.run("tune digits --searchers genetic --trials 45 --json").ends().out)
    hits = {row["name"]: row["hit_share"] for row in found["comparison"]}
    assert found["baseline"]["proven"] and hits["tuned"] > 0.3 and hits["genetic"] < 0.1
    exported = json.loads((site / found["config"]).read_text())
    assert exported["tuned_on"]["width"] == 61 and exported["budget"] == 610
    assert found["recommended"] == {
        "searcher": "genetic",
        "parameters": exported["parameters"],
        "median": found["comparison"][0]["median"],
    }


def test_an_untried_searcher_is_called_untried(site):
    line = (
        "tune b.csv --target rent --searchers genetic,hill-climb --budget 30 --trials 1 --study s"
    )
    printed = site.run(line, "--jobs", "1", "--verbose").ends().out
    assert "The hill climber is untried" in printed and "hill-climb" not in printed
    assert site.study().config.searcher.name == "genetic" and " tuned genetic" not in printed
    assert "had no trial" in site.run("export s --out c.json --searcher hill-climb").ends().err


def test_settings_are_steered_and_each_searcher_is_exported(site):
    steering = "--searchers genetic,hill-climb --set p_mutate=0.1 --set Genetic.Crossover=Two-Point"
    steering += " --range population-size=10:12 --range hill-climb.restart_after=none,5"
    answer = site.run(f"{TUNE} b.csv --target rent --study s {steering} --json").ends().out
    found = {one["searcher"]: one for one in json.loads(answer)["searchers"]}
    genetic, climber = (found[name]["parameters"] for name in ("genetic", "hill-climb"))
    assert genetic["p_mutate"] == climber["p_mutate"] == 0.1 and len(found) == 2
    assert genetic["crossover"] == "two-point" and 10 <= genetic["population_size"] <= 12
    assert climber["restart_after"] in (None, 5)
    for name, one in found.items():
        site.run("export s --out c.json --searcher", name).ends()
        assert ms.Config.load(site / "c.json").to_dict()["parameters"] == one["parameters"]
        assert one["median"] >= site.study().baseline.score
    site.run("export s --out c.json --searcher anneal").refuses("genetic", "hill-climb")


def test_the_notes_commands_repeat_the_search_from_any_folder(site):
    problem = "--target price --model ridge --cv 3 --keep f5 --drop f3 --max-features 3 --seed 4"
    site.run(f"{TUNE} {problem} --study s --test-size 0.25", "my table.csv").ends()
    stored = optuna.load_study(study_name="s", storage=f"sqlite:///{site.database}")
    lines = [line for line in get_note(stored).splitlines() if line.startswith("metasearch ")]
    (site / "elsewhere").mkdir()
    for line in lines:
        pasted = command("", *shlex.split(line)[1:], *["--json"] * ("select" in line))
        printed = site.start(partial(os.chdir, "elsewhere"), pasted).ends().out
    baseline, chosen = site.study().baseline, json.loads(printed)
    assert (chosen["features"], chosen["score"]) == (baseline.features, baseline.score)


def test_several_tables_have_their_own_targets(site):
    tables = ["my table.csv", "b.csv", "--held-out", "c.csv", "--target", "price,rent,price"]
    answer = json.loads(site.run(TUNE, *tables, "--stand-in", "40", "--json").ends().out)
    assert [(one["problem"], one["held_out"]) for one in answer["problems"]] == [
        ("my table", False),
        ("b", False),
        ("c", True),
    ]
    assert answer["comparison"][0]["name"] == "tuned" and (site / answer["config"]).exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["absent.csv", "--target", "price"], "absent.csv"),
        (["c.csv", "--target", "prise"], "Did you mean 'price'"),
        (["empty.csv", "--target", "price"], "no rows"),
        (["c.csv", "--target", "price", "--budget", "0"], "at least 1"),
        (["c.csv", "--target", "price", "--set", "p_mutat=0.1"], "Did you mean 'p_mutate'"),
        (["c.csv", "--target", "price", "--set", "p_mutate"], "NAME=VALUE"),
        (["c.csv", "--target", "price", "--range", "p_mutate=0.1"], "LOW:HIGH"),
        (["c.csv", "--target", "price", "--out", "c.csv"], "it is the input"),
        (
            ["c.csv", "--target", "price", "--model", "ridge", "--scoring", "accuracy"],
            "ccuracy|continuous",
        ),
    ],
)
def test_a_mistake_gets_one_message(site, words, message):
    done = site.run("tune --json", *words).refuses()
    assert not done.out and any(part in done.err for part in message.split("|"))
