"""Limiting BLAS to one thread: several are slower on small matrices, and change seeded results."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limit = ExitStack()
_holders = 0


@lru_cache(maxsize=1)
def _controller(_modules_loaded: int) -> ThreadpoolController:
    """Find the BLAS libraries. That takes as long as a short search, so only after new imports."""
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread within a block.

    The limit is the whole process's, so it is lifted when the last thread leaves.
    """
    global _holders
    with _lock:
        _limit.enter_context(_controller(len(sys.modules)).limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()
