"""Several programs on one storage file."""

import json
import sqlite3
from contextlib import closing

import optuna
from helpers.dashboard import address_of, fetch
from helpers.studies import PAUSED_AFTER, TRIALS, TUNE, answer, command


def test_two_studies_that_create_one_file_together_both_finish(site, undisturbed):
    children = [site.run(TUNE, "--study", name) for name in ("s", "t")]
    for child in children:
        child.ends()
    assert answer(site.study("s")) == undisturbed["table"]
    assert site.study("t").trials == site.study("s").trials


def test_a_running_study_is_refused_but_another_is_not(site, undisturbed):
    first = site.paused(command(TUNE))
    site.run(TUNE).refuses("'s' is already running", "--study")
    site.run(TUNE, "--study", "t").ends()
    site.go_on()
    first.ends()
    assert answer(site.study()) == undisturbed["table"]


def test_the_dashboard_and_a_stuck_reader_can_be_open_throughout(site, undisturbed):
    site.run(TUNE, "--study", "earlier", "--trials", 1).ends()
    dashboard = site.run("dashboard --port 0")
    address = address_of(dashboard)

    def states():
        return [trial["state"] for trial in fetch(f"{address}api/studies/2")["trials"]]

    with closing(sqlite3.connect(site.database)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM trials").fetchall()
        child = site.paused(command(TUNE))
        assert states() == ["Complete"] * PAUSED_AFTER
        site.go_on()
        child.ends()
    dashboard.until(lambda: states() == ["Complete"] * TRIALS)
    assert answer(site.study()) == undisturbed["table"]


def test_other_peoples_studies_are_left_alone(site):
    site.database.parent.mkdir()
    theirs = optuna.create_study(study_name="theirs", storage=f"sqlite:///{site.database}")
    theirs.optimize(lambda trial: trial.suggest_float("x", 0, 1), n_trials=2)
    theirs.ask()
    before = theirs.trials, theirs.user_attrs
    site.run(TUNE).ends()
    site.run(TUNE, "--study", "theirs").refuses("not made by metasearch")
    site.run("export theirs --out c.json").refuses("not made by metasearch")
    listed = json.loads(site.run("studies --json").ends().out)["studies"]
    assert [row["study"] for row in listed] == ["s"]
    assert (theirs.trials, theirs.user_attrs) == before
