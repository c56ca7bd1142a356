"""Files written by each format version open whole. A fixture is never rewritten."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

import metasearch as ms
from metasearch.cli.stored import export
from metasearch.report.page import study_page

FIXTURES = Path(__file__).with_name("fixtures")


def function(calls):
    def weighted(mask):
        calls.append(1)
        return (np.arange(7) - 2.5) @ mask

    return ms.Function(weighted, 7, name="weighted")


def table():
    X = np.arange(60)[:, None] ** 2 % (np.arange(14) + 11)
    return X, X[:, 1] + 2 * X[:, 4] + np.arange(60) % 3


def regression():
    return ms.OLS(*table())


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
