"""Racing over folds: fewer fits, and every reported score is still the mean of all folds."""

import numpy as np
import pytest
from sklearn.datasets import make_regression
from sklearn.linear_model import Ridge

import metasearch as ms
from metasearch.engine.capabilities import traits_of
from metasearch.engine.objective import Objective
from metasearch.engine.problem import Problem
from metasearch.engine.stopping import Limits
from metasearch.searchers.staging import run_searcher

WIDTH, FOLDS = 20, 6


class Noisy(Objective):
    """Folds differ much, and subsets a little. It counts the folds that it scores."""

    name, feature_names = "noisy", tuple(f"x{k}" for k in range(WIDTH))
    _n_parts = FOLDS

    def __init__(self, race=True, direction="maximize"):
        rng = np.random.default_rng(0)
        worth = rng.normal(size=WIDTH) + 0.4 * rng.normal(size=(FOLDS, WIDTH))
        self._worth, self._levels = worth.tolist(), (30 * rng.normal(size=FOLDS)).tolist()
        self._races, self.direction, self.fits = race, direction, 0

    def _part(self, subset, index):
        self.fits += 1
        chosen = (worth for k, worth in enumerate(self._worth[index]) if subset >> k & 1)
        return self._levels[index] + sum(chosen)

    def _parts(self, subset):
        return [self._part(subset, index) for index in range(FOLDS)]

    def _fallback_notes(self, subset):
        return []

    def _score(self, subset):
        return np.mean(self._parts(subset))

    def _fingerprint(self):
        return "noisy"


@pytest.mark.parametrize("direction", ["maximize", "minimize"])
@pytest.mark.parametrize("searcher", ["anneal", "genetic", "hill-climb"])
def test_it_saves_fits_and_finds_as_good_a_subset(searcher, direction):
    raced, plain = Noisy(True, direction), Noisy(False, direction)
    results = [ms.search(objective, searcher, budget=400) for objective in (raced, plain)]
    assert ["racing stopped" in result.route for result in results] == [True, False]
    assert plain.fits == FOLDS * results[1].calls
    assert raced.fits < 0.8 * FOLDS * results[0].calls
    assert results[0].score == pytest.approx(results[1].score, abs=0.3)


@pytest.mark.parametrize("front", [False, 100])
def test_no_estimate_is_reported(front):
    objective, costs = Noisy(), {f"x{k}": 1 + k % 4 for k in range(WIDTH)}
    result = ms.search(objective, "genetic", budget=200, penalty=0.1, costs=costs, front=front)
    assert objective.fits < FOLDS * (200 + front)
    for subset in result, *result.hall_of_fame, *result.by_size.values(), *result.front:
        assert subset.score == pytest.approx(objective(subset.mask), abs=1e-12)


def test_what_is_stopped_could_seldom_have_won():
    problem = Problem(Noisy())
    run = run_searcher(problem, ms.Genetic(), Limits(400), 0).context
    best = {size: score for size, (_, score, _) in run.archive.by_size.items()}
    missed = [
        problem.score(mask) > max(score for n, score in best.items() if n <= mask.bit_count())
        for mask in run.raced_out
    ]
    assert len(missed) > 150 and np.mean(missed) < 0.02
    assert all(run.seen[mask] > run.archive.best_loss for mask in run.raced_out)


def test_a_cache_changes_nothing_and_no_fold_is_paid_for_twice(tmp_path):
    first, again = Noisy(), Noisy()
    ms.search(Noisy(race=False), "hill-climb", budget=60, cache=tmp_path / "scores.db")
    results = [
        ms.search(objective, "hill-climb", budget=150, cache=cache)
        for objective, cache in (
            (Noisy(), None),
            *((o, tmp_path / "scores.db") for o in (first, again)),
        )
    ]
    assert results[0].trace == results[1].trace == results[2].trace
    assert first.fits > again.fits == 0


def test_stepwise_methods_and_searches_that_can_see_everything_are_not_raced():
    for searcher, limits in ("forward", {"budget": 300}), ("random", {"max_features": 2}):
        objective = Noisy()
        calls = ms.search(objective, searcher, **{"budget": 211} | limits).calls
        assert objective.fits == FOLDS * calls


class Counted(Ridge):
    fits = 0

    def fit(self, X, y):
        Counted.fits += 1
        return super().fit(X, y)


def test_an_estimator_is_raced_unless_told_not_to_be():
    X, y = make_regression(100, 12, n_informative=3, noise=5, random_state=0)
    fits = []
    for race in True, False:
        Counted.fits = 0
        ms.search(ms.CrossValidated(Counted(), X, y, race=race), "random", budget=40)
        fits.append(Counted.fits)
    assert fits[0] < fits[1] == 200
    assert not traits_of(ms.CrossValidated(Ridge(), X, y)).races
