from itertools import permutations

import numpy as np
import pytest

from metasearch.families import family_named, survival
from metasearch.models import scores


def test_concordance_counts_the_pairs_whose_order_is_known():
    rng = np.random.default_rng(0)
    times, risks, weights = rng.integers(1, 9, (3, 60)).astype(float)
    events, right, known = rng.random(60) < 0.6, 0, 0
    for i, j in permutations(range(60), 2):
        if events[i] and (times[i] < times[j] or (times[i] == times[j] and not events[j])):
            known += weights[i] * weights[j]
            right += weights[i] * weights[j] * (np.sign(risks[i] - risks[j]) + 1) / 2
    found = scores.score(
        "concordance", family_named("cox"), survival.as_outcomes(times, events), risks, weights
    )
    assert found == pytest.approx(right / known)
