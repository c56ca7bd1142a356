"""A PostgreSQL server of the tests' own, in a temporary folder and on loopback."""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path
from urllib.parse import quote

import pytest

#: Its middle part is the same however the password is quoted.
SECRET = "s3cr3tw0rd"
PASSWORD = f"p@%/{SECRET}?"


class Postgres:
    def __init__(self, programs, folder):
        self._programs, self._folder, self._user = programs, folder, None
        if os.getuid() == 0:  # The server refuses to run as root.
            self._user = pwd.getpwnam("nobody").pw_uid
            os.chown(folder, self._user, -1)
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self.port = free.getsockname()[1]
        (folder / "password").write_text(PASSWORD)
        (folder / "password").chmod(0o644)
        self._run(
            "initdb", "-U", "tuner", "-A", "scram-sha-256", "--pwfile=password", "-NE", "UTF8"
        )

    def _run(self, program, *words):
        ran = subprocess.run(
            [self._programs / program, "-D", "data", *words],
            cwd=self._folder,
            user=self._user,
            capture_output=True,
            text=True,
        )
        assert ran.returncode == 0, ran.stdout + ran.stderr

    def start(self):
        if not (self._folder / "data" / "postmaster.pid").exists():
            settings = f"-h 127.0.0.1 -p {self.port} -k '' -F"
            self._run("pg_ctl", "start", "-l", "log", "-t", "180", "-o", settings)

    def crash(self):
        if (self._folder / "data" / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "-m", "immediate")

    def url(self, database):
        password = quote(PASSWORD, safe="")
        return f"postgresql+psycopg://tuner:{password}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        sql(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name)


def sql(url, statement):
    import psycopg

    with psycopg.connect(url.replace("+psycopg", ""), autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


@pytest.fixture(scope="session")
def postgres():
    pytest.importorskip("psycopg", reason="needs the `cluster` extra")
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if not found:
        pytest.skip("PostgreSQL's server programs are not installed")
    with tempfile.TemporaryDirectory() as folder:  # Unlike pytest's, another user can enter it.
        server = Postgres(Path(found).resolve().parent, Path(folder))
        yield server
        server.crash()


@pytest.fixture
def url(postgres):
    postgres.start()
    return postgres.new_database()
