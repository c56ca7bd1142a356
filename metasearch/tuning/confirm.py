"""The confirmation: choosing each searcher's winner among its best trials, on fresh seeds."""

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
from metasearch.tuning.sizing import HEATS, seed_slots, sizes_after_trials
from metasearch.tuning.spaces import searcher_of
from metasearch.tuning.surrogate import rank_trials

#: This stage ends once the study has spent this share of its limits on time and calls.
_LIMIT_SHARE = 0.65


def confirm(study: Study, runner: Runner) -> list[Searcher]:
    """Return each searcher's winner, the best first.

    The best trial is partly a lucky one, so the few best meet again. Each heat has new seeds and
    fewer finalists, who are judged by all of their heats. A searcher without a finished trial has
    no winner.
    """
    sizes = sizes_after_trials(study.plan.economy, len(study.trials))
    groups = [_finalists(study, space, sizes.finalists, runner) for space in study.plan.spaces]
    groups = [group for group in groups if group]
    in_trials = {
        searcher_of(trial.searcher, trial.parameters): trial.value for trial in study.trials
    }
    values: dict[Searcher, list[float]] = {searcher: [] for group in groups for searcher in group}

    def standing(searcher: Searcher) -> tuple[float, float]:
        return fmean(values[searcher] or [0]), in_trials.get(searcher, math.inf)

    problems = problems_with_role(study, "tuning")
    slots = seed_slots(problems, sizes.confirmation_seeds) if len(values) > 1 else []
    ends = [int(share * len(slots) / len(problems)) * len(problems) for share, _ in HEATS]
    for (start, end), (_, kept) in zip(pairwise([0, *ends]), HEATS, strict=True):
        finalists = [searcher for group in groups for searcher in group]
        for round_ in _run_heat(study, finalists, slots[start:end], runner):
            for searcher, value in round_.items():
                values[searcher].append(value)
        groups = [sorted(group, key=standing)[:kept] for group in groups]
    return sorted((winner for [winner] in groups), key=standing)


def _finalists(study: Study, space: SettingSpace, count: int, runner: Runner) -> list[Searcher]:
    """Return the best few settings that never failed, and the first: the searcher's defaults."""
    in_order = [
        (trial.number, searcher_of(space.searcher, trial.parameters))
        for trial in rank_trials(space, study.trials)
    ]
    sound = [
        (number, searcher)
        for number, searcher in in_order
        if not runner.has_failed(study, searcher)
    ]
    return list(dict.fromkeys(searcher for _, searcher in sound[:count] + sorted(sound)[:1]))


def _run_heat(
    study: Study, finalists: Sequence[Searcher], slots: Sequence[tuple[int, int]], runner: Runner
) -> list[dict[Searcher, float]]:
    """Run the finalists, and return their values on each seed that all of them finished."""
    rounds = [
        {
            searcher: runner.case(study, searcher, problem, "confirm", index)
            for searcher in finalists
        }
        for problem, index in slots
    ]
    cases = [case for round_ in rounds for case in round_.values()]
    results = runner.run("Confirming finalists", cases, _LIMIT_SHARE)
    return [
        {searcher: case_value(study, case, results[case]) for searcher, case in round_.items()}
        for round_ in rounds
        if results.keys() >= set(round_.values())
    ]
