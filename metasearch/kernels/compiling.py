"""How kernels are compiled, and when their machine code may be reused."""

import hashlib
import inspect
import re
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

_KERNEL_IMPORT = re.compile(r"^from (metasearch\.kernels\.[\w.]+) import", re.MULTILINE)

inlined: Any = njit(inline="always", error_model="numpy")


def kernel(function: Callable[..., Any]) -> Any:
    """Sums may be reordered, but NaN and infinity keep their meaning."""
    return compiled(function, fastmath={"reassoc", "contract"})


def strict(function: Callable[..., Any]) -> Any:
    """Every operation is rounded as it is written, for results that must be equal to the bit."""
    return compiled(function, fastmath=False)


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    # Numba watches only the function's own file, and names its cache after the function.
    function.__qualname__ += "_" + _digest(function.__module__)
    jit = partial(njit, nogil=True, error_model="numpy", **options)
    try:
        return jit(cache=True)(function)
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        return jit()(function)


@cache
def _digest(module: str) -> str:
    """Of a kernel module's source and that of every kernel module that it builds on."""
    source = inspect.getsource(import_module(module))
    imported = [_digest(name) for name in _KERNEL_IMPORT.findall(source)]
    return hashlib.sha256("".join([source, *imported]).encode()).hexdigest()[:8]
