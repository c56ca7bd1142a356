"""Each searcher's best settings, as text for the terminal, the page and the note."""

from typing import NamedTuple

from metasearch.records.outcome import Winner
from metasearch.records.rows import was_tried
from metasearch.records.settings import Span
from metasearch.records.study import Study
from metasearch.records.study_state import outcome_of
from metasearch.report.study import sentences
from metasearch.support.spelling import spell_setting


class Card(NamedTuple):
    searcher: str
    title: str
    columns: tuple[str, ...]
    #: A row for each setting: its name, and then its best value.
    cells: list[tuple[str, ...]]
    #: Which settings stand out in the ablation; empty if there was none.
    what_matters: str
    #: The intervals behind the gain and behind those settings.
    evidence: list[str]


def cards(study: Study) -> list[Card]:
    """Of the searchers that had a trial, the best first."""
    outcome = outcome_of(study)
    if outcome.winners:
        return [_card(study, w) for w in outcome.winners if was_tried(study, w.searcher)]
    searcher, settings = outcome.config["searcher"], outcome.config["parameters"]
    cells: list[tuple[str, ...]] = [(name, spell_setting(one)) for name, one in settings.items()]
    return [Card(searcher, f"Exported: {searcher}", ("setting", "value"), cells, "", [])]


def _card(study: Study, winner: Winner) -> Card:
    space = study.plan.space(winner.searcher)
    changes = outcome_of(study).ablations.get(winner.searcher, [])
    clear = [change for change in changes if change.stands_out]
    what_matters = "No single setting's gain stands out from noise." if changes else ""
    cells: list[tuple[str, ...]] = [
        (
            name,
            spell_setting(value),
            spell_setting(space.defaults[name]),
            _range(space.spans.get(name)),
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
    return Card(winner.searcher, title, columns, cells, what_matters, evidence)


def _range(span: Span | None) -> str:
    if span is None:
        return "fixed"
    ends = (int(end) if span.whole else end for end in (span.low, span.high))
    return ", ".join(map(spell_setting, span.choices)) or " to ".join(map(spell_setting, ends))
