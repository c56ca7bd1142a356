"""`apart`, against a list of every subset."""

from itertools import product

import numpy as np
import pytest

import metasearch as ms
from metasearch.engine.leaders import Leaders
from metasearch.engine.problem import Problem
from metasearch.engine.space import Space
from metasearch.exact.branch_and_bound import Proof
from metasearch.searchers import SEARCHERS

WIDTH = 10
MASKS = np.array(list(product([False, True], repeat=WIDTH)))


def drawn(seed):
    rng = np.random.default_rng(seed)
    apart = [rng.choice(7, rng.integers(2, 4), replace=False).tolist() for _ in range(3)]
    others = [
        {},
        {"keep": [0], "max_features": 4},
        {"feature_groups": [[1, 8]], "min_features": 3},
        {"requires": {9: [2], 3: [7]}},
        {"costs": rng.integers(1, 5, WIDTH).tolist(), "max_cost": 9},
    ]
    return {"apart": apart} | others[seed % 5]


def obeys(mask, given):
    return (
        all(mask[group].sum() <= 1 for group in given["apart"])
        and given.get("min_features", 1) <= mask.sum() <= given.get("max_features", WIDTH)
        and mask[given.get("keep", [])].all()
        and all(len(set(mask[group])) == 1 for group in given.get("feature_groups", []))
        and all(mask[needs].all() for own, needs in given.get("requires", {}).items() if mask[own])
        and mask @ given.get("costs", np.zeros(WIDTH)) <= given.get("max_cost", 0)
    )


@pytest.mark.parametrize("seed", range(20))
def test_the_space_and_the_proof_hold_exactly_the_subsets_that_obey(seed):
    given, rng = drawn(seed), np.random.default_rng(seed)
    valid = [mask for mask in MASKS if obeys(mask, given)]
    space = Space([f"x{k}" for k in range(WIDTH)], **given)
    assert sorted(tuple(space.flags(mask)) for mask in space.masks()) == sorted(map(tuple, valid))
    assert space.n_subsets == len(valid) == sum(map(space.allows, range(space.full + 1)))
    X = rng.normal(size=(60, WIDTH)) + rng.normal(size=(60, 1))
    y = X @ rng.normal(size=WIDTH) + rng.normal(size=60)
    objective = ms.Logistic(X, y > 0) if seed % 4 == 0 else ms.OLS(X, y / 2 + rng.normal(size=60))
    best = ms.exhaustive(objective, top=3, **given)
    assert best.proven and all(obeys(one.mask, given) for one in best.top)
    assert [one.score for one in best.top] == pytest.approx(sorted(map(objective, valid))[:3])


@pytest.mark.parametrize("name", [name for name in SEARCHERS if name != "rfe"])
@pytest.mark.parametrize("seed", range(5))
def test_no_call_is_spent_on_features_that_must_be_apart(name, seed):
    given, scored = drawn(seed), []
    objective = ms.Function(lambda mask: scored.append(mask) or -mask.sum(), WIDTH)
    ms.search(objective, name, budget=50, seed=seed, **given)
    assert scored and all(obeys(mask, given) for mask in scored)


@pytest.mark.parametrize("seed", range(10))
def test_the_tree_finds_the_optimum_without_a_good_subset_to_start_from(seed):
    given, rng = drawn(seed), np.random.default_rng(seed)
    X = rng.normal(size=(60, WIDTH))
    problem = Problem(ms.OLS(X, X @ rng.uniform(1, 2, WIDTH) + rng.normal(size=60)), **given)
    scores = {mask: problem.score(mask) for mask in problem.space.masks()}
    leaders, worst = Leaders(problem), max(scores, key=scores.get)
    leaders.consider(worst, scores[worst])
    proof = Proof(problem, leaders)
    proof.advance(1e12, 1, lambda: True)
    assert proof.bound() is None and leaders.best_loss == pytest.approx(min(scores.values()))


def test_a_wide_table_is_proven_with_its_rivals_apart():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 40))
    y = X[:, :8] @ np.arange(8, 0, -1) + rng.normal(size=200)
    best = ms.exhaustive(ms.OLS(X, y), apart=[(0, 1), (2, 3, 4)])
    choices = product([[1], [0]], [[3, 4], [2, 4], [2, 3]])
    by_cases = min(ms.exhaustive(ms.OLS(X, y), drop=a + b).score for a, b in choices)
    assert best.proven and best.score == pytest.approx(by_cases)
    model = ms.SubsetRegressor(cv=2, apart=[(0, 1)], costs=[1] * 40).fit(X, y)
    selector = ms.SearchSelector(apart=[(0, 1)]).fit(X, y)
    assert model.support_[:3].tolist() == selector.support_[:3].tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("apart", "least"),
    [([range(k, k + 5) for k in range(0, 60, 5)], 12), ([(k, k + 1) for k in range(59)], 28)],
)
def test_a_size_near_the_most_that_can_be_apart_is_reached(apart, least):
    found = ms.search(ms.Function(np.argmax, 60), budget=20, min_features=least, apart=apart)
    assert found.mask.sum() >= least and all(found.mask[list(one)].sum() <= 1 for one in apart)


def test_large_spaces_are_counted_by_their_groups():
    names = [f"x{k}" for k in range(60)]
    assert Space(names, apart=np.arange(60).reshape(-1, 3).tolist()).n_subsets == 4**20 - 1


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"apart": ["x0", "x1"]}, "lists of two or more"),
        ({"apart": [("x0", "x0")]}, "different features"),
        ({"apart": [(0, 1)], "keep": [0, 1]}, "both kept and apart"),
        ({"apart": [(0, 1)], "feature_groups": [[0, 1]]}, "both together and apart"),
        ({"apart": [range(k, k + 2) for k in range(0, 60, 2)], "min_features": 31}, "apart"),
        ({"costs": [1, 2]}, "each of the 60 features, not 2"),
    ],
)
def test_mistakes_are_explained(given, message):
    with pytest.raises(ms.MetasearchError, match=message):
        ms.search(ms.Function(sum, 60), **given)
