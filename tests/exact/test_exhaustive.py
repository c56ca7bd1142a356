import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers.exact_oracle import statsmodels_case, statsmodels_criterion

import metasearch as ms
from metasearch.engine.problem import Problem
from metasearch.exact.enumeration import refuse_if_too_long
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


@pytest.mark.parametrize("criterion", ["bic", "adj-r2"])
def test_a_bound_tightens_with_effort_from_the_full_models_fit_to_the_optimum(criterion):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 40))
    y = X[:, :20].sum(axis=1) + 4 * rng.normal(size=90)
    objective, full = ms.OLS(X, y, criterion), sm.OLS(y, sm.add_constant(X)).fit()
    # The fit of all the features, at the price of one.
    floors = {
        "bic": (1, 2 * np.log(90) - 2 * full.llf),
        "adj-r2": (-1, (1 - full.rsquared) * 89 / 88 - 1),
    }
    sign, floor = floors[criterion]
    found = [ms.exhaustive(objective, effort=effort) for effort in (1e-9, 1e-5, 1e-4, 1)]
    assert not found[0].proven and found[-1].proven
    bounds = [sign * one.bound for one in found]
    assert bounds == sorted(bounds) and bounds[0] == pytest.approx(floor, abs=1e-6)


def test_max_hours_is_in_hours():
    problem = Problem(ms.Function(np.sum, 5))
    refuse_if_too_long(problem, 7100, 2)
    with pytest.raises(ms.MetasearchError, match="the limit is 2 hours"):
        refuse_if_too_long(problem, 7300, 2)


def test_every_published_optimum_is_proven(public_data):
    entries = [e for e in json.loads((public_data / "optima.json").read_text()) if e["proven"]]
    # fetch_tables.py cannot fetch this table, which has two of the problems.
    assert len(entries) == (10 if (public_data / "ibk_temperature.csv").exists() else 8)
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
    del scored[-4:]  # The best of each size comes again, in case of noise.
    assert len(scored) == len(set(scored)) == best.nodes == 9 + 36 + 84 + 126
    assert best.proven and best.score == min(np.cos(np.arange(9) @ mask) for mask in scored)


def test_enumeration_in_processes_gives_the_same_answer(monkeypatch):
    from metasearch.exact import exhaustive

    monkeypatch.setattr(exhaustive, "_SECONDS_NOT_WORTH_WORKERS", 0)
    objective = ms.Function(lambda mask: np.cos(np.arange(11) @ mask), 11)
    limits = exhaustive.ProofLimits(effort=1)
    one, two = (
        exhaustive.prove(Problem(objective), limits, None, jobs, Progress()) for jobs in (1, 2)
    )
    assert (one.features, one.score) == (two.features, two.score)


@pytest.mark.parametrize(("width", "count"), [(60, "1.15e18"), (5000, "1.41e1505")])
def test_a_hopeless_enumeration_is_refused_at_once(width, count):
    scored = []
    with pytest.raises(ms.MetasearchError, match=f"{count} subsets.*(years|forever)"):
        ms.exhaustive(ms.Function(lambda mask: scored.append(1) or 0, width))
    assert len(scored) <= 3


def test_the_top_subsets_carry_the_weights_of_their_criterion():
    case = statsmodels_case(1)
    penalty = case.constraints.get("penalty", 0)
    ranked = sorted(case.scores, key=lambda own: case.scores[own] + penalty * len(own))[:4]
    odds = np.exp([-(case.scores[own] + penalty * len(own)) / 2 for own in ranked])
    for find in ms.exhaustive, ms.search:
        found = find(case.objective, top=4, **case.constraints)
        assert [one.weight for one in found.top] == pytest.approx(odds / odds.sum())
        for name, share in found.inclusion.items():
            assert share == pytest.approx(odds @ [name in own for own in ranked] / odds.sum())


def test_other_scores_are_listed_with_equal_weights_and_ties_go_to_the_smaller():
    best = ms.exhaustive(ms.Function(lambda mask: 2 * mask[3] + mask[0], 4, "maximize"), top=3)
    assert best.top[0].features == ["x0", "x3"]
    assert [(one.score, len(one.features), one.weight) for one in best.top[1:]] == [
        (3, 3, 1 / 3)
    ] * 2


def test_out_of_time_it_gives_its_best_and_says_that_it_is_unproven():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 90))
    objective = ms.Logistic(X, X[:, :30].sum(axis=1) + 5 * rng.logistic(size=400) > 0, "aic")
    best = ms.exhaustive(objective, timeout=1e-9, top=2)
    assert not best.proven and objective([True] * 90) - 180.01 <= best.bound < best.score
    assert best.score == objective(best.mask) <= best.top[1].score
    best = ms.exhaustive(ms.Function(lambda mask: mask[:5].sum(), 60), timeout=0.2)
    assert (best.proven, best.bound) == (False, -np.inf)


def test_ctrl_c_keeps_the_best_so_far():
    def score(mask):
        if mask.sum() == 4 and mask[:4].all():
            raise KeyboardInterrupt
        return -float(mask[5])

    with pytest.raises(KeyboardInterrupt) as stopped:
        ms.exhaustive(ms.Function(score, 12))
    assert (stopped.value.result.features, stopped.value.result.proven) == (["x5"], False)


def test_a_table_too_wide_for_a_tree_is_enumerated_if_few_subsets_are_allowed():
    X = np.random.default_rng(0).normal(size=(40, 260))
    best = ms.exhaustive(ms.Logistic(X, X[:, 7] + X[:, 0] / 2 > 0), max_features=1)
    assert (best.features, best.proven) == (["x7"], True)


def test_a_tall_table_loses_no_subset_with_its_certain_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 9))
    y = 8 * X[:, 0] + X[:, 1:].sum(axis=1) / 6 + rng.logistic(size=3000) > 0
    objective, keep = ms.Logistic(X, y), [0]
    every = ms.exhaustive(ms.Function(objective, 9, "minimize"), keep=keep, top=5)
    best = ms.exhaustive(objective, keep=keep, top=5)
    assert best.proven and [one.score for one in best.top] == [one.score for one in every.top]


def test_categoricals_and_a_separated_logit_on_public_tables(public_data):
    X = pd.read_csv(public_data / "house_prices_raw.csv").drop(columns="Id").dropna(axis=1)
    best = ms.exhaustive(ms.OLS(X.iloc[:, :40], X.SalePrice))
    assert best.proven and best.score == pytest.approx(34281.8858, abs=1e-4)
    X = pd.read_csv(public_data / "ionosphere.csv")
    y = 1 * (X.pop("Class") == "good")
    best = ms.exhaustive(ms.Logistic(X, y))
    truth = statsmodels_criterion("binomial", X[best.features].to_numpy(), y, None)
    assert best.proven and best.score == pytest.approx(truth, abs=1e-6) and truth < 217.6243
    assert "Separation: V1 " in best.notes[0]


def test_a_constant_column_makes_no_second_model_but_a_copy_does():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 3)), columns=["a", "b", "y"])
    y = X.pop("y") + 3 * X.a
    best = ms.exhaustive(ms.OLS(X.assign(flat=1.5, copy=X.a), y), top=4)
    assert sorted(one.features for one in best.top[:3]) == [["a"], ["a", "copy"], ["copy"]]
    assert best.inclusion["flat"] == 0
