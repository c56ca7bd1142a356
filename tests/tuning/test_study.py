import math
import time

import numpy as np
import optuna
import pandas as pd
import pytest
from helpers.tuning_problems import rugged
from scipy import stats
from sklearn.datasets import load_diabetes

import metasearch as ms
from metasearch.records.outcome import BestSubset
from metasearch.records.study import Reference
from metasearch.tuning.cases import CaseResult, run_value
from metasearch.tuning.summary import confidence_interval


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    storage = tmp_path_factory.mktemp("finished") / "studies.db"
    searchers = ["hill-climb", "genetic"]
    return ms.tune(rugged(), searchers=searchers, budget=150, trials=20, storage=storage), storage


def test_optuna_sees_the_trials_under_the_searchers_own_names(finished):
    study, storage = finished
    trials = optuna.load_study(study_name=study.name, storage=f"sqlite:///{storage}").trials
    assert [trial.value for trial in trials] == [trial.value for trial in study.trials]
    names = {name for trial in trials for name in trial.params}
    assert names >= {
        "searcher",
        "genetic.population_size",
        "genetic.crossover_probability",
        "genetic.mutation_probability",
        "genetic.p_mutate",
        "genetic.tournament_size",
        "hill-climb.p_mutate",
    }
    for name in names - {"searcher"}:
        assert len({trial.params["searcher"] for trial in trials if name in trial.params}) == 1
    assert [trial.label for trial in study.trials[:3]] == ["genetic", "hill-climb", None]
    assert ms.load_study(study.name, storage) == study


def test_a_raced_out_trial_never_passes_for_the_best(finished):
    trials = finished[0].trials
    assert any(trial.raced_out for trial in trials)
    for number, trial in enumerate(trials):
        rivals = [other.value for other in trials[:number] if other.searcher == trial.searcher]
        assert not trial.raced_out or trial.value > min(rivals)


def test_each_named_searcher_has_a_winner_and_the_default_is_only_a_row(finished):
    study = finished[0]
    rows = {row.name: row for row in study.comparison}
    assert set(rows) >= {
        "tuned",
        "tuned genetic",
        "genetic",
        "tuned hill-climb",
        "hill-climb",
        "default",
        "textbook GA",
        "textbook hill climb",
        "random",
        "forward",
        "all features",
        "best known",
    }
    assert rows["all features"].median == rugged()([True] * 24)
    assert study.outcome.improved == study.outcome.gain.is_clear
    assert {name: one.searcher.name for name, one in study.configs.items()} == {
        "genetic": "genetic",
        "hill-climb": "hill-climb",
    }
    assert study.config == next(iter(study.configs.values()))
    assert {trial.parameters["warm_start"] for trial in study.trials} == {"none"}
    for winner in study.outcome.winners:
        assert winner.parameters == study.trials[winner.trial].parameters
        assert winner.median == rows[f"tuned {winner.searcher}"].median
        assert winner.untuned_median == rows[winner.searcher].median
    assert study.baseline.score == pytest.approx(
        rugged()([f"x{k}" in study.baseline.features for k in range(24)])
    )
    assert all(row.gap >= 0 for row in study.comparison)


@pytest.mark.usefixtures("annealing_default")
def test_tuning_beats_the_default_where_the_default_is_wrong(storage):
    nearly_full = ms.Function(lambda mask: -mask.sum(), 200)
    study = ms.tune(nearly_full, searchers=["hill-climb"], budget=40, trials=15, storage=storage)
    rows = {row.name: row for row in study.comparison}
    assert study.outcome.improved and rows["tuned"].median < rows["default"].median
    assert study.outcome.gain.score.low > 0
    helped = {change.parameter for change in study.outcome.ablation if change.gain.low > 0}
    assert helped >= {"searcher", "initial_density"}
    assert ms.search(nearly_full, study.config, seed=12345).score < rows["default"].median


def test_among_runs_that_hit_the_earlier_is_better_and_any_miss_is_worse():
    reference = Reference(
        name="",
        role="tuning",
        objective="",
        direction="minimize",
        feature_names=[],
        baseline=BestSubset(score=5, features=[], proven=True),
        all_features=None,
        spread=10,
        tie=1e-9,
    )
    ends = [(10, 5.0), (100, 5.0), (1, 5.001), (1, 9.0), (1, math.inf)]
    values = [run_value(CaseResult([end], 100, 0, False, {}, {}), reference, 100) for end in ends]
    assert values == sorted(set(values)) and math.isfinite(values[-1])


@pytest.mark.usefixtures("annealing_default")
def test_one_run_that_passes_a_best_known_score_does_not_outweigh_five_poor_ones(storage):
    [reference] = ms.tune(rugged(width=200), budget=1010, trials=1, storage=storage).references
    best, gap = reference.baseline.score, reference.usual_gap

    def value(*gaps):
        runs = (CaseResult([(100, best + share * gap)], 100, 0, False, {}, {}) for share in gaps)
        return sum(run_value(run, reference, 100) for run in runs)

    assert gap > 0 and value(*[1] * 6) < value(-0.2, *[1.5] * 5)


def test_intervals_are_students():
    sample = np.random.default_rng(0).normal(size=9)
    found = confidence_interval(sample.tolist())
    assert (found.low, found.high) == pytest.approx(
        tuple(stats.ttest_1samp(sample, 0).confidence_interval())
    )


def test_a_reopened_study_tries_new_configs_and_equals_an_unbroken_one(tmp_path):
    settings = {"budget": 40, "searchers": ["hill-climb"]}
    ms.tune(rugged(), trials=3, storage=tmp_path / "a.db", **settings)
    resumed = ms.tune(rugged(), trials=16, storage=tmp_path / "a.db", **settings)
    unbroken = ms.tune(rugged(), trials=16, storage=tmp_path / "b.db", jobs=2, **settings)
    assert (resumed.trials, resumed.config) == (unbroken.trials, unbroken.config)
    assert len({str(trial.parameters) for trial in resumed.trials}) == 16


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"objective": rugged(1)}, "other data"),
        ({"max_features": 5}, "other constraints"),
        ({"budget": 6}, "budget of 5, not 6"),
        ({"seed": 1}, "seed 0, not 1"),
        ({"searchers": ["random"]}, "searchers"),
    ],
)
@pytest.mark.usefixtures("annealing_default")
def test_a_study_is_never_resumed_on_something_else(storage, change, message):
    settings = {"objective": rugged(), "budget": 5, "trials": 1, "storage": storage}
    first = ms.tune(**settings)
    with pytest.raises(ms.MetasearchError, match=message):
        ms.tune(**settings | change, study=first.name)
    assert ms.tune(**settings | change).name != first.name
    assert ms.load_study(first.name, storage) == first


def test_after_enumeration_trials_are_look_ups(storage):
    log = []
    study = ms.tune(rugged(width=8, log=log), budget=40, trials=4, storage=storage)
    assert study.baseline.proven and len(log) == 255 + 5  # Some are scored again, for noise.
    assert study.baseline.score == ms.exhaustive(rugged(width=8)).score
    log.clear()
    ms.tune(rugged(width=8, log=log), budget=40, trials=8, storage=storage)
    assert len(log) <= 5


@pytest.mark.parametrize(("cap", "budget"), [(60, None), (500, 100), (3000, None), (3000, 50)])
def test_a_cap_on_calls_covers_every_stage_and_leaves_a_config(storage, cap, budget):
    log = []
    study = ms.tune(rugged(log=log), budget=budget, max_calls=cap, storage=storage)
    assert len(log) <= study.outcome.cost.calls <= cap
    assert ms.search(rugged(), study.config).calls <= study.config.budget


def test_a_timeout_covers_every_stage_and_leaves_a_config(storage):
    log = []
    slow = ms.Function(
        lambda mask: log.append(time.sleep(0.01)) or mask @ np.cos(np.arange(30)), 30
    )
    study = ms.tune(slow, budget=40, trials=500, timeout=3, storage=storage)
    assert study.outcome.cut_short and len(log) <= 310
    assert study.config.budget == 40


@pytest.mark.usefixtures("annealing_default")
def test_one_config_for_several_problems_with_one_held_out(storage):
    diabetes = ms.OLS(*load_diabetes(return_X_y=True))
    study = ms.tune(
        {"wide": rugged(width=30), "diabetes": diabetes},
        held_out=[rugged(2)],
        budget=60,
        trials=6,
        storage=storage,
    )
    found = study.outcome.findings
    assert [(one.problem, one.held_out) for one in found] == [
        ("wide", False),
        ("diabetes", False),
        ("energy", True),
    ]
    assert study.config.tuned_on.problems == ("wide", "diabetes")
    assert found[1].baseline.proven and found[2].comparison[0].runs >= 3 and found[2].gain
    assert study.comparison[0].median == pytest.approx(
        np.mean([found[k].comparison[0].gap / study.references[k].spread for k in (0, 1)])
    )


def test_a_stand_in_takes_the_trials_and_the_real_objective_the_verdict(storage):
    offset = ms.Function(lambda mask: 1000 + rugged(1)._fn(mask), 24)
    study = ms.tune(rugged(), stand_in=offset, budget=30, trials=6, storage=storage)
    assert all(trial.curve.median[-1] > 500 for trial in study.trials)
    assert all(row.median < 500 for row in study.comparison)
    assert [one.problem for one in study.outcome.findings] == ["energy"]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"budget": 0}, "budget"),
        ({"trials": 0}, "trials"),
        ({"searchers": ["genetik"]}, "Did you mean 'genetic'"),
        ({"searchers": ["rfe"]}, "importances"),
        ({"timeout": 0}, "timeout"),
        ({"max_feature": 3}, "Did you mean 'max_features'"),
    ],
)
def test_mistakes_are_refused_before_anything_is_stored(storage, mistake, message):
    with pytest.raises(ms.MetasearchError, match=message):
        ms.tune(rugged(), storage=storage, **mistake)
    assert not storage.exists()


@pytest.mark.usefixtures("annealing_default")
def test_a_cut_short_extension_keeps_the_confirmed_config(storage):
    settings = {"budget": 40, "searchers": ["hill-climb"], "storage": storage}
    first = ms.tune(rugged(), trials=4, **settings)
    again = ms.tune(rugged(), trials=60, max_calls=2000, **settings)
    assert again.outcome == first.outcome == ms.load_study(first.name, storage).outcome
    assert first.best_trial_config.searcher.name == "hill-climb"


@pytest.mark.usefixtures("annealing_default")
def test_the_time_of_a_study_adds_up_over_its_commands(storage):
    pauses = [0.5]

    def slow_at_first(mask):
        time.sleep(pauses.pop() if pauses else 0)
        return mask.sum()

    objective = ms.Function(slow_at_first, 20)
    first = ms.tune(objective, budget=20, trials=3, storage=storage)
    longer = ms.tune(objective, budget=20, trials=4, storage=storage)
    assert longer.outcome.cost.seconds > first.outcome.cost.seconds > 0.5


@pytest.mark.usefixtures("annealing_default")
def test_a_study_without_trials_is_planned_anew(storage):
    starved = ms.tune(rugged(), max_calls=12, storage=storage)
    assert not starved.trials and starved.baseline.score <= rugged()([True] * 24)
    assert ms.tune(rugged(), trials=1, storage=storage).plan.budget > starved.plan.budget


def test_a_changed_function_cannot_use_the_scores_of_its_old_name(storage):
    ms.tune(ms.Function(np.sum, 20, name="mine"), budget=10, trials=1, storage=storage)
    with pytest.raises(ms.MetasearchError, match="new name"):
        ms.tune(ms.Function(np.mean, 20, name="mine"), budget=10, trials=1, storage=storage)


def test_failed_calls_are_reported(storage):
    holed = ms.Function(lambda mask: math.nan if mask[0] else -mask.sum(), 20)
    with pytest.warns(UserWarning, match="no finite score"):
        study = ms.tune(holed, budget=60, trials=1, storage=storage)
    assert "x0" not in study.baseline.features


WORTH = ms.Function(lambda mask: mask @ [5, 4, 3, 2], 4, "maximize", feature_names=list("abcd"))
TINY = {"searchers": ["hill-climb"], "budget": 5, "trials": 1}


def test_costs_in_a_series_go_by_name(tmp_path):
    costs = pd.Series({"d": 1, "c": 1, "b": 9, "a": 9})
    study = ms.tune(WORTH, costs=costs, max_cost=2, storage=tmp_path / "s.db", **TINY)
    assert study.baseline.features == ["c", "d"]


def test_a_cache_that_cannot_serve_is_warned_of(tmp_path):
    with pytest.warns(match="The cache has no effect"):
        ms.tune(WORTH, cache=tmp_path / "mine.db", storage=tmp_path / "s.db", **TINY)


def test_a_storage_that_would_keep_nothing_is_refused():
    with pytest.raises(ms.MetasearchError, match="must be a file"):
        ms.tune(WORTH, storage="sqlite:///:memory:", **TINY)
