"""`exhaustive`, with the arguments as users give them."""

import os
from typing import Unpack

from metasearch.engine.objective import Objective
from metasearch.engine.problem import Constraints
from metasearch.engine.result import Baseline
from metasearch.exact.exhaustive import ProofLimits, prove
from metasearch.support.notes import warn_caller
from metasearch.support.progress import Progress
from metasearch.workflow.problem.from_objective import make_problem, unused_cache_notes


def exhaustive(
    objective: Objective,
    *,
    top: int | None = None,
    by_size: bool = False,
    jobs: int = 1,
    effort: float | None = None,
    timeout: float | None = None,
    max_hours: float = 1.0,
    cache: str | os.PathLike[str] | None = None,
    call_timeout: float | None = None,
    **constraints: Unpack[Constraints],
) -> Baseline:
    """Prove which subset is best, by branch and bound or by scoring them all.

    Branch and bound is for `OLS`, `Logistic`, `GLM` and `Projection`. If it reaches a limit first,
    it returns the best subset known, with a bound on the optimum.

    Parameters
    ----------
    objective : OLS, Logistic, GLM, CrossValidated, Projection or Function
        What scores a subset.
    top : int, optional
        Prove so many of the best subsets, and list them in the answer's `top`, with weights.
    by_size : bool, default=False
        Also prove the best subset of every size up to `max_features`, in the same tree, and list
        them in the answer's `by_size`.
    jobs : int, default=1
        The threads or processes to use; -1 for all cores. The answer is the same for any number.
    effort : float, optional
        A limit on branch and bound that is counted in work, and so is the same on every machine.
        1 is about 20 seconds of one core, and is the limit if there is no `timeout` either.
    timeout : float, optional
        Give up after so many seconds.
    max_hours : float, default=1.0
        Refuse at once to score all subsets if that would take longer, unless `timeout` is shorter.
        It does not limit branch and bound: `effort` and `timeout` do.
    cache : str or path, optional
        A file that keeps scores between runs.
    call_timeout : float, optional
        Raise an error if one call takes longer than so many seconds.
    **constraints
        `keep`, `drop`, `feature_groups`, `apart`, `requires`, `min_features`, `max_features`,
        `penalty`, `costs` and `max_cost`, as for `search`.

    Returns
    -------
    Baseline
        The best subset's `features`, `mask` and `score`; whether it is `proven`; and a `bound`
        that no subset can beat.

    Examples
    --------
    >>> import metasearch as ms
    >>> from sklearn.datasets import load_diabetes
    >>> bic = ms.OLS(*load_diabetes(return_X_y=True, as_frame=True))
    >>> best = ms.exhaustive(bic)
    >>> best.features, best.proven
    (['sex', 'bmi', 'bp', 's3', 's5'], True)
    >>> ms.exhaustive(bic, by_size=True).by_size[2].features
    ['bmi', 's5']
    """
    problem = make_problem(objective, cache, call_timeout, **constraints)
    warn_caller(unused_cache_notes(problem, cache))
    baseline = prove(
        problem, ProofLimits(effort, timeout, max_hours), top, jobs, Progress(), by_size
    )
    warn_caller(baseline.notes)
    return baseline
