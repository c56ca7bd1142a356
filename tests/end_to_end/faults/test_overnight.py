"""A `select` that is left alone, stopped, or loses its reader."""

import hashlib
import json
import os
import re
import signal
import sys
from pathlib import Path

import pandas as pd
import pytest
from helpers.studies import command

SELECT = "select t.csv --target y --out o.csv --json-out r.json --no-summary"
ENDLESS = f"{SELECT} --model forest --cv 2 --budget 1000000"


def written(site):
    answer = json.loads((site / "r.json").read_text())
    assert list(pd.read_csv(site / "o.csv")) == [*answer["features"], "y"]
    return answer


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_a_log_shows_progress_and_a_signal_keeps_the_best(site, number):
    child = site.start(_hear_hang_ups, command(f"{ENDLESS} --json --stability 3"))
    child.until(lambda: re.search(r"Searching: 0% \(\d+ of 1,000,000\), best .*, after", child.err))
    os.killpg(child.pid, number)
    answer = json.loads(child.ends(128 + number).out)
    assert answer == written(site) and answer["stop_reason"] == "interrupted"
    assert "Traceback" not in child.err


def _hear_hang_ups():
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


def test_a_timeout_covers_the_repeated_searches(site):
    site.run(f"{SELECT} --budget 1000000000 --timeout 1e-6 --outer-folds 2 --stability 2").ends()
    answer = written(site)
    assert answer["stop_reason"] == "timeout" and answer["held_out"] and answer["stability"]


def test_a_search_starts_where_it_is_told(site):
    site.run(f"{SELECT} --start X7,x12 --budget 1").ends()
    assert written(site)["features"] == ["x7", "x12"]
    site.run(f"{SELECT} --start x77").refuses("Did you mean")


def _lose_the_reader():
    reading, writing = os.pipe()
    os.close(reading)
    sys.stdout, sys.stderr = (os.fdopen(os.dup2(writing, number), "w") for number in (1, 2))


@pytest.mark.parametrize("flags", ["", "--json"])
def test_a_closed_pipe_loses_no_file(site, flags):
    site.start(_lose_the_reader, command(f"{SELECT} {flags}")).ends()
    assert written(site)["stop_reason"] == "budget"


def test_a_folder_that_cannot_hold_the_cache_does_not_stop_a_search(site):
    (site / "studies").touch()  # A file in the way stops root too.
    child = site.run(f"{SELECT} --budget 2 --jobs 500").ends()
    assert "No scores are kept on disk" in child.err and "of the 500 jobs" in child.err
    assert written(site)["calls"] == 2


def _stuck_with_something_to_keep():
    from metasearch.cli.running import as_command
    from metasearch.cli.stopping import even_if_stopped

    def work():
        Path("stuck").touch()
        hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)

    as_command(lambda: even_if_stopped(work))()


def test_a_fit_that_cannot_be_broken_off_is_awaited_until_a_second_signal(site):
    child = site.start(_stuck_with_something_to_keep).until((site / "stuck").exists)
    os.kill(child.pid, signal.SIGINT)
    assert child.until(lambda: "Press Ctrl-C again" in child.err).code is None
    os.kill(child.pid, signal.SIGINT)
    child.ends(130)
