"""A fitted model in the terminal."""

from metasearch.models.equation import Equation, equation_of
from metasearch.records.fitting import Fit
from metasearch.records.selection import RunInfo
from metasearch.report.fit import equation as equation_text
from metasearch.report.fit import sentences
from metasearch.report.subset_sentences import NAMES_SHOWN, spell_features
from metasearch.report.terminal import Screen

_ROWS_OF_THE_FRONT = 12
#: A longer or wider equation would bury the answer, or not fit.
_MOST_TERMS, _MOST_PREDICTORS = 100, 5


def print_fit(fit: Fit, about: RunInfo, path: str) -> None:
    """Print the front, the chosen model, its held-out scores, and how to use the file `path`."""
    screen = Screen()
    (columns, rows), _ = sentences.loss_front_table(fit, _ROWS_OF_THE_FRONT, NAMES_SHOWN)
    screen.say("", f"{sentences.front_caption(fit)} --json has every step.")
    screen.table(columns, rows, left=(len(columns) - 2, len(columns) - 1))
    screen.say(*sentences.why_this_size(fit), "")
    if equation := equation_of(fit.model):
        _print_equation(screen, equation)
    screen.say(
        f"{sentences.headline(fit, about)}: {spell_features(fit.chosen.features)}", style="bold"
    )
    screen.say("", f"{sentences.scores_caption(fit.estimate)}:")
    screen.table(*sentences.scores_table(fit.estimate), left=(0, 4))
    screen.say(sentences.expectation_line(fit.estimate), style="bold")
    for note in fit.notes:
        screen.say(f"Warning: {note}", style="yellow")
    screen.say("", f"To use it: {sentences.predict_command(path)}")


def _print_equation(screen: Screen, equation: Equation) -> None:
    if len(equation.summands) > _MOST_TERMS or len(equation.predictors) > _MOST_PREDICTORS:
        screen.say("The coefficients are too many to print; --json and --report have them.", "")
        return
    screen.say(f"{equation_text.HEADING}:")
    screen.table(*equation_text.coefficient_table(equation))
    screen.say(*equation_text.how_to_read(equation), "")
