"""Where tasks run: in this process, in local processes, or on a Dask cluster.

A task is `function(shared, *arguments)`. The shared object travels to each worker once.
"""

import ctypes
import heapq
import os
import pickle
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from typing import Any, Self

import cloudpickle

from metasearch.engine.errors import MetasearchError, require_whole
from metasearch.engine.threads import one_blas_thread

Task = Callable[..., Any]
_PR_SET_PDEATHSIG = 1


class Workers:
    """Runs each task in this process, when a result is asked for, lowest key first."""

    slots = 1

    def __init__(self, shared: object) -> None:
        self._shared = shared
        self._waiting: list[tuple[Any, Task, tuple]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._waiting.clear()

    def submit(self, key: Any, task: Task, *arguments: Any) -> None:
        heapq.heappush(self._waiting, (key, task, arguments))

    def next_done(self) -> tuple[Any, Any]:
        """The key and result of a finished task. Raises what the task raised."""
        key, task, arguments = heapq.heappop(self._waiting)
        return key, _perform(self._shared, task, arguments)

    def map(self, task: Task, argument_lists: Iterable[tuple]) -> Iterator[Any]:
        """Results in order, with only a few tasks in memory at a time."""
        numbered = enumerate(argument_lists)
        early: dict[int, Any] = {}
        submitted = delivered = 0
        while True:
            while submitted - delivered < 4 * self.slots and (item := next(numbered, None)):
                self.submit(item[0], task, *item[1])
                submitted += 1
            if delivered == submitted:
                return
            while delivered not in early:
                early.update([self.next_done()])
            yield early.pop(delivered)
            delivered += 1


class Parcel:
    """The shared object on its way. The first task opens it, so a failure is that task's."""

    _opening = threading.Lock()

    def __init__(self, shared: object) -> None:
        self._shared: object = None
        try:
            self._packed = cloudpickle.dumps(shared)
        except Exception as error:
            raise MetasearchError(
                f"The objective cannot be sent to other processes ({error}). Use jobs=1."
            ) from error

    def perform(self, task: Task, arguments: tuple) -> Any:
        with self._opening:
            if self._packed:
                try:
                    self._shared, self._packed = pickle.loads(self._packed), b""
                except Exception as error:
                    raise MetasearchError(
                        f"A worker cannot load the objective ({type(error).__name__}: {error}). "
                        "Install the same packages and modules for every worker."
                    ) from error
        return _perform(self._shared, task, arguments)


class Remote(Workers):
    """Workers that hand back futures."""

    _lost: tuple[type[BaseException], ...]

    def __init__(self) -> None:
        self._done: queue.SimpleQueue = queue.SimpleQueue()
        self._running: set[Any] = set()

    def _start(self, key: Any, task: Task, arguments: tuple) -> Any:
        raise NotImplementedError

    def _check_alive(self) -> object:
        """Called each second while nothing finishes."""
        return None

    def submit(self, key: Any, task: Task, *arguments: Any) -> None:
        with self._explained():
            future = self._start(key, task, arguments)
        self._running.add(future)
        future.add_done_callback(lambda done: self._done.put((key, done)))

    def next_done(self) -> tuple[Any, Any]:
        with self._explained():
            while (finished := self._finished_soon()) is None:
                self._check_alive()
            key, future = finished
            self._running.discard(future)
            return key, future.result()

    def _finished_soon(self) -> tuple[Any, Any] | None:
        try:
            return self._done.get(timeout=1)
        except queue.Empty:
            return None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except self._lost as error:
            raise self._loss(error) from error

    def _loss(self, error: BaseException) -> MetasearchError:
        return worker_died()


class _Processes(Remote):
    _lost = (BrokenExecutor,)

    def __init__(self, shared: object, jobs: int) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        super().__init__()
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

    def __exit__(self, *_: object) -> None:
        # loky forgets the waiting tasks but not their numbers, then fails to look them up.
        with suppress(AttributeError):
            self._pool._work_ids.queue.clear()
        self._pool.shutdown(kill_workers=True)

    def _start(self, key: Any, task: Task, arguments: tuple) -> Any:
        with _ctrl_c_held():
            return self._pool.submit(_perform_in_worker, task, arguments)


def count_jobs(jobs: int) -> int:
    """-1 means one for each core."""
    if jobs == -1:
        from joblib import cpu_count

        return cpu_count()
    require_whole("jobs (or -1 for all cores)", jobs, 1)
    return jobs


def open_workers(shared: object, jobs: int = 1, scheduler: Any = None) -> Workers:
    if scheduler is None:
        jobs = count_jobs(jobs)
        return Workers(shared) if jobs == 1 else _Processes(shared, jobs)
    try:
        from metasearch.engine.cluster import Cluster
    except ImportError as error:
        raise MetasearchError("A Dask cluster needs the `cluster` extra of metasearch.") from error
    return Cluster(shared, scheduler)


def worker_died() -> MetasearchError:
    return MetasearchError(
        "A worker died: it was killed, ran out of memory, or the objective crashed it. "
        "Finished work is kept; run the same command to go on."
    )


def _perform(shared: object, task: Task, arguments: tuple) -> Any:
    with one_blas_thread():
        return task(shared, *arguments)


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
