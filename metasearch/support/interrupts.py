"""Ctrl-C, which libraries may swallow or disguise, and the work that it leaves behind."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

#: Those that ask a program to stop. Windows has no hang-up.
SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]

_listening = _heard = False


def interruption(result: object) -> KeyboardInterrupt:
    """Not a subclass, which would change how an uncaught one ends Python."""
    error = KeyboardInterrupt()
    error.result = result  # type: ignore[attr-defined]
    return error


def result_of(error: KeyboardInterrupt) -> Any:
    """The best so far. If there is none, the interruption goes on its way."""
    if (result := getattr(error, "result", None)) is None:
        raise error
    return result


def check() -> None:
    """After a call of foreign code: `MLPClassifier`, for one, returns half trained instead."""
    if _heard:
        raise KeyboardInterrupt


@contextmanager
def listening() -> Iterator[None]:
    """Notes for `check` when a signal's handler, whichever it is, raises `KeyboardInterrupt`."""
    global _listening, _heard
    if _listening or threading.current_thread() is not threading.main_thread():
        yield
        return
    handlers = {number: one for number in SIGNALS if callable(one := signal.getsignal(number))}
    try:
        _listening = True
        for number, handler in handlers.items():
            signal.signal(number, partial(_hear, handler))
        yield
    except Exception:
        check()
        raise
    finally:
        _listening = _heard = False
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _hear(handler: Callable[..., Any], *arguments: Any) -> None:
    global _heard
    try:
        handler(*arguments)
    except KeyboardInterrupt:
        _heard = True
        raise
