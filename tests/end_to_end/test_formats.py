"""Files written by each format version open whole. A fixture is never rewritten."""

import json
import pickle
import shutil

import optuna
import pytest
from helpers.stored import FIXTURES, function, regression, table
from sklearn.base import clone

import metasearch as ms
from metasearch.cli.stored import export
from metasearch.report.study.page import study_page


@pytest.fixture
def copies(tmp_path):
    return shutil.copytree(FIXTURES, tmp_path / "fixtures")


def test_config_version_1(copies):
    config = ms.Config.load(copies / "config-1.json")
    stored = json.loads((copies / "config-1.json").read_text())
    assert config.to_dict()["parameters"].items() >= stored["parameters"].items()
    assert ms.search(regression(), config).calls <= config.budget == 40


@pytest.mark.parametrize(
    ("name", "objective"), [("regression", regression()), ("function", function([]))]
)
def test_study_version_1_is_read_reported_and_resumed(copies, name, objective):
    storage = copies / "studies-1.db"
    study = ms.load_study(name, storage)
    assert len(study.trials) == 5 and study.baseline.proven and study.config.budget == 40
    assert study.baseline.features == ms.exhaustive(objective).features
    assert study.comparison[0].name == "tuned" and name in study_page(study)
    resumed = ms.tune(objective, trials=6, study=name, storage=storage)
    assert resumed.trials[:5] == study.trials and len(resumed.trials) == 6
    assert sorted(resumed.configs) == study.plan.searchers
    assert ms.load_study(name, storage) == resumed


def test_study_version_1_exports_the_config_that_it_did(copies, tmp_path):
    exported = json.loads((copies / "config-1.json").read_text())
    export(exported["tuned_on"]["study"], str(tmp_path / "c.json"), str(copies / "studies-1.db"))
    assert json.loads((tmp_path / "c.json").read_text()) == exported


def test_study_version_2_is_read_reported_and_resumed(copies):
    storage = copies / "studies-2.db"
    study = ms.load_study("steered", storage)
    assert len(study.trials) == 6 and study.baseline.proven
    assert study.configs["genetic"].searcher.crossover == "two-point"
    assert "population_size" in study_page(study) and "hill-climb" in study.configs
    resumed = ms.tune(regression(), trials=9, study="steered", storage=storage)
    assert resumed.trials[:6] == study.trials and len(resumed.trials) == 9
    assert all(t.parameters.get("population_size", 8) in range(8, 13) for t in resumed.trials)


@pytest.mark.parametrize(("version", "name"), [(1, "regression"), (2, "steered"), (3, "open")])
def test_a_resumed_study_exports_the_same_and_has_one_searcher_to_a_parameter(
    copies, version, name
):
    storage = copies / f"studies-{version}.db"
    study = ms.load_study(name, storage)
    assert ms.tune(regression(), study=name, storage=storage).config == study.config
    longer = ms.tune(regression(), trials=len(study.trials) + 2, study=name, storage=storage)
    read = optuna.load_study(study_name=name, storage=f"sqlite:///{storage}").trials
    for theirs, ours in zip(read, longer.trials, strict=True):
        assert theirs.value == ours.value and len(theirs.params) > 5
        assert all(key.startswith((ours.searcher, "searcher")) for key in theirs.params)
    optuna.create_study().add_trials(read)  # As the dashboard's Rename does.


def test_study_version_3_is_read_and_reported(copies):
    study = ms.load_study("open", copies / "studies-3.db")
    assert study.config.searcher == ms.Anneal(warm_start="rfe") and len(study.configs) == 3
    assert str(study).startswith("Run the default") and "population_size" in study_page(study)
    failed = ms.load_study("failing", copies / "studies-3.db")
    assert sum(bool(trial.error) for trial in failed.trials) == 1 and "Error" in study_page(failed)


@pytest.mark.filterwarnings("ignore")
def test_estimators_pickled_by_the_second_release_predict_and_refit():
    X, y = table()
    stored = pickle.loads((FIXTURES / "estimators-39369a4.pickle").read_bytes())
    assert len(stored) == 3
    for estimator, method, expected in stored:
        assert getattr(estimator, method)(X) == pytest.approx(expected)
        assert repr(vars(estimator)) and clone(estimator).fit(X, y > 20).support_.any()


def test_score_cache_version_1(copies):
    calls = []
    best = ms.exhaustive(function(calls), cache=copies / "scores-1.db")
    assert (best.score, calls) == (-4.5, [])


@pytest.mark.filterwarnings("ignore")
def test_selectors_pickled_by_the_first_release_transform_and_refit():
    X, y = table()
    selectors = pickle.loads((FIXTURES / "selectors-0.1.0.pickle").read_bytes())
    assert len(selectors) == 10
    for selector in selectors:
        stored = selector.result_
        assert (selector.transform(X) == X[:, stored.mask]).all()
        assert "sizes" in ms.figures(stored) and stored._repr_html_() and repr(selector)
        if selector.config != ms.CMAES():  # Its path depends on the BLAS.
            assert clone(selector).fit(X, y).result_.features == stored.features
            assert selector.fit(X, y).result_.proposals == stored.proposals
