"""A study in sentences and table cells, as plain text for the terminal, the page and the note."""

import shlex
from collections.abc import Sequence

from metasearch.records.study import (
    BEST_TRIAL,
    TUNED,
    Best,
    Change,
    Gain,
    Interval,
    Outcome,
    Reference,
    Row,
    Study,
    Trial,
)
from metasearch.support.spelling import spell_score, spell_seconds

COLUMNS = ("method", "median score", "gap", "runs that hit", "calls needed")
TRIAL_COLUMNS = ("config", "trial", "searcher", "median score", "trial value", "runs")
LEGEND = (
    "The gap is how far the median falls short of the last row. A run hits if it reaches that "
    "score; calls needed is the median of the calls that this took."
)
TRIAL_VALUE = (
    "A trial's value is what tuning minimises: it grows with a run's gap to the baseline, and with "
    "the calls taken to reach it."
)


def headline(study: Study) -> str:
    if study.outcome:
        return verdict(study)
    done = len(study.trials)
    return (
        f"No verdict yet: {done} trial{'s' * (done != 1)} done, and no config confirmed. "
        "If the study is not running, the same tune command finishes it."
    )


def verdict(study: Study) -> str:
    """Did tuning help, by how much, and how far is it from the optimum?"""
    outcome = study._finished()
    tuned = next(row for row in outcome.comparison if row.name == TUNED)
    if outcome.gain and outcome.improved:
        opening = (
            f"Tuning helped: the tuned config {_advantage(outcome.gain)} than the default "
            "on average, and"
        )
    elif outcome.gain:
        opening = "No trial was shown to beat the default, so the default is exported; it"
    elif study.trials and not outcome.best_trial:
        opening = "Only the default was tried, so it is exported; it"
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
    shown = []
    if gain.score and gain.score.low > 0:
        shown.append(f"scores {spell_score(gain.score.mean)} better")
    if gain.calls.low > 0:
        shown.append(f"needs {gain.calls.mean:,.0f} fewer calls")
    return " and ".join(shown) or f"has a trial value {gain.value.mean:.2f} lower"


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
    held_out = " (held out)" if reference.role == "held-out" else ""
    scores = f"{reference.objective}, {better(reference)} is better"
    return f"{reference.name}{held_out}: {scores}; {budget}."


def better(reference: Reference) -> str:
    return "lower" if reference.direction == "minimize" else "higher"


def goal(baseline: Best) -> str:
    return "optimum" if baseline.proven else "best known"


def comparisons(study: Study) -> list[tuple[str, list[Row]]]:
    """Each problem's caption and rows, after the overall ones if several were tuned on."""
    outcome = study._finished()
    several = sum(not one.held_out for one in outcome.findings) > 1
    own = [(caption(study, n), one.comparison) for n, one in enumerate(outcome.findings)]
    return [(caption(study), outcome.comparison)] * several + own


def trial_problem(study: Study) -> Reference:
    """The problem that the trials' curves are of."""
    return next((one for one in study.references if one.role == "stand-in"), study.references[0])


def notable_trials(study: Study) -> dict[str, Trial]:
    """The best trial that ran in full, then the default's and the presets'."""
    best = min(study.trials, key=lambda trial: (trial.raced_out, trial.value), default=None)
    labelled = {trial.label: trial for trial in study.trials if trial.label}
    return {BEST_TRIAL: best} | labelled if best else {}


def trial_caption(study: Study) -> str:
    problem = trial_problem(study)
    return (
        f"{problem.name}: {problem.objective}, {better(problem)} is better; the "
        f"{goal(problem.baseline)} is {spell_score(problem.baseline.score)}. "
        "The best trial is partly a lucky one until fresh seeds confirm it."
    )


def trial_cells(study: Study) -> list[tuple[str, ...]]:
    return [
        (
            name,
            str(trial.number),
            trial.searcher,
            spell_score(trial.curve.median[-1]),
            f"{trial.value:.2f}",
            f"{len(trial.case_values)}{' (raced out)' * trial.raced_out}",
        )
        for name, trial in notable_trials(study).items()
    ]


def gain_line(gain: Gain, improved: bool) -> str:
    parts = []
    if score := gain.score:
        parts.append(f"score {_span(score, '.3g')}" if score.low or score.high else "equal scores")
    parts += [f"calls saved {_span(gain.calls, ',.0f')}", f"trial value {_span(gain.value, '.2f')}"]
    return (
        f"{'Tuned' if improved else 'Best trial'} against default (mean gain and 95% interval, "
        f"{gain.pairs} pairs): {'; '.join(parts)}."
    )


def _span(interval: Interval, style: str) -> str:
    return f"{interval.mean:+{style}} ({interval.low:+{style}} to {interval.high:+{style}})"


def setting(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def change_name(change: Change) -> str:
    return f"{change.parameter} {setting(change.before)} to {setting(change.after)}"


def change_line(change: Change) -> str:
    return f"{change_name(change)}: {_span(change.gain, '.2f')}"


def config_cells(outcome: Outcome) -> list[tuple[str, str]]:
    config = outcome.config
    values = {"searcher": config["searcher"], **config["parameters"], "budget": config["budget"]}
    return [(name, setting(value)) for name, value in values.items()]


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


def command(*words: object) -> str:
    """Quoted, so that a user's names stay text when it is pasted into a shell."""
    return shlex.join(["metasearch", *map(str, words)])


def reuse(study: Study, storage: str | None = None) -> str:
    where = ["--storage", storage] if storage else []
    export = command("export", study.name, *where, "--out", "config.json")
    return (
        f"{export}\n{command('select', 'TABLE', '--target', 'COLUMN', '--config', 'config.json')}"
    )
