"""Scoring every valid subset."""

import math
from collections.abc import Callable, Generator, Iterator
from itertools import islice, tee
from random import Random

from metasearch.engine.problem import Problem
from metasearch.kernels.allowance import ALLOWANCE
from metasearch.support.errors import MetasearchError
from metasearch.support.formatting import spell_count, spell_seconds
from metasearch.support.progress import Progress

#: Sends the scoring of each list of masks somewhere, and yields the scores in order.
ScoreChunks = Callable[[Iterator[tuple[list[int]]]], Iterator[list[float]]]
_SECONDS_PER_CHUNK = 0.1


def score_chunk(problem: Problem, masks: list[int]) -> list[float]:
    return problem.scores(masks)


def every_score(
    problem: Problem, score_chunks: ScoreChunks, progress: Progress, seconds: float = 0
) -> Generator[tuple[int, float], None, None]:
    """Yield each mask with its score. Only a few chunks are in memory at a time.

    Given the `seconds` that all will take, chunks are so short that the reader can stop on time.
    """
    masks = problem.space.masks()
    size = 4096 if problem.traits.cheap else min(256, 1 + problem.space.n_subsets // 256)
    if 0 < seconds < math.inf:
        size = min(size, 1 + int(problem.space.n_subsets / seconds * _SECONDS_PER_CHUNK))
    elif seconds and not problem.traits.cheap:
        size = 1
    sent, kept = tee(iter(lambda: list(islice(masks, size)), []))
    for scores, chunk in zip(score_chunks(zip(sent)), kept, strict=True):
        progress.advance(len(chunk))
        yield from zip(chunk, scores, strict=True)


def estimate_seconds(problem: Problem) -> float:
    """Estimate how long scoring every subset takes, from the quickest of a few typical ones."""
    left = ALLOWANCE.seconds_left
    seconds = _time_of_all_subsets(problem)
    if ALLOWANCE.seconds_left < left < seconds:  # These calls were interpreted; the rest won't be.
        ALLOWANCE.end()
        return _time_of_all_subsets(problem)
    return seconds


def _time_of_all_subsets(problem: Problem) -> float:
    rng = Random(0)
    seconds: list[float] = []
    while (len(seconds) < 3 and sum(seconds) < 2) or (problem.traits.cheap and len(seconds) < 20):
        subset = problem.space.subset(problem.space.sample(rng, 0.5))
        seconds.append(problem.scorer.timed(subset)[1])
    count = problem.space.n_subsets
    return min(seconds) * count if count < 1e300 else math.inf


def refuse_if_too_long(problem: Problem, seconds: float, max_hours: float) -> None:
    if seconds > 3600 * max_hours:
        raise MetasearchError(
            f"There are {spell_count(problem.space.n_subsets)} subsets, and scoring them all would "
            f"take about {spell_seconds(seconds)}; the limit is {spell_seconds(3600 * max_hours)} "
            "(--max-hours). Lower --max-features, drop columns, or search with `select`."
        )
