"""What optuna-dashboard shows of a study: a figure on its first page, and a note."""

import re
from collections.abc import Sequence

from metasearch.records.study import Study
from metasearch.report import scores, sentences, subset_sentences
from metasearch.storage import dashboard
from metasearch.storage.studies import StoredStudy

_HALF_A_PAGE = {
    "legend": {"orientation": "h", "y": -0.2, "font": {"size": 11}, "traceorder": "normal"}
}
_LUCKY = "The first page's “Best Trial” may be a lucky one. This config was chosen on fresh seeds."
OWN_NOTES = "*metasearch rewrites the text above. What you write below this line is kept.*"


def publish(stored: StoredStudy, study: Study) -> None:
    figures = {}
    if spec := scores.convergence(study):
        spec["layout"] |= _HALF_A_PAGE
        figures["convergence"] = spec
    text = f"{note(study, stored.database.location.shown)}\n\n{OWN_NOTES}"
    dashboard.show(stored, figures, lambda old: text + old.partition(OWN_NOTES)[2])


def note(study: Study, storage: str) -> str:
    """In Markdown."""
    blocks = [f"**{_text(sentences.headline(study))}**"]
    if (outcome := study.outcome) is None:
        if study.trials:
            table = _table(sentences.TRIAL_COLUMNS, sentences.trial_cells(study))
            blocks += [_text(sentences.trial_caption(study)), table]
        return "\n\n".join(blocks)
    for caption, rows in sentences.comparisons(study):
        blocks += [_text(caption), _table(sentences.COLUMNS, sentences.cells(rows))]
    blocks.append(_text(sentences.LEGEND))
    if outcome.gain:
        blocks.append(_text(sentences.gain_line(outcome.gain, outcome.improved)))
    if outcome.estimate:
        blocks.append(_text(subset_sentences.estimate_line(outcome.estimate)))
    blocks += [_text(f"Warning: {warning}") for warning in outcome.notes]
    blocks += [
        "### The exported config",
        _LUCKY,
        _table(("setting", "value"), sentences.config_cells(outcome)),
        "To use it:",
        _code(sentences.reuse(study, storage)),
        _text(sentences.cost_line(outcome)),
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
