"""Command lines for a user to paste, quoted so that the shell takes users' names as plain text."""

import shlex


def command(*words: object) -> str:
    """Return a `metasearch` command line with these words, quoted for the shell."""
    return shlex.join(["metasearch", *map(str, words)])


def as_argument(path: str) -> str:
    """Return the path in a form that cannot be taken for a flag."""
    return f"./{path}" if path.startswith("-") else path
