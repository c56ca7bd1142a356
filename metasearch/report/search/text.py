"""A search or a proof in the terminal."""

import math
from collections.abc import Mapping

from metasearch.engine.result import (
    Baseline,
    Result,
    Subset,
    TopSubsets,
    details,
    penalised_score,
    total_calls,
)
from metasearch.records.selection import Selection
from metasearch.report.estimates import SELECTION_BIAS, print_estimate_and_warnings
from metasearch.report.search import sentences, top_subsets
from metasearch.report.subset_sentences import NAMES_SHOWN, proof_title, spell_cost, spell_features
from metasearch.report.terminal import Screen
from metasearch.support.formatting import counted, spell_score, spell_seconds

_SIZES_SHOWN, _TOP_SUBSETS_SHOWN = 12, 50


def print_search(selection: Selection) -> None:
    """Print a search's tables, and then its answer."""
    screen, result = Screen(), selection.result
    _print_sizes(screen, result)
    if result.cost is not None:
        screen.say("", "By cost. Each subset is better than all that cost less.")
        screen.table(*sentences.score_front_table(result, _SIZES_SHOWN, NAMES_SHOWN), left=(3,))
    if selection.frequencies:
        _print_stability(screen, result, selection.frequencies)
    _print_top_subsets(screen, result)
    screen.say()
    _print_answer(screen, result)
    print_estimate_and_warnings(
        screen, selection.estimate, result.notes, selection.about.target is not None
    )


def _print_sizes(screen: Screen, result: Result) -> None:
    """Print the best score of a dozen sizes or so, up to a little past the chosen one."""
    chosen_size = len(result.features)
    marks = {chosen_size: "best"}
    if subset := sentences.smaller_subset(result):
        marks[len(subset.features)] = f"smallest within {details(result).margin_name}"
    sizes = [size for size in result.by_size if size <= chosen_size + 2]
    shown = sorted({*sizes[:: math.ceil(len(sizes) / _SIZES_SHOWN)], *marks})
    screen.say("", f"By size (--json has them all). {sentences.front_origin(result)}")
    rows = [(str(n), spell_score(result.by_size[n].score), marks.get(n, "")) for n in shown]
    screen.table(("features", "score", ""), rows, left=(2,))


def _print_stability(screen: Screen, result: Result, frequencies: Mapping[str, float]) -> None:
    """Print how often the chosen and the common features are chosen on resampled rows."""
    rows = [
        (name, f"{share:.0%}", "chosen" if name in result.features else "")
        for name, share in sorted(frequencies.items(), key=lambda item: -item[1])
        if share >= 0.25 or name in result.features
    ]
    screen.say("", "How often each feature is chosen on resampled rows:")
    screen.table(("feature", "share", ""), rows, left=(0, 2))


def _print_answer(screen: Screen, result: Result) -> None:
    if subset := sentences.smaller_subset(result):
        screen.say(
            f"Smallest within {details(result).margin_name}: {spell_features(subset.features)}"
        )
    chosen = f"Chosen {len(result.features)} of {len(result.mask)}{_cost_clause(result)}"
    screen.say(f"{chosen}: {spell_features(result.features)}", style="bold")
    screen.say(
        f"Search score: {spell_score(result.score)} ({details(result).objective_name}), after "
        f"{counted(total_calls(result), 'call')} and {spell_seconds(result.seconds)}; stop reason: "
        f"{result.stop_reason}."
    )
    if explanation := sentences.penalty_explanation(result):
        screen.say(explanation)


def _cost_clause(chosen: Subset) -> str:
    return "" if chosen.cost is None else f", costing {spell_cost(chosen.cost)}"


def _print_top_subsets(screen: Screen, result: TopSubsets) -> None:
    if not result.top:
        return
    caption = f"{top_subsets.heading(result)}. {top_subsets.weights_sentence(result)}"
    if len(result.top) > _TOP_SUBSETS_SHOWN:
        caption += f" Here are {_TOP_SUBSETS_SHOWN}; --json has them all."
    screen.say("", caption)
    columns, rows = top_subsets.ranking_table(result, _TOP_SUBSETS_SHOWN)
    screen.table(columns, rows, left=(len(columns) - 1,))
    screen.say("", "Inclusion: the weight of those subsets that have each feature.")
    screen.table(*top_subsets.inclusion_table(result))


def print_proof(best: Baseline, objective: str, has_rows: bool) -> None:
    """Print an exhaustive search's result. If the data `has_rows`, warn of selection bias."""
    screen = Screen()
    if best.by_size:
        screen.say("", f"{top_subsets.sizes_heading(best)}.")
        screen.table(*top_subsets.sizes_table(best, NAMES_SHOWN), left=(2, 3))
    _print_top_subsets(screen, best)
    screen.say()
    scored = f"{objective} {spell_score(best.score)}"
    if (penalised := penalised_score(best, best)) != best.score:
        scored += f" ({spell_score(penalised)} with the penalty)"
    scored += _cost_clause(best)
    screen.say(
        f"{proof_title(best.proven)}, {scored}: {spell_features(best.features)}", style="bold"
    )
    screen.say(top_subsets.work_sentence(best))
    if not best.proven:
        screen.say(top_subsets.gap_sentence(best))
    if has_rows:
        screen.say(SELECTION_BIAS)
    for note in best.notes:
        screen.say(f"Warning: {note}", style="yellow")


def print_model_summary(table: str | None) -> None:
    """Print a statsmodels summary, if there is one, with a warning about its p-values."""
    if table:
        Screen().say(
            "",
            table,
            "These p-values and intervals are optimistic: the same rows chose the features.",
        )
