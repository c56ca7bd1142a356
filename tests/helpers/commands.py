"""Commands run in the test's own process."""

import json
import os
import shlex
import signal

import pytest
from helpers.tables import shops
from typer.testing import CliRunner

from metasearch.cli import app


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """With shops.csv in it. A command takes over its process's signals and warnings."""
    monkeypatch.chdir(tmp_path)
    shops().to_csv("shops.csv", index=False)
    monkeypatch.setenv("PYTHONWARNINGS", os.environ.get("PYTHONWARNINGS", ""))
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    yield tmp_path
    for number, handler in handlers.items():
        signal.signal(number, handler)


def run(line, code=0):
    result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def answer(line):
    return json.loads(run(f"{line} --json").stdout)
