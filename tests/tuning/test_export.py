"""Which config a study exports, and that its sentences agree."""

import numpy as np
import pytest
from helpers.tuning_problems import rugged

import metasearch as ms
from metasearch.cli.stored import export
from metasearch.records.outcome import Gain, Interval
from metasearch.tuning import runner
from metasearch.tuning.cases import CaseResult

DEFAULT = ms.Anneal(warm_start="rfe")


def easy():
    """Three clear features, which the default's rfe finds in a few calls."""
    X = np.random.default_rng(0).normal(size=(200, 41))
    return ms.OLS(X[:, 1:], X[:, 1:4].sum(axis=1) + X[:, 0] / 5, "ebic")


def test_where_nothing_beats_the_default_that_is_exported(storage, tmp_path):
    study = ms.tune(easy(), budget=40, trials=9, storage=storage)
    assert study.config.searcher == DEFAULT and not study.outcome.improved
    assert str(study).startswith("Run the default: tuning did not pay here.")
    rows = {row.name: row for row in study.comparison}
    assert rows["tuned"].curve == rows["default"].curve
    for name, config in study.configs.items():
        export(study.name, str(tmp_path / "c.json"), str(storage), searcher=name)
        assert ms.Config.load(tmp_path / "c.json") == config
        assert (config.searcher.name, config.searcher.warm_start) == (name, "none")
    assert len(study.configs) == 3 and study.best_trial_config == next(iter(study.configs.values()))


def test_a_named_searcher_is_exported_even_so_and_the_answer_warns(storage):
    study = ms.tune(easy(), searchers=["genetic"], budget=40, trials=9, storage=storage)
    assert study.config == study.configs["genetic"]
    assert str(study).startswith("The default is better than")
    resumed = ms.tune(easy(), trials=10, storage=storage, study=study.name)
    assert resumed.config.searcher.name == "genetic"


@pytest.mark.usefixtures("annealing_default")
def test_a_real_gain_is_exported(storage):
    nearly_full = ms.Function(lambda mask: -mask.sum(), 200)
    study = ms.tune(nearly_full, budget=40, trials=15, storage=storage)
    assert study.outcome.improved and "which beats the default" in str(study).splitlines()[0]
    for seed in range(5):
        default = ms.search(nearly_full, budget=40, seed=seed)
        assert ms.search(nearly_full, study.config, seed=seed).score < default.score


def scripted(monkeypatch, loss_of):
    """Each run ends at `loss_of(searcher, index)`; the index counts the comparison's seeds."""
    indices = {runner.seed_for(0, "report", index): index for index in range(100)}

    def run_case(problems, case, deadline):
        loss = loss_of(case.searcher, indices.get(case.seed, 0)) + case.seed % 7 / 100
        return CaseResult([(1, loss)], 1, 1, False, {}, {})

    monkeypatch.setattr(runner, "run_case", run_case)


@pytest.mark.usefixtures("annealing_default")
def test_a_warm_start_is_exported_if_it_is_best_and_allowed(storage, monkeypatch):
    def loss_of(searcher, _):
        return (
            1
            if (searcher.name, getattr(searcher, "warm_start", "")) == ("genetic", "forward")
            else 9
        )

    scripted(monkeypatch, loss_of)
    study = ms.tune(rugged(), budget=20, trials=3, storage=storage)
    assert study.config.searcher == study.configs["genetic"].searcher.model_copy(
        update={"warm_start": "forward"}
    )
    assert "GA after forward" in str(study).splitlines()[0]
    cold = ms.tune(rugged(), budget=20, trials=3, storage=storage, ranges={"warm_start": ["none"]})
    assert cold.config.searcher == ms.Anneal()


@pytest.mark.usefixtures("annealing_default")
def test_a_lead_that_was_luck_is_not_exported(storage, monkeypatch):
    def loss_of(searcher, index):
        lucky = 4 if index < 8 else 6
        return lucky if searcher.name == "hill-climb" else 5

    scripted(monkeypatch, loss_of)
    study = ms.tune(rugged(), budget=20, trials=3, storage=storage)
    assert str(study).startswith("No verdict on tuning: no searcher had a second trial.")
    assert study.config.searcher == ms.Anneal() and study.outcome.gain.pairs == 16
    assert "is ahead in the comparison, but not by more than noise" in str(study)


@pytest.mark.parametrize(
    ("value", "score", "clear"),
    [(2, 0, True), (2, -0.1, False), (0.5, 2, True), (0.5, 0.5, False), (2, None, True)],
)
def test_a_gain_is_clear_beyond_noise_and_never_for_speed_at_a_worse_score(value, score, clear):
    def around(mean):
        return None if mean is None else Interval(mean=mean, low=mean - 1, high=mean + 1)

    gain = Gain(pairs=20, value=around(value), score=around(score), calls=around(0))
    assert gain.is_clear == clear and not (-gain).is_clear


@pytest.mark.parametrize("searchers", [None, ["hill-climb", "genetic"]])
@pytest.mark.usefixtures("annealing_default")
def test_without_a_trial_there_is_no_verdict(storage, searchers):
    study = ms.tune(rugged(), searchers=searchers, max_calls=12, storage=storage)
    verdict, *others = str(study).splitlines()
    assert verdict.startswith("No verdict") and all("is untried" in line for line in others)
    assert study.config.searcher.name in (searchers or ["anneal"]) and not study.outcome.improved
