"""A study in the terminal: the answer first, then a little evidence or all of it."""

import textwrap
from collections.abc import Sequence

from metasearch.data import names
from metasearch.records import answer
from metasearch.records.outcome import DEFAULT, tuned_row
from metasearch.records.rows import exported_row, label, rivals
from metasearch.records.study import Study
from metasearch.records.study_state import outcome_of
from metasearch.report.estimates import held_out_line, print_estimate_and_warnings
from metasearch.report.study import sentences
from metasearch.report.study.winners import settings_cards
from metasearch.report.subset_sentences import spell_features
from metasearch.report.terminal import Screen
from metasearch.support.formatting import spell_score

#: The most rows in the short comparison, not counting the optimum's.
_MOST_ROWS = 7
_WIDTH_OF_A_LOG = 100
_SHORT_COLUMNS = "method", "median", "gap", "hits", "calls to hit"


def print_study(study: Study, config_path: str, commands: Sequence[str], verbose: bool) -> None:
    """Print the verdict, the evidence, the cost, and the `commands` to run next."""
    screen, outcome = Screen(), outcome_of(study)
    verdict, *others = answer.sentences(study)
    screen.say(verdict, style="bold")
    screen.say(*others, "")
    if verbose:
        _print_all_evidence(screen, study)
    else:
        _print_settings(screen, study)
        _print_short_comparison(screen, study)
    screen.say("", sentences.cost_line(outcome), f"Wrote {config_path}. Next:")
    screen.say(*(f"  {command}" for command in commands))


def _print_settings(screen: Screen, study: Study) -> None:
    if not (shown := [card for card in settings_cards(study) if card.cells]):
        return
    for card in shown:
        settings = " ".join(f"{name}={value}" for name, value, *_ in card.cells)
        lines = textwrap.wrap(
            f"Best {card.searcher}: {settings}",
            screen.console.width if screen.console.is_terminal else _WIDTH_OF_A_LOG,
            subsequent_indent="  ",
            break_on_hyphens=False,
        )
        screen.say(*lines)
        if card.what_matters:
            screen.say(f"  {card.what_matters}")
    screen.say()


def _print_short_comparison(screen: Screen, study: Study) -> None:
    """Print the rows that the verdict speaks of. Of several problems, print the overall table."""
    outcome = outcome_of(study)
    caption, (*rows, optimum) = sentences.comparisons(study)[0]
    searchers = [winner.searcher for winner in outcome.winners]
    wanted = [exported_row(study), DEFAULT, *(row.name for row in rivals(study))]
    wanted += [*map(tuned_row, searchers), *answer.in_reading_order(searchers)]
    labels = list(dict.fromkeys(label(study, name) for name in wanted))[:_MOST_ROWS]
    short = [row for row in rows if row.name in labels and row.runs]
    screen.say(caption)
    screen.table(_SHORT_COLUMNS, sentences.comparison_cells(study, [*short, optimum]))
    if len(outcome.findings) == 1 and (best := study.baseline).features:
        screen.say(f"{best.title}: {names.listed(best.features, 4)}.")
    if outcome.estimate:
        screen.say(held_out_line(outcome.estimate), style="bold")
    elif study.plan.usage.has_rows:
        screen.say("--verbose shows more. For scores on new rows, add --test-size 0.2.")
    for note in outcome.notes:
        screen.say(f"Warning: {note}", style="yellow")


def _print_all_evidence(screen: Screen, study: Study) -> None:
    """Print what --verbose shows: every setting, every row and the intervals."""
    outcome = outcome_of(study)
    for card in settings_cards(study):
        screen.say(card.title, style="bold")
        if card.cells:
            screen.table(card.columns, card.cells, left=(0, 3))
        screen.say(*filter(None, [card.what_matters, *card.evidence]), "")
    for caption, rows in sentences.comparisons(study):
        screen.say(caption)
        screen.table(sentences.COMPARISON_COLUMNS, sentences.comparison_cells(study, rows))
        screen.say()
    screen.say(sentences.LEGEND, *sentences.gains_on_the_default(study), sentences.TRIAL_VALUE, "")
    for findings in outcome.findings:
        best = findings.baseline
        where = f" for {findings.problem}" if len(outcome.findings) > 1 else ""
        features = (
            "no run reached it"
            if best.given and not best.features
            else spell_features(best.features)
        )
        screen.say(f"{best.title}{where}, scoring {spell_score(best.score)}: {features}")
    print_estimate_and_warnings(screen, outcome.estimate, outcome.notes, study.plan.usage.has_rows)
