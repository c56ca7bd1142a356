"""How long this process may still interpret kernels, before it compiles them instead."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

#: Long enough for a search or a proof on a few hundred rows, and a fraction of compiling one.
_SECONDS = 6.0


class Allowance:
    """The seconds left for interpreting. They decide how soon an answer comes, never what it is."""

    def __init__(self) -> None:
        self.seconds_left = _SECONDS
        self._counted_to = 0.0
        #: Called once, before this process first waits for the compiler.
        self.on_compiling: Callable[[], None] | None = None

    def end(self) -> None:
        """Compile from now on: a long job is coming, or calls are about to be timed."""
        self.seconds_left = 0.0

    def end_if_too_short(self, seconds_before: float, share_done: float) -> None:
        """Compile now, if a job that has had this share of its calls would outlast the time."""
        if seconds_before - self.seconds_left > seconds_before * share_done:
            self.end()

    @contextmanager
    def spending(self) -> Iterator[None]:
        """Count the time that passes inside."""
        self._counted_to = time.perf_counter()
        try:
            yield
        finally:
            self.spend()

    def spend(self) -> bool:
        """Inside `spending`, count the time so far. Return whether any is left."""
        now = time.perf_counter()
        self.seconds_left -= now - self._counted_to
        self._counted_to = now
        return self.seconds_left > 0

    def announce_compiling(self) -> None:
        announce, self.on_compiling = self.on_compiling, None
        if announce:
            announce()


ALLOWANCE = Allowance()
