"""A build of scikit-learn that fuses multiplications with additions, simulated, is found out."""

import math
from fractions import Fraction
from functools import partial

import pytest
from helpers.cv_oracle import assert_agrees, masks, table
from sklearn.tree import DecisionTreeClassifier

import metasearch as ms
from metasearch.objectives.cv.shortcuts import tree_probes


def multiply_add(a, b, c, fused):
    return float(Fraction(a) * Fraction(b) + Fraction(c)) if fused else a * b + c


def impurity(criterion, counts, fused):
    total, entropy = sum(counts), 0.0
    if criterion == "gini":
        return 1 - (counts[0] ** 2 + counts[1] ** 2) / total**2
    if criterion == "squared_error":
        return multiply_add(-counts[1] / total, counts[1] / total, counts[1] / total, fused)
    for count in counts:
        share = count / total
        entropy = multiply_add(-share, math.log(share) / math.log(2), entropy, fused)
    return entropy


def simulated_stump(criterion, ends, middle, fused):
    """The estimator's stump, with the product that is `fused`: "left", "right" or "impurity"."""
    of = partial(impurity, criterion, fused=fused == "impurity")

    def merit(left, right):
        first, second = (left, right) if fused == "left" else (right, left)
        rest = -sum(second) * of(second)
        return multiply_add(-sum(first), of(first), rest, fused in ("left", "right"))

    most = ends[0] + middle[0], ends[1] + middle[1]
    threshold = 1.5 if merit(most, ends) > merit(ends, most) else 0.5
    return threshold, of((most[0] + ends[0], most[1] + ends[1]))


@pytest.fixture
def simulate(monkeypatch):
    def install(fused):
        monkeypatch.setattr(tree_probes, "_stump", partial(simulated_stump, fused=fused))
        tree_probes.rounds_as_kernel.cache_clear()

    yield install
    tree_probes.rounds_as_kernel.cache_clear()


@pytest.mark.parametrize(
    "criterion, fused",
    [
        *((name, side) for name in ("gini", "entropy") for side in ("left", "right")),
        ("entropy", "impurity"),
        ("squared_error", "impurity"),
    ],
)
def test_each_way_of_fusing_is_found(criterion, fused, simulate):
    simulate(None)
    assert tree_probes.rounds_as_kernel(criterion)
    simulate(fused)
    assert not tree_probes.rounds_as_kernel(criterion)


def test_such_a_build_fits_the_estimator_and_has_its_own_stored_scores(simulate):
    model, (X, y) = DecisionTreeClassifier(random_state=0), table(2)
    simulate(None)
    usual = ms.CrossValidated(model, X, y)._cache_key()
    simulate("right")
    route = assert_agrees(model, X, y, masks(7, count=0)).route
    assert route.startswith("the estimator is fitted") and "rounds ties" in route
    assert ms.CrossValidated(model, X, y)._cache_key() != usual
