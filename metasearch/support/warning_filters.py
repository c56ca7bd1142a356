"""Handling warnings safely in threads.

The warnings filter is the whole process's, and `catch_warnings` is not safe in threads.
"""

import threading
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_lock = threading.Lock()
_holders: Counter[int] = Counter()
_saved_filters: list[Any] = []
_overlapped = False
_thread = threading.local()


@contextmanager
def filters_kept() -> Iterator[None]:
    """Keep threads that run such blocks together from corrupting the warnings filters.

    If they overlapped, the last to leave puts the filters back. scikit-learn and pandas use
    `catch_warnings` all the time, so avoiding it here would not do.
    """
    global _overlapped
    thread_id = threading.get_ident()
    with _lock:
        if not _holders:
            _saved_filters[:], _overlapped = warnings.filters, False
        _holders[thread_id] += 1
        _overlapped |= len(_holders) > 1
    try:
        yield
    finally:
        with _lock:
            _holders[thread_id] -= 1
            if not _holders[thread_id]:
                del _holders[thread_id]
            if not _holders and _overlapped:
                warnings.resetwarnings()
                warnings.filters.extend(_saved_filters)  # type: ignore[attr-defined]


class _AllWhileSilenced(type):
    """A metaclass whose classes count every warning as a subclass, in a silenced thread."""

    def __subclasscheck__(cls, _category: type) -> bool:
        return getattr(_thread, "silenced", False)


class _Silenced(Warning, metaclass=_AllWhileSilenced):
    """The category that `silenced` ignores.

    A filter for it is harmless in other threads, even if one of them revives it.
    """


@contextmanager
def silenced() -> Iterator[None]:
    """Hide the warnings of this thread only."""
    earlier = getattr(_thread, "silenced", False)
    with filters_kept(), warnings.catch_warnings(action="ignore", category=_Silenced):
        _thread.silenced = True
        try:
            yield
        finally:
            _thread.silenced = earlier
