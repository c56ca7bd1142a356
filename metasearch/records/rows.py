"""The rows of a study's comparison as readers see them: their labels, and which one is exported."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from metasearch.records.outcome import AFTER, DEFAULT, TUNED, ComparisonRow, Winner, tuned_row
from metasearch.records.study_state import outcome_of

if TYPE_CHECKING:
    from metasearch.records.study import Study

UNTUNED = "untuned"


def was_tried(study: "Study", searcher: str) -> bool:
    """Whether the outcome rests on at least one trial of this searcher that did not fail."""
    judged = study.trials[: outcome_of(study).cost.trials]
    return any(trial.searcher == searcher and not trial.error for trial in judged)


def exported_row(study: "Study") -> str:
    """Return the name of the exported config's own row in the comparison."""
    outcome = outcome_of(study)
    before_format_3 = tuned_row(outcome.config["searcher"]) if outcome.winners else TUNED
    return outcome.exported_row or before_format_3


def label(study: "Study", row: str) -> str:
    """Return a row's name for readers. Settings that tuning left alone are not called tuned."""
    name = f"{UNTUNED} {row}" if row in study.plan.searchers else row
    winners = study.outcome.winners if study.outcome else []
    for winner in winners:
        is_its_row = row.partition(AFTER)[0] == tuned_row(winner.searcher)
        if is_its_row and kept_its_defaults(study, winner):
            return UNTUNED + row.removeprefix(TUNED)
    return name


def labelled(study: "Study", rows: Sequence[ComparisonRow]) -> list[ComparisonRow]:
    """Return each method's row once, under its label, with the exported config's first."""
    if not outcome_of(study).winners:
        return list(rows)
    exported, by_label = exported_row(study), dict[str, ComparisonRow]()
    for row in sorted(rows, key=lambda row: row.name != exported):
        if row.name != TUNED:
            by_label.setdefault(label(study, row.name), row)
    return [row.model_copy(update={"name": name}) for name, row in by_label.items()]


def rivals(study: "Study") -> list[ComparisonRow]:
    """Return the best tuned row and the best other row that look better than the exported one."""
    outcome, exported = outcome_of(study), row_named(study, TUNED)
    tuned = [row for row in outcome.comparison if row.name.startswith(f"{TUNED} ")]
    ahead = [
        row
        for row in tuned
        if row.sort_key < exported.sort_key and outcome.gain and outcome.exported_row
    ]
    better = [row_named(study, name) for name in outcome.better_rows if name != DEFAULT]
    return [min(rows, key=lambda row: row.sort_key) for rows in (ahead, better) if rows]


def kept_its_defaults(study: "Study", winner: Winner) -> bool:
    return winner.parameters == study.plan.space(winner.searcher).defaults


def row_named(study: "Study", name: str) -> ComparisonRow:
    """Return the comparison's row of this name, or an empty row if there is none."""
    rows = (row for row in study.comparison if row.name == name)
    return next(rows, ComparisonRow(name=name, median=None, gap=None))
