"""The warnings filter is the whole process's, and `catch_warnings` is not safe in threads."""

import threading
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_lock = threading.Lock()
_holders: Counter[int] = Counter()
_before: list[Any] = []
_overlapped = False
_thread = threading.local()


@contextmanager
def filters_kept() -> Iterator[None]:
    """If threads were in such blocks together, the last to leave puts the filters back.

    scikit-learn and pandas use `catch_warnings` all the time, so avoiding it here would not do.
    """
    global _overlapped
    me = threading.get_ident()
    with _lock:
        if not _holders:
            _before[:], _overlapped = warnings.filters, False
        _holders[me] += 1
        _overlapped |= len(_holders) > 1
    try:
        yield
    finally:
        with _lock:
            _holders[me] -= 1
            if not _holders[me]:
                del _holders[me]
            if not _holders and _overlapped:
                warnings.resetwarnings()
                warnings.filters.extend(_before)  # type: ignore[attr-defined]


class _AllWhileSilenced(type):
    def __subclasscheck__(cls, _category: type) -> bool:
        return getattr(_thread, "silenced", False)


class _Silenced(Warning, metaclass=_AllWhileSilenced):
    """A filter for this category is harmless in other threads, and if one of them revives it."""


@contextmanager
def silenced() -> Iterator[None]:
    """Hides this thread's warnings only."""
    earlier = getattr(_thread, "silenced", False)
    with filters_kept(), warnings.catch_warnings(action="ignore", category=_Silenced):
        _thread.silenced = True
        try:
            yield
        finally:
            _thread.silenced = earlier
