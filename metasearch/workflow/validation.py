"""What a search is worth on rows that it never saw, and how much its answer depends on the rows."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from metasearch.engine.bits import from_flags
from metasearch.engine.scorer import Scorer
from metasearch.models.folds import Fold
from metasearch.models.reference import fit_references
from metasearch.models.training import Trainer
from metasearch.records.selection import Estimate
from metasearch.support.arrays import Flags, Floats, Split
from metasearch.workflow.held_out import HeldOutRows, predict_rows
from metasearch.workflow.problem.holdout import Holdout
from metasearch.workflow.problem.splitting import set_aside, tuning_folds
from metasearch.workflow.problem.task import CrossValidationTask, ProjectionTask, Task

#: Searches a task's rows, and returns the chosen mask.
SearchAgain = Callable[[Task], Flags]
_RESAMPLE_SHARE = 0.8


def estimate_search(
    task: Task, holdout: Holdout, mask: Flags, search_again: SearchAgain
) -> Estimate | None:
    """Estimate the score on new rows of the search that chose `mask`. None without a holdout."""
    if not holdout.splits:
        return None
    masks = holdout.answers(mask, lambda train: search_again(task.on(train)))
    held_out_task, method = task.held_out_task(), holdout.describe("the search")
    regularised, selected = [], []
    for (train, test), chosen in zip(holdout.splits, masks, strict=True):
        training = task.on(train)
        X, trainer = training.observations.X, _reference_trainer(training)
        regularised.append(predict_rows(trainer.model_of_all_features(X), task.observations, test))
        if isinstance(task, ProjectionTask):
            selected.append(predict_rows(trainer.model(X, chosen), task.observations, test))
        elif held_out_task is None:
            selected.append(_unpenalised_predictions(task, (train, test), chosen))
    rows = HeldOutRows.of(task.observations, holdout.splits, regularised)
    if held_out_task:
        return _estimate_by_estimator(rows, held_out_task, holdout.splits, masks, method)
    return rows.estimate(np.concatenate(selected), task.scoring, method)


def _reference_trainer(task: Task) -> Trainer:
    """Fit the regularised model on the task's rows, whichever model the task itself has."""
    cv = task.cv if isinstance(task, ProjectionTask) else None
    rows = task.observations
    if cv is None and rows.times is not None and len(np.unique(rows.times)) < 3:
        # Too few times for folds in order. All of them precede the test rows anyway.
        rows = dataclasses.replace(rows, times=None)
    return Trainer(fit_references(rows.encoded(), tuning_folds(rows, cv, task.seed))[0])


def _unpenalised_predictions(task: Task, split: Split, mask: Flags) -> Floats:
    """Predict the test rows by the regression behind a criterion, on these features."""
    fold = Fold(task.observations.encoded(), *split)
    columns = fold.table.design.columns(mask)
    regression = dataclasses.replace(fold.regression, X=fold.regression.X[:, columns])
    fitted = regression.fit(regression.null_fit(), ridge=1e-9, gain=1e-11)
    return fold.test_predictions(fitted, columns)


def _estimate_by_estimator(
    rows: HeldOutRows,
    held_out_task: CrossValidationTask,
    splits: Sequence[Split],
    masks: Sequence[Flags],
    method: str,
) -> Estimate:
    """Fit the estimator on each split's training rows, and score it on the test rows."""
    from metasearch.learners.named_models import LINEAR
    from metasearch.objectives.cv.cross_validated import metric_name

    # Unpenalised, a linear model on all features is too easy to beat, so it is no comparison.
    is_linear = held_out_task.observations.family_is_named or held_out_task.model_name in LINEAR
    selected, all_features = [], []
    for split, mask in zip(splits, masks, strict=True):
        objective = held_out_task.objective_on([split])
        scorer = Scorer(objective)  # It explains a model's failure.
        selected.append(scorer.score(from_flags(mask)))
        if not is_linear:
            all_features.append(scorer.score(from_flags(np.ones_like(mask))))
    return rows.estimate_from_scores(selected, all_features, metric_name(objective), method)


def selection_frequencies(task: Task, resamples: int, search_again: SearchAgain) -> Floats:
    """Return the share of searches on resampled rows that chose each feature.

    No row is drawn twice, since its copies would leak across folds.
    """
    in_any_order = dataclasses.replace(task.observations, times=None)
    seeds = range(task.seed + 1, task.seed + 1 + resamples)
    samples = (set_aside(in_any_order, 1 - _RESAMPLE_SHARE, seed)[0] for seed in seeds)
    return np.mean([search_again(task.on(rows)) for rows in samples], axis=0)
