"""A study's figures, worked out again from its searches."""

import math
import re
from statistics import median

import numpy as np
import pytest
from helpers.tuning_problems import rugged

import metasearch as ms
from metasearch.engine.problem import Problem
from metasearch.support.progress import Progress
from metasearch.tuning import sizing
from metasearch.tuning.baseline import Probe
from metasearch.tuning.cases import seed_for
from metasearch.tuning.plan import make_plan
from metasearch.tuning.request import ProblemEntry, Request

BUDGET = 40


@pytest.mark.parametrize("direction", ["minimize", "maximize"])
def test_trial_values_and_the_comparison_follow_from_plain_searches(storage, direction):
    energy = rugged(width=9)
    objective = ms.Function(lambda mask: energy(mask) + 100, 9, direction)
    study = ms.tune(objective, searchers=["hill-climb"], budget=BUDGET, trials=40, storage=storage)
    best = ms.exhaustive(objective).score

    def runs(stage, count):
        """The gap of each, and the calls that it took to close it."""
        for index in range(count):
            ran = ms.search(objective, "hill-climb", budget=BUDGET, seed=seed_for(0, stage, index))
            yield abs(ran.score - best), ran.trace[-1][0] if ran.score == best else math.inf

    unit, values = 0.003 * study.references[0].spread, study.trials[0].case_values
    assert values == pytest.approx(
        [
            math.asinh(gap / unit) + 0.5 * min(calls, BUDGET) / BUDGET
            for gap, calls in runs("trial", len(values))
        ]
    )
    [row] = (row for row in study.comparison if row.name == "hill-climb")
    gaps, calls = zip(*runs("report", row.runs), strict=True)
    assert 0 < row.hit_share == gaps.count(0) / row.runs < 1
    assert row.gap == pytest.approx(median(gaps))
    assert (row.calls_needed or math.inf) == sorted(calls)[row.runs // 2]


def test_an_enumeration_is_charged_and_a_finished_study_runs_nothing_more(storage, monkeypatch):
    log = []
    objective, settings = rugged(width=6, log=log), {"budget": 20, "storage": storage}
    study = ms.tune(objective, trials=4, **settings)
    assert study.baseline.proven and study.plan.baseline_calls >= 2**6 - 1
    assert len(log) < 2**6 + 10
    assert len(ms.tune(objective, trials=5, **settings).trials) == 5
    monkeypatch.delattr("metasearch.tuning.study.confirm")
    assert len(ms.tune(objective, trials=5, **settings).trials) == 5


def test_only_a_function_is_spared_the_subset_of_all_features(storage):
    X = np.random.default_rng(0).normal(size=(50, 7))
    model = ms.OLS(X[:, 1:], X[:, 0])
    for objective, expected in (model, model([True] * 6)), (ms.Function(model, 6), None):
        study = ms.tune(objective, max_features=2, budget=5, trials=1, storage=storage)
        assert study.references[0].all_features == expected


def planned(seconds_per_call, slots, **settings):
    """The calls and seconds that a study announces."""
    said = []
    progress = Progress()
    progress.note = said.append
    entries = [ProblemEntry("p", "tuning", Problem(rugged(width=40)))]
    request = Request(entries, "", progress=progress, **settings)
    make_plan(request, "s", [Probe({}, seconds_per_call)], slots)
    calls, time, unit = re.search(r"some ([\d,]+) calls and ([\d.]+) (\w+)", said[-1]).groups()
    return int(calls.replace(",", "")), float(time) * {"s": 1, "minutes": 60}[unit]


@pytest.mark.parametrize("slots", [1, 4])
@pytest.mark.parametrize("timeout", [None, 60])
def test_an_open_study_is_sized_to_its_time(slots, timeout):
    calls, seconds = planned(0.003, slots, timeout=timeout)
    allowed = timeout or sizing.TARGET_SECONDS
    assert allowed / 3 < calls * 0.003 / slots < allowed
    assert seconds == pytest.approx(calls * 0.003 / slots, rel=0.3)


def test_the_estimate_counts_the_trials_of_an_objective_that_costs_nothing():
    assert planned(1e-9, 1, budget=1, trials=2000)[1] > 2000 * sizing.SECONDS_PER_TRIAL


def test_the_expected_runs_are_near_the_real_ones(storage):
    study = ms.tune(rugged(), budget=30, trials=30, storage=storage)
    expected = planned(1e-9, 1, budget=30, trials=30)[0] / 30
    assert study.outcome.cost.runs == pytest.approx(expected, rel=0.25)
