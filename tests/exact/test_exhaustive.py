import json
import math
from random import Random

import numpy as np
import pandas as pd
import pytest

import metasearch as ms
from metasearch.engine.archive import Archive
from metasearch.engine.problem import Problem
from metasearch.exact import branch_and_bound
from metasearch.support.progress import Progress

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def awkward_problem(seed):
    rng, pick = np.random.default_rng(seed), Random(seed)
    rows = pick.choice([9, 25, 200, 200])
    X = rng.normal(size=(rows, 4)) @ rng.normal(size=(4, 12)) + rng.normal(size=(rows, 12)) / 2
    flaws = pick.sample(["sum", "twin", "constant", "near", "exact", "words"], pick.randint(0, 3))
    if "sum" in flaws:
        X[:, 0] = X[:, 1] + X[:, 2]
    if "twin" in flaws:
        X[:, 3] = X[:, 4]
    if "constant" in flaws:
        X[:, 5] = 7
    if "near" in flaws:
        X[:, 6] = X[:, 7] + 1e-7 * rng.normal(size=rows)
    y = X @ (rng.normal(size=12) * (rng.random(12) < 0.5)) + X[:, 1]
    y += 0 if "exact" in flaws else pick.choice([0.01, 1, 10]) * rng.normal(size=rows)
    frame = pd.DataFrame(X).add_prefix("x")
    if "words" in flaws:
        frame["x8"] = pd.qcut(frame["x8"], 4, labels=list("abcd"))
    options = {
        "keep": [9],
        "drop": [10],
        "feature_groups": [[2, 11]],
        "min_features": 4,
        "max_features": pick.choice([4, 6]),
        "penalty": 0.02,
    }
    constraints = {name: value for name, value in options.items() if pick.random() < 0.3}
    return ms.OLS(frame, y, pick.choice(["bic", "aic", "ebic", "adj-r2"])), constraints


@pytest.mark.parametrize("seed", range(120))
def test_branch_and_bound_equals_enumeration_from_the_worst_start(seed, monkeypatch):
    if seed % 2:  # Small tasks hand many open nodes back from the kernel.
        monkeypatch.setattr(branch_and_bound, "_WORK_PER_TASK", 500)
    objective, constraints = awkward_problem(seed)
    problem = Problem(objective, **constraints)
    scores = {mask: problem.score(mask) for mask in problem.space.masks()}
    losses = {mask: problem.loss(score, problem.space.size(mask)) for mask, score in scores.items()}
    least = min(losses.values())
    tied = [mask for mask, loss in losses.items() if loss <= least + objective._resolution]

    archive = Archive(problem)
    worst = max((mask for mask in losses if losses[mask] < math.inf), key=losses.get)
    archive.consider(worst, scores[worst])
    bound, _ = branch_and_bound.prove(problem, archive, 1, 1, lambda spent: True)
    assert bound is None
    assert losses[archive.best_mask()] == pytest.approx(least, abs=1e-6)
    assert archive.best_size() == min(map(problem.space.size, tied))


def test_past_its_effort_it_gives_a_true_bound_and_the_same_answer_on_any_cores():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 60))
    objective = ms.OLS(X, X[:, :20].sum(axis=1) + 4 * rng.normal(size=90), "aic")
    one, two = (ms.exhaustive(objective, effort=1e-5, jobs=jobs) for jobs in (1, 2))
    assert not one.proven
    assert (one.features, one.bound, one.nodes) == (two.features, two.bound, two.nodes)
    assert one.bound < ms.search(objective, budget=50_000).score <= one.score + 1e-6


def test_every_published_optimum_is_proven(public_data):
    entries = [e for e in json.loads((public_data / "optima.json").read_text()) if e["proven"]]
    assert len(entries) == 10
    for entry in entries:
        X = pd.read_csv(public_data / entry["file"])
        y = X.pop(entry["target"])
        kind = ms.OLS if entry["model"] == "ols" else ms.Logistic
        best = ms.exhaustive(kind(X, y), keep=entry["keep"])
        assert (best.proven, set(best.features)) == (True, set(entry["features"]))
        assert best.score == best.bound == pytest.approx(entry["bic"], abs=1e-6)


def test_enumeration_scores_each_valid_subset_once():
    scored = []
    objective = ms.Function(
        lambda mask: scored.append(tuple(mask)) or np.cos(np.arange(9) @ mask), 9
    )
    best = ms.exhaustive(objective, max_features=4)
    assert len(scored) == len(set(scored)) == best.nodes == 9 + 36 + 84 + 126
    assert best.proven and best.score == min(np.cos(np.arange(9) @ mask) for mask in scored)


def test_enumeration_in_processes_gives_the_same_answer(monkeypatch):
    from metasearch.exact import exhaustive

    monkeypatch.setattr(exhaustive, "_SECONDS_NOT_WORTH_WORKERS", 0)
    objective = ms.Function(lambda mask: np.cos(np.arange(11) @ mask), 11)
    one, two = (exhaustive.settle(Problem(objective), jobs, 1, 1, Progress()) for jobs in (1, 2))
    assert (one.features, one.score) == (two.features, two.score)


@pytest.mark.parametrize(("width", "count"), [(60, "1.15e18"), (5000, "1.41e1505")])
def test_a_hopeless_enumeration_is_refused_at_once(width, count):
    scored = []
    with pytest.raises(ms.MetasearchError, match=f"{count} subsets.*(years|forever)"):
        ms.exhaustive(ms.Function(lambda mask: scored.append(1) or 0, width))
    assert len(scored) <= 3
