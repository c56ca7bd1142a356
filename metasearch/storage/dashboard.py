"""The attributes from which optuna-dashboard reads a study's note and figures.

Their keys are private. Its own functions take seconds to import and write in pieces, so a reader or
a kill could meet half a figure. They also raise the note's version, after which the dashboard
refuses to save what a user is typing.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from metasearch.storage.schema import STUDY_SYSTEM, STUDY_USER, Rows
from metasearch.storage.studies import StoredStudy

_FIGURE = "dashboard:plot_data:{}:0"
_NOTE_PIECE, _NOTE_VERSION = "dashboard:note_str:", "dashboard:note_ver"
_WRITTEN = "metasearch:note"


def show_figures(stored: StoredStudy, figures: Mapping[str, Any]) -> None:
    specs = {_FIGURE.format(name): json.dumps(spec) for name, spec in figures.items()}
    stored.database.transact(lambda rows: rows.set_attributes(STUDY_SYSTEM, stored.id(rows), specs))


def show_remarks(
    stored: StoredStudy, on_study: Mapping[str, str], key: str, on_trials: Sequence[str]
) -> None:
    def write(rows: Rows) -> None:
        rows.set_attributes(STUDY_USER, stored.id(rows), on_study)
        stored.remark(rows, key, on_trials)

    stored.database.transact(write)


def show_note(
    stored: StoredStudy, block: str, with_block: Callable[[str, str, str | None], str]
) -> None:
    """`with_block` takes the note that is there, our block, and the one that was last written."""

    def write(rows: Rows) -> None:
        study_id = stored.id(rows)
        pieces, written = _pieces(rows, study_id), stored.records(rows, _WRITTEN).get(_WRITTEN)
        new = with_block("".join(pieces.values()), block, written and "\n\n".join(written))
        wanted: dict[str, Any] = dict.fromkeys(pieces, "") | {f"{_NOTE_PIECE}0": new}
        if not rows.attributes(STUDY_SYSTEM, study_id, _NOTE_VERSION):
            wanted[_NOTE_VERSION] = 0
        rows.set_attributes(STUDY_SYSTEM, study_id, wanted)
        stored.write(rows, {_WRITTEN: [block]})

    stored.database.transact(write)


def read_note(stored: StoredStudy) -> str:
    return "".join(stored.database.transact(lambda rows: _pieces(rows, stored.id(rows))).values())


def _pieces(rows: Rows, study_id: int) -> dict[str, str]:
    present = rows.attributes(STUDY_SYSTEM, study_id, f"{_NOTE_PIECE}%")
    return {key: present[key] for key in (f"{_NOTE_PIECE}{n}" for n in range(len(present)))}
