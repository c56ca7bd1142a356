import ctypes
import os
import sys
import time
from pathlib import Path

import pytest
from helpers.processes import PATIENCE, living_in_session, wait_for

from metasearch.parallel.local import _PR_SET_PDEATHSIG, ProcessPool


def _keep_a_worker_busy():
    def hang_as_on_windows(_shared):
        """There, no signal comes when the parent dies, and its id stays the parent's id."""
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, 0)
        parent = os.getppid()
        os.getppid = lambda: parent
        Path("hanging").touch()
        time.sleep(2 * PATIENCE)

    pool = ProcessPool(None, 2)
    pool.submit(0, hang_as_on_windows).result()


def test_workers_end_with_their_parent_without_the_systems_help(site):
    child = site.start(_keep_a_worker_busy).until((site / "hanging").exists)
    assert len(living_in_session(child.pid)) > 2
    child.kill()
    wait_for(lambda: not living_in_session(child.pid))


@pytest.mark.parametrize("variable", ["OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"])
def test_a_worker_starts_with_one_thread(monkeypatch, variable):
    monkeypatch.setenv(variable, "8")
    pool = ProcessPool(variable, 1)
    try:
        assert pool.submit(0, os.getenv).result() == "1"
    finally:
        pool.shutdown()
