"""optuna-dashboard in a real browser, on SQLite and on PostgreSQL."""

import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from functools import partial
from http.client import HTTPConnection
from socketserver import ThreadingMixIn
from urllib.parse import urlsplit
from wsgiref.simple_server import WSGIServer, make_server

import numpy as np
import optuna
import optuna_dashboard
import pytest
from helpers.dashboard import address_of, fetch
from helpers.stored import FIXTURES, regression
from helpers.studies import PAUSED_AFTER, TRIALS, command

import metasearch as ms
from metasearch.report.study import sentences
from metasearch.report.study.note import block
from metasearch.storage.location import Location

TUNE = f"tune t.csv --target y --budget 12 --trials {TRIALS} --jobs 1 --study s --storage"


@pytest.fixture(params=["sqlite", "postgresql"])
def place(request, site):
    return str(site / "s.db") if request.param == "sqlite" else request.getfixturevalue("url")


def plain_dashboard(storage):
    class Threaded(ThreadingMixIn, WSGIServer):
        pass

    server = make_server("127.0.0.1", 0, optuna_dashboard.wsgi(optuna_url(storage)), Threaded)
    print(f"http://127.0.0.1:{server.server_port}/", flush=True)
    server.serve_forever()


def serve(site, storage, plain=False):
    ours = command("dashboard --port 0 --storage", storage)
    server = site.start(partial(plain_dashboard, storage) if plain else ours)
    return address_of(server)


def optuna_url(storage):
    return Location.parse(storage).optuna_url()


def stored(storage, name):
    return optuna.load_study(study_name=name, storage=optuna_url(storage))


def id_of(address, name):
    studies = fetch(f"{address}api/studies")["study_summaries"]
    return next(one["study_id"] for one in studies if one["study_name"] == name)


def details(address, name):
    return fetch(f"{address}api/studies/{id_of(address, name)}")


def study_url(address, name):
    return f"{address}dashboard/studies/{id_of(address, name)}"


def rename(page, name):
    page.get_by_label("rename study").first.click()
    page.get_by_role("dialog").get_by_role("textbox").fill(name)
    page.evaluate("new Promise(done => setTimeout(done, 600))")  # The field reports after a pause.
    with page.expect_response("**/rename") as renamed:
        page.get_by_role("button", name="Rename", exact=True).click()
    assert renamed.value.ok


def verdict(study):
    return str(study).splitlines()[0]


def dense():
    """Most of its features count, which the searchers' defaults do not expect."""
    X = np.random.default_rng(0).normal(size=(200, 61))
    return ms.OLS(X[:, 1:], X[:, :50].sum(axis=1))


def small_study(storage, name="s", searcher="hill-climb"):
    settings = {"budget": 100, "trials": 12, "storage": storage, "study": name}
    return ms.tune(dense(), searchers=[searcher], **settings)


def test_the_first_page_and_the_note_keep_names(visit, site, storage, odd_study, bumpy):
    address = serve(site, storage)
    page = visit(study_url(address, odd_study.name), origin=address)
    page.locator(".legendtext", has_text="tuned genetic").first.wait_for()
    assert page.locator(".legendtext", has_text="textbook GA").count() == 1
    page.get_by_text("The winners are chosen on fresh seeds").wait_for()
    page.get_by_text("Exported", exact=True).wait_for()
    for name in odd_study.outcome.importances:
        page.locator(".ytick", has_text=name).first.wait_for()
    figure = page.locator(".js-plotly-plot", has_text="Best score against calls")
    background = figure.locator(".main-svg").first.evaluate("one => one.style.background")
    assert background == "rgba(0, 0, 0, 0)"  # The dashboard's dark background shows through.

    page = visit(f"{study_url(address, odd_study.name)}/note", origin=address)
    opening = str(odd_study).splitlines()
    page.get_by_text(opening[0]).wait_for()
    assert page.locator("main p").all_inner_texts()[: len(opening)] == opening
    assert sentences.comparison_caption(odd_study, 0) in page.locator("p").all_inner_texts()
    assert "population_size" in "".join(page.locator("table").all_inner_texts())
    pasted = {"objective": bumpy(30, "maximize")}
    exec(page.locator("pre").first.inner_text(), pasted)
    assert pasted["config"] == odd_study.config


def test_each_winning_trial_is_marked_and_has_a_duration(storage, odd_study):
    trials = stored(storage, odd_study.name).trials
    marked = {trial.user_attrs["On fresh seeds"]: trial.number for trial in trials}
    assert all(marked[f"best {one.searcher}"] == one.trial for one in odd_study.outcome.winners)
    seconds = [trial.duration.total_seconds() for trial in trials]
    assert 0 < min(seconds) <= max(seconds) <= odd_study.outcome.cost.seconds


@pytest.mark.parametrize(
    ("place", "plain"), [("sqlite", True), ("postgresql", False)], indirect=["place"]
)
def test_a_renamed_study_opens_whole_and_is_extended(visit, site, place, plain):
    before = small_study(place)
    optuna_dashboard.save_note(stored(place, "s"), "Mine.")
    address = serve(site, place, plain)
    rename(visit(address, origin=address), "renamed")

    assert ms.load_study("renamed", place) == before.model_copy(update={"name": "renamed"})
    listed = json.loads(site.run("studies --json --storage", place).ends().out)["studies"]
    assert [(one["study"], one["state"]) for one in listed] == [("renamed", "finished")]
    site.run("export s --out c.json --storage", place).refuses("renamed to 'renamed'")
    longer = ms.tune(dense(), searchers=["hill-climb"], trials=14, storage=place, study="renamed")
    assert longer.trials[:12] == before.trials and len(longer.trials) == 14
    assert optuna_dashboard.get_note(stored(place, "renamed")).endswith("Mine.")
    assert details(address, "renamed")["plotly_graph_objects"]


def test_a_study_of_format_1_survives_a_rename(visit, site):
    storage = shutil.copy(FIXTURES / "studies-1.db", site / "old.db")
    before = [ms.load_study(name, storage) for name in ("function", "regression")]
    address = serve(site, storage)
    page = visit(address, origin=address)
    rename(page, "renamed")
    copies = [study.model_copy(update={"name": "renamed"}) for study in before]
    assert ms.load_study("renamed", storage) in copies


def test_importances_are_the_ablations_also_after_a_deletion(visit, site, place):
    def shown():
        [found] = fetch(f"{address}api/studies/{id_of(address, 's')}/param_importances").values()
        return {one["name"]: one["importance"] for one in found[0]}

    first = small_study(place, searcher="genetic")
    address = serve(site, place)
    assert shown() == first.outcome.importances != {}
    page = visit(address, origin=address)
    page.get_by_label("delete study").click()
    with page.expect_response(lambda answer: answer.request.method == "DELETE"):
        page.get_by_role("button", name="Yes").click()

    second = small_study(place)
    assert shown() == second.outcome.importances != first.outcome.importances
    trials = details(address, "s")["trials"]
    assert [trial["values"] for trial in trials] == [[trial.value] for trial in second.trials]


def test_a_note_that_is_written_during_a_run_is_saved_and_kept(visit, site, place):
    tuning = site.paused(command(TUNE, place))
    address = serve(site, place)
    assert details(address, "s")["plotly_graph_objects"]
    page = visit(f"{study_url(address, 's')}/note", origin=address)
    page.get_by_text("No verdict yet").wait_for()
    page.get_by_test_id("EditIcon").click()
    editor = page.locator("textarea").first
    editor.fill(f"Above.\n\n{editor.input_value()}\n\nBelow.")
    site.go_on()
    tuning.ends()
    page.get_by_role("button", name="Save").click()
    page.get_by_text("Success to save the note").wait_for()

    site.run(TUNE, place, "--trials", TRIALS + 1).ends()
    text = optuna_dashboard.get_note(stored(place, "s"))
    assert text.startswith("Above.") and text.endswith("Below.")
    assert f"**{verdict(ms.load_study('s', place))}**" in text
    assert text.count("Above.") == text.count("Below.") == text.count("Write below this line") == 1
    assert "No verdict yet" not in text


def test_a_note_that_is_saved_after_an_extension_keeps_the_new_verdict(visit, site):
    storage = site / "s.db"
    before = ms.tune(dense(), budget=100, trials=1, storage=storage, study="s")
    address = serve(site, storage)
    page = visit(f"{study_url(address, 's')}/note", origin=address)
    page.get_by_test_id("EditIcon").click()
    editor, mine = page.locator("textarea").first, f"\n\nOnce:\n\n> {str(before).splitlines()[2]}"
    editor.fill(editor.input_value().strip().replace("Comparison", "Edited") + mine)
    after = ms.tune(dense(), trials=9, storage=storage, study="s")
    page.get_by_role("button", name="Save").click()
    page.get_by_text("Success to save the note").wait_for()
    assert optuna_dashboard.get_note(stored(storage, "s")) == block(after, str(storage)) + mine
    page.reload()
    page.get_by_text("Tuning cost 9 trials").wait_for()
    assert "[//]" not in page.locator("main").inner_text()


def test_a_plain_rename_is_repaired_on_opening_and_its_commands_run(visit, site):
    site.run(TUNE, site.database).ends()
    plain = serve(site, site.database, plain=True)
    rename(visit(plain, origin=plain), "-ga")
    assert not details(plain, "-ga")["plotly_graph_objects"]
    shown = details(serve(site, site.database), "-ga")
    assert shown["plotly_graph_objects"]
    lines = [line for line in shown["note"]["body"].splitlines() if line.startswith("metasearch ")]
    assert [site.run("", *shlex.split(line)[1:]).ends().out != "" for line in lines] == [True] * 2

    rename(visit(plain, origin=plain), "third")
    for former in "s", "-ga":
        site.run(TUNE, site.database, f"--study={former}").refuses("was renamed to 'third'")


def test_only_the_dashboards_own_pages_are_answered(site):
    small_study(storage := site / "s.db")
    address = serve(site, storage)
    port, path = urlsplit(address).port, f"/api/studies/{id_of(address, 's')}"

    def status(method, host, origin=None):
        connection = HTTPConnection("127.0.0.1", port, timeout=60)
        headers = {"Host": host, "Content-Type": "application/json"}
        connection.request(method, path, "{}", headers | ({"Origin": origin} if origin else {}))
        return connection.getresponse().status

    own = f"127.0.0.1:{port}"
    for host, origin in [
        ("foreign.example", None),
        (f"foreign.example:{port}", f"http://foreign.example:{port}"),
        ("localhost.foreign.example", None),
        (own, "http://foreign.example"),
        (own, "null"),
        (own, "http://127.0.0.1:1"),
    ]:
        assert [status(method, host, origin) for method in ("GET", "DELETE")] == [403, 403]
    for tunnel in "localhost:9999", "[::1]:9999", "localhost":
        assert status("GET", tunnel) == 200
    assert status("DELETE", "localhost:9999", "http://localhost:9999") == 200
    assert fetch(f"{address}api/studies")["study_summaries"] == []


def test_a_study_that_is_stopped_early_has_its_figure_and_note(site):
    tuning = site.paused(command(TUNE, site.database))
    os.kill(tuning.pid, signal.SIGINT)
    tuning.ends(130)
    study = stored(site.database, "s")
    assert f"No verdict yet: {PAUSED_AFTER} trials done" in optuna_dashboard.get_note(study)
    address = serve(site, site.database)
    assert details(address, "s")["plotly_graph_objects"]


def test_the_note_of_format_1_is_replaced_and_the_users_words_kept(tmp_path):
    storage = shutil.copy(FIXTURES / "studies-1.db", tmp_path / "old.db")
    target = stored(storage, "regression")
    own = "My own words. " * 500
    optuna_dashboard.save_note(target, f"{optuna_dashboard.get_note(target)}\n\n{own}")
    study = ms.tune(regression(), trials=6, study="regression", storage=storage)
    text = optuna_dashboard.get_note(target)
    assert f"**{verdict(study)}**" in text and text.endswith(own)
    assert "rewrites the text above" not in text


def test_the_note_of_format_2_is_replaced_and_the_users_words_kept(tmp_path):
    storage = shutil.copy(FIXTURES / "studies-2.db", tmp_path / "old.db")
    target = stored(storage, "steered")
    optuna_dashboard.save_note(target, f"Above.\n{optuna_dashboard.get_note(target)}\nBelow.")
    study = ms.tune(regression(), trials=7, study="steered", storage=storage)
    assert optuna_dashboard.get_note(target) == f"Above.\n{block(study, str(storage))}\nBelow."


def test_an_idle_connection_does_not_hang_the_server(site, storage, odd_study):
    address = serve(site, storage)
    with socket.create_connection(("127.0.0.1", urlsplit(address).port)):
        assert id_of(address, odd_study.name) > 0


def test_publishing_imports_no_heavy_library():
    code = "import sys, metasearch.report.study.dashboard; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "metasearch.report.study.dashboard" in loaded
    assert not loaded & {"plotly", "optuna_dashboard", "jinja2", "sklearn"}


def test_a_busy_or_impossible_port_is_explained(site, storage, odd_study):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for port in taken.getsockname()[1], -1, 70000:
            refused = site.run(f"dashboard --port={port} --storage", storage)
            refused.refuses(f"port {port}", "--port")
