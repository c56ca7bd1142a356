"""Opening Optuna's storage safely, locking a study, and explaining what goes wrong."""

import hashlib
import logging
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import optuna
import sqlalchemy
from filelock import FileLock, Timeout
from optuna.exceptions import StorageInternalError
from optuna.storages import RDBStorage
from sqlalchemy.exc import SQLAlchemyError

from metasearch.storage import schema, sqlite_file
from metasearch.storage.location import Location
from metasearch.support.errors import MetasearchError
from metasearch.support.files import obstacle, replacing

T = TypeVar("T")
#: How long a server may be away, as in a restart, before the study stops.
RECONNECT_SECONDS = 60
#: A server whose machine has vanished is noticed within a minute rather than hours.
_CONNECT_ARGUMENTS = {"connect_timeout": 10, "keepalives_idle": 30, "tcp_user_timeout": 60_000}
_FAILURES = (SQLAlchemyError, StorageInternalError, sqlite3.Error, OSError)


class Database:
    """An open Optuna storage, in a SQLite file or on a PostgreSQL server.

    With `create`, a storage that does not exist yet is made.
    """

    def __init__(self, location: Location, create: bool) -> None:
        self.location = location
        self._locked_study: str | None = None
        self._lock = ExitStack()
        with self._explaining_errors():
            self.storage = (
                self._open_file(location.path, create)
                if location.path
                else self._open_server(create)
            )

    def close(self) -> None:
        self._lock.close()
        self.storage.remove_session()
        self.storage.engine.dispose()

    def _open_file(self, path: Path, create: bool) -> RDBStorage:
        if path.is_dir():
            raise MetasearchError(f"The storage {self.location.shown} is a folder. Name a file.")
        if create:
            return self._open_file_to_write(path)
        if not path.exists() or not path.stat().st_size:
            raise self._no_studies()
        # A reader needs to write beside the file, unless it is told that nothing will change.
        immutable = obstacle(path) and not _has_content(Path(f"{path}-wal"))
        return self._open_sqlite(path, "immutable=1" if immutable else "mode=rw")

    def _open_file_to_write(self, path: Path) -> RDBStorage:
        if reason := obstacle(path):
            raise OSError(reason)
        path.parent.mkdir(parents=True, exist_ok=True)
        with self._file_lock("schema"):
            if not _has_content(path):
                for suffix in "-wal", "-shm":  # A deleted database's log would corrupt a new one.
                    Path(f"{path}{suffix}").unlink(missing_ok=True)
                with replacing(path) as scratch:  # A kill cannot leave half a schema.
                    schema.write_empty(scratch)
            storage = self._open_sqlite(path, "mode=rw")
            with storage.engine.connect() as connection:  # Or an open dashboard blocks the writer.
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            return storage

    def _open_sqlite(self, path: Path, options: str) -> RDBStorage:
        """Open a SQLite file, after checking that it is sound and is Optuna's."""
        connect = partial(sqlite_file.connect, path, options)
        with closing(connect()) as connection:
            try:
                tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
                [(health,)] = connection.execute("PRAGMA quick_check(1)")
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorname not in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
                    raise
                health = str(error)
        if health != "ok":
            raise MetasearchError(
                f"The storage {self.location.shown} is damaged or is not a database "
                f"({health.splitlines()[-1]}). It was left as it is; restore it or choose another "
                "--storage."
            )
        self._require_optuna(tables)
        return self._connect({"creator": connect}, create=False)

    def _require_optuna(self, tables: set[str]) -> None:
        if not tables >= schema.TABLES:
            raise MetasearchError(
                f"The storage {self.location.shown} is another program's database, not Optuna's. "
                "It was left as it is; choose another --storage."
            )

    def _open_server(self, create: bool) -> RDBStorage:
        """Open a server's storage, under a lock so that only one process makes the tables."""
        with self._server_connection() as connection:
            connection.execute(
                sqlalchemy.text("SELECT pg_advisory_lock(:key)"), {"key": _lock_key("schema")}
            )
            tables = set(sqlalchemy.inspect(connection).get_table_names())
            if tables & {*schema.TABLES, "alembic_version"}:
                self._require_optuna(tables)
            elif not create:
                raise self._no_studies()
            return self._connect(
                {"pool_pre_ping": True, "connect_args": _CONNECT_ARGUMENTS}, create
            )

    def _server_connection(self) -> sqlalchemy.Connection:
        """Open a connection outside any pool, so that its advisory locks end when it closes."""
        try:
            return sqlalchemy.create_engine(
                self.location.url,
                poolclass=sqlalchemy.NullPool,
                isolation_level="AUTOCOMMIT",
                connect_args=_CONNECT_ARGUMENTS,
            ).connect()
        except ImportError as error:
            raise MetasearchError("PostgreSQL needs the `cluster` extra of metasearch.") from error

    def _connect(self, engine_settings: dict[str, Any], create: bool) -> RDBStorage:
        try:
            return RDBStorage(
                self.location.optuna_url(), engine_settings, skip_table_creation=not create
            )
        except RuntimeError as error:
            raise MetasearchError(self.location.redact(f"{self.location.shown}: {error}")) from None

    def _no_studies(self) -> MetasearchError:
        return MetasearchError(
            f"There are no studies in {self.location.shown}. Run `tune` first, or pass --storage."
        )

    def _file_lock(self, name: str) -> FileLock:
        folder = Path(f"{self.location.path}.locks")
        folder.mkdir(exist_ok=True)
        return FileLock(folder / f"{_lock_key(name):x}")

    def lock(self, study: str) -> None:
        """Lock a study until `close`, or until the process ends in any way. Refuse if taken."""
        self._locked_study = study
        with self._explaining_errors():
            self._take_lock(study)

    def _take_lock(self, study: str) -> None:
        name = f"study {study}"
        if self.location.path:
            self._lock.enter_context(self._file_lock(name).acquire(timeout=0))
            return
        self._lock_connection = self._server_connection()
        self._lock.callback(self._lock_connection.invalidate)
        # So that the server frees the lock soon if this machine vanishes.
        self._lock_connection.exec_driver_sql("SET tcp_keepalives_idle = 30")
        self._lock_connection.exec_driver_sql("SET tcp_keepalives_interval = 5")
        query = sqlalchemy.text("SELECT pg_try_advisory_lock(:key)")
        if not self._lock_connection.scalar(query, {"key": _lock_key(name)}):
            raise Timeout(name)

    def with_retries(self, operation: Callable[[], T]) -> T:
        """Run an operation that is safe to repeat.

        While a study on a server is locked, it is retried for long enough to outlast a restart.
        """
        with self._explaining_errors():
            if self.location.path or self._locked_study is None:
                return operation()
            deadline = time.monotonic() + RECONNECT_SECONDS
            lock_lost = False
            while True:
                try:
                    if lock_lost:
                        self._lock.close()
                        self._take_lock(self._locked_study)
                    self._lock_connection.execute(sqlalchemy.text("SELECT 1"))
                    return operation()
                except _FAILURES:  # A taken lock too: our own lost session may still hold it.
                    if time.monotonic() > deadline:
                        raise
                    lock_lost = True
                    time.sleep(0.5)

    def transact(self, operation: Callable[[schema.Transaction], T]) -> T:
        """Run an operation in one transaction, which `with_retries` may repeat."""

        def in_transaction() -> T:
            with self.storage.engine.begin() as connection:
                return operation(schema.Transaction(connection))

        return self.with_retries(in_transaction)

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        """Turn a database's errors into messages for the user, without the password."""
        try:
            yield
        except Timeout:
            raise MetasearchError(
                f"The study {self._locked_study!r} is already running in another process. "
                "Wait for it, or choose another name with --study."
            ) from None
        except _FAILURES as error:
            cause: Any = error.__cause__ if isinstance(error, StorageInternalError) else error
            cause = getattr(cause, "orig", None) or getattr(cause, "strerror", None) or cause
            reason = self.location.redact(str(cause).strip().partition("\n")[0])
            reason = (self.location.path and obstacle(self.location.path)) or reason
            hint = " Is the disk full, or a quota reached?" if "I/O error" in reason else ""
            raise MetasearchError(
                f"Cannot use the storage {self.location.shown}: {reason}.{hint} "
                "Stored trials are kept; mend this and run the same command."
            ) from None


def _has_content(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def _lock_key(name: str) -> int:
    """Hash a lock's name to an integer that PostgreSQL's advisory locks take."""
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])


@contextmanager
def open_database(location: Location, create: bool = False) -> Iterator[Database]:
    """Open a storage for the length of a block, and keep Optuna's log quiet meanwhile."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(max(verbosity, logging.WARNING))
    try:
        with closing(Database(location, create)) as database:
            yield database
    finally:
        optuna.logging.set_verbosity(verbosity)
