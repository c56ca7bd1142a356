"""Workers in processes on this machine."""

import ctypes
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from multiprocessing import resource_tracker
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor

from metasearch.parallel.pool import Pool, SharedObject, TaskFunction
from metasearch.support.errors import MetasearchError

_PR_SET_PDEATHSIG = 1


class ProcessPool(Pool):
    """A pool of loky's processes, which takes tasks in the order of their submission."""

    lost_errors = (BrokenExecutor,)

    def __init__(self, shared: object, jobs: int) -> None:
        self.slots = jobs
        try:
            self._pool = ProcessPoolExecutor(
                jobs,
                initializer=_start_worker,
                initargs=(SharedObject(shared), os.getpid()),
                env={f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")},
            )
        except OSError as error:
            raise MetasearchError(
                f"Cannot start worker processes: {error.strerror}. Use --jobs 1."
            ) from error

    def submit(self, priority: int, task: TaskFunction, *arguments: Any) -> Future:
        with _ctrl_c_blocked():
            return self._pool.submit(_run_in_worker, task, arguments)

    def shutdown(self) -> None:
        # Private: loky forgets the waiting tasks but not their numbers, then fails to look them up.
        self._pool._work_ids.queue.clear()  # noqa: SLF001
        self._pool.shutdown(wait=True, kill_workers=True)


@contextmanager
def _ctrl_c_blocked() -> Iterator[None]:
    """Block Ctrl-C. Workers born meanwhile inherit the mask, so it cannot hit their start."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # Starting it later would lift the mask.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


_shared_in_worker: SharedObject


def _start_worker(shared: SharedObject, parent: int) -> None:
    """Keep the shared object in a new worker, and tie the worker's life to its parent's."""
    global _shared_in_worker
    _shared_in_worker = shared
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    if sys.platform == "linux":  # This ends even a worker that hangs with the interpreter's lock.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.Thread(target=_exit_with_parent, args=(parent,), daemon=True).start()


def _run_in_worker(task: TaskFunction, arguments: tuple) -> Any:
    return _shared_in_worker.run_task(task, arguments)


def _exit_with_parent(parent: int) -> None:
    """Exit once the parent is gone: one that is killed outright cannot stop its workers."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
