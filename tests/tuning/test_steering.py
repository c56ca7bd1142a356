"""Fixed settings, ranges, warm starts, and users' own searchers."""

from typing import Annotated, Literal

import pytest
from helpers.tuning_problems import rugged
from sklearn.datasets import load_diabetes

import metasearch as ms


class Walk(ms.Searcher):
    stride: Annotated[int, ms.Tune(1, 6)] = 5
    rule: Annotated[Literal["downhill", "any"], ms.Tune(choices=("downhill", "any"))] = "any"

    def propose(self, run):
        here = run.space.sample(run.rng, 0.5)
        [loss] = yield [here]
        while True:
            flips = sum(1 << bit for bit in run.rng.sample(range(run.space.n_bits), self.stride))
            there = run.space.repair(here ^ flips, run.rng)
            [new] = yield [there]
            if new <= loss or self.rule == "any":
                here, loss = there, new


def tried(study, searcher, setting):
    return {trial.parameters[setting] for trial in study.trials if trial.searcher == searcher}


@pytest.mark.usefixtures("annealing_default")
def test_an_instances_settings_stay_fixed_and_ranges_hold(storage):
    study = ms.tune(
        rugged(),
        searchers=[ms.Genetic(crossover="two-point", elitism=1), "hill-climb"],
        ranges={
            "genetic.population_size": (40, 50),
            "p_mutate": (0.2, 0.3),
            "hill-climb.p_mutate": [0.01, 0.02, 0.03],
        },
        budget=60,
        trials=24,
        storage=storage,
    )
    assert tried(study, "genetic", "crossover") == {"two-point"}
    assert tried(study, "genetic", "elitism") == {1}
    assert len(sizes := tried(study, "genetic", "population_size")) > 2
    assert sizes <= set(range(40, 51))
    assert all(0.2 <= rate <= 0.3 for rate in tried(study, "genetic", "p_mutate"))
    assert tried(study, "hill-climb", "p_mutate") <= {0.01, 0.02, 0.03}
    assert study.configs["genetic"].searcher.population_size in sizes


def test_a_dict_of_settings_is_used(storage):
    searchers = {"hill-climb": {"p_mutate": 0.25}}
    study = ms.tune(rugged(), searchers=searchers, budget=20, trials=5, storage=storage)
    assert tried(study, "hill-climb", "p_mutate") == {0.25}


def test_warm_starts_are_tried_when_asked_for(storage):
    settings = {"searchers": ["hill-climb"], "budget": 20, "trials": 12, "storage": storage}
    study = ms.tune(rugged(), warm_start=True, **settings)
    assert tried(study, "hill-climb", "warm_start") == {"none", "forward"}
    with pytest.raises(ms.MetasearchError, match="started with the settings"):
        ms.tune(rugged(), ranges={"focus": (1, 2)}, study=study.name, **settings)
    assert ms.tune(rugged(), **settings).name != study.name


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"ranges": {"p_mutat": (0.1, 0.2)}}, "Did you mean 'p_mutate'"),
        ({"ranges": {"genetic.focus": (1, 2)}, "searchers": ["anneal"]}, "searchers are anneal"),
        ({"ranges": {"p_mutate": (0.3, 0.2)}}, "low end below"),
        ({"ranges": {"p_mutate": (0.1, 7)}}, "cannot be 7"),
        ({"ranges": {"crossover": (1, 2)}}, "not a number"),
        ({"ranges": {"p_mutate": 0.1}}, r"\(low, high\)"),
        ({"ranges": [("p_mutate", 1)]}, "Expected a dict"),
        ({"searchers": {"genetic": {"populaton_size": 9}}}, "Did you mean"),
        ({"searchers": {"genetic": 9}}, "must be a dict"),
        ({"searchers": [{"population_size": 9}]}, "a name, a class, or an instance"),
        ({"searchers": [ms.Genetic(elitism=1), "genetic"]}, "twice"),
        ({"searchers": []}, "at least one"),
        ({"searchers": [ms.Genetic(elitism=1)], "ranges": {"elitism": (0, 2)}}, "both"),
        ({"searchers": [ms.Genetic(warm_start="rfe")]}, "importances"),
        ({"searchers": ["forward"], "warm_start": True}, "None of these"),
        ({"warm_start": "forward"}, "True or False"),
    ],
)
def test_a_setting_is_used_or_refused(storage, mistake, message):
    with pytest.raises(ms.MetasearchError, match=message):
        ms.tune(rugged(), storage=storage, **mistake)
    assert not storage.exists()


def test_a_dict_is_not_taken_for_a_searcher():
    with pytest.raises(ms.MetasearchError, match="population_size"):
        ms.search(rugged(), {"population_size": 9})
    with pytest.raises(ms.MetasearchError, match="population_size"):
        ms.SearchSelector(config={"population_size": 9}).fit(*load_diabetes(return_X_y=True))


@pytest.mark.usefixtures("annealing_default")
def test_a_users_searcher_is_tuned_exported_and_reused(tmp_path):
    settings = {"searchers": [Walk, "random"], "budget": 80, "trials": 30}
    study = ms.tune(rugged(), storage=tmp_path / "a.db", **settings)
    assert sum(trial.searcher == "walk" for trial in study.trials) == 12
    best = study.configs["walk"]
    assert best.searcher.rule == "downhill" and best.searcher.stride <= 3
    best.save(tmp_path / "walk.json")
    assert ms.Config.load(tmp_path / "walk.json") == best
    assert ms.search(rugged(), tmp_path / "walk.json").calls == 80
    assert ms.load_study(study.name, tmp_path / "a.db") == study


def test_a_searcher_defined_on_the_spot_runs_in_workers(tmp_path):
    class Draws(ms.Searcher):
        density: Annotated[float, ms.Tune(0.1, 0.9)] = 0.5

        def propose(self, run):
            while True:
                yield [run.space.sample(run.rng, self.density)]

    alone, shared = (
        ms.tune(rugged(), searchers=Draws, budget=9, trials=5, jobs=n, storage=tmp_path / f"{n}.db")
        for n in (1, 2)
    )
    assert (alone.trials, alone.config) == (shared.trials, shared.config)


def test_a_searcher_that_is_declared_wrongly_is_explained(storage):
    with pytest.raises(ms.MetasearchError, match="mark, not a value"):

        class Marked(ms.Searcher):
            rate: float = ms.Tune(0, 1)

    class Genetic(Walk):
        pass

    class Idle(ms.Searcher):
        pass

    with pytest.raises(ms.MetasearchError, match="'genetic' is taken"):
        ms.tune(rugged(), searchers=[Genetic], storage=storage)
    with pytest.raises(ms.MetasearchError, match="needs a method"):
        ms.search(rugged(), Idle())
    for wrong in {"low": 2}, {"log": True}, {"high": 3, "choices": [1]}:
        with pytest.raises(ms.MetasearchError, match="Tune"):
            ms.Tune(**wrong)


@pytest.mark.parametrize("batch", [[], 1, [1, -1], [1, True], [1, 1 << 99], [1, "1"]])
def test_a_batch_with_anything_but_masks_is_explained(batch):
    class Careless(ms.Searcher):
        def propose(self, run):
            yield batch

    with pytest.raises(ms.MetasearchError, match="must yield lists of one or more masks"):
        ms.search(rugged(), Careless())
