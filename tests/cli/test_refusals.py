"""Flags that would lose a file, or that would otherwise pass unheeded."""

from pathlib import Path

import pandas as pd
import pytest
from helpers.commands import answer, run

pytestmark = pytest.mark.usefixtures("folder")


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("costs.json", "tune shops.csv --target sales --costs costs.json --out costs.json"),
        ("mine.py", "select --function mine.py:objective --json-out mine.py"),
        ("mine.py", "exhaustive --function mine:objective --report mine.py"),
        ("scores.db", "select shops.csv --target sales --cache scores.db --report scores.db"),
        ("mine.csv", "select ~/mine.csv --target sales --out mine.csv"),
    ],
)
def test_an_output_never_replaces_an_input(name, line, folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder))
    Path(name).write_text("precious")
    assert "Cannot write" in run(line, code=2).stderr
    assert Path(name).read_text() == "precious"


@pytest.fixture
def years():
    table = pd.read_csv("shops.csv").select_dtypes("number").dropna()
    table["year"] = 2020 + table.index % 3
    table["age>=65"] = table.index % 2
    table.to_csv("years.csv", index=False)
    return "select years.csv --target sales --budget 5"


def test_a_repeated_flag_for_one_column_is_warned_of(years):
    said = run(f"{years} --weight age>=65 --weight year").stderr
    assert "--weight takes one column, so it is year" in said


def test_a_kept_column_may_have_an_equals_sign_in_its_name(years):
    assert "age>=65" in answer(f"{years} --levels --keep age>=65")["features"]


def test_two_periods_are_enough_to_train_on(years):
    assert answer(f"{years} --time-by year --test-size 0.34")["held_out"]["selected"] > 0
