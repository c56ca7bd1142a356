"""A user's searcher that raises for some of its settings."""

from random import Random
from typing import Annotated

import optuna
import pytest
from helpers.tuning_problems import rugged

import metasearch as ms
from metasearch.report.study.page import study_page
from metasearch.tuning.cases import seed_for

pytestmark = pytest.mark.filterwarnings("ignore:The searcher")
SIZE = ms.Function(lambda mask: mask.sum(), 50)


class Brittle(ms.Searcher):
    """The smaller its size the better, until it is too small."""

    size: Annotated[int, ms.Tune(1, 30)] = 25

    def propose(self, run):
        yield [(1 << self.size) - 1]
        if self.size < 10:
            raise ZeroDivisionError("too small")


@pytest.mark.parametrize("jobs", [1, 2])
def test_its_trials_fail_and_the_study_goes_on(storage, jobs):
    settings = {"searchers": [Brittle], "budget": 5, "storage": storage, "study": "s", "jobs": jobs}
    with pytest.warns(UserWarning, match=r"With size=\d: ZeroDivisionError: too small"):
        ms.tune(SIZE, trials=12, **settings)
    study = ms.tune(SIZE, trials=30, **settings)
    assert study.config.searcher.size == 10 and study == ms.load_study("s", storage)
    stored = optuna.load_study(study_name="s", storage=f"sqlite:///{storage}")
    assert stored.best_params["size"] == 10
    for trial, read in zip(study.trials, stored.trials, strict=True):
        failed = trial.parameters["size"] < 10
        assert trial.error == read.user_attrs.get("Error") and bool(trial.error) == failed
        assert read.state.name == ("FAIL" if failed else "COMPLETE") and trial.calls > 0
    assert "too small" in study_page(study)


@pytest.mark.parametrize("stage", ["confirm", "report"])
def test_settings_that_fail_only_after_their_trial_are_not_exported(storage, stage):
    fatal = Random(seed_for(0, stage, 0)).random()

    class Fickle(ms.Searcher):
        size: Annotated[int, ms.Tune(1, 12)] = 12

        def propose(self, run):
            if run.rng.random() == fatal and self.size < 8:
                raise KeyError(self.size)
            yield [(1 << self.size) - 1]

    study = ms.tune(SIZE, searchers=[Fickle], budget=5, trials=12, storage=storage)
    assert not any(trial.error for trial in study.trials)
    assert study.config.searcher.size == 8 and "KeyError" in study.outcome.notes[0]


def test_its_own_defaults_may_fail(storage):
    class Small(Brittle):
        size: Annotated[int, ms.Tune(1, 30)] = 2

    study = ms.tune(SIZE, searchers=[Small], budget=5, trials=30, storage=storage)
    assert study.config.searcher.size == 10 and study.outcome.winners[0].untuned_median is None
    assert "None" not in str(study) and "too small" in study_page(study)


def test_one_that_always_fails_is_never_exported(storage):
    settings = {"budget": 20, "trials": 4, "storage": storage}
    study = ms.tune(rugged(), searchers=[Brittle(size=3), "random"], **settings)
    assert list(study.configs) == ["random"] and "brittle failed with all" in str(study)
    for _ in range(2):
        with pytest.raises(ms.MetasearchError, match=r"no config.*size=3: ZeroDivisionError"):
            ms.tune(rugged(), searchers=[Brittle(size=3)], **settings)


def test_in_a_single_search_the_error_is_the_users_own():
    with pytest.raises(ZeroDivisionError):
        ms.search(SIZE, Brittle(size=3))
