"""What happened in a run, and the result that users get from it."""

import math
from dataclasses import dataclass, field

import numpy as np

from metasearch.engine.capabilities import Folded, fallback_notes_of, margin_of
from metasearch.engine.context import Context
from metasearch.engine.front import front_of
from metasearch.engine.problem import Problem
from metasearch.engine.result import Result, Subset
from metasearch.engine.stopping import INTERRUPTED

HALL_OF_FAME_SIZE = 10


@dataclass
class History:
    """The record of one run, which the loop fills in."""

    problem: Problem
    context: Context
    #: The call and loss of each improvement.
    trace: list[tuple[int, float]] = field(default_factory=list)
    proposals: int = 0
    failed_calls: int = 0
    stop_reason: str = "finished"
    seconds: float = 0.0

    def result(self, wider: "History | None" = None) -> Result:
        """Build the result that users get.

        `wider` is a run that has seen all that this one has, and went on to trace the front. The
        answer is the best subset of them both.
        """
        problem, calls, last = self.problem, self.context.calls, wider or self
        objective, archive = problem.objective, last.context.archive
        # Finding the cause takes a call, for which whoever interrupts does not want to wait.
        failed = None if self.stop_reason == INTERRUPTED else self._first_failed()
        archive.require_a_score(failed)
        best = archive.subset(archive.best_size())
        by_size = {size: archive.subset(size) for size in sorted(archive.by_size)}
        subset = problem.space.subset(archive.best_mask())
        parts = problem.scorer.parts(subset) if isinstance(objective, Folded) else [best.score]
        margin, margin_name = margin_of(objective, parts) or (0.0, None)
        notes = self._notes(subset, failed)
        good_enough = archive.by_size[len(best.features)][0] + problem.traits.resolution + margin
        smallest = min(n for n, entry in archive.by_size.items() if entry[0] <= good_enough)
        front = front_of(last.context, problem.penalty).items
        later_trace = [(calls + call, loss) for call, loss in wider.trace] if wider else []
        return Result(
            mask=best.mask,
            features=best.features,
            score=best.score,
            cost=best.cost,
            calls=calls,
            proposals=self.proposals,
            stop_reason=self.stop_reason,
            seconds=self.seconds + (wider.seconds if wider else 0.0),
            failed_calls=self.failed_calls,
            trace=[(call, problem.sign * loss) for call, loss in self.trace + later_trace],
            by_size=by_size,
            hall_of_fame=last.hall_of_fame(),
            parsimonious=by_size[smallest] if margin_name else None,
            shares=self.context.populations.shares(),
            notes=notes,
            _feature_names=problem.space.names,
            _objective_name=objective.name,
            _margin_name=margin_name,
            front=[last.describe(mask) for mask in front],
            front_calls=wider.context.calls if wider else None,
            route=self._route(subset),
            _penalty=problem.penalty,
            _sign=problem.sign,
        )

    def _notes(self, subset: int, failed: int | None) -> list[str]:
        """Return the warnings about this answer, and about calls that failed as `failed` did."""
        problem, calls = self.problem, self.context.calls
        notes = problem.cautions(subset)
        if self.failed_calls:
            cause = ""
            if failed is not None:
                cause = problem.scorer.failure_reason(problem.space.subset(failed))
            notes.append(f"{self.failed_calls} of {calls} calls gave no finite score.{cause}")
        return notes

    def _first_failed(self) -> int | None:
        """Return the first mask that got no finite score, if any."""
        if not self.failed_calls:
            return None
        return next((mask for mask, loss in self.context.seen.items() if loss == math.inf), None)

    def _route(self, subset: int) -> str:
        """Describe how the scores were computed, for `Result.route`."""
        objective, stopped = self.problem.objective, len(self.context.raced_out)
        remarks = fallback_notes_of(objective, subset)
        if stopped:
            remarks.append(
                f"racing stopped {stopped:,} of {self.context.calls:,} calls before their last fold"
            )
        return "; ".join([objective.route, *remarks])

    def hall_of_fame(self) -> list[Subset]:
        """Return the best subsets that were scored in full, the answer first."""
        seen, best = self.context.seen, self.context.archive.best_mask()
        if stopped := self.context.raced_out:
            seen = {mask: loss for mask, loss in seen.items() if mask not in stopped}
        masks, losses = list(seen), np.fromiter(seen.values(), float)
        leading = np.flatnonzero(losses <= np.sort(losses)[:HALL_OF_FAME_SIZE][-1])
        leading = leading[losses[leading].argsort(kind="stable")][:HALL_OF_FAME_SIZE]
        others = [masks[k] for k in leading if masks[k] != best and losses[k] < math.inf]
        return [self.describe(mask) for mask in [best, *others[: HALL_OF_FAME_SIZE - 1]]]

    def describe(self, mask: int) -> Subset:
        """Return a mask that this run has seen as the `Subset` that users see."""
        score = self.problem.score_of(self.context.seen[mask], mask)
        return self.context.archive.describe(mask, score)
