"""Branch and bound against enumeration. METASEARCH_SEEDS=20 takes twenty times the problems."""

import math
import os

import numpy as np
import pytest
from helpers.exact_oracle import awkward_problem, statsmodels_case

import metasearch as ms
from metasearch.engine.leaders import Leaders
from metasearch.engine.problem import Problem
from metasearch.exact import branch_and_bound

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TIMES = int(os.environ.get("METASEARCH_SEEDS", 1))


def always():
    return True


@pytest.mark.parametrize("seed", range(15 * TIMES))
def test_the_top_subsets_are_those_of_statsmodels(seed):
    case = statsmodels_case(seed)
    penalty = case.constraints.get("penalty", 0)
    losses = sorted(score + penalty * len(subset) for subset, score in case.scores.items())
    best, five = (ms.exhaustive(case.objective, top=top, **case.constraints) for top in (None, 5))
    assert best.proven and five.proven and best.bound == pytest.approx(losses[0], abs=1e-4)
    assert len({tuple(one.features) for one in five.top}) == min(5, len(losses))
    for one, loss in zip(five.top, losses, strict=False):
        assert one.score == pytest.approx(case.scores[tuple(one.features)], abs=1e-4)
        assert one.score + penalty * len(one.features) == pytest.approx(loss, abs=1e-4)


@pytest.mark.parametrize("seed", range(200 * TIMES))
def test_branch_and_bound_equals_enumeration_from_the_worst_start(seed, monkeypatch):
    if seed % 2:  # Small tasks hand many open nodes back from the kernels.
        monkeypatch.setattr(branch_and_bound, "_LEAST_WORK", 500)
        monkeypatch.setattr(branch_and_bound, "_LEAST_FITS", 0)
    # Looking around at the start would find most of the leaders without the tree.
    score_neighbours = branch_and_bound.Proof._score_neighbours
    monkeypatch.setattr(
        branch_and_bound.Proof,
        "_score_neighbours",
        lambda proof, go_on: go_on is always or score_neighbours(proof, go_on),
    )
    objective, constraints = awkward_problem(seed)
    try:
        problem = Problem(objective, **constraints)
    except ms.MetasearchError as error:
        assert "No subset" in str(error) or "needs it" in str(error)
        return
    space, count = problem.space, (1, 1, 7)[seed % 3]
    scores = {mask: problem.score(mask) for mask in space.masks()}
    losses = {mask: problem.loss(score, space.size(mask)) for mask, score in scores.items()}
    ranked = sorted((mask for mask in losses if losses[mask] < math.inf), key=losses.get)
    for unit in space.units:  # Padding with a constant gives no new model.
        bit = 0 if unit & ~objective._constant else space.mask(unit)
        ranked = [mask for mask in ranked if not (mask & bit and space.allows(mask ^ bit))]
    least, close = losses[ranked[0]], 10 * objective._resolution

    leaders = Leaders(problem, count)
    leaders.consider(ranked[-1], scores[ranked[-1]])
    proof = branch_and_bound.Proof(problem, leaders)
    for work in 1e6, 1e7:  # Wherever it is stopped, its bound is true.
        proof.advance(work, 1, always)
        if (bound := proof.bound()) is not None:
            assert min(bound, leaders.best_loss) <= least + close
    proof.advance(math.inf, 1, always)
    assert proof.bound() is None
    found = [losses[mask] for mask in leaders.ranked()]
    assert found == pytest.approx([losses[mask] for mask in ranked[:count]], abs=close)
    tied = [mask for mask in ranked if losses[mask] <= least + objective._resolution]
    assert leaders.best_size() == min(map(space.size, tied))


@pytest.mark.parametrize("count", [1, 4, 30])
@pytest.mark.parametrize("kind", ["plain columns", "a misleading Hessian"])
def test_the_tree_alone_finds_the_leader_that_a_full_list_lacks(kind, count, monkeypatch):
    monkeypatch.setattr(branch_and_bound.Proof, "_score_neighbours", lambda proof, go_on: None)
    rng = np.random.default_rng(0)
    if kind == "plain columns":
        X = rng.normal(size=(60, 8))
        problem = Problem(ms.OLS(X, X.sum(axis=1) / 4 + rng.normal(size=60)), max_features=3)
    else:  # Dropping a column that marks one high count costs about half of what it predicts.
        y = np.append(np.arange(12, 20), np.ones(200))
        problem = Problem(ms.GLM(np.eye(208, 8), y, "poisson"), penalty=48)
    space = problem.space
    ranked = sorted(space.masks(), key=lambda m: problem.loss(problem.score(m), space.size(m)))
    for start in [ranked[-1]], ranked[1 : count + 1]:
        leaders = Leaders(problem, count)
        for mask in start:
            leaders.consider(mask, problem.score(mask))
        branch_and_bound.Proof(problem, leaders).advance(math.inf, 1, always)
        assert leaders.ranked() == ranked[:count]
