"""What local and Dask workers have in common.

A task is `function(shared, *arguments)`. The shared object travels to each worker once.
"""

import pickle
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import cloudpickle

from metasearch.support import interrupts
from metasearch.support.errors import MetasearchError
from metasearch.support.threads import one_blas_thread

TaskFunction = Callable[..., Any]


class Pool(ABC):
    """Workers in other processes, each of which holds the shared object."""

    #: How many tasks can run at once.
    slots: int
    #: The errors which mean that workers were lost, not that a task failed.
    lost_errors: tuple[type[BaseException], ...]

    @abstractmethod
    def submit(self, priority: int, task: TaskFunction, *arguments: Any) -> Future:
        """Queue a task. A pool that can reorder its queue takes a lower `priority` first."""

    @abstractmethod
    def shutdown(self) -> None:
        """Release the workers, and abandon the tasks that have not finished."""

    def check_alive(self) -> None:  # noqa: B027 (a pool need not override it)
        """Raise if the workers are gone. It is called each second while nothing finishes."""

    def explain(self, error: BaseException) -> MetasearchError:
        """Turn one of the `lost_errors` into a message for the user."""
        return MetasearchError(
            "A worker died: it was killed, ran out of memory, or the objective crashed it. "
            "Finished work is kept; run the same command to go on."
        )


class SharedObject:
    """The shared object, pickled for its way to a worker.

    The first task unpickles it, so that a failure is reported as that task's.
    """

    _unpickling = threading.Lock()

    def __init__(self, shared: object) -> None:
        self._shared: object = None
        try:
            self._pickled = cloudpickle.dumps(shared)
        except Exception as error:
            raise MetasearchError(
                f"The objective cannot be sent to other processes ({error}). Use jobs=1."
            ) from error

    def run_task(self, task: TaskFunction, arguments: tuple) -> Any:
        with self._unpickling:
            if self._pickled:
                try:
                    self._shared, self._pickled = pickle.loads(self._pickled), b""
                except Exception as error:
                    raise MetasearchError(
                        f"A worker cannot load the objective ({type(error).__name__}: {error}). "
                        "Install the same packages and modules for every worker."
                    ) from error
        return run_task(self._shared, task, arguments)


def run_task(shared: object, task: TaskFunction, arguments: tuple) -> Any:
    """Run a task in this process, with BLAS on one thread and Ctrl-C noted."""
    with one_blas_thread(), interrupts.listening():
        return task(shared, *arguments)
