"""The attributes from which optuna-dashboard reads a study's note and figures.

Their keys are private. Its own functions take seconds to import and write in pieces, so a reader or
a kill could meet half a figure.
"""

import json
from collections.abc import Callable, Mapping
from typing import Any

from metasearch.storage.studies import StoredStudy

_FIGURE = "dashboard:plot_data:{}:0"
_NOTE_PIECE, _NOTE_VERSION = "dashboard:note_str:", "dashboard:note_ver"


def show(stored: StoredStudy, figures: Mapping[str, Any], rewrite: Callable[[str], str]) -> None:
    """`rewrite` makes the new note from the one that is there."""

    def write() -> None:
        present = stored.system_attrs()
        count = sum(key.startswith(_NOTE_PIECE) for key in present)
        pieces = [f"{_NOTE_PIECE}{n}" for n in range(count)]
        old = "".join(present[piece] for piece in pieces)
        wanted: dict[str, Any] = {}
        if (new := rewrite(old)) != old:
            wanted = {f"{_NOTE_PIECE}0": new} | dict.fromkeys(pieces[1:], "")
            wanted[_NOTE_VERSION] = present.get(_NOTE_VERSION, 0) + 1
        wanted |= {_FIGURE.format(name): json.dumps(spec) for name, spec in figures.items()}
        for key, value in wanted.items():
            if present.get(key) != value:
                stored.set_system_attr(key, value)

    stored.database.attempt(write)
