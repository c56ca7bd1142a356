"""`check`: a config beside the default."""

import json
import math
from statistics import median

import numpy as np
import pytest
from helpers.tuning_problems import rugged
from scipy import stats

import metasearch as ms
from metasearch.tuning.cases import seed_for
from metasearch.tuning.check import is_clearly_positive, places_behind

NEARLY_FULL = ms.Config(ms.HillClimb(initial_density=0.9), 40)


@pytest.mark.parametrize(
    ("direction", "verdict", "words"),
    [("maximize", "keep", "beats the default"), ("minimize", "retune", "worse than the default")],
)
@pytest.mark.usefixtures("annealing_default")
def test_the_verdict_follows_from_plain_searches(direction, verdict, words):
    objective = ms.Function(lambda mask: mask @ np.linspace(1, 2, 200), 200, direction)
    found = ms.check(NEARLY_FULL, objective, seed=5)
    own, default = (
        [ms.search(objective, how, budget=40, seed=seed_for(5, "check", k)).score for k in range(8)]
        for how in (NEARLY_FULL, None)
    )
    assert found.verdict == verdict and words in found.reason == str(found)
    assert (found.median, found.default_median) == (median(own), median(default))
    assert (found.wins, found.losses) == ((8, 0) if verdict == "keep" else (0, 8))
    assert found.calls == 2 * 8 * 40


@pytest.mark.usefixtures("annealing_default")
def test_noise_alone_does_not_say_retune():
    class Twin(ms.Anneal):
        def propose(self, run):
            run.rng.random()
            yield from super().propose(run)

    checks = [ms.check(ms.Config(Twin(), 40), rugged(), seed=seed) for seed in range(30)]
    assert {one.verdict for one in checks} == {"keep"} and sum(one.losses for one in checks) > 90


@pytest.mark.parametrize("seed", range(40))
def test_the_test_is_students_on_the_ranks(seed):
    rng = np.random.default_rng(seed)
    own, theirs = rng.normal([[rng.uniform(0, 2.5)], [0]], size=(2, 16)).round(1)
    own[0] = math.inf
    ranks = stats.rankdata([own, theirs]).reshape(2, -1)
    behind = places_behind(own, theirs, 0.0)
    assert behind == pytest.approx(ranks[0] - ranks[1])
    chance = stats.ttest_rel(*ranks, alternative="greater").pvalue
    assert is_clearly_positive(behind) == (chance < 0.001)


def test_a_difference_within_the_objectives_resolution_is_a_tie():
    assert not places_behind([1 + 1e-10] * 8, [1.0] * 8, 1e-9).any()


def test_constraints_hold_and_workers_change_nothing(tmp_path):
    NEARLY_FULL.save(tmp_path / "c.json")
    size = ms.Function(lambda mask: mask.sum(), 100, "maximize")
    one, two = (ms.check(tmp_path / "c.json", size, max_features=3, jobs=jobs) for jobs in (1, 2))
    assert one == two and (one.verdict, one.median, one.ties) == ("keep", 3, 8)


def test_a_searcher_that_now_fails_needs_retuning():
    class Broken(ms.Searcher):
        def propose(self, run):
            yield [1 // 0]

    found = ms.check(ms.Config(Broken(), 10), rugged())
    assert found.verdict == "retune" and "ZeroDivisionError" in found.reason


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((rugged(), NEARLY_FULL), "takes a config"),
        ((NEARLY_FULL, ms.Function(lambda mask: math.nan, 9)), "finite score"),
    ],
)
def test_mistakes_get_no_verdict(arguments, message):
    with pytest.raises(ms.MetasearchError, match=message):
        ms.check(*arguments)


def test_the_exit_status_tells_keep_from_retune_from_a_mistake(site):
    ms.Config(ms.Anneal(warm_start="rfe"), 100).save(site / "good.json")
    ms.Config(ms.RandomSearch(), 100).save(site / "bad.json")
    for name, verdict, status in ("good", "keep", 0), ("bad", "retune", 1):
        done = site.run(f"check {name}.json digits --jobs 1 --json").ends(status)
        assert json.loads(done.out)["verdict"] == verdict and verdict.title() in done.err
    site.run("check absent.json digits").refuses("absent.json")
