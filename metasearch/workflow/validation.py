"""What a search is worth on rows that it never saw, and how much its answer depends on the rows."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from metasearch.engine.bits import from_flags
from metasearch.engine.scorer import Scorer, mean
from metasearch.records.selection import REGULARISED, Estimate, Scores
from metasearch.support.arrays import Rows
from metasearch.support.errors import MetasearchError
from metasearch.workflow.problem.task import Task

Mask = NDArray[np.bool_]
#: Searches a task's rows and returns the chosen mask.
Choose = Callable[[Task], Mask]
RESAMPLE_SHARE = 0.8
_LINEAR_MODELS = ("linear", "logistic", "lda", "ridge", "poisson")


def check_tests(task: Task, splits: list[tuple[Rows, Rows]], flag: str) -> None:
    """Refuse test rows that could give no estimate."""
    from metasearch.objectives.cv import folds

    flaw = folds.weightless(splits, task.weights)
    pooled = task.criterion == "projection" or (task.criterion and task.rate_family)
    if flaw is None and not pooled:
        thin = folds.thin_folds(splits, task.y, task.classes, task.weights)
        flaw = task.tester(splits)._undefined_metric() if any(thin) else None
    if flaw:
        raise MetasearchError(f"{flag} can give no estimate: {flaw.cause}. Change {flag}.")


def held_out(
    task: Task, splits: Sequence[tuple[Rows, Rows]], masks: Sequence[Mask], method: str
) -> Estimate:
    """Each mask was chosen on its split's training rows, and is scored on the test rows."""
    # Imported here, as it loads scikit-learn and a search by a criterion does without.
    from metasearch.fitting.held_out import (
        Tests,
        finite,
        predicted,
        reference_on,
        standard_error,
        unshrunk,
    )

    references, projections = [], []
    for (train, test), mask in zip(splits, masks, strict=True):
        trainer, part = reference_on(task, train)
        references.append(trainer.reference_model(part.X))
        if task.criterion == "projection":
            projections.append(predicted(trainer.model(part.X, mask), task, test))
        elif task.criterion and task.rate_family:
            projections.append(unshrunk(task, train, test, mask))
    tests = Tests.of_splits(task, splits, references)
    if projections:
        return tests.estimate(np.concatenate(projections), task.scoring, method)

    # Unpenalised, a linear model on all features is too easy to beat.
    linear = bool(task.criterion) or task.model_name in _LINEAR_MODELS
    selected, everything = [], []
    for split, mask in zip(splits, masks, strict=True):
        objective = task.tester([split])
        tester = Scorer(objective)  # It explains a model's failure.
        selected.append(tester.score(from_flags(mask)))
        if not linear:
            everything.append(tester.score(from_flags(np.ones_like(mask))))
    metric = objective._metric
    row = Scores(
        selected=finite(mean(selected)),
        regularised=finite(mean(tests.by_split(metric, tests.regularised))),
        constant=finite(mean(tests.by_split(metric, tests.constant))),
    )
    return Estimate(
        method=method,
        metric=metric,
        selected=row.selected,
        all_features=row.regularised if linear else finite(mean(everything)),
        standard_error=standard_error(selected),
        comparator=REGULARISED if linear else "the same model",
        scores={metric: row},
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
