"""Numba's cache of machine code: what a kernel is called in it, and whether it is there."""

import hashlib
import os
import re
import threading
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

_KERNEL_MODULE = re.compile(r"(metasearch\.kernels\.[\w.]+)(?: import|:)")


class NotCached(Exception):
    """Numba has no machine code for a call, and was about to compile it."""


def name_in_cache(function: Callable[..., Any]) -> str:
    """Name a kernel after all the source that it uses, since numba watches only its own file."""
    return f"{function.__name__}_{_source_digest(function.__module__)}"


@cache
def _source_digest(module: str) -> str:
    """Hash a kernel module's source and that of every kernel module that it uses."""
    spec: Any = find_spec(module)
    source = spec.loader.get_source(module)
    used = [_source_digest(name) for name in _KERNEL_MODULE.findall(source)]
    return hashlib.sha256("".join([source, *used]).encode()).hexdigest()[:8]


def may_be_cached(function: Callable[..., Any]) -> bool:
    """Look for the kernel where numba would keep it. Starting numba to ask takes a second."""
    files = f"*.{name_in_cache(function)}-*.nbi"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return any(Path(chosen).glob(f"*/{files}"))
    folder = Path(function.__code__.co_filename).with_name("__pycache__")
    # If it cannot write there, numba has a folder of its own.
    is_used = os.access(folder if folder.exists() else folder.parent, os.W_OK | os.X_OK)
    return not is_used or any(folder.glob(files))


def run_if_cached(dispatcher: Any, arguments: tuple) -> Any:
    """Call a numba dispatcher, but raise `NotCached` in place of compiling."""
    from numba.core.event import Listener, install_listener

    caller = threading.get_ident()

    class Refusal(Listener):
        def on_start(self, event: Any) -> None:
            if event.data["dispatcher"] is dispatcher and threading.get_ident() == caller:
                raise NotCached

        def on_end(self, event: Any) -> None:
            pass

    with install_listener("numba:compile", Refusal()):
        return dispatcher(*arguments)
