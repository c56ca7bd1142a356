"""What every command gets: shared flags, one message for a mistake, and a clean stop."""

import dataclasses
import errno
import functools
import inspect
import json
import os
import re
import sys
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any, NamedTuple, NoReturn

from metasearch.cli.flags import flags_of, options_from
from metasearch.cli.stopping import Stopper
from metasearch.cli.streams import tolerating_closed_pipes
from metasearch.parallel.workers import count_jobs
from metasearch.support.errors import MetasearchError

_PASSWORD_IN_URL = re.compile(r"(postgres[\w+]*:/+[^\s:/@]*:)(?!password@)\S*@")


class Answer(NamedTuple):
    """The JSON of a command whose exit status is part of its answer."""

    json: dict
    exit_status: int


def as_command(function: Callable[..., Answer | dict | None]) -> Callable[..., None]:
    """Wrap a function as a typer command.

    A dataclass parameter becomes one flag per field. What the command returns is its JSON.
    """
    parameters = inspect.signature(function).parameters.values()
    groups: dict[str, Any] = {
        parameter.name: parameter.annotation
        for parameter in parameters
        if dataclasses.is_dataclass(parameter.annotation)
    }

    @functools.wraps(function)
    def command(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = options_from(group, given)
        with tolerating_closed_pipes():
            _run(
                functools.partial(function, **given), given.get("as_json", False), given.get("jobs")
            )

    flags = [parameter for parameter in parameters if parameter.name not in groups]
    flags += [flag for group in groups.values() for flag in flags_of(group)]
    flags = [flag.replace(kind=inspect.Parameter.KEYWORD_ONLY) for flag in flags]
    command.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
    command.__annotations__ = {flag.name: flag.annotation for flag in flags}
    return command


def _run(work: Callable[[], Answer | dict | None], as_json: bool, jobs: int | None) -> None:
    """Do a command's work and print its JSON. A user's mistake exits 2 with one message."""
    if not sys.warnoptions:  # A model's warnings would repeat for every fit, here and in workers.
        warnings.simplefilter("ignore")
        os.environ["PYTHONWARNINGS"] = "ignore"
    try:
        if jobs and (allowed := count_jobs(jobs)) < jobs:
            print(
                f"Using {allowed} of the {jobs} jobs: more would gain nothing here.",
                file=sys.stderr,
            )
        with Stopper():
            with redirect_stdout(sys.stderr if as_json else sys.stdout):
                answer = work()
            content, status = answer if isinstance(answer, Answer) else (answer, 0)
            if as_json:
                print(json.dumps(content), flush=True)
        if status:
            sys.exit(status)
    except MetasearchError as error:
        _fail(str(error))
    except MemoryError:
        _fail("out of memory. Use fewer rows, columns or --jobs.")
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        _fail("the disk is full. Finished work is kept; make room and run the same command.")


def refuse_stray_urls(words: list[str]) -> None:
    """Exit if a database URL with a password stands anywhere but after --storage.

    This comes before parsing, as the parser's own errors would repeat the password.
    """
    for before, word in zip(["", *words], words, strict=False):
        if _PASSWORD_IN_URL.search(word) and "--storage" not in (before, word.partition("=")[0]):
            _fail("a database URL belongs after --storage.")


def _fail(message: str) -> NoReturn:
    """Print the error with any password hidden, and exit with status 2."""
    from metasearch.report.terminal import Screen

    # A storage URL that was typed where a file or a name belongs comes back in the message.
    Screen(stderr=True).say("Error: " + _PASSWORD_IN_URL.sub(r"\1***@", message))
    sys.exit(2)
