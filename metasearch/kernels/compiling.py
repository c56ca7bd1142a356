"""The decorators that compile kernels, and the rule for reusing their cached machine code."""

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

#: Compiles a helper into each kernel that calls it.
inlined: Any = njit(inline="always", error_model="numpy")


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function. Sums may be reordered, but NaN and infinity keep their meaning."""
    return compiled(function, fastmath={"reassoc", "contract"})


def strict(function: Callable[..., Any]) -> Any:
    """Compile a function so that it rounds as written, for results that must match to the bit."""
    return compiled(function, fastmath=False)


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function with these numba options, releasing the GIL and caching it on disk."""
    # Numba watches only the function's own file, and names its cache after the function.
    function.__qualname__ += "_" + _source_digest(function.__module__)
    jit = partial(njit, nogil=True, error_model="numpy", **options)
    try:
        return jit(cache=True)(function)
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        return jit()(function)


@cache
def _source_digest(module: str) -> str:
    """Hash a kernel module's source and that of every kernel module that it imports."""
    source = inspect.getsource(import_module(module))
    imported = [_source_digest(name) for name in _KERNEL_IMPORT.findall(source)]
    return hashlib.sha256("".join([source, *imported]).encode()).hexdigest()[:8]
