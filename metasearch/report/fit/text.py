"""A fitted model in the terminal."""

from metasearch.records.fitting import Fit
from metasearch.records.selection import RunInfo
from metasearch.report.fit import sentences
from metasearch.report.subset_sentences import NAMES_SHOWN, spell_features
from metasearch.report.terminal import Screen

_ROWS_OF_THE_FRONT = 12


def print_fit(fit: Fit, about: RunInfo, path: str) -> None:
    """Print the front, the chosen model, its held-out scores, and how to use the file at `path`."""
    screen = Screen()
    (columns, rows), _ = sentences.loss_front_table(fit, _ROWS_OF_THE_FRONT, NAMES_SHOWN)
    screen.say("", f"{sentences.front_caption(fit)} --json has every step.")
    screen.table(columns, rows, left=(len(columns) - 2, len(columns) - 1))
    screen.say(*sentences.why_this_size(fit), "")
    screen.say(
        f"{sentences.headline(fit, about)}: {spell_features(fit.chosen.features)}", style="bold"
    )
    screen.say("", f"{sentences.scores_caption(fit.estimate)}:")
    screen.table(*sentences.scores_table(fit.estimate), left=(0, 4))
    screen.say(sentences.expectation_line(fit.estimate), style="bold")
    for note in fit.notes:
        screen.say(f"Warning: {note}", style="yellow")
    screen.say("", f"To use it: {sentences.predict_command(path)}")
