"""What every command gets: shared flags, one message for a mistake, and a clean stop."""

import dataclasses
import errno
import functools
import inspect
import json
import logging
import os
import re
import signal
import socket
import sys
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from typing import Any, NoReturn

from metasearch.cli.flags import flags_of
from metasearch.support.errors import MetasearchError

_SIGNALS = signal.SIGINT, signal.SIGTERM
_SECONDS_TO_STOP = 3
_STOPPED = b"Stopped. Finished trials and cached scores are kept. Run the same command to resume.\n"
_SHOW_CURSOR = b"\r\x1b[K\x1b[?25h"
_PASSWORD_IN_URL = re.compile(r"(postgres[\w+]*:/+[^\s:/@]*:)(?!password@)\S*@")


def as_command(function: Callable[..., dict | None]) -> Callable[..., None]:
    """A dataclass parameter becomes one flag per field. What the command returns is its JSON."""
    parameters = inspect.signature(function).parameters.values()
    groups: dict[str, Any] = {
        p.name: p.annotation for p in parameters if dataclasses.is_dataclass(p.annotation)
    }

    @functools.wraps(function)
    def command(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(
                **{field.name: given.pop(field.name) for field in dataclasses.fields(group)}
            )
        _run(functools.partial(function, **given), given.get("as_json", False))

    flags = [p for p in parameters if p.name not in groups]
    flags += [flag for group in groups.values() for flag in flags_of(group)]
    flags = [flag.replace(kind=inspect.Parameter.KEYWORD_ONLY) for flag in flags]
    command.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
    command.__annotations__ = {flag.name: flag.annotation for flag in flags}
    return command


def _run(work: Callable[[], dict | None], as_json: bool) -> None:
    if not sys.warnoptions:  # A model's warnings would repeat for every fit, here and in workers.
        warnings.simplefilter("ignore")
        os.environ["PYTHONWARNINGS"] = "ignore"
    try:
        with _Stopper(), redirect_stdout(sys.stderr if as_json else sys.stdout):
            answer = work()
        if as_json:
            print(json.dumps(answer), flush=True)
    except MetasearchError as error:
        _fail(str(error))
    except MemoryError:
        _fail("out of memory. Use fewer rows, columns or --jobs.")
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        _fail("the disk is full. Finished work is kept; make room and run the same command.")


def refuse_stray_urls(words: list[str]) -> None:
    """Before parsing, as the parser's own errors would repeat the password."""
    for before, word in zip(["", *words], words, strict=False):
        if _PASSWORD_IN_URL.search(word) and "--storage" not in (before, word.partition("=")[0]):
            _fail("a database URL belongs after --storage.")


def _fail(message: str) -> NoReturn:
    from metasearch.report.terminal import Screen

    # A storage URL that was typed where a file or a name belongs comes back in the message.
    Screen(stderr=True).say("Error: " + _PASSWORD_IN_URL.sub(r"\1***@", message))
    sys.exit(2)


class _Stopper:
    """Turns Ctrl-C and SIGTERM into an exception, and ends the process if that is too slow."""

    def __enter__(self) -> None:
        self._received = 0
        self._untold = threading.Lock()
        # Python's handlers wait for a long fit to return; a byte on this socket does not.
        listener, self._bell = socket.socketpair()
        self._bell.setblocking(False)
        self._earlier_bell = signal.set_wakeup_fd(self._bell.fileno())
        self._earlier = {number: signal.signal(number, self._interrupt) for number in _SIGNALS}
        threading.Thread(target=self._watch, args=(listener,), daemon=True).start()

    def __exit__(self, kind: object, *_: object) -> None:
        if self._received and kind:  # Of any kind: libraries wrap the interruption in their own.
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
                if rung[0] in _SIGNALS:
                    time.sleep(_SECONDS_TO_STOP)
                    self._tell()
                    os._exit(128 + rung[0])

    def _tell(self) -> None:
        """Once, and past Python's streams, whose locks a stuck main thread may hold."""
        if self._untold.acquire(blocking=False):
            with suppress(OSError):
                os.write(2, _SHOW_CURSOR * os.isatty(2) + _STOPPED)
