"""A study's evidence in sentences and table cells, for the terminal, the page and the note."""

from collections.abc import Sequence

from metasearch.records.outcome import (
    BestSubset,
    ComparisonRow,
    Gain,
    Interval,
    Outcome,
    SettingChange,
)
from metasearch.records.rows import exported_row, label, labelled
from metasearch.records.study import Reference, Study, Trial
from metasearch.records.study_state import outcome_of
from metasearch.support.formatting import counted, spell_score, spell_seconds, spell_setting

COMPARISON_COLUMNS = ("method", "median score", "gap", "runs that hit", "calls needed")
TRIAL_COLUMNS = ("config", "trial", "median score", "trial value", "runs")
LEGEND = (
    "The gap is how far the median falls short of the last row. A run hits if it reaches that "
    "score; calls needed is the median of the calls that this took."
)
TRIAL_VALUE = (
    "A trial's value is what tuning minimises: it grows with a run's gap to the baseline, and with "
    "the calls taken to reach it."
)


def comparison_cells(study: Study, rows: Sequence[ComparisonRow]) -> list[tuple[str, ...]]:
    """Return the cells under `COMPARISON_COLUMNS`, for rows that `labelled` has named."""
    exported = label(study, exported_row(study))
    return [
        (
            f"{row.name} (exported)" if row.name == exported else row.name,
            spell_score(row.median),
            spell_score(row.gap),
            "-" if row.hit_share is None else f"{row.hit_share:.0%} of {row.runs}",
            "-" if row.calls_needed is None else f"{row.calls_needed:,}",
        )
        for row in rows
    ]


def comparison_caption(study: Study, problem: int | None = None) -> str:
    """Say what the scores are in one problem's comparison or, by default, in the overall one."""
    all_findings = outcome_of(study).findings
    budget = f"{counted(study.plan.budget, 'call')} a run"
    if problem is None and sum(not findings.held_out for findings in all_findings) > 1:
        return (
            f"All tuned problems, {budget}. Scores are gaps: 0 is the baseline, 1 a random subset."
        )
    reference = study.references[problem or 0]
    held_out = " (held out)" if reference.role == "held-out" else ""
    scores = f"{reference.objective}, {better_direction(reference)} is better"
    return f"{reference.name}{held_out}: {scores}; {budget}."


def better_direction(reference: Reference) -> str:
    return "lower" if reference.direction == "minimize" else "higher"


def baseline_name(baseline: BestSubset) -> str:
    return "optimum" if baseline.is_optimum else "best known"


def comparisons(study: Study) -> list[tuple[str, list[ComparisonRow]]]:
    """Return each problem's caption and rows, after the overall ones if several were tuned on."""
    outcome = outcome_of(study)
    several = sum(not findings.held_out for findings in outcome.findings) > 1
    tables = [
        (comparison_caption(study, n), findings.comparison)
        for n, findings in enumerate(outcome.findings)
    ]
    if several:
        tables.insert(0, (comparison_caption(study), outcome.comparison))
    return [(text, labelled(study, rows)) for text, rows in tables]


def trial_problem(study: Study) -> Reference:
    """Return the problem that the trials' curves show: the first stand-in, or else the first."""
    return next(
        (reference for reference in study.references if reference.role == "stand-in"),
        study.references[0],
    )


def notable_trials(study: Study) -> dict[str, Trial]:
    """Return each searcher's best trial that ran in full, then the labelled trials, by name."""
    best: dict[str, Trial] = {}
    finished = [trial for trial in study.trials if not trial.error]
    for trial in sorted(finished, key=lambda trial: (trial.raced_out, trial.value)):
        best.setdefault(f"best {trial.searcher} trial", trial)
    return best | {label(study, trial.label): trial for trial in finished if trial.label}


def trial_caption(study: Study) -> str:
    problem = trial_problem(study)
    return (
        f"{problem.name}: {problem.objective}, {better_direction(problem)} is better; the "
        f"{baseline_name(problem.baseline)} is {spell_score(problem.baseline.score)}. "
        "A best trial is partly a lucky one until fresh seeds confirm it."
    )


def trial_cells(study: Study) -> list[tuple[str, ...]]:
    """Return the cells under `TRIAL_COLUMNS`, a row for each notable trial."""
    return [
        (
            name,
            str(trial.number),
            spell_score(trial.curve.median[-1]),
            f"{trial.value:.2f}",
            f"{len(trial.case_values)}{' (raced out)' if trial.raced_out else ''}",
        )
        for name, trial in notable_trials(study).items()
    ]


def gain_line(gain: Gain, rival: str) -> str:
    """State a gain on `rival` in score, calls and trial value, each with its interval."""
    parts = []
    if score := gain.score:
        parts.append(
            f"score {_spell_interval(score, '.3g')}" if score.low or score.high else "equal scores"
        )
    parts += [
        f"calls saved {_spell_interval(gain.calls, ',.0f')}",
        f"trial value {_spell_interval(gain.value, '.2f')}",
    ]
    return f"Gain on {rival} (mean and 95% interval, {gain.pairs} pairs): {'; '.join(parts)}."


def gains_on_the_default(study: Study) -> list[str]:
    """State the best tuned config's gain on the tuned problems, and on each held-out one."""
    outcome = outcome_of(study)
    gains = {"the default": outcome.gain}
    gains |= {
        f"the default on {findings.problem}": findings.gain
        for findings in outcome.findings
        if findings.held_out
    }
    lines = [gain_line(gain, rival) for rival, gain in gains.items() if gain]
    return [f"The best tuned config. {line}" for line in lines]


def _spell_interval(interval: Interval, style: str) -> str:
    return f"{interval.mean:+{style}} ({interval.low:+{style}} to {interval.high:+{style}})"


def change_values(change: SettingChange) -> str:
    """Spell a setting's default and tuned values, as in "20 to 35"."""
    return f"{spell_setting(change.before)} to {spell_setting(change.after)}"


def change_line(change: SettingChange) -> str:
    """Spell a setting's change and what it gains."""
    return f"{change.parameter} {change_values(change)}: {_spell_interval(change.gain, '.2f')}"


def cost_line(outcome: Outcome) -> str:
    """Say what the study cost, and whether a limit cut it short."""
    cost = outcome.cost
    line = (
        f"Tuning cost {counted(cost.trials, 'trial')}, {counted(cost.runs, 'search', 'searches')}, "
        f"{counted(cost.calls, 'call')} and {spell_seconds(cost.seconds)}."
    )
    if outcome.cut_short:
        line += " A limit cut it short; run it again with a higher one to go on."
    return line
