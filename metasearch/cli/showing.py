"""What the commands print."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from metasearch.engine.result import Baseline, Result
from metasearch.records.selection import Estimate
from metasearch.records.study import Study
from metasearch.report import sentences
from metasearch.report.terminal import Screen
from metasearch.support.spelling import spell_count, spell_score, spell_seconds

if TYPE_CHECKING:
    from metasearch.workflow.task import Task

_SIZES_SHOWN = 12
_MOST_SUMMARY_CELLS = 5_000_000
_SELECTED_BY = "This score chose the subset, so it flatters it: expect less on new rows."


def study(finished: Study, config_path: str, commands: Sequence[str]) -> None:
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
            f"{_title(best.proven)}{where}, scoring {spell_score(best.score)}: "
            f"{_listed(best.features)}"
        )
    _honesty(screen, outcome.estimate, outcome.notes)
    screen.say(
        "",
        sentences.cost_line(outcome),
        f"Config: {config_path} ({sentences.config_line(outcome)})",
    )
    screen.say("", "Next:", *(f"  {command}" for command in commands))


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
        screen.say(
            f"Smallest within {result._margin_name}: {_listed(result.parsimonious.features)}"
        )
    screen.say(f"Chosen {size} of {len(result.mask)}: {_listed(result.features)}", style="bold")
    screen.say(
        f"Search score: {spell_score(result.score)} ({result._objective_name}), after "
        f"{result.calls:,} calls and {spell_seconds(result.seconds)}; stop reason: "
        f"{result.stop_reason}."
    )
    _honesty(screen, estimate, result.notes)


def baseline(best: Baseline, objective: str) -> None:
    screen = Screen()
    screen.say()
    screen.say(
        f"{_title(best.proven)}, {objective} {spell_score(best.score)}: {_listed(best.features)}",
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


def model_summary(task: "Task", result: Result, target: str) -> None:
    import pandas as pd

    from metasearch.data import encoding

    screen = Screen()
    design = encoding.encode(task.X[result.features], drop_first=True) if result.features else None
    if design is None or design.matrix.size > _MOST_SUMMARY_CELLS:
        return
    import statsmodels.api as sm

    X = pd.DataFrame(encoding.filled(design.matrix, design.fill_values()), columns=design.labels)
    X.insert(0, "(intercept)", 1.0, allow_duplicates=True)
    name = f"{target}={max(task.y)}" if task.classes else target
    y = pd.Series(task.y == max(task.y) if task.classes else task.y, name=name, dtype=float)
    weights = pd.Series(1.0 if task.weights is None else task.weights, index=y.index)
    X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
    if task.classes:
        model = sm.GLM(y, X, sm.families.Binomial(), var_weights=weights / weights.mean())
    else:
        model = sm.OLS(y, X) if task.weights is None else sm.WLS(y, X, weights)
    screen.say("", str(model.fit().summary()))
    screen.say("These p-values and intervals are optimistic: the same rows chose the features.")


def written(*paths: str | None) -> None:
    for path in filter(None, paths):
        Screen().say(f"Wrote {path}")


def _honesty(screen: Screen, estimate: Estimate | None, notes: Sequence[str]) -> None:
    if estimate:
        screen.say(_SELECTED_BY)
        screen.say(sentences.estimate_line(estimate), style="bold")
    else:
        screen.say(f"{_SELECTED_BY} For that, pass --test-size 0.2 or --outer-folds 5.")
    for note in notes:
        screen.say(f"Warning: {note}", style="yellow")


def _title(proven: bool) -> str:
    return "Proven optimum" if proven else "Best known subset"


def _listed(features: Sequence[str]) -> str:
    return ", ".join(features) or "no features"
