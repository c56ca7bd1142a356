"""optuna-dashboard's application, with the few answers that it would get wrong for our studies."""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from optuna_dashboard import wsgi

from metasearch.report.dashboard import RUNNING, publish
from metasearch.storage.dashboard import read_note
from metasearch.storage.database import Database
from metasearch.storage.studies import StoredStudy, names
from metasearch.support.errors import MetasearchError

#: Its private routes; pyproject.toml bounds its version, and tests use them from a browser.
_ROUTE = re.compile(r"/api/studies/(\d+)(?:/(param_importances|rename|note))?/?")


class DashboardApp:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._app = _application(database)

    def __call__(self, request: dict[str, Any], respond: Callable) -> Iterable[bytes]:
        route = _ROUTE.fullmatch(request["PATH_INFO"])
        action = route and (route[2] or request["REQUEST_METHOD"])
        if not route or action == "GET" or not (stored := self._ours(int(route[1]))):
            return self._app(request, respond)
        if action == "param_importances":
            respond("200 OK", [("Content-Type", "application/json")])
            return [json.dumps({"param_importances": [_importances(stored)]}).encode()]
        if action == "rename":
            with suppress(MetasearchError):  # Then the rename fails too, and says so.
                stored.mend()
        before = set(names(self._database))
        answer = list(self._app(request, respond))
        if action == "note":
            self._bring_up_to_date(stored)
        else:
            self._app = _application(self._database)  # It caches by id, which may come again.
            for name in set(names(self._database)) - before:
                _republish(StoredStudy(self._database, name))
        return answer

    def _ours(self, study_id: int) -> StoredStudy | None:
        with suppress(KeyError, MetasearchError):
            name = self._database.storage.get_study_name_from_id(study_id)
            if (stored := StoredStudy(self._database, name)).load():
                return stored
        return None

    def _bring_up_to_date(self, stored: StoredStudy) -> None:
        """A note that was opened during a run and saved after it has overwritten the verdict."""
        if RUNNING in read_note(stored) and (study := stored.load()) and study._settled:
            publish(stored, study)


def _application(database: Database) -> Callable[..., Iterable[bytes]]:
    """Its pages read JSON from every answer, so they take "No Content" for a failure."""
    app = wsgi(database.storage)

    def answer(request: dict[str, Any], respond: Callable) -> Iterable[bytes]:
        head: list[Any] = []
        body = app(request, lambda *given: head.extend(given))
        if head[0].startswith("204"):
            head, body = ["200 OK", [("Content-Type", "application/json")]], [b"{}"]
        respond(*head)
        return body

    return answer


def _importances(stored: StoredStudy) -> list[dict[str, Any]]:
    """From the ablation. Optuna's own pool the searchers, and mostly show the seeds' noise."""
    study = stored.load()
    shares = study.outcome.importances if study and study.outcome else {}
    return [{"name": name, "importance": s, "distribution": ""} for name, s in shares.items()]


def _republish(stored: StoredStudy) -> None:
    if study := stored.load():
        stored.mend()
        publish(stored, study)
