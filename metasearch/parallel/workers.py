"""Where tasks run: in this process, in local processes, or on a Dask cluster."""

import heapq
import queue
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Self

from metasearch.parallel.pool import Pool, Task, perform
from metasearch.support.errors import MetasearchError, require_whole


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
        return key, perform(self._shared, task, arguments)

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


class _Pooled(Workers):
    """Hands each task to a pool at once."""

    def __init__(self, pool: Pool) -> None:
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
    """-1 means one for each core."""
    if jobs == -1:
        from joblib import cpu_count

        return cpu_count()
    require_whole("jobs (or -1 for all cores)", jobs, 1)
    return jobs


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
