"""An enumeration that skips a subset, or mixes up two scores, would still be called a proof."""

import math

import numpy as np
import pytest

import metasearch as ms
from metasearch.engine.problem import Problem
from metasearch.exact.enumeration import every_score, score_chunk
from metasearch.support.progress import Progress


def scored(objective, seconds):
    problem = Problem(objective)

    def here(chunks):
        return (score_chunk(problem, *chunk) for chunk in chunks)

    return sorted(every_score(problem, here, Progress(), seconds))


@pytest.mark.parametrize("seconds", [0, 1e-6, 0.3, 5, 40, 1e9, math.inf])
@pytest.mark.parametrize("width", [1, 3, 8, 9])
@pytest.mark.parametrize("kind", ["function", "criterion"])
def test_every_subset_comes_once_with_its_own_score_in_chunks_of_any_size(kind, width, seconds):
    rng, bits = np.random.default_rng(0), 2 ** np.arange(width)
    objective = ms.Function(lambda mask: mask @ bits, width)
    if kind == "criterion":
        objective = ms.OLS(rng.normal(size=(20, width)), rng.normal(size=20))
    masks, scores = zip(*scored(objective, seconds), strict=True)
    assert masks == tuple(range(1, 2**width))
    for mask in masks[::7]:
        assert scores[mask - 1] == pytest.approx(objective(mask & bits > 0))
