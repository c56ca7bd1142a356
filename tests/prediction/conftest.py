import json
import os
import shlex
import signal

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from metasearch.cli import app


def shops(n_rows=150, seed=0):
    """Sales depend on the area, on one of four regions, and on the day of opening."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 3)).round(3), columns=["area", "rent", "staff"])
    frame["region"] = np.resize(["north", "east", "south", "west"], n_rows)
    days = rng.integers(0, 300, n_rows)
    frame["opened"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, unit="D")
    truth = 3 * frame.area + 4 * (frame.region == "east") + days / 50
    return frame.assign(sales=(truth + rng.normal(size=n_rows) / 2).round(2))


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
