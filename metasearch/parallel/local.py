"""Workers in processes on this machine."""

import ctypes
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager, suppress
from multiprocessing import Pipe, resource_tracker
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor

from metasearch.parallel.pool import Pool, SharedObject, TaskFunction
from metasearch.support.errors import MetasearchError

_PR_SET_PDEATHSIG = 1
#: A library reads these as it loads. For Apple's Accelerate (VECLIB), threadpoolctl has no limit.
_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)


class ProcessPool(Pool):
    """A pool of loky's processes, which takes tasks in the order of their submission."""

    lost_errors = (BrokenExecutor,)

    def __init__(self, shared: object, jobs: int) -> None:
        self.slots = jobs
        try:
            # Nothing is ever sent: the workers see this pipe close when we die, on any system.
            self._workers_end, self._our_end = Pipe(duplex=False)
            self._pool = ProcessPoolExecutor(
                jobs,
                initializer=_start_worker,
                initargs=(SharedObject(shared), self._workers_end),
                env=_ONE_THREAD,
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
        self._workers_end.close()
        self._our_end.close()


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


def _start_worker(shared: SharedObject, pipe_from_parent: Any) -> None:
    """Keep the shared object in a new worker, and tie the worker's life to its parent's."""
    global _shared_in_worker
    _shared_in_worker = shared
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    if sys.platform == "linux":  # This ends even a worker that hangs with the interpreter's lock.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.Thread(target=_exit_with_parent, args=(pipe_from_parent,), daemon=True).start()


def _run_in_worker(task: TaskFunction, arguments: tuple) -> Any:
    return _shared_in_worker.run_task(task, arguments)


def _exit_with_parent(pipe_from_parent: Any) -> None:
    """Exit once the parent is gone: one that is killed outright cannot stop its workers."""
    with suppress(EOFError, OSError):
        pipe_from_parent.recv_bytes()
    os._exit(1)
