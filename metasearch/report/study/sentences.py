"""A study's evidence in sentences and table cells, for the terminal, the page and the note."""

from collections.abc import Sequence

from metasearch.records.outcome import Best, Change, Gain, Interval, Outcome, Row
from metasearch.records.rows import exported_row, label, labelled
from metasearch.records.study import Reference, Study, Trial
from metasearch.records.study_state import outcome_of
from metasearch.support.spelling import counted, spell_score, spell_seconds, spell_setting

COLUMNS = ("method", "median score", "gap", "runs that hit", "calls needed")
TRIAL_COLUMNS = ("config", "trial", "median score", "trial value", "runs")
LEGEND = (
    "The gap is how far the median falls short of the last row. A run hits if it reaches that "
    "score; calls needed is the median of the calls that this took."
)
TRIAL_VALUE = (
    "A trial's value is what tuning minimises: it grows with a run's gap to the baseline, and with "
    "the calls taken to reach it."
)


def cells(study: Study, rows: Sequence[Row]) -> list[tuple[str, ...]]:
    """Of labelled rows."""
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


def caption(study: Study, problem: int | None = None) -> str:
    """What a comparison table's scores are: the overall one's, or one problem's."""
    found = outcome_of(study).findings
    budget = f"{counted(study.plan.budget, 'call')} a run"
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
    return "optimum" if baseline.is_optimum else "best known"


def comparisons(study: Study) -> list[tuple[str, list[Row]]]:
    """Each problem's caption and rows, after the overall ones if several were tuned on."""
    outcome = outcome_of(study)
    several = sum(not one.held_out for one in outcome.findings) > 1
    tables = [(caption(study, n), one.comparison) for n, one in enumerate(outcome.findings)]
    if several:
        tables.insert(0, (caption(study), outcome.comparison))
    return [(text, labelled(study, rows)) for text, rows in tables]


def trial_problem(study: Study) -> Reference:
    """The problem that the trials' curves are of."""
    return next((one for one in study.references if one.role == "stand-in"), study.references[0])


def notable_trials(study: Study) -> dict[str, Trial]:
    """Each searcher's best trial that ran in full, and then those of known settings."""
    best: dict[str, Trial] = {}
    finished = [trial for trial in study.trials if not trial.error]
    for trial in sorted(finished, key=lambda trial: (trial.raced_out, trial.value)):
        best.setdefault(f"best {trial.searcher} trial", trial)
    return best | {label(study, trial.label): trial for trial in finished if trial.label}


def trial_caption(study: Study) -> str:
    problem = trial_problem(study)
    return (
        f"{problem.name}: {problem.objective}, {better(problem)} is better; the "
        f"{goal(problem.baseline)} is {spell_score(problem.baseline.score)}. "
        "A best trial is partly a lucky one until fresh seeds confirm it."
    )


def trial_cells(study: Study) -> list[tuple[str, ...]]:
    return [
        (
            name,
            str(trial.number),
            spell_score(trial.curve.median[-1]),
            f"{trial.value:.2f}",
            f"{len(trial.case_values)}{' (raced out)' * trial.raced_out}",
        )
        for name, trial in notable_trials(study).items()
    ]


def gain_line(gain: Gain, rival: str) -> str:
    parts = []
    if score := gain.score:
        parts.append(f"score {_span(score, '.3g')}" if score.low or score.high else "equal scores")
    parts += [f"calls saved {_span(gain.calls, ',.0f')}", f"trial value {_span(gain.value, '.2f')}"]
    return f"Gain on {rival} (mean and 95% interval, {gain.pairs} pairs): {'; '.join(parts)}."


def gains_on_the_default(study: Study) -> list[str]:
    """Of the best tuned config: on the problems that were tuned on, and on each held-out one."""
    outcome = outcome_of(study)
    gains = {"the default": outcome.gain}
    gains |= {f"the default on {one.problem}": one.gain for one in outcome.findings if one.held_out}
    lines = [gain_line(gain, rival) for rival, gain in gains.items() if gain]
    return [f"The best tuned config. {line}" for line in lines]


def _span(interval: Interval, style: str) -> str:
    return f"{interval.mean:+{style}} ({interval.low:+{style}} to {interval.high:+{style}})"


def change_values(change: Change) -> str:
    return f"{spell_setting(change.before)} to {spell_setting(change.after)}"


def change_line(change: Change) -> str:
    return f"{change.parameter} {change_values(change)}: {_span(change.gain, '.2f')}"


def cost_line(outcome: Outcome) -> str:
    cost = outcome.cost
    cut = " A limit cut it short; run it again with a higher one to go on." * outcome.cut_short
    return (
        f"Tuning cost {counted(cost.trials, 'trial')}, {counted(cost.runs, 'search', 'searches')}, "
        f"{counted(cost.calls, 'call')} and {spell_seconds(cost.seconds)}.{cut}"
    )
