"""The SQL for Optuna's tables. No other module knows them.

Each of Optuna's own methods commits by itself, so a kill between two could leave half a study, and
they take a query for each value. pyproject.toml bounds Optuna's version, and tests/storage reads
all of this back through Optuna.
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

#: A database without these is not Optuna's.
TABLES = {"studies", "trials", "study_directions", "version_info"}
METRIC_NAMES = "study:metric_names"
#: Each table of attributes, and the column that names their owner.
STUDY_SYSTEM = "study_system_attributes", "study_id"
STUDY_USER = "study_user_attributes", "study_id"
TRIAL_SYSTEM = "trial_system_attributes", "trial_id"
TRIAL_USER = "trial_user_attributes", "trial_id"


def write_empty(path: Path) -> None:
    """Write a SQLite file with Optuna's tables and no study.

    It is built in memory, as on disk each of its statements would wait for a flush.
    """
    with closing(sqlite3.connect(":memory:")) as memory, closing(sqlite3.connect(path)) as file:
        RDBStorage("sqlite://", {"creator": lambda: memory, "poolclass": StaticPool})
        # The dashboard caches by a study's id, which SQLite would give out again after a deletion.
        of_studies = "SELECT sql FROM sqlite_master WHERE tbl_name = 'studies' ORDER BY type DESC"
        table, *indexes = (sql for (sql,) in memory.execute(of_studies))
        table = table.replace("PRIMARY KEY (study_id)", "PRIMARY KEY (study_id AUTOINCREMENT)")
        memory.executescript(";".join(["DROP TABLE studies", table, *indexes]))
        memory.backup(file)


class Transaction:
    """The reads and writes of Optuna's tables within one transaction."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def _select(self, query: str, **values: object) -> list[Any]:
        return list(self._connection.execute(text(query), values))

    def _insert(self, table: str, *rows: Mapping[str, Any], on_conflict: str = "") -> None:
        if rows:
            columns, placeholders = ", ".join(rows[0]), ", ".join(f":{name}" for name in rows[0])
            times = [bindparam(name, type_=DateTime) for name in rows[0] if "datetime" in name]
            query = text(f"INSERT INTO {table} ({columns}) VALUES ({placeholders}) {on_conflict}")
            self._connection.execute(query.bindparams(*times), rows)

    def study_id(self, name: str) -> int | None:
        rows = self._select("SELECT study_id FROM studies WHERE study_name = :name", name=name)
        return rows[0][0] if rows else None

    def studies_with(self, key: str) -> list[str]:
        """Return the names of the studies that have this system attribute, or a trial with it."""
        query = (
            "SELECT study_name FROM studies WHERE study_id IN ("
            "SELECT study_id FROM study_system_attributes WHERE key = :key UNION "
            "SELECT study_id FROM trials JOIN trial_system_attributes USING (trial_id) "
            "WHERE key = :key) ORDER BY study_id"
        )
        return [name for (name,) in self._select(query, key=key)]

    def add_study(self, name: str) -> int:
        """Add a study that minimises one value, and return its id."""
        self._insert("studies", {"study_name": name})
        study = self.study_id(name)
        assert study is not None
        self._insert(
            "study_directions", {"direction": "MINIMIZE", "study_id": study, "objective": 0}
        )
        return study

    def attributes(self, place: tuple[str, str], owner: int, like: str = "%") -> dict[str, Any]:
        """Return a study's or trial's attributes whose keys match the SQL pattern `like`."""
        table, column = place
        query = f"SELECT key, value_json FROM {table} WHERE {column} = :id AND key LIKE :like"
        return {key: json.loads(value) for key, value in self._select(query, id=owner, like=like)}

    def set_attributes(self, place: tuple[str, str], owner: int, values: Mapping[str, Any]) -> None:
        """Add or replace attributes of a study or trial."""
        table, column = place
        rows = [
            {column: owner, "key": key, "value_json": json.dumps(value)}
            for key, value in values.items()
        ]
        replace = f"ON CONFLICT ({column}, key) DO UPDATE SET value_json = excluded.value_json"
        self._insert(table, *rows, on_conflict=replace)

    def trials_with(self, study: int, key: str) -> list[int]:
        """Return the ids of the trials that have this system attribute, in order."""
        query = (
            "SELECT trial_id FROM trials JOIN trial_system_attributes USING (trial_id) "
            "WHERE study_id = :study AND key = :key ORDER BY trial_id"
        )
        return [trial for (trial,) in self._select(query, study=study, key=key)]

    def trial_attributes(self, study: int, key: str) -> list[Any]:
        """Return this system attribute of each trial that has it, in order."""
        query = (
            "SELECT value_json FROM trials JOIN trial_system_attributes USING (trial_id) "
            "WHERE study_id = :study AND key = :key ORDER BY trial_id"
        )
        return [json.loads(value) for (value,) in self._select(query, study=study, key=key)]

    def add_trial(self, study: int, value: float | None, began: datetime) -> int:
        """Add a finished trial, and return its id. Without a `value`, the trial has failed.

        Optuna's `create_new_trial` is atomic too, but it opens a transaction of its own, which
        cannot hold the caller's check that the trial is not yet stored. It also retries by itself
        after an error, so a connection that drops just after the commit stores the trial twice.
        """
        of_study = "FROM trials WHERE study_id = :study"
        [(number,)] = self._select(f"SELECT COUNT(*) {of_study}", study=study)
        times = {"datetime_start": began, "datetime_complete": datetime.now(UTC)}
        times = {name: time.astimezone(UTC).replace(tzinfo=None) for name, time in times.items()}
        state = "FAIL" if value is None else "COMPLETE"
        self._insert("trials", {"number": number, "study_id": study, "state": state} | times)
        [(trial,)] = self._select(f"SELECT MAX(trial_id) {of_study}", study=study)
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
