"""Calls an objective: remembers its answers, limits its time, and explains its failures."""

import math
import socket
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from metasearch.engine.bits import to_indices
from metasearch.engine.capabilities import BlackBox, Compiled, Fallible, Folded, RankingUnscored
from metasearch.engine.objective import Objective
from metasearch.kernels.allowance import ALLOWANCE
from metasearch.parallel.workers import Workers
from metasearch.support import interrupts
from metasearch.support.errors import MetasearchError
from metasearch.support.timeouts import check_timeout

T = TypeVar("T")
_MEMORY_LIMIT = 50_000


class Store(Protocol):
    """A cache of numbers that outlives the process, for one objective and one thread."""

    def get(self, subset: int, kind: str) -> list[float] | None: ...

    def put(self, subset: int, kind: str, numbers: list[float]) -> None: ...


OpenStore = Callable[[], Store]


class Scorer:
    """Calls an objective for the engine, with a cache in memory and perhaps a `Store` behind it.

    A score is the mean of *parts*, one per fold. An objective without folds has one part.
    """

    def __init__(
        self,
        objective: Objective,
        store: OpenStore | None = None,
        call_timeout: float | None = None,
    ) -> None:
        check_timeout(call_timeout, "call_timeout")
        self.objective = objective
        #: Set while a single search spreads its calls over processes.
        self.workers: Workers | None = None
        self._folds = objective if isinstance(objective, Folded) else _OneFold(objective)
        self._ranks_unscored = isinstance(objective, RankingUnscored)
        self._fallible = isinstance(objective, Fallible)
        self._black_box = isinstance(objective, BlackBox)
        self.in_batches = isinstance(objective, BlackBox) and objective._batch
        #: Whether any score was new, and not from the store.
        self._computed_any = False
        #: The subsets that were scored a second time.
        self.repeats = 0
        self._call_timeout = call_timeout
        self._warm = False
        self._open_store = store
        self._host = socket.gethostname()
        #: Lists of numbers by subset and kind, as a `Store` keeps them.
        self._memory: dict[tuple[int, str], list[float]] = {}
        self._stores: dict[int, Store] = {}
        #: Subsets with their parts, which may still be on their way from the workers.
        self._prefetched: Iterable[tuple[int, list[float]]] = ()

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"workers": None, "_prefetched": (), "_stores": {}, "_warm": False}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        # Elsewhere the path means nothing, or is a network share, where SQLite's locks fail.
        if self._host != socket.gethostname():
            self._open_store = None

    @property
    def prefetches(self) -> bool:
        """Whether it gains from hearing of a whole batch before the first score is wanted."""
        return self.in_batches or self.workers is not None

    def score_function(self) -> Callable[[int], float]:
        """Return the quickest function from subset to score: a cheap one skips the cache."""
        if not self.objective._cheap:
            return self.score
        score = self.objective._score
        return score if self._call_timeout is None else partial(self._call, score)

    def scores_together(self, subsets: Sequence[int]) -> dict[int, float]:
        """Return the scores that a `Batched` objective finds at once, for about one call's work."""
        objective: Any = self.objective
        if self._call_timeout is None:
            return objective._scores_together(subsets)
        return self._call(lambda _: objective._scores_together(subsets), subsets[0])

    def score(self, subset: int) -> float:
        return mean(self.parts(subset))

    def parts(self, subset: int) -> list[float]:
        """Return the subset's score on each fold: from the cache, the workers or the objective."""
        parts = self._recall(subset, "parts")
        if parts is None and self.prefetches and (parts := self._wait_for(subset)) is None:
            self.prefetch([subset])
            parts = self._wait_for(subset)
        if parts is None:
            parts = self._call(self._folds._parts, subset)
            self._remember(subset, "parts", parts)
        return parts

    def parts_in_turn(self, subset: int) -> Iterator[float]:
        """Yield the `parts`, computing each only when asked. They share one call's time limit."""
        if self.workers or self._recall(subset, "parts") is not None:
            yield from self.parts(subset)
            return
        parts, spent = [], 0.0
        for index in range(self._folds._n_parts):
            if (part := self._recall(subset, f"part {index}")) is None:
                began = time.perf_counter()
                part = [self._call(partial(self._folds._part, index=index), subset, spent)]
                spent += time.perf_counter() - began
                self._remember(subset, f"part {index}", part)
            parts += part
            if len(parts) == self._folds._n_parts:
                self._remember(subset, "parts", parts)
            yield parts[-1]

    def timed(self, subset: int) -> tuple[float, float]:
        """Return the score, and the seconds that it took when it was computed."""
        seconds = None if self.objective._cheap else self._recall(subset, "seconds")
        if seconds is None:
            if (allowed := ALLOWANCE.seconds_left) <= 0:
                self._warm_up()
            began = time.perf_counter()
            parts = self._call(self._folds._parts, subset)
            seconds = [time.perf_counter() - began]
            self._remember(subset, "parts", parts)
            if ALLOWANCE.seconds_left == allowed:  # An interpreted call's time tells nothing later.
                self._remember(subset, "seconds", seconds)
        return self.score(subset), seconds[0]

    def verify(self, subset: int) -> None:
        """Refuse a function that no longer gives the score that is kept under its name."""
        if (kept := self._recall(subset, "parts")) is not None:
            now = self._call(self._folds._parts, subset)
            if not self._agree(now, kept):
                raise MetasearchError(
                    f"The function {self.objective.name!r} gave {kept[0]} earlier and {now[0]} now "
                    "for one subset. Give a changed function a new name, and fix its seeds."
                )

    def differing_score(self, subset: int, score: float) -> float | None:
        """Ask a user's function about the subset again. Return its answer unless it is `score`.

        A run that the store served entirely asks for nothing: it repeats an earlier run.
        """
        again = self._recall(subset, "again")
        if again is None and self._black_box and self._computed_any:
            again = self._call(self._folds._parts, subset)
            self._remember(subset, "again", again)
            self.repeats += 1
        return None if again is None or self._agree(again, [score]) else again[0]

    def _agree(self, scores: Sequence[float], others: Sequence[float]) -> bool:
        """Return whether the scores are equal but for rounding.

        A batch of another size may round otherwise, in single precision.
        """
        tolerance = 1e-5 if self.in_batches else 1e-9
        return bool(np.allclose(scores, others, rtol=tolerance, atol=0, equal_nan=True))

    def ranking(self, subset: int, scored: bool) -> tuple[float, NDArray[np.float64]]:
        """Return the score, which may be NaN unless `scored`, and each feature's importance."""
        objective: Any = self.objective
        if self._ranks_unscored and not scored:
            return math.nan, self._call(objective._importances, subset)
        if objective._cheap:
            parts, computed = self._call(objective._ranking, subset)
            return mean(parts) if len(parts) > 1 else parts[0], computed
        importances = self._recall(subset, "importances")
        if importances is None:
            parts, computed = self._call(objective._ranking, subset)
            importances = computed.tolist()
            self._remember(subset, "parts", parts)
            self._remember(subset, "importances", importances)
        return self.score(subset), np.array(importances)

    def failure_reason(self, subset: int) -> str:
        """Return a space and a sentence on why the subset has no finite score; "" if unknown."""
        objective: Any = self.objective
        cause = self._call(objective._failure, subset) if self._fallible and subset else None
        return f" On {self._spell(subset)}, {cause.strip().rstrip('.')}." if cause else ""

    def prefetch(self, subsets: Sequence[int]) -> None:
        """Score these subsets in one batch, or have the workers score them fold by fold.

        The workers run only a little ahead, so that a search which stops loses little.
        """
        new = [subset for subset in subsets if self._recall(subset, "parts") is None]
        if self.in_batches:
            self._prefetched = zip(new, ([score] for score in self._batch_scores(new)), strict=True)
            return
        assert self.workers
        folds = range(self._folds._n_parts)
        parts = self.workers.map(_score_part, ((subset, fold) for subset in new for fold in folds))
        self._prefetched = ((subset, [next(parts) for _ in folds]) for subset in new)

    def _batch_scores(self, subsets: Sequence[int]) -> list[float]:
        """Score the subsets in one batch, or in one batch for each worker."""
        if not self.workers:
            return _score_batch(self, subsets)
        size = math.ceil(len(subsets) / self.workers.slots) or 1
        shares = ((subsets[start : start + size],) for start in range(0, len(subsets), size))
        return [score for share in self.workers.map(_score_batch, shares) for score in share]

    def _wait_for(self, wanted: int) -> list[float] | None:
        """Take in prefetched subsets up to the wanted one. Return its parts, if they are known."""
        for subset, parts in self._prefetched:
            self._remember(subset, "parts", parts)
            if subset == wanted:
                return parts
        return self._recall(wanted, "parts")

    def _store(self) -> Store | None:
        """Return this thread's store, which is opened on first use."""
        thread = threading.get_ident()
        if self._open_store and thread not in self._stores:
            self._stores[thread] = self._open_store()
        return self._stores.get(thread)

    def _recall(self, subset: int, kind: str) -> list[float] | None:
        """Look the numbers up in memory, and then in the store."""
        numbers = self._memory.get((subset, kind))
        if numbers is None and (store := self._store()):
            return store.get(subset, kind)
        return numbers

    def _remember(self, subset: int, kind: str, numbers: list[float]) -> None:
        """Keep the numbers in memory and in the store."""
        self._computed_any = True
        if len(self._memory) >= _MEMORY_LIMIT:
            self._memory.clear()
        self._memory[subset, kind] = numbers
        # A failure may be mended where no fingerprint can see, so it is not kept.
        failed = self._fallible and math.isnan(sum(self._memory.get((subset, "parts"), numbers)))
        if not failed and (store := self._store()):
            store.put(subset, kind, numbers)

    def _call(self, compute: Callable[[int], T], subset: int, spent: float = 0.0) -> T:
        """Call the objective under its time limit, of which `spent` seconds are gone.

        Any error becomes a `MetasearchError` that names the subset.
        """
        try:
            if self._call_timeout is None:
                answer = compute(subset)
                interrupts.check()
                return answer
            self._warm_up()
            future = _in_background(compute, subset)
            if wait([future], min(self._call_timeout - spent, threading.TIMEOUT_MAX)).done:
                return future.result()
        except MetasearchError:
            raise
        except (Exception, SystemExit) as error:
            raise MetasearchError(
                f"The objective failed on {self._spell(subset)}: {type(error).__name__}: {error}"
            ) from error
        raise MetasearchError(
            f"The objective took more than {self._call_timeout:g} s on {self._spell(subset)}. "
            "Mend it, or raise the limit (--call-timeout)."
        )

    def _warm_up(self) -> None:
        """Compile or load the objective's kernels, which must not count against a call's time."""
        if not self._warm and isinstance(self.objective, Compiled):
            ALLOWANCE.end()
            self.objective._warm_up()
        self._warm = True

    def _spell(self, subset: int) -> str:
        """Name the subset for a message, by its first few features."""
        names = [self.objective.feature_names[position] for position in to_indices(subset)]
        more = f" and {len(names) - 6} more" if len(names) > 6 else ""
        return f"the subset [{', '.join(names[:6])}{more}]"


class _OneFold:
    """Presents an objective without folds as one that has a single fold."""

    _n_parts = 1

    def __init__(self, objective: Objective) -> None:
        self._score = objective._score

    def _part(self, subset: int, index: int) -> float:
        return self._score(subset)

    def _parts(self, subset: int) -> list[float]:
        return [self._score(subset)]


def mean(parts: Sequence[float]) -> float:
    """Return the exactly rounded mean, so that the same fold scores in another order tie."""
    return math.fsum(parts) / len(parts) if math.isfinite(sum(parts)) else math.nan


def _score_part(scorer: Scorer, subset: int, index: int) -> float:
    return scorer._call(lambda chosen: scorer._folds._part(chosen, index), subset)


def _score_batch(scorer: Scorer, subsets: Sequence[int]) -> list[float]:
    objective: Any = scorer.objective
    return scorer._call(lambda _: objective._scores(subsets), subsets[0]) if subsets else []


def _in_background(compute: Callable[[int], T], subset: int) -> Future[T]:
    """Start the call in a daemon thread.

    Unlike an executor's thread, that lets the process end while the call still hangs.
    """
    future: Future[T] = Future()

    def work() -> None:
        try:
            future.set_result(compute(subset))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future
