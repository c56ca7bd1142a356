import json
import re
import shlex
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

import optuna
import optuna_dashboard
import pytest

import metasearch as ms
from metasearch.report import dashboard, sentences
from metasearch.report.server import serve
from metasearch.storage.database import opened
from metasearch.storage.location import Location
from metasearch.storage.studies import StoredStudy

_ENDLESS_STUDY = """
import sys, metasearch as ms
from metasearch.tuning import recording
recording._SECONDS_BETWEEN_PUBLISHING = 1
objective = ms.Function(lambda mask: sum(mask[::2]) - sum(mask[::3]), 60)
ms.tune(objective, budget=200, trials=100_000, storage=sys.argv[1], study="running")
"""


@contextmanager
def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def address(storage, odd_study):
    with python("-m", "metasearch", "dashboard", "--storage", storage, "--port", 0) as server:
        yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]


def stored(storage, name):
    return optuna.load_study(study_name=name, storage=f"sqlite:///{storage}")


def test_the_first_page_has_the_figure_and_the_note_keeps_names(visit, address, storage, odd_study):
    url = f"{address}dashboard/studies/{stored(storage, odd_study.name)._study_id}"
    page = visit(url, origin=address)
    page.locator(".legendtext", has_text="tuned").wait_for()
    assert page.locator(".legendtext", has_text="textbook GA").count() == 1

    page = visit(f"{url}/note", origin=address)
    page.get_by_text(sentences.verdict(odd_study)).wait_for()
    assert sentences.caption(odd_study, 0) in page.locator("p").all_inner_texts()
    assert page.locator("table").count() == 5
    export = shlex.split(page.locator("pre").first.inner_text().splitlines()[0])
    assert export[:5] == ["metasearch", "export", odd_study.name, "--storage", str(storage)]


def test_trials_have_a_duration_for_the_timeline(storage, odd_study):
    seconds = [trial.duration.total_seconds() for trial in stored(storage, odd_study.name).trials]
    assert 0 < min(seconds) <= max(seconds) <= odd_study.outcome.cost.seconds


def test_a_running_study_is_shown(visit, address, storage):
    database = optuna.storages.RDBStorage(f"sqlite:///{storage}")

    def published():
        studies = database.get_all_studies()
        running = (study.system_attrs for study in studies if study.study_name == "running")
        return any("plot_data" in key for attributes in running for key in attributes)

    with python("-c", _ENDLESS_STUDY, storage) as tuning:
        give_up = time.monotonic() + 120
        while not published():
            assert tuning.poll() is None and time.monotonic() < give_up
            time.sleep(1)
        study = stored(storage, "running")
        page = visit(f"{address}dashboard/studies/{study._study_id}", origin=address)
        page.locator(".legendtext", has_text="best trial").wait_for()
        assert "No verdict yet" in optuna_dashboard.get_note(study)
        assert tuning.poll() is None


def test_an_idle_connection_does_not_hang_the_server(address, odd_study):
    with (
        socket.create_connection(("127.0.0.1", urlsplit(address).port)),
        build_opener(ProxyHandler({})).open(f"{address}api/studies", timeout=20) as answer,
    ):
        names = [study["study_name"] for study in json.load(answer)["study_summaries"]]
    assert odd_study.name in names


def test_publishing_again_keeps_the_users_own_notes(wide_study, tmp_path):
    def publish(study):
        with opened(Location.parse(tmp_path / "a.db"), create=True) as database:
            dashboard.publish(StoredStudy(database, "s"), study)

    target = optuna.create_study(study_name="s", storage=f"sqlite:///{tmp_path}/a.db")
    publish(wide_study.model_copy(update={"outcome": None}))
    own = "\n\nMy own words. " * 500
    optuna_dashboard.save_note(target, optuna_dashboard.get_note(target) + own)
    for _ in range(2):
        publish(wide_study)
    text = optuna_dashboard.get_note(target)
    assert text.startswith(f"**{sentences.verdict(wide_study)}**")
    assert text.endswith(own) and text.count("My own words") == 500
    assert "No verdict yet" not in text


def test_publishing_imports_no_heavy_library():
    code = "import sys, metasearch.report.dashboard; print(*sys.modules)"
    with python("-c", code) as process:
        loaded = set(process.stdout.read().split())
    assert "metasearch.report.dashboard" in loaded
    assert not loaded & {"plotly", "optuna_dashboard", "jinja2", "sklearn"}


def test_a_busy_or_impossible_port_is_explained():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for port in taken.getsockname()[1], -1, 70000:
            with pytest.raises(ms.MetasearchError, match=f"port {port}.*--port"):
                serve(optuna.storages.InMemoryStorage(), port)
