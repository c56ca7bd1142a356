"""Costs per feature and the front, against a list of every subset."""

import shlex
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from helpers.commands import answer, run

import metasearch as ms
from metasearch.io.costs import read_costs
from metasearch.searchers import SEARCHERS
from metasearch.workflow.problem.options import ProblemOptions

MASKS = np.array(list(product([False, True], repeat=8))[1:])


def problem(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(50, 8)) + rng.normal(size=(50, 1))
    y = X @ rng.normal(size=8) + rng.normal(size=50)
    return X, y, rng.integers(0, 9, 8).astype(float)


@pytest.mark.parametrize("seed", range(12))
def test_the_proof_is_the_best_affordable_subset(seed):
    X, y, costs = problem(seed)
    objective, most = ms.OLS(X, y), costs[:3].sum() + seed
    allowed = (MASKS @ costs <= most) & (MASKS.sum(axis=1) >= 2)
    limits = {"costs": dict(enumerate(costs)), "max_cost": most, "min_features": 2}
    if seed % 2:
        allowed &= MASKS[:, 0] & (MASKS[:, 1] == MASKS[:, 2])
        limits |= {"keep": [0], "feature_groups": [[1, 2]]}
    best = min(MASKS[allowed], key=objective)
    proven = ms.exhaustive(objective, **limits)
    assert proven.score == pytest.approx(sm.OLS(y, sm.add_constant(X[:, best])).fit().bic)
    assert proven.proven and proven.cost == costs @ best
    listed = ms.exhaustive(ms.Function(objective, 8, "minimize"), **limits)
    assert (listed.score, listed.nodes) == (pytest.approx(proven.score), allowed.sum())


@pytest.mark.parametrize("searcher", sorted(set(SEARCHERS) - {"rfe"}))
def test_no_searcher_scores_a_subset_that_costs_too_much(searcher):
    spent, costs = [], np.arange(1.0, 13)
    objective = ms.Function(lambda mask: spent.append(costs @ mask) or spent[-1], 12, "maximize")
    found = ms.search(objective, searcher, budget=80, costs=dict(enumerate(costs)), max_cost=15)
    assert max(spent) == found.cost <= 15


def test_elimination_ends_within_the_limit():
    X, y, costs = problem(0)
    assert ms.search(ms.OLS(X, y), "rfe", costs=dict(enumerate(costs)), max_cost=6).cost <= 6


@pytest.mark.parametrize("priced", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_the_front_is_the_true_one(seed, priced):
    X, y, costs = problem(seed)
    objective, costs = ms.OLS(X, y), costs if priced else np.ones(8)
    limits = {"costs": dict(enumerate(costs))} if priced else {}
    front = ms.search(objective, "hill-climb", budget=20, front=True, **limits).front
    true, scores = [], np.array([objective(mask) for mask in MASKS])
    for cost, score in sorted(zip(MASKS @ costs, scores, strict=True)):
        if not true or score < true[-1][1]:
            true.append((cost, score))
    assert np.array([(costs @ one.mask, one.score) for one in front]) == pytest.approx(
        np.array(true)
    )


def test_the_answer_and_the_best_few_are_those_of_all_calls():
    couplings, scores = np.random.default_rng(0).normal(size=(30, 30)), []

    def energy(mask):
        scores.append(mask @ couplings @ mask)
        return scores[-1]

    found = ms.search(ms.Function(energy, 30), "genetic", budget=40, front=3000, top=10)
    assert found.score == scores.pop() == min(scores) < min(scores[:40])  # The winner comes again.
    assert (found.calls, found.calls + found.front_calls) == (40, len(scores))
    assert found.trace[-1] == (np.argmin(scores) + 1, found.score)
    for few in found.top, found.hall_of_fame:
        assert [one.score for one in few] == sorted(scores)[:10]


def test_small_sizes_are_searched_though_the_best_subset_is_large():
    """Too many subsets to list, and the best pair is useless one at a time."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 60))
    X[:, 1] = X[:, 0] + X[:, 1] / 20
    y = 100 * (X[:, 1] - X[:, 0]) + X[:, 2:22] @ np.linspace(2, 1, 20) + rng.normal(size=300)
    found = ms.search(ms.OLS(X, y), "genetic", budget=1500, front=True)
    for size in 2, 3, 5:
        assert (
            found.by_size[size].features
            == ms.exhaustive(ms.OLS(X, y), min_features=size, max_features=size).features
        )


@pytest.mark.parametrize(
    "name, text",
    [
        ("costs.csv", "feature,cost\narea,1.5\nrent,2\n"),
        ("costs.csv", "area,1.5\nrent,2\n"),
        ("costs.csv", "area,rent\n1.5,2\n"),
        ("costs.csv", "\ufeffPrice;Name\r\n1,50 €;Area\r\n\r\n2 €; RENT\r\n"),
        ("costs.csv", "note,feature,cost\nslow,area,$1.50\n,rent,$2\n"),
        ("costs.json", '{"area": 1.5, "rent": 2}'),
    ],
)
def test_costs_are_read_as_people_write_them(name, text, tmp_path):
    (tmp_path / name).write_bytes(text.encode())
    assert read_costs(str(tmp_path / name), ["area", "rent"]) == {"area": 1.5, "rent": 2}


PRICES = "feature,cost\narea,10\nrent,1\nstaff,1\nregion,3\nopened,2\n"


@pytest.mark.parametrize("command", ["select", "exhaustive --jobs 1", "fit --cv 3 --out m.json"])
def test_every_command_keeps_to_the_limit(command, folder):
    Path("costs.csv").write_text(PRICES)
    found = answer(f"{command} shops.csv --target sales --costs costs.csv --max-cost 5")
    assert (found["features"], found["cost"]) == (["region", "opened"], 5)


@pytest.mark.parametrize(
    "text, message",
    [
        (PRICES.replace("rent,1\n", ""), "no cost for rent"),
        (PRICES.replace("rent", "rnet"), "Did you mean 'rent'"),
        (PRICES.replace("10", "-1"), "0 or more"),
        (PRICES.replace("10", "dear"), "'dear' on line 2"),
        (PRICES + "area,4\n", "two costs"),
    ],
)
def test_wrong_costs_are_named(text, message, folder):
    Path("costs.csv").write_text(text)
    assert message in run("select shops.csv --target sales --costs costs.csv", code=2).output


def test_a_stored_command_finds_its_costs_from_any_folder(folder):
    words = ProblemOptions(costs="costs.csv").as_words()
    assert shlex.join(words) == shlex.join(["--costs", str(folder / "costs.csv")])
