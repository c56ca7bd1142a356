"""Each searcher's best settings, as text for the terminal, the page and the note."""

from typing import NamedTuple

from metasearch.records.outcome import Winner
from metasearch.records.rows import was_tried
from metasearch.records.settings import Span
from metasearch.records.study import Study
from metasearch.records.study_state import outcome_of
from metasearch.report.study import sentences
from metasearch.support.formatting import spell_setting


class SettingsCard(NamedTuple):
    """One searcher's best settings and the evidence for them, as text that is ready to show."""

    searcher: str
    title: str
    columns: tuple[str, ...]
    #: A row for each setting: its name, and then its best value.
    cells: list[tuple[str, ...]]
    #: Which settings stand out in the ablation; empty if there was none.
    what_matters: str
    #: The intervals behind the gain and behind those settings.
    evidence: list[str]


def settings_cards(study: Study) -> list[SettingsCard]:
    """Return a card for each searcher that had a trial, the best first.

    A study of format 1 has no winners, and gets one card for its exported config.
    """
    outcome = outcome_of(study)
    if outcome.winners:
        return [
            _winner_card(study, winner)
            for winner in outcome.winners
            if was_tried(study, winner.searcher)
        ]
    searcher, settings = outcome.config["searcher"], outcome.config["parameters"]
    cells: list[tuple[str, ...]] = [
        (name, spell_setting(value)) for name, value in settings.items()
    ]
    return [SettingsCard(searcher, f"Exported: {searcher}", ("setting", "value"), cells, "", [])]


def _winner_card(study: Study, winner: Winner) -> SettingsCard:
    space = study.plan.space(winner.searcher)
    changes = outcome_of(study).ablations.get(winner.searcher, [])
    clear = [change for change in changes if change.stands_out]
    what_matters = "No single setting's gain stands out from noise." if changes else ""
    cells: list[tuple[str, ...]] = [
        (
            name,
            spell_setting(value),
            spell_setting(space.defaults[name]),
            _spell_range(space.spans.get(name)),
        )
        for name, value in winner.parameters.items()
        if name in space.spans or name in space.steered
    ]
    evidence = []
    if winner.gain and winner.parameters != space.defaults:
        evidence.append(sentences.gain_line(winner.gain, "its own defaults"))
    if clear:
        what_matters = f"What matters most: {', '.join(change.parameter for change in clear)}."
        lines = "; ".join(map(sentences.change_line, clear))
        evidence.append(f"Trial value gained by each setting that matters: {lines}.")
    title, columns = f"Best settings of {winner.searcher}", ("setting", "best", "default", "range")
    return SettingsCard(winner.searcher, title, columns, cells, what_matters, evidence)


def _spell_range(span: Span | None) -> str:
    if span is None:
        return "fixed"
    ends = (int(end) if span.whole else end for end in (span.low, span.high))
    return ", ".join(map(spell_setting, span.choices)) or " to ".join(map(spell_setting, ends))
