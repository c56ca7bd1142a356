"""A search or a proof in the terminal."""

from collections.abc import Sequence

from metasearch.engine.result import Baseline, Result
from metasearch.records.selection import Estimate
from metasearch.report.subset_sentences import estimate_line, listed, title
from metasearch.report.terminal import Screen
from metasearch.support.spelling import spell_count, spell_score, spell_seconds

_SIZES_SHOWN = 12
_SELECTED_BY = "This score chose the subset, so it flatters it: expect less on new rows."


def search_result(
    result: Result, estimate: Estimate | None, frequencies: dict[str, float] | None
) -> None:
    screen, size = Screen(), len(result.features)
    marks = {size: "best"}
    if result.parsimonious and len(result.parsimonious.features) < size:
        marks[len(result.parsimonious.features)] = f"smallest within {result._margin_name}"
    smaller = [other for other in result.by_size if other <= size + 2]
    shown = sorted({*smaller[:: -(-len(smaller) // _SIZES_SHOWN)], *marks})
    screen.say("", "The best subset seen at each size (--json has them all):")
    rows = [(str(n), spell_score(result.by_size[n].score), marks.get(n, "")) for n in shown]
    screen.table(("features", "score", ""), rows, left=(2,))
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
    screen.say()
    if len(marks) > 1 and result.parsimonious:
        screen.say(f"Smallest within {result._margin_name}: {listed(result.parsimonious.features)}")
    screen.say(f"Chosen {size} of {len(result.mask)}: {listed(result.features)}", style="bold")
    screen.say(
        f"Search score: {spell_score(result.score)} ({result._objective_name}), after "
        f"{result.calls:,} calls and {spell_seconds(result.seconds)}; stop reason: "
        f"{result.stop_reason}."
    )
    honesty(screen, estimate, result.notes)


def baseline(best: Baseline, objective: str) -> None:
    screen = Screen()
    screen.say()
    screen.say(
        f"{title(best.proven)}, {objective} {spell_score(best.score)}: {listed(best.features)}",
        style="bold",
    )
    screen.say(
        f"Examined {spell_count(best.nodes)} subsets or branches in {spell_seconds(best.seconds)}."
    )
    if not best.proven:
        screen.say(
            f"This is not proven. No subset scores better than {spell_score(best.bound)}. "
            "More --effort, fewer columns or a lower --max-features may close the gap."
        )
    screen.say(_SELECTED_BY, *(f"Warning: {note}" for note in best.notes))


def model_summary(table: str | None) -> None:
    if table:
        Screen().say(
            "",
            table,
            "These p-values and intervals are optimistic: the same rows chose the features.",
        )


def honesty(screen: Screen, estimate: Estimate | None, notes: Sequence[str]) -> None:
    if estimate:
        screen.say(_SELECTED_BY)
        screen.say(estimate_line(estimate), style="bold")
    else:
        screen.say(f"{_SELECTED_BY} For that, pass --test-size 0.2 or --outer-folds 5.")
    for note in notes:
        screen.say(f"Warning: {note}", style="yellow")
