"""Following a search as it runs: its progress, its time limit and the user's callback."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from metasearch.engine.history import History
from metasearch.engine.stopping import Stop
from metasearch.support.errors import MetasearchError
from metasearch.support.progress import Progress

#: A search of quick calls is looked at about this often, and not after each call.
_SECONDS_BETWEEN_LOOKS, _MOST_CALLS_BETWEEN_LOOKS = 0.005, 256


@dataclass(frozen=True)
class Status:
    """What a callback is told after each call."""

    calls: int
    seconds: float
    #: The best subset so far. Until there is one, no features and a score of NaN.
    features: list[str]
    score: float


Callback = Callable[[Status], object]


@dataclass
class Watch:
    """The progress display, the deadline and the callback of one search."""

    progress: Progress = field(default_factory=Progress)
    #: By `time.monotonic`.
    deadline: float = math.inf
    callback: Callback | None = None

    def __post_init__(self) -> None:
        if self.callback is not None and not callable(self.callback):
            raise MetasearchError(f"The callback must be a function, not {self.callback!r}.")

    def stage(self, label: str, calls: int, calling_back: bool) -> "_Stage":
        """Begin a stage of so many calls, and return the watcher for its run."""
        self.progress.begin(label, calls)
        return _Stage(self, self.callback if calling_back else None)


class _Stage:
    """The `Watcher` of one run. Each look at it returns the number of calls until the next."""

    def __init__(self, watch: Watch, callback: Callback | None) -> None:
        self._progress, self._deadline, self._callback = watch.progress, watch.deadline, callback
        self._began = self._last_look = time.monotonic()
        self._calls, self._stride, self._best_loss = 0, 1, math.inf
        self._features: list[str] = []
        self._score = math.nan

    def __call__(self, history: History) -> int:
        now, calls, archive = time.monotonic(), history.context.calls, history.context.archive
        if archive.best_loss < self._best_loss:
            best = archive.subset(archive.best_size())
            self._best_loss, self._features, self._score = (
                archive.best_loss,
                best.features,
                best.score,
            )
            self._progress.found(best.score)
        self._progress.advance(calls - self._calls)
        quick = now - self._last_look < _SECONDS_BETWEEN_LOOKS and history.problem.traits.cheap
        self._calls, self._last_look = calls, now
        if self._callback and self._asks_to_stop(self._callback, now):
            raise Stop("callback")
        # Ranking subsets that are too large gives no answer yet, and there must be one.
        if now > self._deadline and history.context.seen:
            raise Stop("timeout")
        if self._callback is None:
            stride = 2 * self._stride if quick else self._stride // 2
            self._stride = min(max(stride, 1), _MOST_CALLS_BETWEEN_LOOKS)
        return self._stride

    def _asks_to_stop(self, callback: Callback, now: float) -> bool:
        status = Status(self._calls, now - self._began, list(self._features), self._score)
        try:
            answer = callback(status)
        except StopIteration:
            return True
        # Not any true value: a callback that ends in `file.write(...)` returns a count.
        return isinstance(answer, bool | np.bool_) and bool(answer)
