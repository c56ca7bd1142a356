"""A study in sentences and table cells, as plain text for the terminal, the page and the note."""

import shlex
from collections.abc import Sequence

from metasearch.engine.wording import spell_score, spell_seconds
from metasearch.study import TUNED, Change, Estimate, Gain, Interval, Outcome, Row, Study

COLUMNS = ("method", "median score", "gap", "runs that hit", "calls needed")


def verdict(study: Study) -> str:
    """Did tuning help, by how much, and how far is it from the optimum?"""
    outcome = study._finished()
    tuned = next(row for row in outcome.comparison if row.name == TUNED)
    if outcome.gain and outcome.improved:
        opening = (
            f"Tuning helped: the tuned config {_advantage(outcome.gain)} than the default, and"
        )
    elif outcome.gain:
        opening = "No trial was shown to beat the default, so the default is exported; it"
    else:
        opening = "Too few runs finished to judge any trial, so the default is exported; it"
    if tuned.gap is None or tuned.hit_share is None:
        return f"{opening} was not measured."
    found = [one for one in outcome.findings if not one.held_out]
    goal = (
        "the proven optimum"
        if all(one.baseline.proven for one in found)
        else "the best known score"
    )
    hits = f"{opening} reaches {goal} in {tuned.hit_share:.0%} of {tuned.runs} fresh runs"
    if len(found) > 1:
        return f"{hits} on {len(found)} problems."
    return f"{hits}, with a median gap of {spell_score(tuned.gap)}." if tuned.gap else f"{hits}."


def _advantage(gain: Gain) -> str:
    if gain.score and gain.score.low > 0:
        return f"scores {spell_score(gain.score.mean)} better"
    if gain.calls.low > 0:
        return f"needs {gain.calls.mean:,.0f} fewer calls"
    return f"has a trial value {gain.value.mean:.2f} lower"


def cells(rows: Sequence[Row]) -> list[tuple[str, ...]]:
    return [
        (
            row.name,
            spell_score(row.median),
            spell_score(row.gap),
            "-" if row.hit_share is None else f"{row.hit_share:.0%} of {row.runs}",
            "-" if row.calls_needed is None else f"{row.calls_needed:,}",
        )
        for row in rows
    ]


def caption(study: Study, problem: int | None = None) -> str:
    """What a comparison table's scores are: the overall one's, or one problem's."""
    found = study._finished().findings
    budget = f"{study.plan.budget:,} calls a run"
    if problem is None and sum(not one.held_out for one in found) > 1:
        return (
            f"All tuned problems, {budget}. Scores are gaps: 0 is the baseline, 1 a random subset."
        )
    reference = study.references[problem or 0]
    better = "lower" if reference.direction == "minimize" else "higher"
    held_out = " (held out)" if reference.role == "held-out" else ""
    return f"{reference.name}{held_out}: {reference.objective}, {better} is better; {budget}."


def gain_line(gain: Gain, improved: bool) -> str:
    parts = [f"score {_span(gain.score, '.3g')}"] if gain.score else []
    parts += [f"calls saved {_span(gain.calls, ',.0f')}", f"trial value {_span(gain.value, '.2f')}"]
    return (
        f"{'Tuned' if improved else 'Best trial'} against default (mean gain and 95% interval, "
        f"{gain.pairs} pairs): {'; '.join(parts)}."
    )


def _span(interval: Interval, style: str) -> str:
    return f"{interval.mean:+{style}} ({interval.low:+{style}} to {interval.high:+{style}})"


def setting(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def change_line(change: Change) -> str:
    move = f"{setting(change.before)} to {setting(change.after)}"
    return f"{change.parameter} {move}: {_span(change.gain, '.2f')}"


def config_line(outcome: Outcome) -> str:
    settings = (f"{name}={setting(value)}" for name, value in outcome.config["parameters"].items())
    return f"{outcome.config['searcher']} with {', '.join(settings)}"


def cost_line(outcome: Outcome) -> str:
    cost = outcome.cost
    cut = " A limit cut it short; run it again with a higher one to go on." * outcome.cut_short
    return (
        f"Tuning cost {cost.trials} trials ({cost.raced_out} raced out), {cost.runs:,} searches, "
        f"{cost.calls:,} calls and {spell_seconds(cost.seconds)}.{cut}"
    )


def estimate_line(estimate: Estimate) -> str:
    error = (
        f" (standard error {spell_score(estimate.standard_error)})"
        if estimate.standard_error
        else ""
    )
    return (
        f"Held-out {estimate.metric} ({estimate.method}): {spell_score(estimate.selected)}{error} "
        f"with the chosen features, {spell_score(estimate.all_features)} with all features."
    )


def command(*words: object) -> str:
    """Quoted, so that a user's names stay text when it is pasted into a shell."""
    return shlex.join(["metasearch", *map(str, words)])
