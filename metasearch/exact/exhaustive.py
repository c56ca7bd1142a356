"""The best subset there is, or the best known with a bound."""

import math
import time
from functools import partial

from metasearch.config import default_searcher
from metasearch.engine.archive import Archive
from metasearch.engine.problem import Problem
from metasearch.engine.result import Baseline
from metasearch.engine.stopping import Limits
from metasearch.exact import branch_and_bound, enumeration
from metasearch.parallel.workers import count_jobs, open_workers
from metasearch.searchers.staging import run_searcher
from metasearch.support.errors import MetasearchError
from metasearch.support.progress import Progress

#: Quicker than starting processes.
_SECONDS_NOT_WORTH_WORKERS = 3


def settle(
    problem: Problem, jobs: int, effort: float, max_hours: float, progress: Progress
) -> Baseline:
    began = time.perf_counter()
    if not (effort > 0 and max_hours > 0):
        raise MetasearchError("The effort and the limit in hours must be above 0.")
    jobs = count_jobs(jobs)
    notes = []
    if branch_and_bound.can_bound(problem.objective):
        archive, bound, nodes = bounded(problem, effort, jobs, progress)
    else:
        seconds = enumeration.estimate_seconds(problem)
        enumeration.refuse_if_too_long(problem, seconds / jobs, max_hours)
        archive, bound, nodes, failed = Archive(problem), None, 0, 0
        progress.begin("Scoring every subset", problem.space.n_subsets)
        with open_workers(problem, jobs if seconds > _SECONDS_NOT_WORTH_WORKERS else 1) as workers:
            mapper = partial(workers.map, enumeration.score_chunk)
            for mask, score in enumeration.every_score(problem, mapper, progress):
                archive.consider(mask, score)
                nodes += 1
                failed += problem.loss(score, 0) == math.inf
        if failed:
            notes.append(f"{failed} of {nodes} subsets gave no finite score.")
    best = archive.subset(archive.best_size())
    notes = problem.cautions(problem.space.subset(archive.best_mask())) + notes
    limit = problem.sign * (archive.by_size[archive.best_size()][0] if bound is None else bound)
    seconds = time.perf_counter() - began
    return Baseline(
        best.mask,
        best.features,
        best.score,
        bound is None,
        limit,
        nodes,
        seconds,
        notes,
        cost=best.cost,
    )


def bounded(
    problem: Problem, effort: float, jobs: int, progress: Progress, deadline: float = math.inf
) -> tuple[Archive, float | None, int]:
    """Branch and bound from a short search: the archive, a bound on the loss, and nodes."""

    def searched(calls_per_bit: int, seed: int) -> Archive:
        budget = min(max(1, calls_per_bit * problem.space.n_bits), 50_000)
        limits = Limits(budget, deadline=deadline if seed else math.inf)
        return run_searcher(problem, default_searcher(True), limits, seed).context.archive

    reported = 0.0

    def go_on(spent: float) -> bool:
        nonlocal reported
        progress.advance(spent - reported)
        reported = spent
        return time.time() < deadline

    progress.begin("Branch and bound", 1)
    archive = searched(15, 0)
    bound, nodes = branch_and_bound.prove(problem, archive, effort, jobs, go_on)
    if bound is not None:  # With no proof, the answer is only as good as the search behind it.
        for seed in range(1, 5):
            for _, score, mask in searched(150, seed).by_size.values():
                archive.consider(mask, score)
        bound = min(bound, archive.best_loss)
    return archive, bound, nodes
