"""Functions that return NaN for what is infeasible."""

import math

import numpy as np
import pytest

import metasearch as ms

pytestmark = pytest.mark.filterwarnings("ignore:.*no finite score")
VALUES, WEIGHTS = np.random.default_rng(0).integers(1, 100, (2, 50))
RULES = {
    "a light load": lambda mask: WEIGHTS @ mask <= 350,
    "nearly all": lambda mask: mask.sum() >= 42,
    "three required": lambda mask: mask[:3].all(),
}


@pytest.mark.parametrize("searcher", ["bayesian", "linkage", "anneal", "cma-es", "genetic"])
@pytest.mark.parametrize("rule", RULES)
def test_most_calls_stay_feasible_and_the_score_rises(searcher, rule):
    sign, allowed = 1 if rule == "a light load" else -1, RULES[rule]
    objective = ms.Function(lambda m: sign * VALUES @ m if allowed(m) else math.nan, 50, "maximize")
    found = ms.search(objective, searcher, budget=200)
    assert found.calls == 200 and found.failed_calls < 60 and allowed(found.mask)
    assert found.score > found.trace[0][1] + 200


def test_failures_without_a_pattern_do_not_hide_the_optimum():
    gains = np.random.default_rng(1).normal(size=9)

    def holed(mask):
        unlucky = hash(tuple(mask.tolist())) % 3 == 0
        return math.nan if unlucky else gains @ mask

    objective = ms.Function(holed, 9)
    assert ms.search(objective, budget=511).score == ms.exhaustive(objective).score
