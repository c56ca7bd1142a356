"""Each searcher's best settings, as text for the terminal, the page and the note."""

from collections.abc import Sequence
from typing import NamedTuple

from metasearch.records.settings import Span
from metasearch.records.study import Study, Winner
from metasearch.report import sentences
from metasearch.report.sentences import setting
from metasearch.report.verdict import tuning_effect
from metasearch.support.spelling import spell_score


class Card(NamedTuple):
    title: str
    lines: list[str]
    columns: tuple[str, ...]
    cells: Sequence[Sequence[str]]


def cards(study: Study) -> list[Card]:
    """The exported searcher's first."""
    outcome = study._finished()
    if outcome.winners:
        return [_card(study, winner) for winner in outcome.winners]
    cells = [(name, setting(value)) for name, value in outcome.config["parameters"].items()]
    return [Card(f"Exported: {outcome.config['searcher']}", [], ("setting", "value"), cells)]


def _card(study: Study, winner: Winner) -> Card:
    space = study.plan.space(winner.searcher)
    untuned = winner.parameters == space.defaults
    lines = [tuning_effect(winner, untuned) if space.spans else "It has no free setting to tune."]
    if winner.gain and not untuned:
        lines.append(sentences.gain_line(winner.gain, "its own defaults"))
    cells = [
        (name, setting(value), setting(space.defaults[name]), _tried(space.spans.get(name)))
        for name, value in winner.parameters.items()
        if name in space.spans or name in space.steered
    ]
    title = f"Best {winner.searcher}: {_scores(study, winner)}"
    return Card(title, lines, ("setting", "best", "default", "tried"), cells)


def _scores(study: Study, winner: Winner) -> str:
    medians = f"{spell_score(winner.median)}, untuned {spell_score(winner.untuned_median)}"
    if len(study._having("tuning")) > 1:
        return f"median gap {medians}"
    baseline = study.baseline
    goal = "proven optimum" if baseline.proven else "best known"
    return f"median {medians}, {goal} {spell_score(baseline.score)}"


def _tried(span: Span | None) -> str:
    if span is None:
        return "fixed"
    ends = (int(end) if span.whole else end for end in (span.low, span.high))
    return ", ".join(map(setting, span.choices)) or " to ".join(map(setting, ends))
