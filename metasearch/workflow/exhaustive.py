"""`exhaustive`, with the arguments as users give them."""

import os
from typing import Unpack

from metasearch.engine.objective import Objective
from metasearch.engine.problem import Constraints
from metasearch.engine.result import Baseline
from metasearch.exact.exhaustive import settle
from metasearch.support.progress import Progress
from metasearch.workflow.problem.making import make_problem
from metasearch.workflow.search import warn


def exhaustive(
    objective: Objective,
    *,
    top: int | None = None,
    jobs: int = 1,
    effort: float | None = None,
    timeout: float | None = None,
    max_hours: float = 1.0,
    cache: str | os.PathLike[str] | None = None,
    call_timeout: float | None = None,
    **constraints: Unpack[Constraints],
) -> Baseline:
    """Prove the best subset, or the `top` best: by branch and bound, or by scoring them all.

    Branch and bound is for the criteria and `Projection`. It gives up after `timeout` seconds or
    after `effort` (1 is some 20 seconds of one core, counted in work rather than time; that is
    the limit if neither is given), and returns the best known with a bound. An enumeration that
    would outlast `max_hours` is refused.

    >>> from sklearn.datasets import load_diabetes
    >>> from metasearch import OLS
    >>> best = exhaustive(OLS(*load_diabetes(return_X_y=True, as_frame=True)))
    >>> best.features, best.proven
    (['sex', 'bmi', 'bp', 's3', 's5'], True)
    """
    problem = make_problem(objective, cache, call_timeout, **constraints)
    baseline = settle(problem, jobs, effort, max_hours, Progress(), timeout, top)
    warn(baseline.notes)
    return baseline
