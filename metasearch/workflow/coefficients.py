"""The regression behind a criterion, fitted on the chosen features."""

from collections.abc import Sequence

import pandas as pd

from metasearch.data import encoding
from metasearch.workflow.task import Task

_MOST_SUMMARY_CELLS = 5_000_000


def model_summary(task: Task, features: Sequence[str], target: str) -> str | None:
    """statsmodels' table, unless there are no features or the table is too large."""
    design = encoding.encode(task.X[list(features)], drop_first=True) if features else None
    if design is None or design.matrix.size > _MOST_SUMMARY_CELLS:
        return None
    import statsmodels.api as sm

    X = pd.DataFrame(encoding.filled(design.matrix, design.fill_values()), columns=design.labels)
    X.insert(0, "(intercept)", 1.0, allow_duplicates=True)
    positive = max(task.y) if task.labels is None else task.labels[-1]
    name = f"{target}={positive}" if task.classes else target
    y = pd.Series(task.y == max(task.y) if task.classes else task.y, name=name, dtype=float)
    weights = pd.Series(1.0 if task.weights is None else task.weights, index=y.index)
    X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
    if task.classes:
        model = sm.GLM(y, X, sm.families.Binomial(), var_weights=weights / weights.mean())
    else:
        model = sm.OLS(y, X) if task.weights is None else sm.WLS(y, X, weights)
    return str(model.fit().summary())
