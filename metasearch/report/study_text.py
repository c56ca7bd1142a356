"""A study in the terminal."""

from collections.abc import Sequence

from metasearch.records.study import Study
from metasearch.report import sentences
from metasearch.report.search_text import honesty
from metasearch.report.subset_sentences import listed, title
from metasearch.report.terminal import Screen
from metasearch.report.verdict import verdict
from metasearch.report.winners import cards
from metasearch.support.spelling import spell_score


def print_study(finished: Study, config_path: str, commands: Sequence[str]) -> None:
    screen, outcome = Screen(), finished._finished()
    for card in cards(finished):
        screen.say("", card.title, style="bold")
        if card.cells:
            screen.table(card.columns, card.cells, left=(0, 3))
        screen.say(*card.lines)
    for index, found in enumerate(outcome.findings):
        screen.say("", sentences.caption(finished, index))
        screen.table(
            sentences.COLUMNS, sentences.cells(sentences.shown(finished, found.comparison))
        )
        if found.held_out and found.gain:
            screen.say(sentences.gain_line(found.gain))
    if sum(not found.held_out for found in outcome.findings) > 1:
        screen.say("", sentences.caption(finished))
        rows = sentences.shown(finished, outcome.comparison)
        screen.table(sentences.COLUMNS, sentences.cells(rows))
    screen.say()
    screen.say(verdict(finished), style="bold")
    if outcome.gain:
        screen.say(sentences.gain_line(outcome.gain))
    if helped := [change for change in outcome.ablation if change.gain.low > 0]:
        screen.say(
            "What helps it most, in trial value:",
            *(f"  {sentences.change_line(c)}" for c in helped),
        )
    screen.say()
    for found in outcome.findings:
        best = found.baseline
        where = f" for {found.problem}" if len(outcome.findings) > 1 else ""
        screen.say(
            f"{title(best.proven)}{where}, scoring {spell_score(best.score)}: "
            f"{listed(best.features)}"
        )
    honesty(screen, outcome.estimate, outcome.notes)
    screen.say(
        "",
        sentences.cost_line(outcome),
        f"Config: {config_path} ({outcome.config['searcher']})",
    )
    screen.say("", "Next:", *(f"  {command}" for command in commands))
