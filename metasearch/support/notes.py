"""Handing a result's notes to a Python caller."""

import inspect
import warnings
from typing import Any

_NOT_THE_CALLER = ("metasearch", "contextlib")


def warn_caller(notes: list[str]) -> None:
    """Issue each note as a warning that points at the line which called the package."""
    frame: Any = inspect.currentframe()
    level = 1
    while frame.f_back and frame.f_globals.get("__name__", "").split(".")[0] in _NOT_THE_CALLER:
        frame, level = frame.f_back, level + 1
    for note in notes:
        warnings.warn(note, UserWarning, stacklevel=level)
