from itertools import pairwise
from random import Random

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes
from sklearn.feature_selection import RFE, SequentialFeatureSelector
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import scale

import metasearch as ms
from metasearch.searchers.mutation import flipper


def test_each_bit_flips_at_its_rate():
    flips = flipper(Random(0), 20, 0.1, at_least_one=False)
    draws = np.array(
        [[mask >> bit & 1 for bit in range(21)] for mask in (flips() for _ in range(20_000))]
    )
    assert draws.mean(axis=0) == pytest.approx([0.1] * 20 + [0], abs=0.008)
    assert (draws.sum(axis=1) == 0).mean() == pytest.approx(0.9**20, abs=0.008)


def test_the_hill_climber_crosses_a_plateau():
    needle = ms.Function(lambda mask: float(mask.sum() >= 20), 40, "maximize")
    assert ms.search(needle, ms.HillClimb(initial_density=0), budget=2000).score == 1


def test_restarts_leave_a_trap():
    trap = ms.Function(lambda mask: 2 if mask.sum() >= 19 else -mask.sum(), 30, "maximize")
    settings = {"p_mutate": 1e-3, "initial_density": 0.4}
    assert ms.search(trap, ms.HillClimb(**settings), budget=20_000).score == -1
    assert ms.search(trap, ms.HillClimb(**settings, restart_after=1), budget=20_000).score == 2


@pytest.mark.parametrize("elitism", [0, 1])
def test_the_hall_of_fame_is_not_elitism(elitism):
    objective = ms.Function(lambda mask: mask.sum(), 40, "maximize")
    searcher = ms.Genetic(population_size=2, mutation_probability=1, p_mutate=0.5, elitism=elitism)
    result = ms.search(objective, searcher, budget=300)
    members = result.shares[max(result.shares)]
    # With two individuals, a surviving best one puts each of its features in half the population.
    assert (members[result.mask] >= 0.5).all() == bool(elitism)
    scores = [subset.score for subset in result.hall_of_fame]
    assert (
        scores == sorted(scores, reverse=True) and scores[0] == result.score and len(scores) == 10
    )


def test_a_genetic_search_says_why_it_ended_early():
    objective = ms.Function(lambda mask: mask.sum(), 40, "maximize")
    converged = ms.search(objective, ms.Genetic(mutation_probability=0), budget=10_000)
    impatient = ms.search(objective, ms.Genetic(stop_after=3), budget=10_000)
    assert (converged.stop_reason, impatient.stop_reason) == ("stalled", "finished")


@pytest.mark.parametrize("searcher", [ms.Forward(patience=9), ms.Backward(patience=9)])
def test_sequential_steps_are_scikit_learns(searcher):
    X, y = load_diabetes(return_X_y=True)
    result = ms.search(ms.CrossValidated(LinearRegression(), X, y), searcher, budget=100)
    peer = SequentialFeatureSelector(
        LinearRegression(), n_features_to_select=4, direction=searcher.name
    )
    assert result.by_size[4].mask.tolist() == peer.fit(X, y).support_.tolist()


def test_floating_undoes_a_greedy_first_step():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 6))
    y = X[:, :3].sum(axis=1) + 0.1 * rng.normal(size=300)
    X[:, 5] = X[:, :3].sum(axis=1) + rng.normal(size=300)
    plain, floating = (ms.search(ms.OLS(X, y), ms.Forward(floating=f)) for f in (False, True))
    assert "x5" in plain.features
    assert floating.features == ["x0", "x1", "x2"]


def test_rfe_eliminates_as_scikit_learn_does_and_counts_its_fits():
    X, y = load_diabetes(return_X_y=True)
    rows = np.arange(len(y))
    objective = ms.CrossValidated(LinearRegression(), scale(X), y, cv=[(rows, rows)])
    result = ms.search(objective, ms.RFE(step=0.01))
    ranks = RFE(LinearRegression(), n_features_to_select=1).fit(scale(X), y).ranking_
    assert result.calls == 10
    assert all((subset.mask == (ranks <= size)).all() for size, subset in result.by_size.items())
    with pytest.raises(ms.MetasearchError, match="importances"):
        ms.search(ms.Function(np.sum, 5), "rfe")


def test_rfe_spends_its_last_call_on_a_valid_subset():
    X = np.random.default_rng(0).normal(size=(100, 31))
    objective = ms.OLS(X[:, :30], X[:, [4, 17]].sum(axis=1) + 0.1 * X[:, 30])
    with pytest.warns(UserWarning, match="budget"):
        result = ms.search(objective, ms.RFE(step=0.01), budget=3, max_features=2)
    assert result.features == ["x4", "x17"]


def test_the_trace_only_improves_and_a_penalty_is_not_in_the_score():
    objective = ms.Function(lambda mask: np.arange(10) @ mask, 10, "maximize")
    result = ms.search(objective, budget=500, penalty=6.5)
    assert (result.features, result.score) == (["x7", "x8", "x9"], 24)
    assert all(a[0] < b[0] and a[1] < b[1] for a, b in pairwise(result.trace))


def test_forward_selection_on_house_prices_is_the_published_one(public_data):
    X = pd.read_csv(public_data / "house_prices_213.csv")
    objective = ms.OLS(X.drop(columns="SalePrice"), X["SalePrice"])
    assert objective([True] * 213) == pytest.approx(34570.166173470934, abs=1e-6)
    result = ms.search(objective, "forward", budget=30_000)
    assert (result.score, len(result.features)) == (pytest.approx(33708.986028779, abs=1e-6), 35)


def test_forward_selection_reaches_a_least_size_greedily():
    objective = ms.Function(lambda mask: (np.arange(1, 21) * mask).sum(), 20)
    assert ms.search(objective, "forward", min_features=4).features == ["x0", "x1", "x2", "x3"]
