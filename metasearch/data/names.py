"""Matching and listing column names."""

import unicodedata
from collections.abc import Collection, Iterable

from metasearch.support.errors import MetasearchError, unknown


def folded(name: str) -> str:
    """Return a name without its letter case and spaces, for loose comparison."""
    return "".join(unicodedata.normalize("NFC", name).casefold().split())


def own_spelling(typed: str, names: Collection[str], kind: str = "column") -> str:
    """Find `typed` among the names, or else the only one that differs in case and spaces."""
    if typed in names:
        return typed
    matches = list(dict.fromkeys(name for name in names if folded(name) == folded(typed)))
    if not matches:
        raise unknown(kind, typed, names)
    if len(matches) > 1:
        choices = " or ".join(map(repr, matches))
        raise MetasearchError(f"The {kind} {typed!r} could be {choices}. Type it exactly.")
    return matches[0]


def listed(items: Iterable[object], most: int = 6) -> str:
    """Join the first few items with commas, and count the rest."""
    words = [str(item) for item in items]
    rest = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest
