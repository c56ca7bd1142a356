"""Problems whose optimum is known, and which single flips do not solve."""

from random import Random

import numpy as np
import pytest

import metasearch as ms
from metasearch.engine.bits import from_flags, from_indices
from metasearch.searchers.linkage import linked_groups


def scrambled(score, width, seed):
    """The best mask and the order of the bits are arbitrary."""
    rng = np.random.default_rng(seed)
    order, best = rng.permutation(width), rng.random(width) < 0.5
    return ms.Function(lambda mask: score((mask == best)[order]), width, "maximize")


def traps(right):
    counts = right.reshape(-1, 5).sum(axis=1)
    return np.where(counts == 5, 5, 4 - counts).sum()


def test_bits_that_vary_together_are_grouped():
    rng = np.random.default_rng(0)
    blocks = rng.permutation(20).reshape(5, 4)
    masks = []
    for choice in rng.random((40, 5)) < 0.5:
        flags = np.arange(20) % 2 == 0
        flags[blocks[choice].ravel()] ^= True
        masks.append(from_flags(flags))
    assert set(linked_groups(masks, 20, Random(0))[:5]) == set(map(from_indices, blocks))


@pytest.mark.parametrize("seed", range(3))
def test_scattered_traps_are_solved(seed):
    objective = scrambled(traps, 40, seed)
    assert ms.search(objective, "linkage", budget=6000, seed=seed).score == 40
    assert ms.search(objective, "anneal", budget=6000, seed=seed).score < 40


@pytest.mark.parametrize("seed", range(3))
def test_kicks_cross_plateaus(seed):
    def leading_triples(right):
        return right.reshape(-1, 3).all(axis=1).cumprod().sum()

    objective = scrambled(leading_triples, 60, seed)
    kicking, stuck = (ms.Linkage(kick_patience=patience, annealing_sweeps=1) for patience in (1, 0))
    assert ms.search(objective, kicking, budget=1800, seed=seed).score == 20
    assert ms.search(objective, stuck, budget=1800, seed=seed).score < 20


@pytest.mark.parametrize("budget", [300, 1500])
@pytest.mark.parametrize("seed", range(2))
def test_the_default_fills_a_knapsack_to_within_a_percent(seed, budget):
    width = budget // 15
    values, weights = np.random.default_rng(seed).integers(1, 100, (2, width))
    best = np.zeros(weights.sum() // 3 + 1)
    for value, weight in zip(values, weights, strict=True):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + value)
    objective = ms.Function(lambda mask: values @ mask, width, "maximize")
    found = ms.search(objective, budget=budget, costs=weights, max_cost=len(best) - 1, seed=seed)
    assert 0.99 * best[-1] <= found.score <= best[-1] and weights @ found.mask < len(best)
