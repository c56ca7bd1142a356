"""Noticing Ctrl-C, which libraries may swallow or disguise, and keeping the work done so far."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

#: The signals that ask a program to stop. Windows has no hang-up.
SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]

_listening = _interrupted = False


def interruption(result: object) -> KeyboardInterrupt:
    """Make a `KeyboardInterrupt` that carries the best `result` so far.

    It is not a subclass, which would change how an uncaught one ends Python.
    """
    error = KeyboardInterrupt()
    error.result = result  # type: ignore[attr-defined]
    return error


def result_of(error: KeyboardInterrupt) -> Any:
    """Return the result that an `interruption` carries. If it has none, raise it again."""
    if (result := getattr(error, "result", None)) is None:
        raise error
    return result


def check() -> None:
    """Raise `KeyboardInterrupt` if one was raised while `listening`, even if it was swallowed.

    Call it after foreign code: `MLPClassifier`, for one, returns half trained instead.
    """
    if _interrupted:
        raise KeyboardInterrupt


@contextmanager
def listening() -> Iterator[None]:
    """Note for `check` when a signal's handler, whichever it is, raises `KeyboardInterrupt`."""
    global _listening, _interrupted
    if _listening or threading.current_thread() is not threading.main_thread():
        yield
        return
    installed = {number: signal.getsignal(number) for number in SIGNALS}
    handlers = {number: handler for number, handler in installed.items() if callable(handler)}
    try:
        _listening = True
        for number, handler in handlers.items():
            signal.signal(number, partial(_call_and_note, handler))
        yield
    except Exception:
        check()
        raise
    finally:
        _listening = _interrupted = False
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _call_and_note(handler: Callable[..., Any], *arguments: Any) -> None:
    global _interrupted
    try:
        handler(*arguments)
    except KeyboardInterrupt:
        _interrupted = True
        raise
