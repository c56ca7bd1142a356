import json

import numpy as np
import pandas as pd
import pytest

import metasearch as ms
from metasearch.engine.problem import Problem
from metasearch.support.progress import Progress

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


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
