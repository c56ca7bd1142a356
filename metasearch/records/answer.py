"""A study's answer in sentences: what to run, and what tuning gained.

The terminal, the report, the dashboard's note and `print(study)` all open with these.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from metasearch.records.outcome import AFTER, DEFAULT, TUNED, Gain, Row, tuned_row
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
from metasearch.support.spelling import counted, spell_score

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
    """Short paragraphs, of which the first is the verdict."""
    done, outcome = counted(len(study.trials), "trial"), study.outcome
    if outcome is None and study.trials and all(trial.error for trial in study.trials):
        return [f"No verdict: every trial failed. The first raised {study.trials[0].error}"]
    if outcome is None:
        return [f"No verdict yet: {done} done, and no config confirmed. {_RESUME}"]
    said = [_verdict(study), *_held_out(study)]
    if outcome.winners:
        said += [_effect_of_tuning(study, name) for name in in_reading_order(study.plan.searchers)]
    said += _about_rivals(study)
    if not outcome_is_current(study):
        judged = f"the first {outcome.cost.trials}"
        said.insert(0, f"Unfinished: {done} done, but the result is that of {judged}. {_RESUME}")
    return said


def in_reading_order(searchers: Sequence[str]) -> list[str]:
    """The GA and the hill climber first, as tuning does most for them."""
    return sorted(searchers, key=lambda name: (name not in ("genetic", "hill-climb"), name))


def _subject(study: "Study", row: str) -> str:
    """Such as "the tuned GA after rfe"."""
    own, after, warm_start = label(study, row).partition(AFTER)
    state, _, searcher = own.partition(" ")
    if state in (TUNED, UNTUNED):
        return f"the {state} {_NOUNS.get(searcher, searcher or 'config')}{after}{warm_start}"
    return "the default" if row == DEFAULT else f"the method “{row}”"


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]


def _verdict(study: "Study") -> str:
    outcome, row = outcome_of(study), exported_row(study)
    own, default, gain = row_named(study, TUNED), row_named(study, DEFAULT), outcome.gain
    searcher, budget = outcome.config["searcher"], counted(study.plan.budget, "call")
    is_default = row == DEFAULT or not (outcome.winners or outcome.improved)
    subject = "the default" if is_default else _subject(study, row)
    for reference, found in zip(study.references, outcome.findings, strict=False):
        if reference.baseline.given and not found.baseline.given:
            return "No verdict: the given optimum was beaten, so runs stopped too early to compare."
    if not (is_default or was_tried(study, searcher)):
        return f"No verdict: the export is {subject}, which had no trial."
    if gain is None and not (is_default and own.runs > 1 and not outcome.cut_short):
        return f"No verdict: too few runs finished to judge any config. The export is {subject}."
    if is_default:
        return f"{_why_the_default(study)} With {budget} the default {_standing(study, own)}."
    assert gain
    subject += f" ({searcher})" if searcher in _NOUNS else ""
    if outcome.improved:
        lead = _lead(study, own, default, gain)
        return f"Run {subject}, which beats the default. With {budget} it {lead}."
    if (-gain).is_clear:
        return (
            f"The default is better than {subject}, which is exported. With {budget} the default "
            f"{_lead(study, default, own, -gain)}. To use it, run select without a config."
        )
    return (
        f"Run {subject}, or the default: neither is clearly better. With {budget} the exported "
        f"config {_standing(study, own)}."
    )


def _why_the_default(study: "Study") -> str:
    judged = study.trials[: outcome_of(study).cost.trials]
    if len({trial.searcher for trial in judged}) == len(judged):
        return "No verdict on tuning: no searcher had a second trial. Run the default."
    if outcome_of(study).cut_short:
        return "Run the default: tuning did not pay here before a limit cut the study short."
    return "Run the default: tuning did not pay here."


def _about_rivals(study: "Study") -> list[str]:
    said = []
    for row in rivals(study):
        subject = _capitalised(_subject(study, row.name))
        if row.name in outcome_of(study).better_rows:
            lead = _lead(study, row, row_named(study, TUNED))
            said.append(f"{subject} does better than the exported config: it {lead}.")
        else:
            said.append(f"{subject} is ahead in the comparison, but not by more than noise.")
    return said


def _held_out(study: "Study") -> list[str]:
    said = []
    for found in outcome_of(study).findings:
        medians = {row.name: spell_score(row.median) for row in found.comparison}
        if found.held_out and exported_row(study) == DEFAULT:
            goal = "optimum" if found.baseline.is_optimum else "best known"
            said.append(
                f"On {found.problem}, which was held out, its median is {medians[DEFAULT]} and "
                f"the {goal} is {spell_score(found.baseline.score)}."
            )
        elif found.held_out and found.gain:
            how = "is not clearly better or worse than"
            if found.gain.is_clear or (-found.gain).is_clear:
                how = "beats" if found.gain.is_clear else "is worse than"
            said.append(
                f"On {found.problem}, which was held out, the config {how} the default: their "
                f"medians are {medians[TUNED]} and {medians[DEFAULT]}."
            )
    return said


def _effect_of_tuning(study: "Study", searcher: str) -> str:
    outcome = outcome_of(study)
    noun = f"the {_NOUNS[searcher]}" if searcher in _NOUNS else f"the searcher {searcher}"
    winner = next((one for one in outcome.winners if one.searcher == searcher), None)
    if winner is None:
        return f"{_capitalised(noun)} failed with all the settings that were tried."
    if not was_tried(study, searcher):
        return f"{_capitalised(noun)} is untried: it had no trial."
    if not study.plan.space(searcher).spans:
        return f"{_capitalised(noun)} has no free setting to tune."
    if kept_its_defaults(study, winner):
        trials = sum(one.searcher == searcher for one in study.trials[: outcome.cost.trials])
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
    if any(one.error and one.label == searcher for one in study.trials):
        return f"{subject} {_standing(study, tuned)}; with its defaults it fails."
    if gain is None:
        return f"{subject} {_standing(study, tuned)}; it has too few untuned runs to compare."
    if gain.is_clear:
        return f"{subject} {_lead(study, tuned, untuned, gain, tuning=True)}."
    if (-gain).is_clear:
        return f"Tuning did not help {noun}: untuned, it {_lead(study, untuned, tuned, -gain)}."
    how = (
        "behind untuned, but within noise"
        if _is_behind(tuned, untuned)
        else "not clearly better than untuned"
    )
    return f"{subject} {_standing(study, tuned)}, {how}."


def _is_behind(row: Row, other: Row) -> bool:
    """In score or hits; the calls needed say little."""
    return row.place[:2] > other.place[:2]


def _goal(study: "Study") -> str:
    tuned_on = [found for found in outcome_of(study).findings if not found.held_out]
    if not all(found.baseline.is_optimum for found in tuned_on):
        return "the best known score"
    return (
        "the optimum" if any(found.baseline.given for found in tuned_on) else "the proven optimum"
    )


def _median(study: "Study", row: Row) -> str:
    if len(problems_with_role(study, "tuning")) > 1:
        return (
            "no score"
            if row.median is None
            else f"a median gap of {row.median:.2%} of a random subset's"
        )
    return f"a median score of {spell_score(row.median)}"


def _standing(study: "Study", row: Row) -> str:
    """What a row achieves, to follow its subject."""
    if row.gap == 0:
        return f"finds {_goal(study)} in {row.hit_share:.0%} of runs"
    return f"has {_median(study, row)}"


def _lead(
    study: "Study", ahead: Row, behind: Row, gain: Gain | None = None, tuning: bool = False
) -> str:
    """What one row does better than another, to follow its subject.

    With `tuning`, the other row is the same searcher before it was tuned.
    """
    parts, than = [], " than untuned" if tuning else ""
    hits, other_hits = ahead.hit_share or 0, behind.hit_share or 0
    if f"{hits:.0%}" != f"{other_hits:.0%}":
        change = f"{'up' if hits > other_hits else 'down'} from" if tuning else "against"
        parts.append(f"finds {_goal(study)} in {hits:.0%} of runs, {change} {other_hits:.0%}")
    if tuning and parts and hits > other_hits and ahead.gap == 0:  # The share of hits says it all.
        return parts[0]
    if ahead.gap is not None and behind.gap is not None and ahead.gap != behind.gap:
        way = "better" if ahead.gap < behind.gap else "worse"
        change = f"{spell_score(abs(behind.gap - ahead.gap))} {way}{than}"
        parts.append(f"has {_median(study, ahead)}, {change}")
    elif ahead.calls_needed and (behind.calls_needed or 0) > ahead.calls_needed:
        calls = f"{counted(ahead.calls_needed, 'call')} instead of {behind.calls_needed:,}"
        parts.append(f"needs {calls}" if parts else f"finds {_goal(study)} after {calls}")
    if not ahead.place < behind.place and gain and gain.score and gain.score.mean > 0:
        parts.append(f"scores {spell_score(gain.score.mean)} better{than} on average")
    return ", and ".join(parts) or f"gets closer to {_goal(study)}{than} on average"
