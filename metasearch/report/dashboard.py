"""What optuna-dashboard shows of a study: a figure and remarks on its first page, and a note."""

import re
from collections.abc import Sequence

from metasearch.records.study import Study
from metasearch.report import commands, scores, sentences, subset_sentences, verdict
from metasearch.report.winners import cards
from metasearch.storage import dashboard
from metasearch.storage.studies import StoredStudy

_HALF_A_PAGE = {
    "legend": {"orientation": "h", "y": -0.2, "font": {"size": 11}, "traceorder": "normal"}
}
_LUCKY = (
    "“Best Trial” has the lowest value on the seeds that all trials share, which is partly luck. "
    "The winners are chosen on fresh seeds."
)
RUNNING = (
    "**No verdict yet on the latest trials. If the study is not running, the same tune command "
    "finishes it.**"
)
_OWN_NOTES = "*Whatever you add to this note is kept.*"
_NOTE_OF_FORMAT_1 = re.compile(
    r"^\*\*(No |Tuning helped|Only the default|Too few runs).*?"
    r"\*metasearch rewrites the text above\. What you write below this line is kept\.\*",
    re.DOTALL | re.MULTILINE,
)


def publish(stored: StoredStudy, study: Study, running: bool = False) -> None:
    publish_figures(stored, study)
    dashboard.show_note(stored, note(study, stored.database.location.anywhere, running), _users)
    winners = study.outcome.winners if study.outcome else []
    roles = {one.trial: f"best {one.searcher}" for one in winners}
    on_study = {"Best Trial": _LUCKY}
    if winners:
        on_study["Winners"] = "; ".join(
            f"{one.searcher}: {'its defaults' if one.trial is None else f'trial {one.trial}'}"
            + " (exported)" * (one is winners[0])
            for one in winners
        )
    on_trials = [roles.get(trial.number, "not chosen") for trial in study.trials if winners]
    dashboard.show_remarks(stored, on_study, "On fresh seeds", on_trials)


def publish_figures(stored: StoredStudy, study: Study) -> None:
    if spec := scores.convergence(study if study._settled else _as_trials(study)):
        spec["layout"] |= _HALF_A_PAGE
        dashboard.show_figures(stored, {"convergence": spec})


def _as_trials(study: Study) -> Study:
    return study.model_copy(update={"outcome": None})


def _users(text: str, written: list[str] | None) -> str:
    """The note without our blocks. One that a user has edited is theirs."""
    if written is None:
        text, written = _NOTE_OF_FORMAT_1.sub("", text, count=1), []
    whole = "\n\n".join(written)
    for block in [whole] if whole and whole in text else [*written, RUNNING]:
        text = re.sub(re.escape(block) + r"(\n\n)?", "", text, count=1)
    return text.lstrip("\n") if text.strip() else ""


def note(study: Study, storage: str, running: bool = False) -> list[str]:
    """Blocks of Markdown."""
    blocks = [RUNNING if running else f"**{_text(verdict.headline(study))}**"]
    if study.outcome:
        blocks += _results(study, storage)
    elif study.trials and not running:
        table = _table(sentences.TRIAL_COLUMNS, sentences.trial_cells(study))
        blocks += [_text(sentences.trial_caption(study)), table]
    return [*blocks, _OWN_NOTES]


def _results(study: Study, storage: str) -> list[str]:
    outcome = study._finished()
    blocks = [] if study._settled else [_text(verdict.verdict(study))]
    if outcome.gain:
        blocks.append(_text(sentences.gain_line(outcome.gain)))
    if outcome.estimate:
        blocks.append(_text(subset_sentences.estimate_line(outcome.estimate)))
    blocks += [_text(f"Warning: {warning}") for warning in outcome.notes]
    for caption, rows in sentences.comparisons(study):
        blocks += [_text(caption), _table(sentences.COLUMNS, sentences.cells(rows))]
    blocks += [_text(sentences.LEGEND), _text(_LUCKY)]
    for card in cards(study):
        blocks += [f"### {_text(card.title)}", *map(_text, card.lines)]
        blocks += [_table(card.columns, card.cells)] * bool(card.cells)
    code = _code(commands.reuse(study, storage))
    return [*blocks, "### To use the exported config", code, _text(sentences.cost_line(outcome))]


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
