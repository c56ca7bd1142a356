"""optuna-dashboard's application, with the few answers that it would get wrong for our studies."""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from optuna_dashboard import wsgi

from metasearch.records.study import Study
from metasearch.report.study.dashboard import publish_note, repair
from metasearch.storage.database import Database
from metasearch.storage.studies import StoredStudy, study_names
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
        if not route or not (found := self._ours(int(route[1]))):
            return self._app(request, respond)
        stored, study = found
        if action == "param_importances":
            respond("200 OK", [("Content-Type", "application/json")])
            return [json.dumps({"param_importances": [_importances(study)]}).encode()]
        with suppress(MetasearchError):  # A storage that cannot be written can still be read.
            if action == "GET":
                repair(stored, study)
            elif action == "rename":
                stored.sync_spare_copy()
        if action == "GET":
            return self._app(request, respond)
        before = set(study_names(self._database))
        answer = list(self._app(request, respond))
        if action == "note":  # The editor may have been opened before the latest verdict.
            publish_note(stored, study)
        else:
            self._app = _application(self._database)  # It caches by id, which may come again.
            for name in set(study_names(self._database)) - before:
                if found := self._named(name):
                    repair(*found)
        return answer

    def _ours(self, study_id: int) -> tuple[StoredStudy, Study] | None:
        with suppress(KeyError):
            return self._named(self._database.storage.get_study_name_from_id(study_id))
        return None

    def _named(self, name: str) -> tuple[StoredStudy, Study] | None:
        with suppress(MetasearchError):
            if study := (stored := StoredStudy(self._database, name)).load():
                return stored, study
        return None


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


def _importances(study: Study) -> list[dict[str, Any]]:
    """From the ablations. Optuna's own pool the searchers, and mostly show the seeds' noise."""
    shares = study.outcome.importances if study.outcome else {}
    return [{"name": name, "importance": s, "distribution": ""} for name, s in shares.items()]
