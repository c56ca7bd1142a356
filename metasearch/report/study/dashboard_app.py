"""optuna-dashboard's WSGI application, with its few wrong answers for our studies corrected."""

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

#: optuna-dashboard's private routes. pyproject.toml bounds its version; browser tests cover them.
_ROUTE = re.compile(r"/api/studies/(\d+)(?:/(param_importances|rename|note))?/?")


class DashboardApp:
    """A WSGI application that passes requests on to optuna-dashboard.

    For our studies it answers the request for importances itself, and repairs what a rename or a
    stale note editor loses.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._app = _optuna_app(database)

    def __call__(self, request: dict[str, Any], respond: Callable) -> Iterable[bytes]:
        route = _ROUTE.fullmatch(request["PATH_INFO"])
        action = route and (route[2] or request["REQUEST_METHOD"])
        if not route or not (loaded := self._load_by_id(int(route[1]))):
            return self._app(request, respond)
        stored, study = loaded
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
            self._app = _optuna_app(self._database)  # It caches by id, which may come again.
            for name in set(study_names(self._database)) - before:
                if loaded := self._load_by_name(name):
                    repair(*loaded)
        return answer

    def _load_by_id(self, study_id: int) -> tuple[StoredStudy, Study] | None:
        """Load the study with this Optuna id. Return None if it is not one of ours."""
        with suppress(KeyError):
            return self._load_by_name(self._database.storage.get_study_name_from_id(study_id))
        return None

    def _load_by_name(self, name: str) -> tuple[StoredStudy, Study] | None:
        with suppress(MetasearchError):
            if study := (stored := StoredStudy(self._database, name)).load():
                return stored, study
        return None


def _optuna_app(database: Database) -> Callable[..., Iterable[bytes]]:
    """Return optuna-dashboard's application, with "204 No Content" turned into empty JSON.

    Its pages read JSON from every answer, so they take "No Content" for a failure.
    """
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
    """Return the ablations' importances in the dashboard's format.

    Optuna's own pool the searchers, and mostly show the seeds' noise.
    """
    shares = study.outcome.importances if study.outcome else {}
    return [
        {"name": name, "importance": share, "distribution": ""} for name, share in shares.items()
    ]
