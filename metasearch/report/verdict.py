"""A study's answer in a few sentences: the best searcher, and what tuning brought."""

from metasearch.records.study import TUNED, Gain, Interval, Outcome, Study, Winner
from metasearch.support.spelling import spell_score


def headline(study: Study) -> str:
    done, outcome = len(study.trials), study.outcome
    resume = "If the study is not running, the same tune command finishes it."
    if outcome is None:
        count = f"{done} trial{'s' * (done != 1)}"
        return f"No verdict yet: {count} done, and no config confirmed. {resume}"
    if not study._settled:
        return (
            f"Unfinished: {done} trials are done, but the result is still that of the first "
            f"{outcome.cost.trials}. {resume}"
        )
    return verdict(study)


def verdict(study: Study) -> str:
    """Which searcher won, how far is it from the optimum, and should it replace the default?"""
    outcome = study._finished()
    searcher = outcome.config["searcher"]
    if not outcome.winners and not outcome.improved:
        return f"No trial was shown to beat the default, so that is exported; it {_reach(outcome)}."
    subject = f"Of the searchers tuned, {searcher} is best: it" if len(outcome.winners) > 1 else ""
    return f"{subject or f'The best {searcher}'} {_reach(outcome)}. {_beside_default(outcome.gain)}"


def _reach(outcome: Outcome) -> str:
    tuned = next(row for row in outcome.comparison if row.name == TUNED)
    if tuned.gap is None or tuned.hit_share is None:
        return "was not measured"
    found = [one for one in outcome.findings if not one.held_out]
    proven = all(one.baseline.proven for one in found)
    goal = "the proven optimum" if proven else "the best known score"
    hits = f"reaches {goal} in {tuned.hit_share:.0%} of {tuned.runs} fresh runs"
    if len(found) > 1:
        return f"{hits} on {len(found)} problems"
    return f"{hits}, with a median gap of {spell_score(tuned.gap)}" if tuned.gap else hits


def _beside_default(gain: Gain | None) -> str:
    if gain is None:
        return "Too few runs finished to compare it with the shipped default."
    if gain.value.low > 0:
        return f"It beats the shipped default: on average it {_advantage(gain, 1)}."
    if gain.value.high < 0:
        return (
            f"The shipped default is better: on average it {_advantage(gain, -1)}. To use that, "
            "run select without a config."
        )
    return "No difference from the shipped default was shown."


def tuning_effect(winner: Winner, untuned: bool) -> str:
    if untuned:
        return "No trial was confirmed to beat its own defaults."
    if (gain := winner.gain) is None:
        return "Too few runs finished to compare it with its own defaults."
    if gain.value.low > 0:
        return f"Tuning helped: on average it {_advantage(gain, 1)} than its own defaults."
    if gain.value.high < 0:
        return f"Tuning did not help: with its own defaults it {_advantage(gain, -1)}."
    return "No difference from its own defaults was shown."


def _advantage(gain: Gain, sign: int) -> str:
    """What the better side does better."""

    def clear(interval: Interval) -> bool:
        return min(sign * interval.low, sign * interval.high) > 0

    shown = []
    if gain.score and clear(gain.score):
        shown.append(f"scores {spell_score(sign * gain.score.mean)} better")
    if clear(gain.calls):
        shown.append(f"needs {sign * gain.calls.mean:,.0f} fewer calls")
    return " and ".join(shown) or f"has a trial value {sign * gain.value.mean:.2f} lower"
