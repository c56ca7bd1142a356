"""What every command gets: shared flags, one message for a mistake, and a clean stop."""

import dataclasses
import functools
import inspect
import json
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

from metasearch.engine.errors import MetasearchError

#: A signal's exception can be swallowed inside a library, so the process ends anyway after this.
_SECONDS_TO_STOP = 3
_RESUMING = "Finished trials and cached scores are kept. Run the same command to resume."


class _Stopped(KeyboardInterrupt):
    """Ctrl-C or SIGTERM."""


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
    flags += [p for group in groups.values() for p in inspect.signature(group).parameters.values()]
    flags = [flag.replace(kind=inspect.Parameter.KEYWORD_ONLY) for flag in flags]
    command.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
    command.__annotations__ = {flag.name: flag.annotation for flag in flags}
    return command


def _run(work: Callable[[], dict | None], as_json: bool) -> None:
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, _stop)
    if not sys.warnoptions:  # A model's warnings would repeat for every fit, here and in workers.
        warnings.simplefilter("ignore")
        os.environ["PYTHONWARNINGS"] = "ignore"
    try:
        with redirect_stdout(sys.stderr if as_json else sys.stdout):
            answer = work()
    except MetasearchError as error:
        _tell(f"Error: {error}")
        sys.exit(2)
    except MemoryError:
        _tell("Error: out of memory. Use fewer rows, columns or --jobs.")
        sys.exit(2)
    except _Stopped as stop:
        _tell(f"Stopped. {_RESUMING}")
        sys.exit(128 + stop.args[0])
    if as_json:
        print(json.dumps(answer))


def _stop(number: int, _frame: object) -> None:
    def force() -> None:
        _tell(f"Stopped. {_RESUMING}")
        os._exit(128 + number)

    timer = threading.Timer(_SECONDS_TO_STOP, force)
    timer.daemon = True
    timer.start()
    raise _Stopped(number)


def _tell(message: str) -> None:
    from metasearch.report.terminal import Screen

    Screen(stderr=True).say(message)
