"""The errors whose messages are written for users."""

import difflib
from collections.abc import Iterable
from numbers import Integral


class MetasearchError(ValueError):
    """A mistake that the user can mend. The message names the cause and the cure."""


def unknown(kind: str, name: str, known: Iterable[str]) -> MetasearchError:
    """The error for a mistyped name, with the nearest known ones as a suggestion."""
    by_folded = {choice.casefold(): choice for choice in known}
    close = difflib.get_close_matches(name.casefold(), by_folded, n=3)
    if close:
        hint = f"Did you mean {' or '.join(repr(by_folded[match]) for match in close)}?"
    else:
        choices = list(by_folded.values())
        hint = f"Choose from: {', '.join(choices[:12])}{', ...' if len(choices) > 12 else '.'}"
    return MetasearchError(f"There is no {kind} {name!r}. {hint}")


def require_whole(name: str, value: object, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise MetasearchError(f"{name} must be a whole number of at least {least}, not {value!r}.")
