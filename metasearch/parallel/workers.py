"""Where tasks run: in this process, in local processes, or on a Dask cluster."""

import heapq
import itertools
import queue
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any, Self

from metasearch.parallel.pool import Pool, Task, perform
from metasearch.support.errors import MetasearchError

#: So many processes are allowed on any machine, since an objective may wait rather than compute.
_ALWAYS_ALLOWED = 4


class Workers:
    """Runs each task in this process, when a result is asked for, lowest key first."""

    slots = 1

    def __init__(self, shared: object) -> None:
        self._shared = shared
        self._waiting: list[tuple[Any, Task, tuple]] = []
        self._keys = itertools.count()
        self._early: dict[int, Any] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._waiting.clear()

    def submit(self, key: Any, task: Task, *arguments: Any) -> None:
        heapq.heappush(self._waiting, (key, task, arguments))

    def next_done(self) -> tuple[Any, Any]:
        """The key and result of a finished task. Raises what the task raised."""
        key, task, arguments = heapq.heappop(self._waiting)
        return key, perform(self._shared, task, arguments)

    def map(self, task: Task, argument_lists: Iterable[tuple]) -> Iterator[Any]:
        """Results in order, with only a few tasks in memory. It may be left unfinished."""
        lists, pending = iter(argument_lists), deque[int]()
        while True:
            for arguments in itertools.islice(lists, 4 * self.slots - len(pending)):
                pending.append(next(self._keys))
                self.submit(pending[-1], task, *arguments)
            if not pending:
                return
            while pending[0] not in self._early:
                self._early.update([self.next_done()])
            yield self._early.pop(pending.popleft())


class _Pooled(Workers):
    """Hands each task to a pool at once."""

    def __init__(self, pool: Pool) -> None:
        super().__init__(None)
        self.slots = pool.slots
        self._pool = pool
        self._done: queue.SimpleQueue = queue.SimpleQueue()

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def submit(self, key: Any, task: Task, *arguments: Any) -> None:
        # Results are used in the keys' order, so the oldest trial goes first.
        place = key[0] if isinstance(key, tuple) else key
        with self._explained():
            future = self._pool.submit_at(place, task, *arguments)
        future.add_done_callback(lambda done: self._done.put((key, done)))

    def next_done(self) -> tuple[Any, Any]:
        with self._explained():
            while (finished := self._finished_soon()) is None:
                self._pool.check_alive()
            key, future = finished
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
        except self._pool.lost as error:
            raise self._pool.explain(error) from error


def count_jobs(jobs: int) -> int:
    """As in joblib, -1 is every core and -2 all but one. Large numbers are cut to the cores."""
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
    if scheduler is None:
        if (jobs := count_jobs(jobs)) == 1:
            return Workers(shared)
        from metasearch.parallel.local import Processes

        return _Pooled(Processes(shared, jobs))
    try:
        from metasearch.parallel.cluster import Cluster
    except ImportError as error:
        raise MetasearchError("A Dask cluster needs the `cluster` extra of metasearch.") from error
    return _Pooled(Cluster(shared, scheduler))
