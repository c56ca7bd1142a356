"""SQLite files that several processes write."""

import os
import signal
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath

import psutil
import pytest
from helpers.processes import wait_for

from metasearch.storage import sqlite_file
from metasearch.storage.database import open_database
from metasearch.storage.location import Location
from metasearch.storage.score_cache import ScoreCache

#: The bytes of the `-shm` file that SQLite locks (sqlite.org/walformat.html).
WRITE_LOCK, CHECKPOINT_LOCK = 120, 121
FILE = Path("shared.db")
NUMBERS = [0.123456789] * 2000


def write_scores(keys):
    cache = ScoreCache(FILE.resolve(), "objective")
    for key in keys:
        cache.put(key, "parts", NUMBERS)
        assert cache.get(key, "parts") == NUMBERS


def write_studies(keys):
    """Through Optuna's own methods, as the dashboard does."""
    with open_database(Location.parse(FILE), create=True) as database:
        study = database.storage.create_new_study([], f"from {keys[0]}")
        for key in keys:
            database.storage.set_study_user_attr(study, str(key), NUMBERS * 4)


def is_locked(index, byte):
    index.seek(byte)
    try:
        os.lockf(index.fileno(), os.F_TEST, 1)
    except OSError:
        return True
    return False


@pytest.mark.parametrize("write", [write_scores, write_studies])
def test_nobody_can_write_during_a_checkpoint(site, write):
    site.start(partial(write, [0])).ends()  # The file is in WAL mode already.
    writer = site.start(partial(write, range(1, 20_000)))
    log, process = site / f"{FILE}-wal", psutil.Process(writer.pid)
    writer.until(lambda: log.exists() and log.stat().st_size > 2**20)
    writers_kept_out = []
    with (site / f"{FILE}-shm").open("rb", buffering=0) as index:
        while len(writers_kept_out) < 3 and writer.code is None:
            if is_locked(index, CHECKPOINT_LOCK):
                process.send_signal(signal.SIGSTOP)
                wait_for(lambda: process.status() == psutil.STATUS_STOPPED)
                if is_locked(index, CHECKPOINT_LOCK):
                    writers_kept_out.append(is_locked(index, WRITE_LOCK))
                process.send_signal(signal.SIGCONT)
    assert writers_kept_out == [True] * 3


@pytest.mark.parametrize(
    ("write", "table"), [(write_scores, "scores"), (write_studies, "study_user_attributes")]
)
def test_processes_that_write_together_lose_nothing(site, write, table):
    for writer in [site.start(partial(write, range(first, 400, 4))) for first in range(4)]:
        writer.ends()
    with closing(sqlite3.connect(site / FILE)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert connection.execute(f"SELECT COUNT(*) FROM {table}").fetchall() == [(400,)]


def test_a_stuck_reader_stops_no_writer_and_the_log_shrinks_after_it(tmp_path):
    cache, log = ScoreCache(tmp_path / FILE, "objective"), tmp_path / f"{FILE}-wal"
    with closing(sqlite3.connect(tmp_path / FILE)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM scores").fetchall()
        for key in range(200):
            cache.put(key, "parts", NUMBERS)
        assert log.stat().st_size > sqlite_file.LOG_BYTES
    for key in 200, 201:
        cache.put(key, "parts", NUMBERS)
    assert log.stat().st_size <= sqlite_file.LOG_BYTES


@pytest.mark.parametrize(
    "path", [r"\\server\share\my studies\a.db", r"C:\100%\é#.db", r"\\?\C:\long\a.db"]
)
def test_sqlite_is_given_a_windows_path_as_it_is(tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)  # Here the whole path is one file's name.
    sqlite_file.connect(PureWindowsPath(path), "mode=rwc").close()
    assert [file.name for file in tmp_path.iterdir()] == [path]


def test_two_leading_slashes_do_not_name_a_host(tmp_path):
    sqlite_file.connect(PurePosixPath(f"/{tmp_path}/a.db"), "mode=rwc").close()
    assert (tmp_path / "a.db").exists()
