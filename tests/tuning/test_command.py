import json
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest


def metasearch(folder, *words):
    command = [sys.executable, "-m", "metasearch", *words]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.fixture
def folder(tmp_path):
    rng = np.random.default_rng(0)
    for name, width, target in ("my table", 12, "price"), ("b", 20, "rent"), ("c", 9, "price"):
        table = pd.DataFrame(rng.normal(size=(80, width))).add_prefix("f")
        table[target] = table["f0"] + table["f3"] + 0.1 * rng.normal(size=80)
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "empty.csv").write_text("a,b,price\n")
    return tmp_path


SMALL = ["--budget", "60", "--trials", "4", "--jobs", "1"]


def test_the_printed_commands_reuse_the_study(folder):
    tuned = metasearch(folder, "tune", "my table.csv", "--target", "PRICE", "--drop", "f1", *SMALL)
    assert "Proven optimum" in tuned.stdout and "BIC" in tuned.stderr
    select, _, report = (shlex.split(line)[1:] for line in tuned.stdout.splitlines()[-3:])
    chosen = json.loads(metasearch(folder, *select, "--json").stdout)
    assert {"f0", "f3"} <= set(chosen["features"]) and chosen["calls"] <= 60
    assert metasearch(folder, *report).returncode == 0 and (folder / "report.html").exists()

    [listed] = json.loads(metasearch(folder, "studies", "--json").stdout)["studies"]
    assert (listed["trials"], listed["state"]) == (4, "finished")
    metasearch(folder, "export", listed["study"], "--out", "again.json")
    assert (folder / "again.json").read_text() == (folder / select[-1]).read_text()


def test_several_tables_have_their_own_targets(folder):
    tables = ["my table.csv", "b.csv", "--held-out", "c.csv", "--target", "price,rent,price"]
    answer = json.loads(
        metasearch(folder, "tune", *tables, "--stand-in", "40", *SMALL, "--json").stdout
    )
    assert [(one["problem"], one["held_out"]) for one in answer["problems"]] == [
        ("my table", False),
        ("b", False),
        ("c", True),
    ]
    assert answer["comparison"][0]["name"] == "tuned" and (folder / answer["config"]).exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["absent.csv", "--target", "price"], "absent.csv"),
        (["c.csv", "--target", "prise"], "Did you mean 'price'"),
        (["empty.csv", "--target", "price"], "no rows"),
        (["c.csv", "--target", "price", "--budget", "0"], "at least 1"),
        (["c.csv", "--target", "price", "--out", "c.csv"], "it is the input"),
        (
            ["c.csv", "--target", "price", "--model", "ridge", "--scoring", "accuracy"],
            "ccuracy|continuous",
        ),
    ],
)
def test_a_mistake_gets_one_message(folder, words, message):
    done = metasearch(folder, "tune", *words, "--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert "Traceback" not in done.stderr and done.stderr.count("Error: ") >= 1
    assert any(part in done.stderr for part in message.split("|"))
