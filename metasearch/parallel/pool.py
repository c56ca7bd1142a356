"""What local and Dask workers have in common.

A task is `function(shared, *arguments)`. The shared object travels to each worker once.
"""

import pickle
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any

import cloudpickle

from metasearch.support import interrupts
from metasearch.support.errors import MetasearchError
from metasearch.support.threads import one_blas_thread

Task = Callable[..., Any]


class Pool(Executor):
    """An executor whose workers hold the shared object. Shutting it down abandons its tasks."""

    slots: int
    #: The errors which mean that workers were lost, not that a task failed.
    lost: tuple[type[BaseException], ...]

    def submit_at(self, place: int, task: Task, *arguments: Any) -> Future:
        """As `submit`. A pool that can reorder its queue takes lower places first."""
        return self.submit(task, *arguments)

    def check_alive(self) -> None:
        """Called each second while nothing finishes."""

    def explain(self, error: BaseException) -> MetasearchError:
        return MetasearchError(
            "A worker died: it was killed, ran out of memory, or the objective crashed it. "
            "Finished work is kept; run the same command to go on."
        )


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
        return perform(self._shared, task, arguments)


def perform(shared: object, task: Task, arguments: tuple) -> Any:
    with one_blas_thread(), interrupts.listening():
        return task(shared, *arguments)
