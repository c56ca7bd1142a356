"""The errors whose messages are written for users."""

import difflib
from collections.abc import Iterable
from numbers import Integral


class MetasearchError(ValueError):
    """The error for a problem that the user can correct. Its message names the cause and the cure.

    It is raised for invalid arguments, for data that cannot be used, and for files, storages or
    workers that fail. It is a `ValueError`, so `except ValueError` catches it too. The command
    line prints its message without a traceback, and exits with status 2.

    Examples
    --------
    >>> import metasearch as ms
    >>> objective = ms.Function(lambda mask: mask.sum(), 4)
    >>> try:
    ...     ms.search(objective, budget=0)
    ... except ms.MetasearchError as error:
    ...     print(error)
    The budget must be a whole number of at least 1, not 0.
    """


def unknown(kind: str, name: object, known: Iterable[str]) -> MetasearchError:
    """Make the error for a mistyped name, with the nearest `known` ones as a suggestion."""
    by_folded = {choice.casefold(): choice for choice in known}
    close = difflib.get_close_matches(str(name).casefold(), by_folded, n=3)
    if close:
        hint = f"Did you mean {' or '.join(repr(by_folded[match]) for match in close)}?"
    else:
        choices = list(by_folded.values())
        hint = f"Choose from: {', '.join(choices[:12])}{', ...' if len(choices) > 12 else '.'}"
    return MetasearchError(f"There is no {kind} {name!r}. {hint}")


def require_whole(name: str, value: object, least: int) -> None:
    """Refuse a value that is not an integer of at least `least`. Booleans do not count."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise MetasearchError(f"{name} must be a whole number of at least {least}, not {value!r}.")
