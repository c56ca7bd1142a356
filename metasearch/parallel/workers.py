"""Where tasks run: in this process, in local processes, or on a Dask cluster."""

import heapq
import itertools
import queue
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any, Self

from metasearch.parallel.pool import Pool, TaskFunction, run_task
from metasearch.support.errors import MetasearchError

#: So many processes are allowed on any machine, since an objective may wait rather than compute.
_ALWAYS_ALLOWED = 4


class Workers:
    """Runs tasks of the form `task(shared, *arguments)`. Use it as a context manager.

    This class runs each in this process, when a result is asked for, lowest key first.
    """

    #: How many tasks can run at once.
    slots = 1

    def __init__(self, shared: object) -> None:
        self._shared = shared
        self._waiting: list[tuple[Any, TaskFunction, tuple]] = []
        self._keys = itertools.count()
        self._finished_early: dict[int, Any] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._waiting.clear()

    def submit(self, key: Any, task: TaskFunction, *arguments: Any) -> None:
        """Queue a task. `key` is an integer, or a tuple that begins with one."""
        heapq.heappush(self._waiting, (key, task, arguments))

    def next_done(self) -> tuple[Any, Any]:
        """Return the key and result of a finished task. Raise what the task raised."""
        key, task, arguments = heapq.heappop(self._waiting)
        return key, run_task(self._shared, task, arguments)

    def map(self, task: TaskFunction, argument_lists: Iterable[tuple]) -> Iterator[Any]:
        """Yield results in order, with only a few tasks in memory. It may be left unfinished."""
        lists, pending = iter(argument_lists), deque[int]()
        while True:
            for arguments in itertools.islice(lists, 4 * self.slots - len(pending)):
                pending.append(next(self._keys))
                self.submit(pending[-1], task, *arguments)
            if not pending:
                return
            while pending[0] not in self._finished_early:
                self._finished_early.update([self.next_done()])
            yield self._finished_early.pop(pending.popleft())


class _PooledWorkers(Workers):
    """Workers that hand each task to a pool at once."""

    def __init__(self, pool: Pool) -> None:
        super().__init__(None)
        self.slots = pool.slots
        self._pool = pool
        self._done: queue.SimpleQueue = queue.SimpleQueue()

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown()

    def submit(self, key: Any, task: TaskFunction, *arguments: Any) -> None:
        # Results are used in the keys' order, so the oldest trial goes first.
        priority = key[0] if isinstance(key, tuple) else key
        with self._explaining_losses():
            future = self._pool.submit(priority, task, *arguments)
        future.add_done_callback(lambda done: self._done.put((key, done)))

    def next_done(self) -> tuple[Any, Any]:
        with self._explaining_losses():
            while (finished := self._wait_a_second()) is None:
                self._pool.check_alive()
            key, future = finished
            return key, future.result()

    def _wait_a_second(self) -> tuple[Any, Any] | None:
        try:
            return self._done.get(timeout=1)
        except queue.Empty:
            return None

    @contextmanager
    def _explaining_losses(self) -> Iterator[None]:
        try:
            yield
        except self._pool.lost_errors as error:
            raise self._pool.explain(error) from error


def count_jobs(jobs: int) -> int:
    """Return the number of processes that `jobs` stands for.

    As in joblib, -1 is every core and -2 all but one. Large numbers are cut to the cores.
    """
    if isinstance(jobs, bool) or not isinstance(jobs, Integral) or jobs == 0:
        raise MetasearchError(
            f"jobs must be a whole number of at least 1, or -1 for all cores, not {jobs!r}."
        )
    if 0 < jobs <= _ALWAYS_ALLOWED:
        return jobs
    from joblib import cpu_count

    cores = cpu_count()
    return max(cores + 1 + jobs, 1) if jobs < 0 else min(jobs, max(cores, _ALWAYS_ALLOWED))


def open_workers(shared: object, jobs: int = 1, scheduler: Any = None) -> Workers:
    """Return workers that hold `shared`: a Dask `scheduler`'s, or else `jobs` local ones."""
    if scheduler is None:
        if (jobs := count_jobs(jobs)) == 1:
            return Workers(shared)
        from metasearch.parallel.local import ProcessPool

        return _PooledWorkers(ProcessPool(shared, jobs))
    try:
        from metasearch.parallel.cluster import DaskPool
    except ImportError as error:
        raise MetasearchError("A Dask cluster needs the `cluster` extra of metasearch.") from error
    return _PooledWorkers(DaskPool(shared, scheduler))
