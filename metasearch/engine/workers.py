"""Where tasks run: in this process, in local processes, or on a Dask cluster.

A task is `function(shared, *arguments)`. The shared object travels to each worker once.
"""

import heapq
import os
import pickle
import queue
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from typing import Any, Self

import cloudpickle

from metasearch.engine.errors import MetasearchError, require_whole
from metasearch.engine.threads import one_blas_thread

Task = Callable[..., Any]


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


class _Remote(Workers):
    """Workers that hand back futures."""

    _lost: tuple[type[BaseException], ...]

    def __init__(self) -> None:
        self._done: queue.SimpleQueue = queue.SimpleQueue()
        self._running: set[Any] = set()

    def _start(self, task: Task, arguments: tuple) -> Any:
        raise NotImplementedError

    def submit(self, key: Any, task: Task, *arguments: Any) -> None:
        try:
            future = self._start(task, arguments)
        except self._lost as error:
            raise _worker_died(error) from error
        self._running.add(future)
        future.add_done_callback(lambda done: self._done.put((key, done)))

    def next_done(self) -> tuple[Any, Any]:
        key, future = self._done.get()
        self._running.discard(future)
        try:
            return key, future.result()
        except self._lost as error:
            raise _worker_died(error) from error


class _Processes(_Remote):
    _lost = (BrokenExecutor,)

    def __init__(self, shared: object, jobs: int) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        super().__init__()
        self.slots = jobs
        self._pool = ProcessPoolExecutor(
            jobs,
            initializer=_start_worker,
            initargs=(_pack(shared), os.getpid()),
            env=dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
        )

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(kill_workers=True)

    def _start(self, task: Task, arguments: tuple) -> Any:
        return self._pool.submit(_perform_in_worker, task, arguments)


class _Cluster(_Remote):
    def __init__(self, shared: object, scheduler: Any) -> None:
        try:
            import distributed
        except ImportError as error:
            raise MetasearchError(
                "A Dask cluster needs the `cluster` extra of metasearch."
            ) from error
        super().__init__()
        self._lost = (distributed.KilledWorker, CancelledError, distributed.comm.CommClosedError)
        self._owns_client = isinstance(scheduler, str)
        try:
            self._client = (
                distributed.Client(scheduler, timeout=10, set_as_default=False)
                if self._owns_client
                else scheduler
            )
            self._client.wait_for_workers(1, timeout=60)
        except (OSError, ValueError) as error:
            raise MetasearchError(
                f"Cannot reach a Dask scheduler with workers at {scheduler}: {error}"
            ) from error
        self.slots = sum(self._client.nthreads().values())
        # A task, unlike scattered data, is computed again if the workers that hold it die.
        self._shared = self._client.submit(_unpack, _pack(shared), pure=False)
        self._submitted = 0

    def __exit__(self, *_: object) -> None:
        if self._owns_client:
            self._client.close(timeout=5)
        elif self._client.status == "running":
            self._client.cancel([self._shared, *self._running])

    def _start(self, task: Task, arguments: tuple) -> Any:
        # As bytes, so that Dask does not look for its own keys inside the arguments.
        self._submitted += 1
        call = cloudpickle.dumps((task, arguments))
        return self._client.submit(
            _perform_packed, self._shared, call, pure=False, priority=-self._submitted
        )


def count_jobs(jobs: int) -> int:
    """-1 means one for each core."""
    if jobs == -1:
        from joblib import cpu_count

        return cpu_count()
    require_whole("jobs (or -1 for all cores)", jobs, 1)
    return jobs


def open_workers(shared: object, jobs: int = 1, scheduler: Any = None) -> Workers:
    if scheduler is not None:
        return _Cluster(shared, scheduler)
    jobs = count_jobs(jobs)
    return Workers(shared) if jobs == 1 else _Processes(shared, jobs)


def _worker_died(error: BaseException) -> MetasearchError:
    return MetasearchError(
        f"A worker died or was lost ({type(error).__name__}): it was killed, ran out of memory, "
        "or the objective crashed it. Finished work is kept; run the same command to go on."
    )


def _pack(shared: object) -> bytes:
    try:
        return cloudpickle.dumps(shared)
    except (pickle.PicklingError, TypeError) as error:
        raise MetasearchError(
            f"The objective cannot be sent to other processes ({error}). Use jobs=1."
        ) from error


def _unpack(packed: bytes) -> object:
    return pickle.loads(packed)


def _perform(shared: object, task: Task, arguments: tuple) -> Any:
    with one_blas_thread():
        return task(shared, *arguments)


def _perform_packed(shared: object, call: bytes) -> Any:
    return _perform(shared, *pickle.loads(call))


_shared_in_worker: object = None


def _start_worker(packed: bytes, parent: int) -> None:
    global _shared_in_worker
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    _shared_in_worker = _unpack(packed)


def _perform_in_worker(task: Task, arguments: tuple) -> Any:
    return _perform(_shared_in_worker, task, arguments)


def _end_with(parent: int) -> None:
    """A parent that is killed outright cannot stop its workers, so they watch it."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
