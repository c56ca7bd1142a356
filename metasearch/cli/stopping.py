"""Ctrl-C, SIGTERM and a closed terminal: a quiet stop that keeps what has been found."""

import logging
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from metasearch.support.interrupts import SIGNALS, result_of

T = TypeVar("T")
_SECONDS_TO_STOP, _SECONDS_TO_KEEP = 3, 60
_STOPPED = "Stopped. Finished trials and cached scores are kept. Run the same command to resume."
_KEEPING = b"Stopping, and keeping the best so far. Press Ctrl-C again to give that up.\n"
_SHOW_CURSOR = b"\r\x1b[K\x1b[?25h"

_keeping = threading.Event()
_last_words = _STOPPED


def say_when_stopped(text: str = _STOPPED) -> None:
    """What is true of the command's work if it is stopped from now on."""
    global _last_words
    _last_words = text


def even_if_stopped(work: Callable[[], T]) -> T:
    """Its result, or the best so far. The command goes on to write it, and then ends as stopped."""
    _keeping.set()
    try:
        return work()
    except KeyboardInterrupt as error:
        return result_of(error)


class Stopper:
    """Turns the signals into an exception, and ends the process if that is too slow."""

    def __enter__(self) -> None:
        self._received = 0
        self._untold = threading.Lock()
        _keeping.clear()
        say_when_stopped()
        # Python's handlers wait for a long fit to return; a byte on this socket does not.
        listener, self._bell = socket.socketpair()
        self._bell.setblocking(False)
        self._earlier_bell = signal.set_wakeup_fd(self._bell.fileno())
        self._earlier = {
            number: signal.signal(number, self._interrupt)
            for number in SIGNALS
            # nohup has asked that a closed terminal be ignored.
            if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN
        }
        threading.Thread(target=self._watch, args=(listener,), daemon=True).start()

    def __exit__(self, kind: object, *_: object) -> None:
        # An exception of any kind: libraries wrap the interruption in their own.
        if self._received and (kind or _keeping.is_set()):
            _keeping.clear()
            self._tell()
            sys.exit(128 + self._received)
        for number, handler in self._earlier.items():
            signal.signal(number, handler)
        signal.set_wakeup_fd(self._earlier_bell)
        self._bell.close()

    def _interrupt(self, number: int, _frame: object) -> None:
        if not self._received:  # A second one would only break off the tidying.
            self._received = number
            sys.unraisablehook = lambda _: None
            threading.excepthook = lambda _: None
            logging.disable()
            raise KeyboardInterrupt

    def _watch(self, listener: socket.socket) -> None:
        with listener:
            while rung := listener.recv(1):
                if rung[0] in SIGNALS:
                    time.sleep(_SECONDS_TO_STOP)
                    if _keeping.is_set():
                        _await_another(listener)
                    self._tell()
                    os._exit(128 + rung[0])

    def _tell(self) -> None:
        if self._untold.acquire(blocking=False):
            _say(f"{_last_words}\n".encode())


def _await_another(listener: socket.socket) -> None:
    """Signals that came with the first do not count: `timeout`, for one, sends two."""
    listener.setblocking(False)
    with suppress(OSError):
        listener.recv(4096)
    _say(_KEEPING)
    listener.settimeout(_SECONDS_TO_KEEP)
    with suppress(OSError):
        listener.recv(1)


def _say(line: bytes) -> None:
    """Past Python's streams, whose locks a stuck main thread may hold."""
    with suppress(OSError):
        os.write(2, _SHOW_CURSOR * os.isatty(2) + line)
