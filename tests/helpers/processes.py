"""Real processes that start at once: they are forked from one that has done the slow imports."""

import itertools
import multiprocessing
import os
import signal
import sys
import time
from contextlib import suppress
from multiprocessing import forkserver
from pathlib import Path

import psutil
import pytest

#: Only a guard against hangs: nothing should come near it.
PATIENCE = 180
_numbers = itertools.count()


def wait_for(condition):
    give_up = time.monotonic() + PATIENCE
    while not (answer := condition()):
        assert time.monotonic() < give_up, "waited in vain"
        time.sleep(0.02)
    return answer


def living_in_session(leader):
    living = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if os.getsid(process.pid) == leader and process.status() != psutil.STATUS_ZOMBIE:
                living.append(process)
    return living


def workers_of(leader):
    workers = []
    for process in living_in_session(leader):
        with suppress(psutil.Error):
            workers += [process] * ("LokyProcess" in " ".join(process.cmdline()))
    return workers


class Child:
    """Runs its steps in order, in `folder`, as the leader of a session of its own."""

    def __init__(self, folder, *steps):
        self._log = Path(folder).parent / f"child-{os.getpid()}-{next(_numbers)}"
        for stream in "out", "err":
            self._log.with_suffix(f".{stream}").touch()
        self._process = _forking().Process(target=_live, args=(folder, self._log, steps))
        self._process.start()
        self.pid = self._process.pid

    @property
    def out(self):
        return self._log.with_suffix(".out").read_text()

    @property
    def err(self):
        return self._log.with_suffix(".err").read_text()

    @property
    def code(self):
        return self._process.exitcode

    def until(self, condition):
        """Fails at once if the process ends first."""
        wait_for(lambda: condition() or self.code is not None)
        assert condition(), self.err
        return self

    def ends(self, code=0):
        self._process.join(PATIENCE)
        assert self.code == code, self.err
        return self

    def refuses(self, *phrases):
        """It ends as a user's mistake does: with a message that holds these phrases."""
        message = self.ends(2).err
        assert "Traceback" not in message and "Error: " in message, message
        for phrase in phrases:
            assert phrase in message
        return self

    def kill(self):
        self._process.kill()
        self._process.join()

    def clear_away(self):
        for process in living_in_session(self.pid):
            with suppress(psutil.Error):
                # Resource trackers ignore this, and tidy up once they are alone.
                process.send_signal(
                    signal.SIGTERM if "tracker" in str(process.cmdline()) else signal.SIGKILL
                )
        self.kill()


def _forking():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["helpers.preload"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)
        patch.setenv("OPENBLAS_NUM_THREADS", "1")
        forkserver.ensure_running()
    return context


def _live(folder, log, steps):
    os.setsid()
    os.chdir(folder)
    for stream, suffix in (sys.stdout, ".out"), (sys.stderr, ".err"):
        os.dup2(os.open(log.with_suffix(suffix), os.O_WRONLY | os.O_APPEND), stream.fileno())
    for step in steps:
        step()
