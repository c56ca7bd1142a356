import json
import os
import shlex
from functools import partial

import numpy as np
import optuna
import pandas as pd
import pytest
from faults.studies import command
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
    select, _, report = (shlex.split(line)[1:] for line in tuned.out.splitlines()[-3:])
    chosen = json.loads(site.run("", *select, "--json").ends().out)
    assert {"f0", "f3"} <= set(chosen["features"]) and chosen["calls"] <= 60
    assert site.run("", *report).ends() and (site / "report.html").exists()

    [listed] = json.loads(site.run("studies --json").ends().out)["studies"]
    assert (listed["trials"], listed["state"]) == (4, "finished")
    site.run("export --out again.json", listed["study"]).ends()
    assert (site / "again.json").read_text() == (site / select[-1]).read_text()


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
