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
#: How long a stopped command may take to end, and how much longer if it is saving its best so far.
_SECONDS_TO_STOP, _SECONDS_TO_KEEP = 3, 60
_STOPPED = "Stopped."
_KEEPING = b"Stopping, and keeping the best so far. Press Ctrl-C again to give that up.\n"
_SHOW_CURSOR = b"\r\x1b[K\x1b[?25h"

#: Set once the command has work whose best result so far should survive a stop.
_keeping = threading.Event()
_stop_message = _STOPPED


def say_when_stopped(text: str = _STOPPED) -> None:
    """Set the message that is printed if the command is stopped from now on."""
    global _stop_message
    _stop_message = text


def even_if_stopped(work: Callable[[], T]) -> T:
    """Return the result of `work`, or its best so far if it is interrupted.

    The command goes on to write that result, and then ends as stopped.
    """
    _keeping.set()
    try:
        return work()
    except KeyboardInterrupt as error:
        return result_of(error)


class Stopper:
    """A context that turns stop signals into `KeyboardInterrupt`, and exits if that is too slow."""

    def __enter__(self) -> None:
        self._signal_number = 0
        self._message_lock = threading.Lock()
        _keeping.clear()
        say_when_stopped()
        # Python's handlers wait for a long fit to return; a byte on this socket does not.
        listener, self._wakeup = socket.socketpair()
        self._wakeup.setblocking(False)
        self._earlier_wakeup_fd = signal.set_wakeup_fd(self._wakeup.fileno())
        self._earlier_handlers = {
            number: signal.signal(number, self._interrupt)
            for number in SIGNALS
            # nohup has asked that a closed terminal be ignored.
            if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN
        }
        threading.Thread(
            target=self._force_exit_after_signal, args=(listener,), daemon=True
        ).start()

    def __exit__(self, kind: object, *_: object) -> None:
        # An exception of any kind: libraries wrap the interruption in their own.
        if self._signal_number and (kind or _keeping.is_set()):
            _keeping.clear()
            self._say_stopped_once()
            sys.exit(128 + self._signal_number)
        for number, handler in self._earlier_handlers.items():
            signal.signal(number, handler)
        signal.set_wakeup_fd(self._earlier_wakeup_fd)
        self._wakeup.close()

    def _interrupt(self, number: int, _frame: object) -> None:
        if not self._signal_number:  # A second one would only break off the tidying.
            self._signal_number = number
            sys.unraisablehook = lambda _: None
            threading.excepthook = lambda _: None
            logging.disable()
            raise KeyboardInterrupt

    def _force_exit_after_signal(self, listener: socket.socket) -> None:
        """Wait for a signal, in a thread, and end the process if it does not end in time."""
        with listener:
            while received := listener.recv(1):
                if received[0] in SIGNALS:
                    time.sleep(_SECONDS_TO_STOP)
                    if _keeping.is_set():
                        _await_second_signal(listener)
                    self._say_stopped_once()
                    os._exit(128 + received[0])

    def _say_stopped_once(self) -> None:
        if self._message_lock.acquire(blocking=False):
            _write_to_stderr(f"{_stop_message}\n".encode())


def _await_second_signal(listener: socket.socket) -> None:
    """Give the command time to save its result, unless the user signals again.

    Signals that came with the first do not count: `timeout`, for one, sends two.
    """
    listener.setblocking(False)
    with suppress(OSError):
        listener.recv(4096)
    _write_to_stderr(_KEEPING)
    listener.settimeout(_SECONDS_TO_KEEP)
    with suppress(OSError):
        listener.recv(1)


def _write_to_stderr(line: bytes) -> None:
    """Write past Python's streams, whose locks a stuck main thread may hold."""
    if os.isatty(2):
        line = _SHOW_CURSOR + line
    with suppress(OSError):
        os.write(2, line)
