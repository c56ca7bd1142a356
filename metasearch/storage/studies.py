"""A study's records in Optuna's storage. Every write is one transaction, so a kill loses none.

The records are system attributes of the study. The dashboard's Rename keeps only those of trials,
so the first trial holds a spare copy.
"""

import json
import os
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from pydantic import ValidationError

from metasearch.records.outcome import Outcome
from metasearch.records.study import FORMAT_VERSION, Plan, Reference, Study, Trial
from metasearch.storage.database import Database, opened
from metasearch.storage.location import DEFAULT_STORAGE, Location
from metasearch.storage.parameters import parameters
from metasearch.storage.schema import METRIC_NAMES, STUDY_SYSTEM, TRIAL_SYSTEM, TRIAL_USER, Rows
from metasearch.support.errors import MetasearchError, unknown

_KEY, _OUTCOME, _TABLES = "metasearch", "metasearch:outcome", "metasearch:tables"
_FIRST_NAME, _NAMES, _SECONDS = "metasearch:name", "metasearch:names", "metasearch:seconds"
_SPARE = "spare:"
METRIC = "Gap and calls (lower is better)"


def load_study(name: str, storage: str | os.PathLike[str] = DEFAULT_STORAGE) -> Study:
    """A stored study, finished or not."""
    with opened(Location.parse(storage)) as database:
        if study := StoredStudy(database, name).load():
            return study
        refuse_a_former_name(database, name)
        if known := names(database):
            raise unknown("study", name, known)
        raise MetasearchError(
            f"There is no study {name!r}, nor any other in {database.location.shown}. `tune` "
            "stores a study once its baseline is measured."
        )


def names(database: Database) -> list[str]:
    """Our studies. Other people's in the same storage are left out."""
    return database.transact(lambda rows: rows.studies_with(_KEY))


def renamed(database: Database, name: str) -> str | None:
    """What the study that once had this name is called now, if that is another."""

    def find(rows: Rows) -> str | None:
        others = [] if rows.study_id(name) else rows.studies_with(_KEY)
        return next((n for n in others if name in StoredStudy(database, n).known_names(rows)), None)

    return database.transact(find)


def refuse_a_former_name(database: Database, name: str) -> None:
    if now := renamed(database, name):
        raise MetasearchError(f"The study {name!r} was renamed to {now!r}. Use that name.")


class StoredStudy:
    def __init__(self, database: Database, name: str) -> None:
        self.name = name
        self.database = database

    def id(self, rows: Rows) -> int:
        if (study_id := rows.study_id(self.name)) is None:
            raise MetasearchError(
                f"The study {self.name!r} was renamed or deleted while it ran. If renamed, run "
                "the same command with its new name as --study."
            )
        return study_id

    def records(self, rows: Rows, like: str = f"{_KEY}%") -> dict[str, Any]:
        study_id, spare = self.id(rows), {}
        for first in rows.trials_with(study_id, _KEY)[:1]:
            spare = rows.attributes(TRIAL_SYSTEM, first, _SPARE + like)
        own = rows.attributes(STUDY_SYSTEM, study_id, like)
        return {key.removeprefix(_SPARE): value for key, value in spare.items()} | own

    def write(self, rows: Rows, records: Mapping[str, Any]) -> None:
        study_id = self.id(rows)
        rows.set_attributes(STUDY_SYSTEM, study_id, records)
        for first in rows.trials_with(study_id, _KEY)[:1]:
            rows.set_attributes(TRIAL_SYSTEM, first, {_SPARE + k: v for k, v in records.items()})

    def known_names(self, rows: Rows) -> list[str]:
        """Every name under which we have met it, the first one first."""
        known = self.records(rows, f"{_FIRST_NAME}%")
        return known.get(_NAMES) or list(known.values())

    def was_renamed(self) -> bool:
        """Since it was last mended: its records are then only in the spare copy."""
        return not self.database.transact(
            lambda rows: rows.attributes(STUDY_SYSTEM, self.id(rows), _KEY)
        )

    def mend(self) -> None:
        """Put every record in both places, as before a first Rename or after any."""

        def copy(rows: Rows) -> None:
            so_far = list(dict.fromkeys([*self.known_names(rows), self.name]))
            self.write(rows, self.records(rows) | {_FIRST_NAME: so_far[0], _NAMES: so_far})
            rows.set_attributes(STUDY_SYSTEM, self.id(rows), {METRIC_NAMES: [METRIC]})

        self.database.transact(copy)

    def load(self) -> Study | None:
        try:
            return self.database.transact(self._load)
        except (KeyError, TypeError, ValidationError, json.JSONDecodeError) as error:
            raise MetasearchError(
                f"The records of the study {self.name!r} are damaged. They were left as they are; "
                "restore the storage or choose another name."
            ) from error

    def _load(self, rows: Rows) -> Study | None:
        if (study_id := rows.study_id(self.name)) is None:
            return None
        records, trials = self.records(rows), rows.trial_values(study_id, _KEY)
        if _KEY not in records:
            lost = "lost its plan, as a study of format 1 does in optuna-dashboard's own Rename,"
            raise MetasearchError(
                f"The study {self.name!r} {lost if trials else 'was not made by metasearch'} and "
                "is left alone. Choose another name."
            )
        if records[_KEY]["format_version"] > FORMAT_VERSION:
            raise MetasearchError(
                f"The study {self.name!r} is from a newer version of metasearch. Upgrade to use it."
            )
        return Study(
            name=self.name,
            plan=records[_KEY]["plan"],
            references=records[_KEY]["references"],
            trials=trials,
            outcome=records.get(_OUTCOME),
        )

    def create(self, plan: Plan, references: Sequence[Reference], tables: Sequence[Any]) -> None:
        records = _planned(plan, references) | {_TABLES: tables, _FIRST_NAME: self.name}

        def insert(rows: Rows) -> None:
            if rows.study_id(self.name) is None:
                study_id = rows.add_study(self.name)
                rows.set_attributes(STUDY_SYSTEM, study_id, records | {METRIC_NAMES: [METRIC]})

        self.database.transact(insert)

    def revise(self, study: Study) -> None:
        """Store its plan, and bring a study of an earlier format to the present one."""

        def rewrite(rows: Rows) -> None:
            if self.records(rows, _KEY)[_KEY]["format_version"] < FORMAT_VERSION:
                ids = rows.trials_with(self.id(rows), _KEY)
                for trial_id, trial in zip(ids, study.trials, strict=True):
                    rows.delete_parameters(trial_id)
                    rows.add_parameters(trial_id, *parameters(trial, study.plan))
            self.write(rows, _planned(study.plan, study.references))

        self.database.transact(rewrite)

    def seconds(self) -> float:
        """The time that has been spent on it, as last recorded."""
        return self.database.transact(lambda rows: self.records(rows, _SECONDS)).get(_SECONDS, 0.0)

    def record_seconds(self, seconds: float) -> None:
        self.database.transact(lambda rows: self.write(rows, {_SECONDS: seconds}))

    def tables(self) -> list[list[float] | None]:
        """For each problem that was enumerated, its scores in the order of `Space.masks`."""
        return self.database.transact(lambda rows: self.records(rows, _TABLES))[_TABLES]

    def add(self, trial: Trial, plan: Plan, began: datetime) -> None:
        shown = {
            "Settings": "its defaults" if trial.label else "tried",
            "Raced out": trial.raced_out,
            "Runs": len(trial.case_values),
            "Objective calls": trial.calls,
        } | ({"Error": trial.error} if trial.error else {"Median score": trial.curve.median[-1]})

        def insert(rows: Rows) -> None:
            study_id = self.id(rows)
            # A connection can drop after its commit, or another process step in while it is down.
            if len(rows.trials_with(study_id, _KEY)) > trial.number:
                return
            trial_id = rows.add_trial(study_id, None if trial.error else trial.value, began)
            rows.add_parameters(trial_id, *parameters(trial, plan))
            rows.set_attributes(TRIAL_USER, trial_id, shown)
            rows.set_attributes(TRIAL_SYSTEM, trial_id, {_KEY: trial.model_dump()})
            if trial.number == 0:
                self.write(rows, self.records(rows))

        self.database.transact(insert)

    def remark(self, rows: Rows, key: str, remarks: Sequence[str]) -> None:
        """A user attribute for each trial, in order."""
        for trial_id, remark in zip(rows.trials_with(self.id(rows), _KEY), remarks, strict=False):
            rows.set_attributes(TRIAL_USER, trial_id, {key: remark})

    def conclude(self, outcome: Outcome) -> None:
        record = {_OUTCOME: outcome.model_dump(mode="json")}
        self.database.transact(lambda rows: self.write(rows, record))

    def delete(self) -> None:
        study_id = self.database.transact(self.id)
        self.database.attempt(lambda: self.database.storage.delete_study(study_id))


def _planned(plan: Plan, references: Sequence[Reference]) -> dict[str, Any]:
    dumped = [reference.model_dump() for reference in references]
    return {
        _KEY: {"format_version": FORMAT_VERSION, "plan": plan.model_dump(), "references": dumped}
    }
