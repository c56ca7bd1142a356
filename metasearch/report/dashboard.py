"""What optuna-dashboard shows of a study: a figure on its first page, and a note.

Both are written straight to the attributes that it reads. Its own functions take seconds to import,
and write in pieces, so a reader or a kill could meet half a figure.
"""

import json
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from metasearch.report import scores, words
from metasearch.study import Study

if TYPE_CHECKING:
    import optuna

_FIGURE = "dashboard:plot_data:convergence:0"
_NOTE_PIECE, _NOTE_VERSION = "dashboard:note_str:", "dashboard:note_ver"
_HALF_A_PAGE = {
    "legend": {"orientation": "h", "y": -0.2, "font": {"size": 11}, "traceorder": "normal"}
}
_LUCKY = "The first page's “Best Trial” may be a lucky one. This config was chosen on fresh seeds."
OWN_NOTES = "*metasearch rewrites the text above. What you write below this line is kept.*"


def publish(optuna_study: "optuna.Study", study: Study, storage: str) -> None:
    store, study_id = optuna_study._storage, optuna_study._study_id
    stored = store.get_study_system_attrs(study_id)
    pieces = [f"{_NOTE_PIECE}{n}" for n in range(sum(k.startswith(_NOTE_PIECE) for k in stored))]
    old = "".join(stored[piece] for piece in pieces)
    new = f"{note(study, storage)}\n\n{OWN_NOTES}{old.partition(OWN_NOTES)[2]}"
    wanted: dict[str, Any] = {}
    if new != old:
        wanted = {f"{_NOTE_PIECE}0": new} | dict.fromkeys(pieces[1:], "")
        wanted[_NOTE_VERSION] = stored.get(_NOTE_VERSION, 0) + 1
    if spec := scores.convergence(study):
        spec["layout"] |= _HALF_A_PAGE
        wanted[_FIGURE] = json.dumps(spec)
    for key, value in wanted.items():
        if stored.get(key) != value:
            store.set_study_system_attr(study_id, key, value)


def note(study: Study, storage: str) -> str:
    """In Markdown."""
    blocks = [f"**{_text(words.headline(study))}**"]
    if (outcome := study.outcome) is None:
        if study.trials:
            table = _table(words.TRIAL_COLUMNS, words.trial_cells(study))
            blocks += [_text(words.trial_caption(study)), table]
        return "\n\n".join(blocks)
    for caption, rows in words.comparisons(study):
        blocks += [_text(caption), _table(words.COLUMNS, words.cells(rows))]
    blocks.append(_text(words.LEGEND))
    if outcome.gain:
        blocks.append(_text(words.gain_line(outcome.gain, outcome.improved)))
    if outcome.estimate:
        blocks.append(_text(words.estimate_line(outcome.estimate)))
    blocks += [_text(f"Warning: {warning}") for warning in outcome.notes]
    blocks += [
        "### The exported config",
        _LUCKY,
        _table(("setting", "value"), words.config_cells(outcome)),
        "To use it:",
        _code(words.reuse(study, storage)),
        _text(words.cost_line(outcome)),
    ]
    return "\n\n".join(blocks)


def _text(text: str) -> str:
    return re.sub(r"[\\`*_{}\[\]<>#|~$&!@]|:(?=/)", r"\\\g<0>", " ".join(text.split()))


def _table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    # The dashboard draws tables without padding.
    head, *body = ([f"&emsp;{_text(cell)}" for cell in row] for row in (columns, *rows))
    lines = head, [":--", *["--:"] * (len(columns) - 1)], *body
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _code(text: str) -> str:
    fence = "``" + max(re.findall("`+", text), key=len, default="`") + "`"
    return f"{fence}\n{text}\n{fence}"
