"""The best subset of every size, against enumeration."""

import math
import os

import numpy as np
import pytest
from helpers.commands import answer, run
from helpers.exact_oracle import awkward_problem, statsmodels_case

import metasearch as ms
from metasearch.engine.leaders import Leaders
from metasearch.engine.problem import Problem
from metasearch.exact import branch_and_bound
from metasearch.exact.tree import Tree

pytestmark = pytest.mark.filterwarnings("ignore")
TIMES = int(os.environ.get("METASEARCH_SEEDS", 1))


@pytest.mark.parametrize("seed", range(10 * TIMES))
def test_each_size_has_the_best_score_by_statsmodels(seed):
    case, top = statsmodels_case(seed), (None, 3)[seed % 2]
    expected = {}
    for subset, score in case.scores.items():
        expected[len(subset)] = min(score, expected.get(len(subset), math.inf))
    best = ms.exhaustive(case.objective, by_size=True, top=top, **case.constraints)
    assert {size: one.score for size, one in best.by_size.items()} == pytest.approx(
        expected, abs=1e-4
    )
    assert best.proven and best.proven_sizes == sorted(expected)
    alone = ms.exhaustive(case.objective, top=top, **case.constraints)
    assert best.score == pytest.approx(alone.score) and not alone.by_size
    assert [one.score for one in best.top] == pytest.approx([one.score for one in alone.top])


@pytest.mark.parametrize("seed", range(150 * TIMES))
def test_the_tree_alone_finds_every_size_from_the_worst_start(seed, monkeypatch):
    if seed % 2:  # Small tasks hand many open nodes back from the kernels.
        monkeypatch.setattr(branch_and_bound, "_LEAST_WORK", 500)
        monkeypatch.setattr(branch_and_bound, "_LEAST_FITS", 0)
    objective, constraints = awkward_problem(seed)
    try:
        problem = Problem(objective, **constraints)
    except ms.MetasearchError as error:
        assert "No subset" in str(error) or "needs it" in str(error)
        return
    scores = {mask: problem.score(mask) for mask in problem.space.masks()}
    expected, leaders = (Leaders(problem, every_size=True) for _ in range(2))
    for mask, score in scores.items():
        expected.consider(mask, score)
    if not (finite := [mask for mask in scores if math.isfinite(scores[mask])]):
        return
    worst = max(finite, key=lambda mask: problem.sign * scores[mask])
    leaders.consider(worst, scores[worst])
    proof = branch_and_bound.Proof(problem, leaders)
    proof.advance(math.inf, 1, lambda: True)
    assert proof.bound() is None and not proof.sizes_in_doubt()
    assert leaders.to_beat == pytest.approx(expected.to_beat, abs=1e-5)


def test_a_bound_allows_for_copies_that_add_to_the_size_but_not_to_the_charge():
    X = np.random.default_rng(0).normal(size=(80, 5))
    problem = Problem(ms.OLS(X[:, [0, 1, 2, 0, 1, 2]], X.sum(axis=1)))
    best = ms.exhaustive(problem.objective, by_size=True).by_size
    assert best[6].score == pytest.approx(best[3].score)
    tree = Tree(problem, Leaders(problem, every_size=True))
    to_beat = np.array([-np.inf, *(one.score for one in best.values())])
    assert tree.sizes_in_doubt(tree.root(), to_beat + 1e-6) == [1, 2, 3, 4, 5, 6]
    assert 6 not in tree.sizes_in_doubt(tree.root(), to_beat - 1e-6)


def hard_table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 40))
    return X, X.sum(axis=1) / 4 + rng.normal(size=120)


def test_one_tree_agrees_with_a_proof_of_each_size_on_any_number_of_threads():
    objective = ms.OLS(*hard_table())
    one, two = (
        ms.exhaustive(objective, by_size=True, max_features=7, jobs=jobs) for jobs in (1, 2)
    )
    assert one.nodes == two.nodes < math.comb(40, 7) / 100
    for size in range(1, 8):
        alone = ms.exhaustive(objective, min_features=size, max_features=size)
        assert one.by_size[size].features == two.by_size[size].features == alone.features


def test_at_a_limit_the_sizes_that_are_called_proven_are_right():
    objective = ms.OLS(*hard_table())
    whole, cut = (ms.exhaustive(objective, by_size=True, effort=effort) for effort in (1, 1e-4))
    assert whole.proven and not cut.proven and list(cut.by_size) == list(range(1, 41))
    assert 0 < len(cut.proven_sizes) < 40
    assert all(
        cut.by_size[size].features == whole.by_size[size].features for size in cut.proven_sizes
    )


def test_an_objective_without_bounds_is_enumerated():
    best = ms.exhaustive(ms.Function(lambda mask: mask @ [3, -1, 4], 3, "maximize"), by_size=True)
    assert {size: one.score for size, one in best.by_size.items()} == {1: 4, 2: 7, 3: 6}


def test_the_command_lists_every_size_in_its_json_text_and_page(folder):
    line = "exhaustive demo --by-size --max-features 6"
    rows = answer(line)["by_size"]
    assert [(row["size"], row["proven"]) for row in rows] == [(size, True) for size in range(1, 7)]
    assert rows[1]["features"] == ["bmi", "s5"] and answer("exhaustive demo")["by_size"] == []
    printed = run(f"{line} --report proof.html").stdout
    for text in printed, (folder / "proof.html").read_text(encoding="utf-8"):
        assert "The best subset of each size, proven" in text
        assert all(f"{row['score']:.2f}" in text for row in rows)
