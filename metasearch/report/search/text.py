"""A search or a proof in the terminal."""

from collections.abc import Sequence

from metasearch.engine.result import (
    Baseline,
    Result,
    Subset,
    TopSubsets,
    cost_or_size,
    details,
    total_calls,
)
from metasearch.records.selection import Estimate, Selection
from metasearch.report import subset_sentences as sentences
from metasearch.report.search import top_subsets
from metasearch.report.subset_sentences import NAMES_SHOWN, estimate_line, listed, title
from metasearch.report.terminal import Screen
from metasearch.support.spelling import counted, spell_score, spell_seconds

_SIZES_SHOWN, _LEADERS_SHOWN = 12, 50
_SELECTED_BY = "This score chose the subset, so it flatters it: expect less on new rows."


def search_result(selection: Selection) -> None:
    result, frequencies = selection.result, selection.frequencies
    screen, size = Screen(), len(result.features)
    marks = {size: "best"}
    if result.parsimonious and len(result.parsimonious.features) < size:
        marks[len(result.parsimonious.features)] = f"smallest within {details(result).margin_name}"
    smaller = [other for other in result.by_size if other <= size + 2]
    shown = sorted({*smaller[:: -(-len(smaller) // _SIZES_SHOWN)], *marks})
    screen.say("", f"By size (--json has them all). {sentences.front_origin(result)}")
    rows = [(str(n), spell_score(result.by_size[n].score), marks.get(n, "")) for n in shown]
    screen.table(("features", "score", ""), rows, left=(2,))
    if result.cost is not None:
        screen.say("", "By cost. Each subset is better than all that cost less.")
        screen.table(*front_table(result, _SIZES_SHOWN, NAMES_SHOWN), left=(3,))
    if frequencies:
        ranked = sorted(frequencies.items(), key=lambda item: -item[1])
        common = [
            (name, share) for name, share in ranked if share >= 0.25 or name in result.features
        ]
        screen.say("", "How often each feature is chosen on resampled rows:")
        rows = [
            (name, f"{share:.0%}", "chosen" * (name in result.features)) for name, share in common
        ]
        screen.table(("feature", "share", ""), rows, left=(0, 2))
    _leaders(screen, result)
    screen.say()
    if len(marks) > 1 and result.parsimonious:
        screen.say(
            f"Smallest within {details(result).margin_name}: {listed(result.parsimonious.features)}"
        )
    screen.say(
        f"Chosen {size} of {len(result.mask)}{_costing(result)}: {listed(result.features)}",
        style="bold",
    )
    screen.say(
        f"Search score: {spell_score(result.score)} ({details(result).objective_name}), after "
        f"{counted(total_calls(result), 'call')} and {spell_seconds(result.seconds)}; stop reason: "
        f"{result.stop_reason}."
    )
    if explanation := sentences.two_scores(result):
        screen.say(explanation)
    honesty(screen, selection.estimate, result.notes, selection.about.target is not None)


def front_table(
    result: Result, most: int, most_names: int | None = None
) -> tuple[list[str], list[list[str]]]:
    count, costs = len(result.front), result.cost is not None
    shown = [result.front[at] for at in sentences.thinned(count, most, count - 1)]
    steps = sentences.changes([one.features for one in shown], most_names)
    rows = [
        [
            *[sentences.spell_cost(cost_or_size(one))] * costs,
            str(len(one.features)),
            spell_score(one.score),
            step,
        ]
        for one, step in zip(shown, steps, strict=True)
    ]
    return [*["cost"] * costs, "features", "score", "change"], rows


def _costing(chosen: Subset) -> str:
    return "" if chosen.cost is None else f", costing {sentences.spell_cost(chosen.cost)}"


def _leaders(screen: Screen, found: TopSubsets) -> None:
    if not found.top:
        return
    more = f" Here are {_LEADERS_SHOWN}; --json has them all." * (len(found.top) > _LEADERS_SHOWN)
    screen.say("", f"{top_subsets.heading(found)}. {top_subsets.weighting(found)}{more}")
    screen.table(*top_subsets.table(found, _LEADERS_SHOWN), left=(4,))
    screen.say("", "Inclusion: the weight of those subsets that have each feature.")
    screen.table(*top_subsets.inclusion(found))


def baseline(best: Baseline, objective: str, has_rows: bool) -> None:
    screen = Screen()
    _leaders(screen, best)
    screen.say()
    scored = f"{objective} {spell_score(best.score)}{_costing(best)}"
    screen.say(f"{title(best.proven)}, {scored}: {listed(best.features)}", style="bold")
    screen.say(top_subsets.examined(best))
    if not best.proven:
        screen.say(top_subsets.gap(best))
    if has_rows:
        screen.say(_SELECTED_BY)
    for note in best.notes:
        screen.say(f"Warning: {note}")


def model_summary(table: str | None) -> None:
    if table:
        Screen().say(
            "",
            table,
            "These p-values and intervals are optimistic: the same rows chose the features.",
        )


def honesty(
    screen: Screen, estimate: Estimate | None, notes: Sequence[str], has_rows: bool
) -> None:
    if estimate:
        screen.say(_SELECTED_BY)
        screen.say(estimate_line(estimate), style="bold")
    elif has_rows:
        screen.say(f"{_SELECTED_BY} For that, pass --test-size 0.2 or --outer-folds 5.")
    for note in notes:
        screen.say(f"Warning: {note}", style="yellow")
