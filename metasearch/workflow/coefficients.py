"""The regression behind a criterion, fitted on the chosen features."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from metasearch.data import design_matrix
from metasearch.data.interactions import Term, uncentred
from metasearch.support.warning_filters import silenced
from metasearch.workflow.problem.task import Task

_MOST_SUMMARY_CELLS = 5_000_000
#: For the models that statsmodels fits slowly, and only without weights.
_MOST_REPEATED_ROWS = 20_000


def model_summary(
    task: Task, features: Sequence[str], target: str, terms: Mapping[str, Term]
) -> str | None:
    """statsmodels' table, unless there are no features, the table is too large or it fails."""
    if not (plain := [name for name in features if name not in terms]):
        return None
    design = design_matrix.encode(task.X[plain], drop_first=True)
    if design.matrix.size > _MOST_SUMMARY_CELLS:
        return None
    X = pd.DataFrame(
        design_matrix.filled(design.matrix, design.fill_values()), columns=design.labels
    )
    products = [pd.DataFrame(uncentred(task.X, terms[name])) for name in features if name in terms]
    X = pd.concat([X, *products], axis=1)
    X.insert(0, "(intercept)", 1.0, allow_duplicates=True)
    weights = pd.Series(1.0 if task.weights is None else task.weights, index=X.index)
    import statsmodels.api as sm

    try:
        with silenced():
            fit = _fitted(sm, task, X[weights > 0], target, weights[weights > 0])
            return fit and str(fit.summary())
    except (np.linalg.LinAlgError, ValueError):  # Separation, of which the result warns.
        return None


def _fitted(sm: Any, task: Task, X: pd.DataFrame, target: str, weights: pd.Series) -> Any:
    y = pd.Series(task.y, name=target)[X.index]
    if task.family in ("multinomial", "cox"):
        if (weights % 1).any() or weights.sum() > _MOST_REPEATED_ROWS:
            return None
        rows = X.index.repeat(weights.astype(int))
        X, y = X.loc[rows].reset_index(drop=True), y[rows].reset_index(drop=True)
        if task.family == "cox":
            return sm.PHReg(y.abs(), X.iloc[:, 1:], 1 * (y > 0), ties="breslow").fit()
        return sm.MNLogit(y.astype(str), X).fit(disp=0)
    kind = sm.families.Poisson() if task.family == "poisson" else sm.families.Gaussian()
    if task.classes:
        positive = max(task.y) if task.labels is None else task.labels[-1]
        y, kind = (y == max(task.y)).rename(f"{target}={positive}"), sm.families.Binomial()
    y = y.astype(float)
    if not (task.classes or task.rate_family) and task.weights is None:
        return sm.OLS(y, X).fit()
    if task.family:
        return sm.GLM(y, X, kind, freq_weights=weights).fit()
    if task.classes:
        return sm.GLM(y, X, kind, var_weights=weights / weights.mean()).fit()
    return sm.WLS(y, X, weights).fit()
