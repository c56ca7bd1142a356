"""A search whose scores come from elsewhere, such as a queue or a laboratory."""

import dataclasses
import time
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from metasearch.config import Config
from metasearch.engine import loop
from metasearch.engine.bits import to_flags
from metasearch.engine.problem import Constraints
from metasearch.engine.result import Result
from metasearch.engine.stopping import Limits
from metasearch.objectives.function import Function, one_score_each
from metasearch.searchers.staging import proposer
from metasearch.support.errors import MetasearchError
from metasearch.support.notes import warn_caller
from metasearch.support.threads import one_blas_thread
from metasearch.workflow.method import Method, choose_searcher, load_if_path
from metasearch.workflow.problem.from_objective import make_problem
from metasearch.workflow.search import result_of_run
from metasearch.workflow.starts import starting_points

_BUDGET = 200


class AskTell:
    """A search that hands out subsets and waits for their scores.

    It proposes what `search` would with the same seed, and never the same subset twice.

    Parameters
    ----------
    n_features : int
        The length of a mask.
    searcher : Searcher, str, Config or path, optional
        As for `search`. By default the shipped default.
    direction : {"minimize", "maximize"}, default="minimize"
        Whether lower or higher scores are better.
    budget : int, optional
        The most subsets to hand out: by default the config's budget, or else 200.
    seed : int, default=0
        The same seed and the same scores give the same subsets.
    feature_names : sequence of str, optional
        By default "x0", "x1" and so on.
    start : mask, list of features, Result, list of those, or Searcher, optional
        As for `search`.
    **constraints
        As for `search`.

    Examples
    --------
    >>> import metasearch as ms
    >>> run = ms.AskTell(4, direction="maximize", budget=15)
    >>> while len(masks := run.ask()):
    ...     run.tell([mask @ [3, -1, 4, -1] for mask in masks])
    >>> run.result().features
    ['x0', 'x2']
    """

    def __init__(
        self,
        n_features: int,
        searcher: Method = None,
        direction: str = "minimize",
        budget: int | None = None,
        seed: int = 0,
        *,
        feature_names: Sequence[str] | None = None,
        start: Any = None,
        **constraints: Unpack[Constraints],
    ) -> None:
        def score(_masks: NDArray[np.bool_]) -> list[float]:
            return self._told

        objective = Function(score, n_features, direction, feature_names=feature_names, batch=True)
        self._problem = problem = make_problem(objective, None, None, **constraints)
        if not isinstance(searcher := load_if_path(searcher), Config) and budget is None:
            budget = _BUDGET
        self._choice = choice = choose_searcher(problem, searcher, budget)
        start = starting_points(problem.space, choice.searcher, start)
        propose, starts = proposer(choice.searcher, start)
        limits = Limits(choice.budget)
        self._history, self._steps = loop.begin(problem, propose, limits, seed, starts)
        self._told: list[float] = []
        self._began, self._asked = time.perf_counter(), False
        self._advance()

    def ask(self) -> NDArray[np.bool_]:
        """Get the subsets to score next. Until `tell` is called, they stay the same.

        Returns
        -------
        ndarray of bool
            A row for each subset and a column for each feature; no rows once the search is over.
        """
        self._asked, width = True, self._problem.objective.n_features
        return np.array([to_flags(mask, width) for mask in self._waiting], bool).reshape(-1, width)

    def tell(self, scores: Any) -> None:
        """Give the scores of the subsets that `ask` returned.

        Parameters
        ----------
        scores : sequence of float
            One for each row, in order. NaN or None marks a subset as infeasible.
        """
        if not (self._asked and self._waiting):
            state = "Call `ask` first." if self._waiting else "The search is over."
            raise MetasearchError(f"No subset is waiting for a score. {state}")
        self._told, self._asked = one_score_each(scores, len(self._waiting)), False
        self._problem.scorer.prefetch(self._waiting)
        self._advance()

    def result(self) -> Result:
        """Get the best subset so far.

        Returns
        -------
        Result
            As from `search`. Until the search is over, its `stop_reason` is "running".
        """
        if not self._history.context.calls:
            raise MetasearchError("No subset has a score yet. Call `ask`, and then `tell`.")
        result = result_of_run(self._history, None, self._choice, None)
        warn_caller(result.notes)
        return dataclasses.replace(result, stop_reason="running") if self._waiting else result

    def _advance(self) -> None:
        """Run the searcher until it needs scores, or ends."""
        with one_blas_thread():
            self._waiting = next(self._steps, [])
        self._history.seconds = time.perf_counter() - self._began
