"""A study's records in Optuna's storage. Every write is one transaction, so a kill loses none."""

import json
import os
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydantic import ValidationError
from sqlalchemy import text

from metasearch.records.study import FORMAT_VERSION, Outcome, Plan, Reference, Study, Trial
from metasearch.storage.database import Database, opened
from metasearch.storage.location import DEFAULT_STORAGE, Location
from metasearch.storage.parameters import as_optuna_trial
from metasearch.support.errors import MetasearchError, unknown

_KEY, _OUTCOME, _TABLES = "metasearch", "metasearch:outcome", "metasearch:tables"
METRIC = "Gap and calls (lower is better)"


def load_study(name: str, storage: str | os.PathLike[str] = DEFAULT_STORAGE) -> Study:
    """A stored study, finished or not."""
    with opened(Location.parse(storage)) as database:
        study = StoredStudy(database, name).load()
        if study is None:
            raise unknown("study", name, names(database))
        return study


def names(database: Database) -> list[str]:
    """Our studies. Other people's in the same storage are left out."""
    query = (
        "SELECT study_name FROM studies JOIN study_system_attributes USING (study_id) "
        "WHERE key = :key ORDER BY study_id"
    )
    return database.attempt(lambda: _column(database, query, key=_KEY))


def _column(database: Database, query: str, **values: object) -> list[Any]:
    with database.storage.engine.connect() as connection:
        return list(connection.scalars(text(query), values))


class StoredStudy:
    def __init__(self, database: Database, name: str) -> None:
        self.name = name
        self.database = database
        self._storage = database.storage

    def _id(self) -> int | None:
        try:
            return self._storage.get_study_id_from_name(self.name)
        except KeyError:
            return None

    def _existing_id(self) -> int:
        if (study_id := self._id()) is None:
            raise MetasearchError(f"The study {self.name!r} was deleted while it ran.")
        return study_id

    def system_attrs(self) -> dict[str, Any]:
        return self._storage.get_study_system_attrs(self._existing_id())

    def set_system_attr(self, key: str, value: Any) -> None:
        self._storage.set_study_system_attr(self._existing_id(), key, value)

    def load(self) -> Study | None:
        return self.database.attempt(self._load)

    def _load(self) -> Study | None:
        if (study_id := self._id()) is None:
            return None
        try:
            records = self._storage.get_study_system_attrs(study_id)
            if _KEY not in records:
                raise MetasearchError(
                    f"The study {self.name!r} was not made by metasearch and is left alone. "
                    "Choose another name."
                )
            if records[_KEY]["format_version"] > FORMAT_VERSION:
                raise MetasearchError(
                    f"The study {self.name!r} is from a newer version of metasearch. Upgrade to "
                    "use it."
                )
            stored = self._storage.get_all_trials(study_id, deepcopy=False)
            trials = [trial.system_attrs[_KEY] for trial in stored if _KEY in trial.system_attrs]
            return Study(
                name=self.name,
                plan=records[_KEY]["plan"],
                references=records[_KEY]["references"],
                trials=trials,
                outcome=records.get(_OUTCOME),
            )
        except (KeyError, TypeError, ValidationError, json.JSONDecodeError) as error:
            raise MetasearchError(
                f"The records of the study {self.name!r} are damaged. They were left as they are; "
                "restore the storage or choose another name."
            ) from error

    def create(self, plan: Plan, references: Sequence[Reference], tables: Sequence[Any]) -> None:
        """In SQL, as Optuna would commit the study before its records: a kill could orphan it."""
        records = {
            _KEY: {
                "format_version": FORMAT_VERSION,
                "plan": plan.model_dump(),
                "references": [reference.model_dump() for reference in references],
            },
            _TABLES: tables,
            "study:metric_names": [METRIC],
        }
        add_study = text("INSERT INTO studies (study_name) VALUES (:name) RETURNING study_id")
        add_direction = text(
            "INSERT INTO study_directions (direction, study_id, objective) VALUES ('MINIMIZE', "
            ":id, 0)"
        )
        add_record = text(
            "INSERT INTO study_system_attributes (study_id, key, value_json) VALUES (:id, :key, "
            ":value)"
        )

        def insert() -> None:
            if self._id() is None:
                with self._storage.engine.begin() as connection:
                    study_id = connection.scalar(add_study, {"name": self.name})
                    connection.execute(add_direction, {"id": study_id})
                    for key, value in records.items():
                        connection.execute(
                            add_record, {"id": study_id, "key": key, "value": json.dumps(value)}
                        )

        self.database.attempt(insert)

    def tables(self) -> list[list[float] | None]:
        """For each problem that was enumerated, its scores in the order of `Space.masks`."""
        return self.database.attempt(
            lambda: self._storage.get_study_system_attrs(self._existing_id())[_TABLES]
        )

    def add(self, trial: Trial, plan: Plan, began: datetime) -> None:
        attributes = {
            "Settings": trial.label or "tried",
            "Raced out": trial.raced_out,
            "Runs": len(trial.case_values),
            "Objective calls": trial.calls,
            "Median score": trial.curve.median[-1],
        }
        frozen = as_optuna_trial(
            trial, plan, user_attrs=attributes, system_attrs={_KEY: trial.model_dump()}
        )
        frozen.datetime_start = began
        count = (
            "SELECT COUNT(*) FROM trials JOIN trial_system_attributes USING (trial_id) "
            "WHERE study_id = :id AND key = :key"
        )

        def insert() -> None:
            study_id = self._existing_id()
            # A connection can drop after its commit, or another process step in while it is down.
            if _column(self.database, count, id=study_id, key=_KEY)[0] <= trial.number:
                # Optuna's `create_new_trial` would retry by itself, without this check.
                with self._storage.scoped_session.session_factory.begin() as session:
                    self._storage._get_prepared_new_trial(study_id, frozen, session)

        self.database.attempt(insert)

    def conclude(self, outcome: Outcome) -> None:
        record = outcome.model_dump(mode="json")
        self.database.attempt(
            lambda: self._storage.set_study_system_attr(self._existing_id(), _OUTCOME, record)
        )

    def delete(self) -> None:
        self.database.attempt(lambda: self._storage.delete_study(self._existing_id()))
