"""Scores kept on disk, shared by trials, workers and later runs."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock

from metasearch.storage.sqlite_file import connect
from metasearch.support.errors import MetasearchError
from metasearch.support.files import obstacle

FORMAT_VERSION = 1
_APPLICATION_ID = 0x4D534331
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE scores (
    objective TEXT, subset TEXT, kind TEXT, numbers TEXT NOT NULL,
    PRIMARY KEY (objective, subset, kind)
) WITHOUT ROWID;
COMMIT;
"""


class ScoreCache:
    """One objective's entries in a cache file. Each thread and process opens its own."""

    def __init__(self, path: Path, fingerprint: str) -> None:
        self._path = path
        self._fingerprint = fingerprint
        with self._explaining_errors():
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{path}.lock"), closing(connect(path, "mode=rwc")) as connection:
                self._create_or_check(connection)
            self._connection = connect(path)
            self._connection.isolation_level = None
            self._connection.execute("PRAGMA synchronous = NORMAL")

    def __del__(self) -> None:
        if hasattr(self, "_connection"):
            self._connection.close()

    def _create_or_check(self, connection: sqlite3.Connection) -> None:
        """Create the table in an empty file. Refuse another program's file, or a newer format."""
        [(application_id,)] = connection.execute("PRAGMA application_id")
        [(version,)] = connection.execute("PRAGMA user_version")
        if not connection.execute("SELECT 1 FROM sqlite_master").fetchall():
            connection.executescript(_SCHEMA)
        elif application_id != _APPLICATION_ID:
            raise MetasearchError(f"{self._path} is not a score cache. Choose another --cache.")
        elif version > FORMAT_VERSION:
            raise MetasearchError(
                f"The score cache {self._path} is from a newer version of metasearch. "
                "Upgrade, or choose another --cache."
            )

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, json.JSONDecodeError) as error:
            raise MetasearchError(
                f"Cannot use the score cache {self._path}: {obstacle(self._path) or error}. "
                "Choose another --cache, or pass --no-cache."
            ) from error

    def get(self, subset: int, kind: str) -> list[float] | None:
        """Return the numbers of this `kind` that are stored for a subset, or None."""
        with self._explaining_errors():
            rows = self._connection.execute(
                "SELECT numbers FROM scores WHERE objective = ? AND subset = ? AND kind = ?",
                (self._fingerprint, f"{subset:x}", kind),
            ).fetchall()
            return json.loads(rows[0][0]) if rows else None

    def put(self, subset: int, kind: str, numbers: list[float]) -> None:
        """Store a subset's numbers, unless it already has some of this `kind`."""
        with self._explaining_errors():
            self._connection.execute(
                "INSERT OR IGNORE INTO scores VALUES (?, ?, ?, ?)",
                (self._fingerprint, f"{subset:x}", kind, json.dumps(numbers)),
            )
            self._connection.checkpoint_if_due()
