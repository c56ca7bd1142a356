"""What `exhaustive` calls proven, and the bound that it gives, when its searches are of no help."""

import math
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from helpers.enumerated import enumeration, least_squares_criterion, table

import metasearch as ms
from metasearch.engine.stopping import Limits
from metasearch.exact import exhaustive
from metasearch.support.progress import Progress

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def cut_searches_to_one_call(monkeypatch):
    monkeypatch.setattr(exhaustive, "Limits", lambda *_, **__: Limits(1))


def assert_that_it_claims_only_what_is_true(every, found):
    least, loss = every.losses[0], every.loss_of[tuple(found.features)]
    assert every.sign * found.bound <= least + 1e-6
    if found.proven:
        assert loss == pytest.approx(least, abs=1e-6)
        assert every.sign * found.bound == pytest.approx(least, abs=1e-6)
        listed = [every.loss_of[tuple(one.features)] for one in found.top or []]
        assert listed == pytest.approx(every.losses[: len(listed)].tolist(), abs=1e-6)


@pytest.mark.parametrize("top", [None, 4])
@pytest.mark.parametrize("constraints", ["apart", "penalty"])
@pytest.mark.parametrize("criterion", ["bic", "adj-r2"])
def test_at_any_effort_the_bound_is_true_and_only_the_best_are_proven(
    criterion, constraints, top, monkeypatch
):
    cut_searches_to_one_call(monkeypatch)
    every = enumeration(table("gaussian", "dependent", criterion), constraints)
    proven = []
    for effort in 1e-9, 2e-5, 5e-5, 1e-4, 3e-4, None:
        found = ms.exhaustive(every.objective, effort=effort, top=top, **every.constraints)
        assert_that_it_claims_only_what_is_true(every, found)
        proven.append(found.proven)
    assert not proven[0] and proven[-1] and len(found.top or []) == (top or 0)


@pytest.mark.parametrize("criterion", ["bic", "adj-r2"])
@pytest.mark.parametrize("looks", [0, 1, 2, 4, 8, 12])
def test_ctrl_c_during_branch_and_bound_leaves_a_true_bound_and_no_proof(
    looks, criterion, monkeypatch
):
    cut_searches_to_one_call(monkeypatch)
    every, asked = enumeration(table("gaussian", "dependent", criterion)), count()

    class Impatient(Progress):
        def found(self, score):
            if next(asked) == looks:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as stopped:
        exhaustive.prove(every.problem, exhaustive.ProofLimits(), None, 1, Impatient())
    assert not stopped.value.result.proven
    assert_that_it_claims_only_what_is_true(every, stopped.value.result)


@pytest.mark.parametrize("effort", [1e-6, None])
def test_a_table_too_wide_for_a_tree_is_proven_only_by_scoring_every_subset(effort, monkeypatch):
    cut_searches_to_one_call(monkeypatch)
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30, 260)), rng.normal(size=30)
    least = min(least_squares_criterion(X[:, [at]], y) for at in range(260))
    found = ms.exhaustive(ms.OLS(X, y), max_features=1, effort=effort)
    assert found.proven == (effort is None) == (found.score == pytest.approx(least))
    assert found.bound <= least + 1e-9


@pytest.mark.parametrize("max_hours", [1e-12, 1])
def test_a_slow_likelihood_that_outlasts_the_effort_is_proven_only_if_all_is_scored(
    max_hours, monkeypatch
):
    cut_searches_to_one_call(monkeypatch)
    monkeypatch.setattr(exhaustive, "WORK_PER_EFFORT", 1)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(26_000, 4))
    objective = ms.Logistic(X, X[:, 0] - X[:, 3] + rng.logistic(size=len(X)) > 0)
    found = ms.exhaustive(objective, max_hours=max_hours, apart=[[0, 1]])
    assert found.proven == (max_hours == 1) == (found.features == ["x0", "x3"])
    assert found.bound <= objective([True, False, False, True])


@pytest.mark.parametrize("timeout", [5, 60, 1000])
@pytest.mark.parametrize("direction", ["minimize", "maximize"])
def test_an_enumeration_is_a_proof_only_if_it_ends_in_time(direction, timeout, monkeypatch):
    """Each call takes a second on a clock of the test's own."""
    calls, sign = [], 1 if direction == "minimize" else -1
    clock = SimpleNamespace(time=lambda: len(calls), perf_counter=lambda: 0)
    monkeypatch.setattr(exhaustive, "time", clock)
    objective = ms.Function(lambda mask: calls.append(1) or -sign * mask.sum(), 7, direction)
    found = ms.exhaustive(objective, timeout=timeout)
    assert found.proven == (timeout == 1000) == (len(found.features) == 7)
    assert sign * found.bound == (-7 if found.proven else -math.inf)


@pytest.mark.parametrize("direction", ["minimize", "maximize"])
def test_scores_that_do_not_repeat_prove_nothing_and_bound_nothing(direction):
    rng = np.random.default_rng(0)
    found = ms.exhaustive(ms.Function(lambda mask: rng.normal(), 4, direction))
    assert not found.proven and "noisy" in found.notes[-1]
    assert found.bound == (-math.inf if direction == "minimize" else math.inf)
