"""A task's regularised model on all features: what `fit` follows and subsets are held against."""

import numpy as np

from metasearch.learners.learner import Learner
from metasearch.models.reference import fit_references
from metasearch.models.training import Trainer
from metasearch.objectives.cv import inspection
from metasearch.support.threads import one_blas_thread
from metasearch.workflow.problem.task import Task


def trainers(task: Task) -> tuple[Trainer, list[Trainer]]:
    """One for all of the task's rows, and one for each of its folds."""
    sample = task.sample()
    estimator, learner = task.estimator, None
    if estimator is not None:
        estimator = inspection.seeded(estimator, task.seed)
        learner = Learner(estimator, task.X, {"sample_weight": task.weights, "groups": task.groups})
        learner.check(sample.y, np.arange(len(sample.y)))
    whole, folds = sample.folds(task.tuning_folds())
    with one_blas_thread():
        reference, references = fit_references(whole, folds)
    pairs = zip([whole, *folds], [reference, *references], strict=True)
    first, *others = (Trainer(fold, own, estimator, learner) for fold, own in pairs)
    return first, others
