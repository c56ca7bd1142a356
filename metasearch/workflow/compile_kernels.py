"""Compiling every kernel ahead of time, by a tiny job of each kind."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from metasearch.engine.objective import Objective
from metasearch.kernels.allowance import ALLOWANCE
from metasearch.kernels.glm.survival import running_sums
from metasearch.objectives.criteria.logistic import Logistic
from metasearch.objectives.criteria.ols import OLS
from metasearch.objectives.cv.cross_validated import CrossValidated
from metasearch.objectives.projection import Projection
from metasearch.support.errors import MetasearchError
from metasearch.support.progress import Progress
from metasearch.support.warning_filters import silenced
from metasearch.workflow.exhaustive import exhaustive
from metasearch.workflow.search import search

_ROWS, _COLUMNS = 80, 18


def compile_kernels(progress: Progress) -> None:
    """Put the machine code of every kernel in numba's cache, unless it is there."""
    if running_sums.compiled.stats.cache_path is None:
        raise MetasearchError(
            "No folder can keep the compiled kernels. Set NUMBA_CACHE_DIR to one that is writable."
        )
    ALLOWANCE.end()
    jobs = list(tiny_jobs())
    progress.begin("Compiling", len(jobs))
    with silenced():
        for job in jobs:
            job()
            progress.advance()


def tiny_jobs() -> Iterator[Callable[[], object]]:
    """Yield jobs that together call every kernel, with each type of argument that it gets."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(_ROWS, _COLUMNS))
    number = X[:, :4].sum(axis=1) + 2 * rng.normal(size=_ROWS)
    two = np.digitize(number, [0])

    regressions: list[Callable[[], Objective]] = [
        partial(OLS, X, number),
        partial(Logistic, X, two),
        partial(Projection, X, number),
    ]
    yield partial(running_sums, X, two)  # Only `fit` uses it, for a Cox model.
    for make in regressions:
        yield partial(_search_and_prove, make)
    for model, y, scorings in (
        (LinearRegression(), number, ("r2", "neg_mean_absolute_error")),
        (LinearDiscriminantAnalysis(), two, ("accuracy", "roc_auc", "neg_log_loss")),
        (LogisticRegression(), two, ("accuracy",)),
        (LogisticRegression(solver="newton-cholesky", tol=1e-9), two, ("accuracy",)),
        (DecisionTreeClassifier(), two, ("accuracy", "roc_auc", "neg_log_loss")),
        (DecisionTreeRegressor(), number, ("r2",)),
        (KNeighborsClassifier(), two, ("accuracy",)),
        (KNeighborsRegressor(), number, ("r2",)),
    ):
        for scoring in scorings:
            yield partial(_search, partial(CrossValidated, model, X, y, scoring=scoring))


def _search(make: Callable[[], Objective]) -> None:
    search(make(), budget=20)


def _search_and_prove(make: Callable[[], Objective]) -> None:
    objective = make()
    search(objective, "forward", front=True)
    for groups in None, [[0, 1]]:  # Single columns have a kernel of their own.
        exhaustive(objective, effort=0.001, feature_groups=groups)
