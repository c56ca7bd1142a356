"""A study in the terminal."""

from collections.abc import Sequence

from metasearch.records.study import Study
from metasearch.report import sentences
from metasearch.report.search_text import honesty
from metasearch.report.subset_sentences import listed, title
from metasearch.report.terminal import Screen
from metasearch.support.spelling import spell_score


def print_study(finished: Study, config_path: str, commands: Sequence[str]) -> None:
    screen, outcome = Screen(), finished._finished()
    for index, found in enumerate(outcome.findings):
        screen.say("", sentences.caption(finished, index))
        screen.table(sentences.COLUMNS, sentences.cells(found.comparison))
        if found.held_out and found.gain:
            screen.say(sentences.gain_line(found.gain, outcome.improved))
    if sum(not found.held_out for found in outcome.findings) > 1:
        screen.say("", sentences.caption(finished))
        screen.table(sentences.COLUMNS, sentences.cells(outcome.comparison))
    screen.say()
    screen.say(sentences.verdict(finished), style="bold")
    if outcome.gain:
        screen.say(sentences.gain_line(outcome.gain, outcome.improved))
    if helped := [
        change for change in outcome.ablation if change.gain.low > 0 and outcome.improved
    ]:
        screen.say(
            "What brought the gain, in trial value:",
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
        f"Config: {config_path} ({sentences.config_line(outcome)})",
    )
    screen.say("", "Next:", *(f"  {command}" for command in commands))
