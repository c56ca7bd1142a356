"""The one place that knows Optuna's tables.

Its own methods commit piece by piece, so a kill could leave half a study or trial, and they take a
query for each value. pyproject.toml bounds Optuna's version, and tests/storage reads all of this
back through Optuna.
"""

import json
import sqlite3
from collections.abc import Mapping
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from optuna.distributions import distribution_to_json
from optuna.storages import RDBStorage
from sqlalchemy import Connection, DateTime, StaticPool, bindparam, text

from metasearch.storage.parameters import Distributions

TABLES = {"studies", "trials", "study_directions", "version_info"}
METRIC_NAMES = "study:metric_names"
#: Where attributes are kept, and the column that names their owner.
STUDY_SYSTEM, STUDY_USER = (
    ("study_system_attributes", "study_id"),
    ("study_user_attributes", "study_id"),
)
TRIAL_SYSTEM, TRIAL_USER = (
    ("trial_system_attributes", "trial_id"),
    ("trial_user_attributes", "trial_id"),
)


def write_empty(path: Path) -> None:
    """Built in memory, as on disk each of its statements would wait for a flush."""
    with closing(sqlite3.connect(":memory:")) as memory, closing(sqlite3.connect(path)) as file:
        RDBStorage("sqlite://", {"creator": lambda: memory, "poolclass": StaticPool})
        # The dashboard caches by a study's id, which SQLite would give out again after a deletion.
        of_studies = "SELECT sql FROM sqlite_master WHERE tbl_name = 'studies' ORDER BY type DESC"
        table, *indexes = (sql for (sql,) in memory.execute(of_studies))
        table = table.replace("PRIMARY KEY (study_id)", "PRIMARY KEY (study_id AUTOINCREMENT)")
        memory.executescript(";".join(["DROP TABLE studies", table, *indexes]))
        memory.backup(file)


class Rows:
    """Reads and writes within one transaction."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def _all(self, query: str, **values: object) -> list[Any]:
        return list(self._connection.execute(text(query), values))

    def _insert(self, table: str, *rows: Mapping[str, Any], otherwise: str = "") -> None:
        if rows:
            columns, marks = ", ".join(rows[0]), ", ".join(f":{name}" for name in rows[0])
            times = [bindparam(name, type_=DateTime) for name in rows[0] if "datetime" in name]
            query = text(f"INSERT INTO {table} ({columns}) VALUES ({marks}) {otherwise}")
            self._connection.execute(query.bindparams(*times), rows)

    def study_id(self, name: str) -> int | None:
        found = self._all("SELECT study_id FROM studies WHERE study_name = :name", name=name)
        return found[0][0] if found else None

    def studies_with(self, key: str) -> list[str]:
        """Those that have this system attribute, or a trial that has it."""
        query = (
            "SELECT study_name FROM studies WHERE study_id IN ("
            "SELECT study_id FROM study_system_attributes WHERE key = :key UNION "
            "SELECT study_id FROM trials JOIN trial_system_attributes USING (trial_id) "
            "WHERE key = :key) ORDER BY study_id"
        )
        return [name for (name,) in self._all(query, key=key)]

    def add_study(self, name: str) -> int:
        self._insert("studies", {"study_name": name})
        study = self.study_id(name)
        assert study is not None
        self._insert(
            "study_directions", {"direction": "MINIMIZE", "study_id": study, "objective": 0}
        )
        return study

    def attributes(self, place: tuple[str, str], owner: int, like: str = "%") -> dict[str, Any]:
        query = f"SELECT key, value_json FROM {place[0]} WHERE {place[1]} = :id AND key LIKE :like"
        return {key: json.loads(value) for key, value in self._all(query, id=owner, like=like)}

    def set_attributes(self, place: tuple[str, str], owner: int, values: Mapping[str, Any]) -> None:
        table, column = place
        rows = [{column: owner, "key": k, "value_json": json.dumps(v)} for k, v in values.items()]
        replace = f"ON CONFLICT ({column}, key) DO UPDATE SET value_json = excluded.value_json"
        self._insert(table, *rows, otherwise=replace)

    def trials_with(self, study: int, key: str) -> list[int]:
        """The ids of the trials that have this system attribute, in order."""
        query = (
            "SELECT trial_id FROM trials JOIN trial_system_attributes USING (trial_id) "
            "WHERE study_id = :study AND key = :key ORDER BY trial_id"
        )
        return [trial for (trial,) in self._all(query, study=study, key=key)]

    def trial_values(self, study: int, key: str) -> list[Any]:
        """That attribute of each."""
        query = (
            "SELECT value_json FROM trials JOIN trial_system_attributes USING (trial_id) "
            "WHERE study_id = :study AND key = :key ORDER BY trial_id"
        )
        return [json.loads(value) for (value,) in self._all(query, study=study, key=key)]

    def add_trial(self, study: int, value: float | None, began: datetime) -> int:
        """Without a value, the trial has failed."""
        of_study = "FROM trials WHERE study_id = :study"
        [(number,)] = self._all(f"SELECT COUNT(*) {of_study}", study=study)
        times = {"datetime_start": began, "datetime_complete": datetime.now(UTC)}
        times = {name: time.astimezone(UTC).replace(tzinfo=None) for name, time in times.items()}
        state = "FAIL" if value is None else "COMPLETE"
        self._insert("trials", {"number": number, "study_id": study, "state": state} | times)
        [(trial,)] = self._all(f"SELECT MAX(trial_id) {of_study}", study=study)
        if value is not None:
            row = {"trial_id": trial, "objective": 0, "value": value, "value_type": "FINITE"}
            self._insert("trial_values", row)
        return trial

    def add_parameters(self, trial: int, values: Mapping, ranges: Distributions) -> None:
        rows = [
            {
                "trial_id": trial,
                "param_name": name,
                "param_value": span.to_internal_repr(values[name]),
                "distribution_json": distribution_to_json(span),
            }
            for name, span in ranges.items()
        ]
        self._insert("trial_params", *rows)

    def delete_parameters(self, trial: int) -> None:
        query = text("DELETE FROM trial_params WHERE trial_id = :trial")
        self._connection.execute(query, {"trial": trial})
