"""Studies on a real PostgreSQL server."""

import json
import re

import pytest
from helpers.dashboard import address_of, fetch
from helpers.postgres import SECRET, sql
from helpers.processes import wait_for
from helpers.studies import PAUSED_AFTER, TRIALS, TUNE, answer, command

import metasearch as ms

TABLES = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
LOCKS = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory'"


def test_every_command_works_and_keeps_the_password(site, url, undisturbed):
    site.run("studies --storage", url).refuses("no studies")
    lines = TUNE, TUNE + " --json", "studies --json", "export s --out c.json", "report s"
    children = [site.run(line, "--storage", url).ends() for line in lines]
    assert answer(ms.load_study("s", url)) == undisturbed["table"]
    assert json.loads(children[2].out)["studies"][0]["trials"] == TRIALS
    assert ms.Config.load(site / "c.json").to_dict() == undisturbed["table"][1]

    dashboard = site.run("dashboard --port 0 --storage", url)
    served = fetch(f"{address_of(dashboard)}api/studies/1")
    assert len(served["trials"]) == TRIALS

    printed = [child.out + child.err for child in [*children, dashboard]]
    written = [path.read_bytes() for path in site.folder.rglob("*") if path.is_file()]
    stored = [sql(url, f"SELECT * FROM {table}") for (table,) in sql(url, TABLES)]
    assert SECRET not in str([printed, written, stored, served])


def test_a_restart_in_mid_study_is_survived(site, postgres, url, undisturbed):
    child = site.paused(command(TUNE, "--storage", url))
    postgres.crash()
    site.go_on()
    postgres.start()
    assert "Traceback" not in child.ends().err
    assert answer(ms.load_study("s", url)) == undisturbed["table"]


def _be_impatient():
    from metasearch.storage import database

    database.RECONNECT_SECONDS = 1


def test_a_long_outage_is_named_and_resumed_from(site, postgres, url, undisturbed):
    child = site.paused(_be_impatient, command(TUNE, "--storage", url))
    postgres.crash()
    site.go_on()
    assert SECRET not in child.refuses("Cannot use the storage", "Stored trials are kept").err
    postgres.start()
    assert f"{PAUSED_AFTER} of {TRIALS}" in site.run(TUNE, "--storage", url).ends().err
    assert answer(ms.load_study("s", url)) == undisturbed["table"]


def test_a_process_that_steps_in_during_an_outage_doubles_no_trial(
    site, postgres, url, undisturbed
):
    first = site.paused(command(TUNE, "--storage", url))
    postgres.crash()
    postgres.start()
    site.run(TUNE, "--storage", url).ends()
    site.go_on()
    first.ends()
    assert answer(ms.load_study("s", url)) == undisturbed["table"]


def test_a_running_study_is_refused_until_it_is_killed(site, url, undisturbed):
    other = site.run(TUNE, "--storage", url, "--study", "t", "--trials", 1)
    first = site.paused(command(TUNE, "--storage", url))
    other.ends()
    site.run(TUNE, "--storage", url).refuses("already running")
    first.kill()
    wait_for(lambda: not sql(url, LOCKS))
    site.run(TUNE, "--storage", url).ends()
    assert answer(ms.load_study("s", url)) == undisturbed["table"]


@pytest.mark.parametrize("table", ["studies", "trials", "alembic_version"])
def test_another_programs_tables_are_left_alone(site, url, table):
    sql(url, f"CREATE TABLE {table} (a int)")
    site.run(TUNE, "--storage", url).refuses("another program's database")
    assert sql(url, TABLES) == [(table,)]


@pytest.mark.parametrize(
    ("mistype", "cause"),
    [
        (lambda url: url.replace(SECRET, SECRET + "x"), "authentication failed"),
        (lambda url: url + "x", "does not exist"),
        (lambda url: url.replace("%40", "@"), "malformed"),
        (lambda url: url.replace("://", ":/"), "malformed"),
        (lambda url: url.replace("postgresql+psycopg", "oracle"), "must be a file or"),
        (lambda url: re.sub(r":p%40.*@", "@", url) + f"?password={SECRET}", "authentication"),
    ],
    ids=["password", "database", "bare @", "one slash", "scheme", "password in query"],
)
def test_a_mistyped_url_is_named_without_its_password(site, url, mistype, cause):
    child = site.run(TUNE, "--storage", mistype(url)).refuses(cause)
    assert SECRET not in child.out + child.err


def test_a_url_in_a_tables_place_is_not_repeated(site, url):
    assert SECRET not in site.run("tune --target y", url).refuses().err
