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
from functools import partial
from multiprocessing import resource_tracker
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor

from metasearch.parallel.pool import Parcel, Pool, Task
from metasearch.support.errors import MetasearchError

_PR_SET_PDEATHSIG = 1


class Processes(Pool):
    lost = (BrokenExecutor,)

    def __init__(self, shared: object, jobs: int) -> None:
        self.slots = jobs
        try:
            self._pool = ProcessPoolExecutor(
                jobs,
                initializer=_start_worker,
                initargs=(Parcel(shared), os.getpid()),
                env={f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")},
            )
        except OSError as error:
            raise MetasearchError(
                f"Cannot start worker processes: {error.strerror}. Use --jobs 1."
            ) from error

    def submit(self, task: Task, /, *arguments: Any, **keywords: Any) -> Future:
        with _ctrl_c_held():
            return self._pool.submit(_perform_in_worker, partial(task, **keywords), arguments)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        # Private: loky forgets the waiting tasks but not their numbers, then fails to look them up.
        self._pool._work_ids.queue.clear()
        self._pool.shutdown(wait, kill_workers=cancel_futures)


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """Workers born in this block inherit the mask, so Ctrl-C cannot hit them as they start."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # Starting it later would lift the mask.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


_parcel_in_worker: Parcel


def _start_worker(parcel: Parcel, parent: int) -> None:
    global _parcel_in_worker
    _parcel_in_worker = parcel
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    if sys.platform == "linux":  # This ends even a worker that hangs with the interpreter's lock.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _perform_in_worker(task: Task, arguments: tuple) -> Any:
    return _parcel_in_worker.perform(task, arguments)


def _end_with(parent: int) -> None:
    """A parent that is killed outright cannot stop its workers, so they watch it."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
