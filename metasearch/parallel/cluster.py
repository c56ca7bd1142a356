"""Workers on a Dask cluster."""

import asyncio
import logging
import pickle
import time
import uuid
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, suppress
from typing import Any

import cloudpickle
from distributed import Client, KilledWorker, SchedulerPlugin, WorkerPlugin, get_worker
from distributed.client import ClosedClientError

from metasearch.parallel.pool import Pool, SharedObject, TaskFunction
from metasearch.support.errors import MetasearchError

#: How long a cluster may have no worker before the work stops.
SECONDS_WITHOUT_WORKERS = 120
SECONDS_TO_CONNECT = 10


class _SharedObjectPlugin(WorkerPlugin):
    """A plugin that takes the shared object to each worker once, newcomers too.

    As Dask data it would draw tasks to the workers that hold it, and spare copies would be dropped
    and sent again.
    """

    def __init__(self, shared: object) -> None:
        self.shared = SharedObject(shared)


class _CleanupPlugin(SchedulerPlugin):
    """A plugin that frees the workers' copies if the client is killed before it can."""

    def __init__(self, name: str, owner: str) -> None:
        self.name, self._owner = name, owner

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self._owner:
            scheduler.loop.add_callback(self._remove_plugins, scheduler)

    async def _remove_plugins(self, scheduler: Any) -> None:
        with suppress(ValueError):  # The client got there first.
            scheduler.remove_plugin(self.name)
            await scheduler.unregister_worker_plugin(None, self.name)


class DaskPool(Pool):
    """A pool of a Dask cluster's workers. `scheduler` is a client, or an address to connect to."""

    lost_errors = (KilledWorker, CancelledError, ClosedClientError, OSError)

    def __init__(self, shared: object, scheduler: Any) -> None:
        self._name = f"metasearch-{uuid.uuid4().hex}"
        self._running: set[Future] = set()
        plugin = _SharedObjectPlugin(shared)
        with ExitStack() as undo:
            self._client = scheduler if isinstance(scheduler, Client) else _connect(scheduler, undo)
            if self._client.status != "running":
                raise MetasearchError("The Dask client is closed. Pass one that is running.")
            self._last_had_workers = time.monotonic()
            try:
                self._await_a_worker()
                undo.callback(self._clean_up)
                self._register_plugins(plugin)
                self.slots = max(1, self._count_slots())
            except self.lost_errors as error:
                raise self.explain(error) from error
            self._undo = undo.pop_all()

    def shutdown(self) -> None:
        self._undo.close()

    def _await_a_worker(self) -> None:
        if not self._count_slots():
            # An adaptive cluster starts workers only while a task is waiting.
            demand = self._client.submit(int, pure=False)
            while not self._count_slots():
                time.sleep(0.2)
            demand.release()

    def _register_plugins(self, plugin: _SharedObjectPlugin) -> None:
        try:
            self._client.register_plugin(_CleanupPlugin(self._name, self._client.id))
            self._client.register_plugin(plugin, self._name)
        except (ImportError, AttributeError) as error:
            raise MetasearchError(
                f"The Dask cluster cannot load metasearch ({error}). "
                "Install the same version for the scheduler and every worker."
            ) from error

    def _clean_up(self) -> None:
        """Cancel our tasks and remove our plugins, leaving the cluster as it was."""
        with suppress(Exception):  # Tidying a broken cluster must not hide why it broke.
            for future in list(self._running):
                future.cancel()
            if self._client.status == "running":
                self._client.unregister_scheduler_plugin(self._name)
                self._client.unregister_worker_plugin(self._name)

    def submit(self, priority: int, task: TaskFunction, *arguments: Any) -> Future:
        # As bytes, so that Dask does not look for its own keys inside the arguments.
        call = cloudpickle.dumps((task, arguments))
        remote = self._client.submit(_metasearch, self._name, call, pure=False, priority=-priority)
        loop: Any = self._client.loop
        future = asyncio.run_coroutine_threadsafe(self._fetch(remote), loop.asyncio_loop)
        self._running.add(future)
        future.add_done_callback(self._running.discard)
        return future

    async def _fetch(self, remote: Any) -> Any:
        """Await a result in the background: one that dies with its worker is waited for again."""
        try:
            result = await remote
        finally:
            remote.release()
        self._last_had_workers = time.monotonic()
        if isinstance(result, MetasearchError):
            raise result
        return result

    def check_alive(self) -> None:
        self._count_slots()

    def _count_slots(self) -> int:
        """Count the workers' threads. Raise if the cluster has had no worker for too long."""
        if self._client.status != "running":
            raise ClosedClientError
        if slots := sum(self._client.nthreads().values()):
            self._last_had_workers = time.monotonic()
        elif time.monotonic() - self._last_had_workers > SECONDS_WITHOUT_WORKERS:
            raise MetasearchError(
                f"The Dask cluster has had no worker for {SECONDS_WITHOUT_WORKERS} s. Finished "
                "work is kept; start one with `dask worker` and run the same command."
            )
        return slots

    def explain(self, error: BaseException) -> MetasearchError:
        if isinstance(error, KilledWorker):
            return super().explain(error)
        return MetasearchError(
            "The Dask scheduler was lost, or cancelled the work. Finished work is kept; "
            "run the same command when it is back."
        )


def _connect(scheduler: Any, undo: ExitStack) -> Client:
    """Connect a client of our own, which `undo` closes."""
    try:
        client = Client(scheduler, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise MetasearchError(
            f"Cannot reach a Dask scheduler at {scheduler}: {error}. "
            "Start one with `dask scheduler`, and pass the tcp:// address that it prints."
        ) from error
    log = logging.getLogger("distributed.client")  # Its tracebacks would bury our one message.
    undo.callback(log.setLevel, log.level)
    log.setLevel(logging.CRITICAL)
    undo.callback(_close, client)
    return client


def _close(client: Client) -> None:
    with suppress(TimeoutError):
        client.close(timeout=2)


def _metasearch(plugin_name: str, call: bytes) -> Any:
    """Run a pickled task on a worker. Dask's dashboard shows it under this function's name."""
    plugin: Any = get_worker().plugins[plugin_name]
    try:
        return plugin.shared.run_task(*pickle.loads(call))
    except MetasearchError as error:  # Dask would pickle its cause too, which may not load.
        return MetasearchError(str(error))
