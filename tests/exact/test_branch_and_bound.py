"""Whole proofs from a poor start, since a good first search would hide their faults."""

import math
from contextlib import suppress
from itertools import count

import numpy as np
import pytest
from helpers.enumerated import CONSTRAINTS, Enumeration, enumeration, table, table_of


def finish(proof, jobs=1):
    proof.advance(math.inf, jobs, lambda: True)
    assert proof.bound() is None


def assert_that_the_best_lead(every, leaders, top):
    losses = dict(zip(every.masks.tolist(), every.losses, strict=True))
    found = [losses[mask] for mask in leaders.ranked()]
    assert found == pytest.approx(every.losses[:top].tolist(), rel=0, abs=1e-6)


@pytest.mark.parametrize("constraints", CONSTRAINTS)
@pytest.mark.parametrize("top", [1, 2, 9])
@pytest.mark.parametrize("columns", ["plain", "dependent"])
def test_from_the_worst_subset_a_proof_reaches_the_best(columns, top, constraints):
    every = enumeration(table("gaussian", columns), constraints)
    proof, leaders = every.proof_from([-1], top)
    finish(proof)
    assert_that_the_best_lead(every, leaders, top)


@pytest.mark.parametrize("constraints", ["none", "apart", "requires and sizes", "costs"])
@pytest.mark.parametrize("columns", ["plain", "dependent"])
def test_the_floor_and_the_bound_are_never_above_an_optimum_that_is_yet_to_be_found(
    columns, constraints
):
    every = enumeration(table("gaussian", columns), constraints)
    least, floors = every.losses[0] + every.tie, []

    def watch():
        if leaders.best_loss > least:
            floors.append(proof.floor)
        return True

    proof, leaders = every.proof_from([-1])
    proof.advance(math.inf, 1, watch)
    assert floors and max(floors) <= least

    proof, leaders = every.proof_from([-1])
    while leaders.best_loss > least:
        assert proof.bound() <= least
        proof.advance(proof.work + 1, 1, watch)
    assert max(floors) <= least


@pytest.mark.parametrize("top", [1, 6])
@pytest.mark.parametrize("looks", [1, 2, 3, 5, 8])
@pytest.mark.parametrize("ctrl_c", [False, True])
def test_a_proof_that_is_stopped_drops_no_node_and_can_go_on(ctrl_c, looks, top):
    every = enumeration(table("gaussian", "dependent"), "apart")
    proof, leaders = every.proof_from([-1], top)
    asked = count()

    def go_on():
        if (enough := next(asked) >= looks) and ctrl_c:
            raise KeyboardInterrupt
        return not enough

    with suppress(KeyboardInterrupt):
        proof.advance(math.inf, 2, go_on)
    assert proof.bound() is not None
    finish(proof, 2)
    assert_that_the_best_lead(every, leaders, top)


@pytest.mark.parametrize("top", [2, 4, 7])
def test_subsets_that_only_add_copies_to_the_best_are_listed_with_it(top):
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(60, 3)), rng.normal(size=60)
    # Two features are of use only together, so no walk from the third leads to them.
    X[:, 1] = X[:, 0] + (y + rng.normal(size=60) / 10) / 100
    X[:, 2] += y
    every = Enumeration(table_of("gaussian", X[:, [0, 0, 0, 1, 2, 2, 2]], y))
    assert sorted(every.masks[:7]) == list(range(0b1001, 0b10000))
    proof, leaders = every.proof_from(every.masks & 0b1111 == 0, top)
    finish(proof)
    assert_that_the_best_lead(every, leaders, top)


@pytest.mark.parametrize("top", [2, 3])
@pytest.mark.parametrize("noises", [(0.1, 0.2, 0.3), (0.3, 0.2, 0.1)])
def test_runners_up_that_are_no_neighbours_of_the_best_are_found_too(noises, top):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 10)), rng.normal(size=60)
    for at, noise in zip([0, 2, 4], noises, strict=True):
        X[:, at + 1] = X[:, at] + (y + noise * rng.normal(size=60)) / 20
    X[:, 6:] += y[:, None]
    every = Enumeration(table_of("gaussian", X, y), max_features=2)
    assert sorted(every.masks[:3]) == [0b11, 0b1100, 0b110000]
    proof, leaders = every.proof_from(range(3, 3 + top), top)
    finish(proof)
    assert_that_the_best_lead(every, leaders, top)
