"""A study's records in Optuna's storage. Every write is one transaction, so a kill loses none.

The records are system attributes of the study. The dashboard's Rename keeps only those of trials,
so the first trial holds a spare copy of each, under its key after `spare:`.

- `metasearch`: the format's version, the plan, and each problem's reference. On a trial, its
  settings, the value of each run, whether it was raced out, its curve, and any error.
- `metasearch:tables`: every score of each enumerated problem that is slow to score.
- `metasearch:outcome`: all that is measured after the trials.
- `metasearch:name`, `metasearch:names`: the study's first name, and all its names so far.
- `metasearch:note`, `metasearch:seconds`: our block of the dashboard's note, and the time spent.
"""

import json
import os
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from pydantic import ValidationError

from metasearch.records.outcome import Outcome
from metasearch.records.study import FORMAT_VERSION, Plan, Reference, Study, Trial
from metasearch.storage.database import Database, open_database
from metasearch.storage.location import DEFAULT_STORAGE, Location
from metasearch.storage.parameters import optuna_parameters
from metasearch.storage.schema import (
    METRIC_NAMES,
    STUDY_SYSTEM,
    TRIAL_SYSTEM,
    TRIAL_USER,
    Transaction,
)
from metasearch.support.errors import MetasearchError, unknown

_KEY, _OUTCOME, _TABLES = "metasearch", "metasearch:outcome", "metasearch:tables"
_FIRST_NAME, _NAMES, _SECONDS = "metasearch:name", "metasearch:names", "metasearch:seconds"
_SPARE = "spare:"
METRIC = "Gap and calls (lower is better)"


def load_study(name: str, storage: str | os.PathLike[str] = DEFAULT_STORAGE) -> Study:
    """Load a study that `tune` has stored, whether it is finished or not.

    Loading runs no trial and changes nothing, so it is safe while the study is running.

    Parameters
    ----------
    name : str
        The study's name: the `study` that was given to `tune`, or the `name` of what it returned.
        The command `metasearch studies` lists the names in a storage.
    storage : str or path-like, default="studies/metasearch.db"
        Where the study is stored: a SQLite file, or a URL such as
        "postgresql+psycopg://user:password@host/database", which needs the `cluster` extra.

    Returns
    -------
    Study
        The study with its trials so far. Until it is finished, its `outcome` is None and it has
        no `config`.

    Raises
    ------
    MetasearchError
        If the storage cannot be read or has no such study, or if the study is damaged or comes
        from a newer version of metasearch.

    See Also
    --------
    tune : Run a study, or resume one.

    Examples
    --------
    >>> import metasearch as ms
    >>> objective = ms.Function(lambda mask: abs(mask.sum() - 2), 6)
    >>> tuned = ms.tune(
    ...     objective, searchers=["hill-climb"], budget=10, trials=2, storage="s.db", study="demo"
    ... )
    >>> study = ms.load_study("demo", "s.db")
    >>> study.name, len(study.trials)
    ('demo', 2)
    >>> study.config == tuned.config
    True
    """
    with open_database(Location.parse(storage)) as database:
        if study := StoredStudy(database, name).load():
            return study
        refuse_a_former_name(database, name)
        if known := study_names(database):
            raise unknown("study", name, known)
        raise MetasearchError(
            f"There is no study {name!r}, nor any other in {database.location.shown}. `tune` "
            "stores a study once its baseline is measured."
        )


def study_names(database: Database) -> list[str]:
    """Return the names of our studies. Other people's in the same storage are left out."""
    return database.transact(lambda transaction: transaction.studies_with(_KEY))


def current_name(database: Database, name: str) -> str | None:
    """Return the new name of the study that once had this one, or None if it was not renamed."""

    def find(transaction: Transaction) -> str | None:
        if transaction.study_id(name):
            return None
        for other in transaction.studies_with(_KEY):
            if name in StoredStudy(database, other).known_names(transaction):
                return other
        return None

    return database.transact(find)


def refuse_a_former_name(database: Database, name: str) -> None:
    if new_name := current_name(database, name):
        raise MetasearchError(f"The study {name!r} was renamed to {new_name!r}. Use that name.")


class StoredStudy:
    """The stored records of the study with this name, which need not exist yet.

    Methods that take a `transaction` are steps within one. The others make their own.
    """

    def __init__(self, database: Database, name: str) -> None:
        self.name = name
        self.database = database

    def id(self, transaction: Transaction) -> int:
        """Return Optuna's id of the study, or refuse if the study is gone."""
        if (study_id := transaction.study_id(self.name)) is None:
            raise MetasearchError(
                f"The study {self.name!r} was renamed or deleted while it ran. If renamed, run "
                "the same command with its new name as --study."
            )
        return study_id

    def records(self, transaction: Transaction, like: str = f"{_KEY}%") -> dict[str, Any]:
        """Return the records whose keys match the SQL pattern `like`, or their spare copies."""
        study_id, spare = self.id(transaction), {}
        if trial_ids := transaction.trials_with(study_id, _KEY):
            spare = transaction.attributes(TRIAL_SYSTEM, trial_ids[0], _SPARE + like)
        own = transaction.attributes(STUDY_SYSTEM, study_id, like)
        return {key.removeprefix(_SPARE): value for key, value in spare.items()} | own

    def _read_records(self, like: str) -> dict[str, Any]:
        return self.database.transact(lambda transaction: self.records(transaction, like))

    def write(self, transaction: Transaction, records: Mapping[str, Any]) -> None:
        """Store records, and their spare copies if there is a trial to hold them."""
        study_id = self.id(transaction)
        transaction.set_attributes(STUDY_SYSTEM, study_id, records)
        if trial_ids := transaction.trials_with(study_id, _KEY):
            spare = {_SPARE + key: value for key, value in records.items()}
            transaction.set_attributes(TRIAL_SYSTEM, trial_ids[0], spare)

    def known_names(self, transaction: Transaction) -> list[str]:
        """Return every name under which we have met the study, the first one first."""
        known = self.records(transaction, f"{_FIRST_NAME}%")
        return known.get(_NAMES) or list(known.values())

    def was_renamed(self) -> bool:
        """Tell whether the dashboard's Rename has left the records only in the spare copy."""
        return not self.database.transact(
            lambda transaction: transaction.attributes(STUDY_SYSTEM, self.id(transaction), _KEY)
        )

    def sync_spare_copy(self) -> None:
        """Put every record in both places, as is needed before a first Rename and after any."""

        def copy(transaction: Transaction) -> None:
            all_names = list(dict.fromkeys([*self.known_names(transaction), self.name]))
            naming = {_FIRST_NAME: all_names[0], _NAMES: all_names}
            self.write(transaction, self.records(transaction) | naming)
            transaction.set_attributes(STUDY_SYSTEM, self.id(transaction), {METRIC_NAMES: [METRIC]})

        self.database.transact(copy)

    def load(self) -> Study | None:
        """Return the study, or None if there is none of this name."""
        try:
            return self.database.transact(self._load)
        except (KeyError, TypeError, ValidationError, json.JSONDecodeError) as error:
            raise MetasearchError(
                f"The records of the study {self.name!r} are damaged. They were left as they are; "
                "restore the storage or choose another name."
            ) from error

    def _load(self, transaction: Transaction) -> Study | None:
        if (study_id := transaction.study_id(self.name)) is None:
            return None
        records, trials = self.records(transaction), transaction.trial_attributes(study_id, _KEY)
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
        """Store a new study, unless it exists already."""
        records = _plan_record(plan, references) | {_TABLES: tables, _FIRST_NAME: self.name}

        def insert(transaction: Transaction) -> None:
            if transaction.study_id(self.name) is None:
                study_id = transaction.add_study(self.name)
                transaction.set_attributes(
                    STUDY_SYSTEM, study_id, records | {METRIC_NAMES: [METRIC]}
                )

        self.database.transact(insert)

    def revise(self, study: Study) -> None:
        """Store the study's plan, and bring a study of an earlier format to the present one."""

        def rewrite(transaction: Transaction) -> None:
            if self.records(transaction, _KEY)[_KEY]["format_version"] < FORMAT_VERSION:
                ids = transaction.trials_with(self.id(transaction), _KEY)
                for trial_id, trial in zip(ids, study.trials, strict=True):
                    transaction.delete_parameters(trial_id)
                    transaction.add_parameters(trial_id, *optuna_parameters(trial, study.plan))
            self.write(transaction, _plan_record(study.plan, study.references))

        self.database.transact(rewrite)

    def seconds(self) -> float:
        """Return the time that has been spent on the study, as last recorded."""
        return self._read_records(_SECONDS).get(_SECONDS, 0.0)

    def record_seconds(self, seconds: float) -> None:
        self.database.transact(lambda transaction: self.write(transaction, {_SECONDS: seconds}))

    def tables(self) -> list[list[float] | None]:
        """Return, for each enumerated problem, its scores in the order of `Space.masks`."""
        return self._read_records(_TABLES)[_TABLES]

    def add(self, trial: Trial, plan: Plan, began: datetime) -> None:
        """Store a finished trial with all that belongs to it, unless it is stored already."""
        shown = {
            "Settings": "its defaults" if trial.label else "tried",
            "Raced out": trial.raced_out,
            "Runs": len(trial.case_values),
            "Objective calls": trial.calls,
        } | ({"Error": trial.error} if trial.error else {"Median score": trial.curve.median[-1]})

        def insert(transaction: Transaction) -> None:
            study_id = self.id(transaction)
            # A connection can drop after its commit, or another process step in while it is down.
            if len(transaction.trials_with(study_id, _KEY)) > trial.number:
                return
            trial_id = transaction.add_trial(study_id, None if trial.error else trial.value, began)
            transaction.add_parameters(trial_id, *optuna_parameters(trial, plan))
            transaction.set_attributes(TRIAL_USER, trial_id, shown)
            transaction.set_attributes(TRIAL_SYSTEM, trial_id, {_KEY: trial.model_dump()})
            if trial.number == 0:  # There is now a trial to hold the spare copy.
                self.write(transaction, self.records(transaction))

        self.database.transact(insert)

    def set_trial_remarks(self, transaction: Transaction, key: str, remarks: Sequence[str]) -> None:
        """Give each trial, in order, its remark as the user attribute `key`."""
        for trial_id, remark in zip(
            transaction.trials_with(self.id(transaction), _KEY), remarks, strict=False
        ):
            transaction.set_attributes(TRIAL_USER, trial_id, {key: remark})

    def conclude(self, outcome: Outcome) -> None:
        """Store the outcome of the study."""
        record = {_OUTCOME: outcome.model_dump(mode="json")}
        self.database.transact(lambda transaction: self.write(transaction, record))

    def delete(self) -> None:
        study_id = self.database.transact(self.id)
        self.database.with_retries(lambda: self.database.storage.delete_study(study_id))


def _plan_record(plan: Plan, references: Sequence[Reference]) -> dict[str, Any]:
    dumped = [reference.model_dump() for reference in references]
    return {
        _KEY: {"format_version": FORMAT_VERSION, "plan": plan.model_dump(), "references": dumped}
    }
