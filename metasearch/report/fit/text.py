"""A fitted model in the terminal."""

from metasearch.records.fitting import Fit
from metasearch.records.selection import RunInfo
from metasearch.report.fit import sentences
from metasearch.report.subset_sentences import NAMES_SHOWN, listed
from metasearch.report.terminal import Screen

_ROWS_OF_THE_FRONT = 12


def fitted(found: Fit, about: RunInfo, path: str) -> None:
    screen = Screen()
    (columns, rows), _ = sentences.front_table(found, _ROWS_OF_THE_FRONT, NAMES_SHOWN)
    screen.say("", f"{sentences.front_caption(found)} --json has every step.")
    screen.table(columns, rows, left=(len(columns) - 2, len(columns) - 1))
    screen.say(*sentences.why_this_size(found), "")
    screen.say(f"{sentences.headline(found, about)}: {listed(found.chosen.features)}", style="bold")
    screen.say("", f"{sentences.scores_caption(found.estimate)}:")
    screen.table(*sentences.scores_table(found.estimate), left=(0, 4))
    screen.say(sentences.estimate_line(found.estimate), style="bold")
    for note in found.notes:
        screen.say(f"Warning: {note}", style="yellow")
    screen.say("", f"To use it: {sentences.usage(path)}")
