"""The attributes from which optuna-dashboard reads a study's note and figures.

Their keys are private. Its own functions take seconds to import and write in pieces, so a reader or
a kill could meet half a figure. They also raise the note's version, after which the dashboard
refuses to save what a user is typing.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from metasearch.storage.schema import STUDY_SYSTEM, STUDY_USER, Transaction
from metasearch.storage.studies import StoredStudy

_FIGURE = "dashboard:plot_data:{}:0"
_NOTE_PIECE, _NOTE_VERSION = "dashboard:note_str:", "dashboard:note_ver"
_LAST_BLOCK = "metasearch:note"


def show_figures(stored: StoredStudy, figures: Mapping[str, Any]) -> None:
    """Store Plotly figures, by name, for the dashboard to show."""
    specs = {_FIGURE.format(name): json.dumps(spec) for name, spec in figures.items()}
    stored.database.transact(
        lambda transaction: transaction.set_attributes(STUDY_SYSTEM, stored.id(transaction), specs)
    )


def show_remarks(
    stored: StoredStudy, on_study: Mapping[str, str], key: str, on_trials: Sequence[str]
) -> None:
    """Store user attributes: those `on_study`, and under `key` one for each trial in order."""

    def write(transaction: Transaction) -> None:
        transaction.set_attributes(STUDY_USER, stored.id(transaction), on_study)
        stored.set_trial_remarks(transaction, key, on_trials)

    stored.database.transact(write)


def show_note(
    stored: StoredStudy, block: str, merge: Callable[[str, str, str | None], str]
) -> None:
    """Put our `block` of text into the study's note, which the user may also have edited.

    `merge` takes the note that is there, our block, and the block that was last written. It returns
    the new note.
    """

    def write(transaction: Transaction) -> None:
        study_id = stored.id(transaction)
        pieces, last_block = (
            _note_pieces(transaction, study_id),
            stored.records(transaction, _LAST_BLOCK).get(_LAST_BLOCK),
        )
        note = merge("".join(pieces.values()), block, last_block and "\n\n".join(last_block))
        wanted: dict[str, Any] = dict.fromkeys(pieces, "") | {f"{_NOTE_PIECE}0": note}
        if not transaction.attributes(STUDY_SYSTEM, study_id, _NOTE_VERSION):
            wanted[_NOTE_VERSION] = 0
        transaction.set_attributes(STUDY_SYSTEM, study_id, wanted)
        stored.write(transaction, {_LAST_BLOCK: [block]})

    stored.database.transact(write)


def read_note(stored: StoredStudy) -> str:
    return "".join(
        stored.database.transact(
            lambda transaction: _note_pieces(transaction, stored.id(transaction))
        ).values()
    )


def _note_pieces(transaction: Transaction, study_id: int) -> dict[str, str]:
    """Return, in order, the attributes over which the dashboard has split the note."""
    present = transaction.attributes(STUDY_SYSTEM, study_id, f"{_NOTE_PIECE}%")
    return {
        key: present[key] for key in (f"{_NOTE_PIECE}{number}" for number in range(len(present)))
    }
