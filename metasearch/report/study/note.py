"""A study's note in the dashboard. One marked block is ours, and the rest is never touched."""

import re
from collections.abc import Sequence

from metasearch.records import answer
from metasearch.records.study import Study
from metasearch.records.study_state import outcome_of
from metasearch.report.estimates import held_out_line
from metasearch.report.study import sentences
from metasearch.report.study.commands import reuse_snippet
from metasearch.report.study.winners import settings_cards

#: Markdown shows the first mark only in the editor.
_BEGIN = "[//]: # (metasearch rewrites the text from here to its last line. Write above or below.)"
_END = "*End of the block that metasearch rewrites. Write below this line.*"
_BLOCK = re.compile(
    rf"{re.escape(_BEGIN)}(?:(?!{re.escape(_BEGIN)}).)*?\n{re.escape(_END)}", re.DOTALL
)
_BLOCK_OF_FORMAT_1 = re.compile(
    r"^\*\*(No |Tuning helped|Only the default|Too few runs).*?"
    r"\*metasearch rewrites the text above\. What you write below this line is kept\.\*",
    re.DOTALL | re.MULTILINE,
)
_RUNNING = (
    "No verdict yet on the latest trials. If the study is not running, the same tune command "
    "finishes it."
)


def with_block(note: str, block: str, last_written: str | None) -> str:
    """Return the note with `block` in the place of our earlier one, or else on top."""
    if last_written and last_written in note:  # So also in format 2, which had no marks.
        return note.replace(last_written, block, 1)
    if earlier := _BLOCK.search(note) or (last_written is None and _BLOCK_OF_FORMAT_1.search(note)):
        return note[: earlier.start()] + block + note[earlier.end() :]
    return f"{block}\n\n{note}"


def block(study: Study, storage: str, running: bool = False) -> str:
    """Return our part of the note as Markdown, between its two marks."""
    verdict, *others = answer.sentences(study)
    if running:
        verdict, others = _RUNNING, []
    parts = [f"**{_escape(verdict)}**", *map(_escape, others)]
    if study.outcome and not running:  # Tells this block from a copy that a user keeps.
        parts.append(f"*As of trial {len(study.trials):,}.*")
    if study.outcome:
        parts += _outcome_paragraphs(study, storage)
    elif sentences.trial_cells(study) and not running:
        table = _markdown_table(sentences.TRIAL_COLUMNS, sentences.trial_cells(study))
        parts += [_escape(sentences.trial_caption(study)), table]
    return "\n\n".join([_BEGIN, *parts, _END])


def _outcome_paragraphs(study: Study, storage: str) -> list[str]:
    outcome = outcome_of(study)
    parts = [_escape(held_out_line(outcome.estimate))] if outcome.estimate else []
    parts += [_escape(f"Warning: {warning}") for warning in outcome.notes]
    parts += ["### To use the exported config", _code_block(reuse_snippet(study, storage))]
    for card in settings_cards(study):
        if card.cells:
            parts += [f"### {_escape(card.title)}", _markdown_table(card.columns, card.cells)]
        if card.what_matters:
            parts.append(_escape(card.what_matters))
    parts.append("### Comparison")
    for caption, rows in sentences.comparisons(study):
        parts += [
            _escape(caption),
            _markdown_table(sentences.COMPARISON_COLUMNS, sentences.comparison_cells(study, rows)),
        ]
    return [*parts, _escape(sentences.LEGEND), _escape(sentences.cost_line(outcome))]


def _escape(text: str) -> str:
    """Return the text on one line, with everything escaped that Markdown would interpret."""
    return re.sub(r"[\\`*_{}\[\]<>#|~$&!@]|:(?=/)", r"\\\g<0>", " ".join(text.split()))


def _markdown_table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    # The dashboard draws tables without padding.
    head, *body = ([f"&emsp;{_escape(cell)}" for cell in row] for row in (columns, *rows))
    lines = head, [":--", *["--:"] * (len(columns) - 1)], *body
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _code_block(text: str) -> str:
    """Fence the text with more backticks than it holds in a row."""
    fence = "``" + max(re.findall("`+", text), key=len, default="`") + "`"
    return f"{fence}\n{text}\n{fence}"
