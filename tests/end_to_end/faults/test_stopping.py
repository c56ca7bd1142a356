"""Kills and signals."""

import hashlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers.processes import PATIENCE, living_in_session, wait_for, workers_of
from helpers.studies import PAUSED_AFTER, TUNE, answer, command, puzzle

STOPPED = "Stopped. Finished trials and cached scores are kept. Run the same command to resume."


def test_a_kill_in_each_stage_changes_nothing():
    script = Path(__file__).parents[3] / "studies" / "kills.py"
    ran = subprocess.run(
        [sys.executable, script, "--rounds", "4"], capture_output=True, text=True, timeout=600
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "4 of 4 matched" in ran.stdout


def test_a_kill_leaves_no_worker_even_in_a_hanging_call(site, undisturbed):
    child = site.paused(puzzle(jobs=2))
    (site / "hang").touch()
    site.go_on()
    child.until(site.hanging).kill()
    wait_for(lambda: not living_in_session(child.pid))
    (site / "hang").unlink()
    site.start(puzzle()).ends()
    assert answer(site.study()) == undisturbed["puzzle"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_busy_workers_quietly(site, undisturbed, number):
    child = site.paused(puzzle(jobs=2))
    (site / "hang").touch()
    site.go_on()
    os.killpg(child.until(site.hanging).pid, number)
    child.ends(128 + number)
    wait_for(lambda: not living_in_session(child.pid))
    assert child.err == "Stopped.\n"
    (site / "hang").unlink()
    site.start(puzzle()).ends()
    assert answer(site.study()) == undisturbed["puzzle"]


def test_a_signal_in_the_middle_of_a_write_loses_no_trial(site, undisturbed):
    child = site.paused(command(TUNE))
    os.kill(child.pid, signal.SIGTERM)
    assert child.ends(143).err.endswith(STOPPED + "\n")
    assert f"{PAUSED_AFTER} of " in site.run(TUNE).ends().err
    assert answer(site.study()) == undisturbed["table"]


def test_ctrl_c_while_workers_start_is_quiet(site):
    words = [sys.executable, "-m", "metasearch", *TUNE.split(), "--jobs", "2"]
    with subprocess.Popen(
        words, cwd=site.folder, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        wait_for(lambda: len(workers_of(process.pid)) == 2 or process.poll() is not None)
        os.killpg(process.pid, signal.SIGINT)
        _, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode == 130
    assert errors.splitlines()[-1].startswith("Stopped")
    assert "Traceback" not in errors and "Warning" not in errors


def _stopped_in_the_baseline():
    from metasearch.tuning import study

    study.measure_baselines = lambda *_: signal.raise_signal(signal.SIGINT)


def test_a_stop_during_the_baseline_says_that_nothing_was_stored(site):
    stopped = site.start(_stopped_in_the_baseline, command(TUNE)).ends(130)
    assert "no study or trial was stored" in stopped.err and "kept" not in stopped.err
    site.run("report s").refuses("nor any other", "once its baseline is measured")


def _stuck_in_compiled_code():
    from metasearch.cli.running import as_command

    def work():
        Path("stuck").touch()
        hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)

    as_command(work)()


def test_a_signal_does_not_wait_for_a_long_fit(site):
    child = site.start(_stuck_in_compiled_code).until((site / "stuck").exists)
    os.kill(child.pid, signal.SIGTERM)
    assert child.ends(143).err == "Stopped.\n"
