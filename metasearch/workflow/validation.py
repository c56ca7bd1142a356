"""What a search is worth on rows that it never saw, and how much its answer depends on the rows."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from statistics import stdev

import numpy as np
from numpy.typing import NDArray

from metasearch.engine.bits import from_flags
from metasearch.engine.scorer import Scorer, mean
from metasearch.records.selection import Estimate
from metasearch.workflow.task import Rows, Task

Mask = NDArray[np.bool_]
#: Searches a task's rows and returns the chosen mask.
Choose = Callable[[Task], Mask]
RESAMPLE_SHARE = 0.8


def held_out(
    task: Task, splits: Sequence[tuple[Rows, Rows]], masks: Sequence[Mask], method: str
) -> Estimate:
    """Each mask was chosen on its split's training rows, and is scored on the test rows."""
    selected, everything = [], []
    for split, mask in zip(splits, masks, strict=True):
        objective = task.tester([split])
        tester = Scorer(objective)  # It explains a model's failure.
        selected.append(tester.score(from_flags(mask)))
        everything.append(tester.score(from_flags(np.ones_like(mask))))
    chosen, whole = mean(selected), mean(everything)
    spread = len(selected) > 1 and math.isfinite(chosen)
    return Estimate(
        method=method,
        metric=objective._metric,
        selected=chosen if math.isfinite(chosen) else None,
        all_features=whole if math.isfinite(whole) else None,
        standard_error=stdev(selected) / math.sqrt(len(selected)) if spread else None,
    )


def nested(task: Task, n_folds: int, select: Choose) -> Estimate:
    splits = task.folds(n_folds, shuffle=True)
    masks = [select(task.on(train)) for train, _ in splits]
    return held_out(task, splits, masks, f"the search repeated in {n_folds} outer folds")


def stability(task: Task, resamples: int, select: Choose) -> NDArray[np.float64]:
    """Each feature's share of the answers. No row is drawn twice: it would leak across folds."""
    timeless = dataclasses.replace(task, times=None)
    samples = (timeless.split(1 - RESAMPLE_SHARE, task.seed + 1 + k)[0] for k in range(resamples))
    return np.mean([select(task.on(rows)) for rows in samples], axis=0)
