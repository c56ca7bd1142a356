"""The run loop. It alone owns the budget: searchers only propose masks and hear losses."""

import math
import time
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasearch.engine.archive import Archive
from metasearch.engine.bits import to_indices
from metasearch.engine.errors import require_whole
from metasearch.engine.problem import Problem
from metasearch.engine.result import Result, Subset
from metasearch.engine.scorer import mean
from metasearch.engine.threads import one_blas_thread

#: A run has stalled after this many repeats in a row, plus as many per bit as below.
STALL_PROPOSALS = 10_000
STALL_PROPOSALS_PER_BIT = 20
PROPOSALS_PER_CALL = 30
HALL_OF_FAME = 10
_MOST_GENERATIONS_KEPT = 400
_LARGE_BATCH = 16


@dataclass(slots=True)
class Rank:
    """Yielded in place of masks: costs one call, and is answered with each bit's importance."""

    mask: int


#: A searcher at work: `losses = yield masks`.
Proposals = Generator[Sequence[int] | Rank, Any, None]


class _Stop(Exception):
    """Ends the run, with the reason."""


class Run:
    """One search. Searchers may read the public attributes, and call `record_population`."""

    def __init__(
        self,
        problem: Problem,
        budget: int,
        seed: int,
        start: int | None = None,
        good_enough: float = -math.inf,
        deadline: float = math.inf,
        on_call: Callable[[], None] | None = None,
    ) -> None:
        require_whole("The budget", budget, 1)
        require_whole("The seed", seed, 0)
        self.space = problem.space
        self.budget = self._budget = int(budget)
        self.patience = STALL_PROPOSALS + STALL_PROPOSALS_PER_BIT * self.space.n_bits
        self.rng = Random(int(seed))
        #: The mask to start from, if the searcher is not to choose one.
        self.start = start
        self.can_rank = problem.objective._has_importances
        self.resolution = problem.objective._resolution
        self.calls = 0
        self.seen: dict[int, float] = {}
        self.archive = Archive(problem)
        self.trace: list[tuple[int, float]] = []
        self.stop_reason = "finished"
        self._problem = problem
        self._good_enough = good_enough
        self._deadline = deadline
        self._on_call = on_call
        self._proposals = self.failed_calls = self._generation = 0
        self._generation_stride = 1
        self._populations: dict[int, tuple[int, ...]] = {}
        self._seconds = 0.0

    def drive(self, proposals: Proposals) -> "Run":
        began = time.perf_counter()
        try:
            self._check_time()
            with one_blas_thread():
                self._loop(proposals if self.space.n_bits else (batch for batch in [[0]]))
        except StopIteration:
            pass
        except _Stop as stop:
            self.stop_reason = str(stop)
        finally:
            proposals.close()
            self._seconds = time.perf_counter() - began
        return self

    def _loop(self, proposals: Proposals) -> None:
        # A cheap call takes microseconds, so everything used per call is bound to a local.
        problem, seen, send = self._problem, self.seen, proposals.send
        score_of = problem.scorer.quickest() if self.space.plain else problem.score
        if problem.table is not None:
            score_of = problem.table.__getitem__
        spread = problem.scorer.workers is not None
        together = self.space.plain and problem.table is None
        charge = self._charger()
        patience = self.patience
        cap = patience + PROPOSALS_PER_CALL * self._budget
        proposed = last_new = 0
        answer: Any = None
        try:
            while True:
                batch = send(answer)
                if isinstance(batch, Rank):
                    proposed += 1
                    answer = self._rank(batch.mask, charge)
                    continue
                if spread:
                    new = [mask for mask in dict.fromkeys(batch) if mask not in seen]
                    affordable = new[: self._budget - self.calls]
                    problem.scorer.prefetch([self.space.subset(mask) for mask in affordable])
                known = None
                if len(batch) >= _LARGE_BATCH and together:
                    known = problem.objective._scores_together(batch)
                answer = []
                for mask in batch:
                    proposed += 1
                    loss = seen.get(mask)
                    if loss is None:
                        loss = charge(
                            mask, known[mask] if known and mask in known else score_of(mask)
                        )
                        last_new = proposed
                    elif proposed - last_new > patience:
                        raise _Stop("stalled")
                    elif proposed > cap:
                        raise _Stop("proposal-cap")
                    answer.append(loss)
        finally:
            self._proposals = proposed

    def _charger(self) -> Callable[[int, float], float]:
        """A function that books one call, returns its loss, and stops the run when it is time."""
        space, seen, archive = self.space, self.seen, self.archive
        size_of = int.bit_count if space.plain else space.size
        least, most, to_beat = space.min_features, space.max_features, archive.to_beat
        sign, penalty = self._problem.sign, self._problem.penalty
        check_from = min(self._budget, space.n_subsets)
        watched = self._on_call is not None or self._deadline < math.inf
        isfinite = math.isfinite

        def charge(mask: int, score: float) -> float:
            self.calls = calls = self.calls + 1
            size = size_of(mask)
            if isfinite(score):
                loss = sign * score + penalty * size
            else:
                loss = math.inf
                # Larger subsets are only ranked, and may be saturated.
                self.failed_calls += size <= most
            if least <= size <= most:
                seen[mask] = loss
                if loss < to_beat[size] and archive.offer(mask, size, score, loss):
                    self.trace.append((calls, loss))
                    if loss <= self._good_enough:
                        raise _Stop("optimum")
            if watched or calls >= check_from:
                self._check_limits()
            return loss

        return charge

    def _check_limits(self) -> None:
        if self._on_call:
            self._on_call()
        if len(self.seen) >= self.space.n_subsets:
            raise _Stop("exhausted")
        if self.calls >= self._budget:
            raise _Stop("budget")
        self._check_time()

    def _check_time(self) -> None:
        if time.time() > self._deadline:
            raise _Stop("timeout")

    def _rank(self, mask: int, charge: Callable[[int, float], float]) -> NDArray[np.float64]:
        problem, subset = self._problem, self.space.subset(mask)
        if not problem.objective._ranks_cheaply:
            score, importances = problem.scorer.ranking(subset)
        elif subset.bit_count() > self.space.max_features:
            score, importances = math.nan, problem.objective._importances(subset)
        else:
            parts, importances = problem.objective._ranking(subset)
            score = mean(parts) if len(parts) > 1 else parts[0]
        charge(mask, score)
        if self.space.plain:
            return importances
        return np.array([importances[to_indices(unit)].sum() for unit in self.space.units])

    def record_population(self, masks: Sequence[int]) -> None:
        """Note one generation. Long runs keep evenly spaced ones."""
        if self._generation % self._generation_stride == 0:
            self._populations[self._generation] = tuple(masks)
            if len(self._populations) > _MOST_GENERATIONS_KEPT:
                self._generation_stride *= 2
                self._populations = dict(list(self._populations.items())[::2])
        self._generation += 1

    def shares(self, most: int = _MOST_GENERATIONS_KEPT) -> dict[int, NDArray[np.float32]]:
        """Each feature's share of the population, for at most so many generations."""
        recorded = list(self._populations.items())
        return {
            generation: np.mean([self.space.flags(mask) for mask in masks], 0, np.float32)
            for generation, masks in recorded[:: 1 + len(recorded) // (most + 1)]
        }

    def _hall_of_fame(self) -> list[Subset]:
        best = self.archive.best_mask()
        masks, losses = list(self.seen), np.fromiter(self.seen.values(), float)
        leading = np.flatnonzero(losses <= np.sort(losses)[:HALL_OF_FAME][-1])
        leading = leading[losses[leading].argsort(kind="stable")][:HALL_OF_FAME]
        others = [masks[k] for k in leading if masks[k] != best and losses[k] < math.inf]
        problem = self._problem
        return [
            self.archive.describe(
                mask, problem.sign * (self.seen[mask] - problem.penalty * self.space.size(mask))
            )
            for mask in [best, *others[: HALL_OF_FAME - 1]]
        ]

    def result(self) -> Result:
        problem, space, archive = self._problem, self.space, self.archive
        objective = problem.objective
        by_size = {size: archive.subset(size) for size in sorted(archive.by_size)}
        best = by_size[archive.best_size()]
        subset = space.subset(archive.best_mask())
        parts = problem.scorer.parts(subset) if objective._n_parts > 1 else [best.score]
        margin, margin_name = objective._margin(parts) or (0.0, None)
        notes = problem.notes + objective._cautions(subset)
        if self.failed_calls:
            notes.append(f"{self.failed_calls} of {self.calls} calls gave no finite score.")
        return Result(
            mask=best.mask,
            features=best.features,
            score=best.score,
            calls=self.calls,
            proposals=self._proposals,
            stop_reason=self.stop_reason,
            seconds=self._seconds,
            failed_calls=self.failed_calls,
            trace=[(call, problem.sign * loss) for call, loss in self.trace],
            by_size=by_size,
            hall_of_fame=self._hall_of_fame(),
            parsimonious=by_size[archive.best_size(margin)] if margin_name else None,
            shares=self.shares(),
            notes=notes,
            _feature_names=space.names,
            _objective_name=objective.name,
            _margin_name=margin_name,
        )
