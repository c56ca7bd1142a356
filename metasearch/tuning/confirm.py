"""Choosing each searcher's winner on fresh seeds."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

from metasearch.records.settings import SettingSpace
from metasearch.records.study import Study
from metasearch.records.study_state import problems_with_role
from metasearch.searchers import Searcher
from metasearch.tuning.cases import case_value
from metasearch.tuning.runner import Runner
from metasearch.tuning.sizing import HEATS, after_trials, seed_slots
from metasearch.tuning.spaces import searcher_of
from metasearch.tuning.surrogate import ranked

#: The share of the limits that is spent when this stage ends.
_SHARE = 0.65


def confirm(study: Study, runner: Runner) -> list[Searcher]:
    """The winners, best first. The best trial is a lucky one, so the few best meet again.

    Each heat has new seeds and fewer finalists, who are judged by all of their heats. A searcher
    without a finished trial has no winner.
    """
    sizes = after_trials(study.plan.economy, len(study.trials))
    groups = [_finalists(study, space, sizes.finalists, runner) for space in study.plan.spaces]
    groups = [group for group in groups if group]
    in_trials = {searcher_of(t.searcher, t.parameters): t.value for t in study.trials}
    values: dict[Searcher, list[float]] = {one: [] for group in groups for one in group}

    def standing(searcher: Searcher) -> tuple[float, float]:
        return fmean(values[searcher] or [0]), in_trials.get(searcher, math.inf)

    problems = problems_with_role(study, "tuning")
    slots = seed_slots(problems, sizes.confirmation_seeds) if len(values) > 1 else []
    ends = [int(share * len(slots) / len(problems)) * len(problems) for share, _ in HEATS]
    for (start, end), (_, kept) in zip(pairwise([0, *ends]), HEATS, strict=True):
        some = slots[start:end]
        for round_ in _meet(study, [one for group in groups for one in group], some, runner):
            for searcher, value in round_.items():
                values[searcher].append(value)
        groups = [sorted(group, key=standing)[:kept] for group in groups]
    return sorted((winner for [winner] in groups), key=standing)


def _finalists(study: Study, space: SettingSpace, count: int, runner: Runner) -> list[Searcher]:
    """The best few trials that have never failed, and the first: the searcher's defaults."""
    in_order = [
        (trial.number, searcher_of(space.searcher, trial.parameters))
        for trial in ranked(space, study.trials)
    ]
    sound = [(number, one) for number, one in in_order if not runner.has_failed(study, one)]
    return list(dict.fromkeys(one for _, one in sound[:count] + sorted(sound)[:1]))


def _meet(
    study: Study, finalists: Sequence[Searcher], slots: Sequence[tuple[int, int]], runner: Runner
) -> list[dict[Searcher, float]]:
    """Their values on each seed that all of them finished."""
    rounds = [
        {one: runner.case(study, one, problem, "confirm", index) for one in finalists}
        for problem, index in slots
    ]
    cases = [case for round_ in rounds for case in round_.values()]
    ran = runner.run("Confirming finalists", cases, _SHARE)
    return [
        {searcher: case_value(study, case, ran[case]) for searcher, case in round_.items()}
        for round_ in rounds
        if ran.keys() >= set(round_.values())
    ]
