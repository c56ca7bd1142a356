"""A study's answer in sentences: what to run, and what tuning gained.

The terminal, the report, the dashboard's note and `print(study)` all open with these.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from metasearch.records.outcome import AFTER, DEFAULT, TUNED, ComparisonRow, Gain, tuned_row
from metasearch.records.rows import (
    UNTUNED,
    exported_row,
    kept_its_defaults,
    label,
    rivals,
    row_named,
    was_tried,
)
from metasearch.records.study_state import outcome_is_current, outcome_of, problems_with_role
from metasearch.support.formatting import counted, spell_score

if TYPE_CHECKING:
    from metasearch.records.study import Study

_NOUNS = {
    "genetic": "GA",
    "hill-climb": "hill climber",
    "anneal": "annealer",
    "bayesian": "Bayesian searcher",
    "linkage": "linkage learner",
}
_RESUME = "If the study is not running, the same tune command finishes it."


def sentences(study: "Study") -> list[str]:
    """Return the study's answer as short paragraphs, of which the first is the verdict."""
    done, outcome = counted(len(study.trials), "trial"), study.outcome
    if outcome is None and study.trials and all(trial.error for trial in study.trials):
        return [f"No verdict: every trial failed. The first raised {study.trials[0].error}"]
    if outcome is None:
        return [f"No verdict yet: {done} done, and no config confirmed. {_RESUME}"]
    paragraphs = [_verdict(study), *_held_out_sentences(study)]
    if outcome.winners:
        paragraphs += [
            _effect_of_tuning(study, name) for name in in_reading_order(study.plan.searchers)
        ]
    paragraphs += _rival_sentences(study)
    if not outcome_is_current(study):
        judged = f"the first {outcome.cost.trials}"
        paragraphs.insert(
            0, f"Unfinished: {done} done, but the result is that of {judged}. {_RESUME}"
        )
    return paragraphs


def in_reading_order(searchers: Sequence[str]) -> list[str]:
    """Sort searchers by name, but the GA and the hill climber first: tuning does most for them."""
    return sorted(searchers, key=lambda name: (name not in ("genetic", "hill-climb"), name))


def _subject(study: "Study", row: str) -> str:
    """Name a row as the subject of a sentence, such as "the tuned GA after rfe"."""
    method, after, warm_start = label(study, row).partition(AFTER)
    state, _, searcher = method.partition(" ")
    if state in (TUNED, UNTUNED):
        return f"the {state} {_NOUNS.get(searcher, searcher or 'config')}{after}{warm_start}"
    return "the default" if row == DEFAULT else f"the method “{row}”"


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]


def _verdict(study: "Study") -> str:
    """Say which config to run and how it does, or why there is no verdict."""
    outcome, row = outcome_of(study), exported_row(study)
    exported, default, gain = row_named(study, TUNED), row_named(study, DEFAULT), outcome.gain
    searcher, budget = outcome.config["searcher"], counted(study.plan.budget, "call")
    is_default = row == DEFAULT or not (outcome.winners or outcome.improved)
    subject = "the default" if is_default else _subject(study, row)
    for reference, findings in zip(study.references, outcome.findings, strict=False):
        if reference.baseline.given and not findings.baseline.given:
            return "No verdict: the given optimum was beaten, so runs stopped too early to compare."
    if not (is_default or was_tried(study, searcher)):
        return f"No verdict: the export is {subject}, which had no trial."
    if gain is None and not (is_default and exported.runs > 1 and not outcome.cut_short):
        return f"No verdict: too few runs finished to judge any config. The export is {subject}."
    if is_default:
        achievement = _achievement(study, exported)
        return f"{_why_run_the_default(study)} With {budget} the default {achievement}."
    assert gain
    subject += f" ({searcher})" if searcher in _NOUNS else ""
    if outcome.improved:
        advantage = _advantage(study, exported, default, gain)
        return f"Run {subject}, which beats the default. With {budget} it {advantage}."
    if (-gain).is_clear:
        return (
            f"The default is better than {subject}, which is exported. With {budget} the default "
            f"{_advantage(study, default, exported, -gain)}. To use it, run select without a "
            "config."
        )
    return (
        f"Run {subject}, or the default: neither is clearly better. With {budget} the exported "
        f"config {_achievement(study, exported)}."
    )


def _why_run_the_default(study: "Study") -> str:
    judged = study.trials[: outcome_of(study).cost.trials]
    if len({trial.searcher for trial in judged}) == len(judged):
        return "No verdict on tuning: no searcher had a second trial. Run the default."
    if outcome_of(study).cut_short:
        return "Run the default: tuning did not pay here before a limit cut the study short."
    return "Run the default: tuning did not pay here."


def _rival_sentences(study: "Study") -> list[str]:
    """Say which other rows are ahead of the exported config, and whether clearly so."""
    paragraphs = []
    for row in rivals(study):
        subject = _capitalised(_subject(study, row.name))
        if row.name in outcome_of(study).better_rows:
            advantage = _advantage(study, row, row_named(study, TUNED))
            paragraphs.append(f"{subject} does better than the exported config: it {advantage}.")
        else:
            paragraphs.append(f"{subject} is ahead in the comparison, but not by more than noise.")
    return paragraphs


def _held_out_sentences(study: "Study") -> list[str]:
    """Say how the exported config does on each held-out problem."""
    paragraphs = []
    for findings in outcome_of(study).findings:
        medians = {row.name: spell_score(row.median) for row in findings.comparison}
        if findings.held_out and exported_row(study) == DEFAULT:
            goal = "optimum" if findings.baseline.is_optimum else "best known"
            paragraphs.append(
                f"On {findings.problem}, which was held out, its median is {medians[DEFAULT]} and "
                f"the {goal} is {spell_score(findings.baseline.score)}."
            )
        elif findings.held_out and findings.gain:
            how = "is not clearly better or worse than"
            if findings.gain.is_clear or (-findings.gain).is_clear:
                how = "beats" if findings.gain.is_clear else "is worse than"
            paragraphs.append(
                f"On {findings.problem}, which was held out, the config {how} the default: their "
                f"medians are {medians[TUNED]} and {medians[DEFAULT]}."
            )
    return paragraphs


def _effect_of_tuning(study: "Study", searcher: str) -> str:
    """Say what tuning did for one searcher, against its own defaults."""
    outcome = outcome_of(study)
    noun = f"the {_NOUNS[searcher]}" if searcher in _NOUNS else f"the searcher {searcher}"
    winner = next((winner for winner in outcome.winners if winner.searcher == searcher), None)
    if winner is None:
        return f"{_capitalised(noun)} failed with all the settings that were tried."
    if not was_tried(study, searcher):
        return f"{_capitalised(noun)} is untried: it had no trial."
    if not study.plan.space(searcher).spans:
        return f"{_capitalised(noun)} has no free setting to tune."
    if kept_its_defaults(study, winner):
        trials = sum(trial.searcher == searcher for trial in study.trials[: outcome.cost.trials])
        if trials == 1:
            return f"{_capitalised(noun)} is not tuned: its only trial was of its defaults."
        return f"In {trials:,} trials, no settings beat the defaults of {noun}."
    tuned, untuned, gain = (
        row_named(study, tuned_row(searcher)),
        row_named(study, searcher),
        winner.gain,
    )
    subject = _capitalised(_subject(study, tuned.name))
    if not tuned.runs:
        return f"Too few runs finished to judge the tuning of {noun}."
    if any(trial.error and trial.label == searcher for trial in study.trials):
        return f"{subject} {_achievement(study, tuned)}; with its defaults it fails."
    if gain is None:
        return f"{subject} {_achievement(study, tuned)}; it has too few untuned runs to compare."
    if gain.is_clear:
        return f"{subject} {_advantage(study, tuned, untuned, gain, tuning=True)}."
    if (-gain).is_clear:
        return (
            f"Tuning did not help {noun}: untuned, it {_advantage(study, untuned, tuned, -gain)}."
        )
    how = (
        "behind untuned, but within noise"
        if _is_behind(tuned, untuned)
        else "not clearly better than untuned"
    )
    return f"{subject} {_achievement(study, tuned)}, {how}."


def _is_behind(row: ComparisonRow, other: ComparisonRow) -> bool:
    """Whether a row is behind in score or in hits. The calls needed say little."""
    return row.sort_key[:2] > other.sort_key[:2]


def _spell_goal(study: "Study") -> str:
    """Name the score that a run must reach to count as a hit."""
    tuned_on = [findings for findings in outcome_of(study).findings if not findings.held_out]
    if not all(findings.baseline.is_optimum for findings in tuned_on):
        return "the best known score"
    return (
        "the optimum"
        if any(findings.baseline.given for findings in tuned_on)
        else "the proven optimum"
    )


def _spell_median(study: "Study", row: ComparisonRow) -> str:
    if len(problems_with_role(study, "tuning")) > 1:
        return (
            "no score"
            if row.median is None
            else f"a median gap of {row.median:.2%} of a random subset's"
        )
    return f"a median score of {spell_score(row.median)}"


def _achievement(study: "Study", row: ComparisonRow) -> str:
    """Say what a row achieves, as the predicate of a sentence."""
    if row.gap == 0:
        return f"finds {_spell_goal(study)} in {row.hit_share:.0%} of runs"
    return f"has {_spell_median(study, row)}"


def _advantage(
    study: "Study",
    ahead: ComparisonRow,
    behind: ComparisonRow,
    gain: Gain | None = None,
    tuning: bool = False,
) -> str:
    """Say what one row does better than another, as the predicate of a sentence.

    With `tuning`, the other row is the same searcher before it was tuned.
    """
    parts, than = [], " than untuned" if tuning else ""
    hits, other_hits = ahead.hit_share or 0, behind.hit_share or 0
    if f"{hits:.0%}" != f"{other_hits:.0%}":
        change = f"{'up' if hits > other_hits else 'down'} from" if tuning else "against"
        parts.append(f"finds {_spell_goal(study)} in {hits:.0%} of runs, {change} {other_hits:.0%}")
    if tuning and parts and hits > other_hits and ahead.gap == 0:  # The share of hits says it all.
        return parts[0]
    if ahead.gap is not None and behind.gap is not None and ahead.gap != behind.gap:
        way = "better" if ahead.gap < behind.gap else "worse"
        apart, in_shares = abs(behind.gap - ahead.gap), len(problems_with_role(study, "tuning")) > 1
        amount = f"{100 * apart:.2f} points" if in_shares else spell_score(apart)
        parts.append(f"has {_spell_median(study, ahead)}, {amount} {way}{than}")
    elif ahead.calls_needed and (behind.calls_needed or 0) > ahead.calls_needed:
        calls = f"{counted(ahead.calls_needed, 'call')} instead of {behind.calls_needed:,}"
        parts.append(f"needs {calls}" if parts else f"finds {_spell_goal(study)} after {calls}")
    if not ahead.sort_key < behind.sort_key and gain and gain.score and gain.score.mean > 0:
        parts.append(f"scores {spell_score(gain.score.mean)} better{than} on average")
    return ", and ".join(parts) or f"gets closer to {_spell_goal(study)}{than} on average"
