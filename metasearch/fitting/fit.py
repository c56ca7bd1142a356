"""Fitting a small model for new rows. `fit` lists the stages."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NoReturn

import numpy as np

from metasearch.config import Config
from metasearch.data.inputs import names_of
from metasearch.engine.problem import Constraints, validate_penalty
from metasearch.engine.space import Space
from metasearch.fitting.candidates import Candidate, choose_candidates, predict_in_folds
from metasearch.fitting.choice import JudgedCandidate, choose_size, judge
from metasearch.fitting.estimator_trainer import EstimatorTrainer
from metasearch.fitting.recipes import Recipes
from metasearch.fitting.settings import FitSettings, final_estimator
from metasearch.kernels.allowance import ALLOWANCE
from metasearch.learners.class_settings import number_classes
from metasearch.learners.learner import Learner
from metasearch.learners.named_models import weight_notes
from metasearch.models import scores
from metasearch.models.reference import ReferenceModel, fit_references
from metasearch.models.training import Trainer
from metasearch.objectives.cv import inspection
from metasearch.objectives.cv.folds import imbalance_notes, rare_class_notes
from metasearch.parallel.workers import count_jobs
from metasearch.records.fitting import Fit, Point
from metasearch.support.arrays import Split
from metasearch.support.errors import MetasearchError
from metasearch.support.formatting import counted
from metasearch.support.interrupts import interruption
from metasearch.support.progress import Progress
from metasearch.support.threads import one_blas_thread
from metasearch.workflow.held_out import HeldOutRows, finite_or_none
from metasearch.workflow.method import load_if_path
from metasearch.workflow.problem.observations import Observations
from metasearch.workflow.problem.splitting import tuning_folds

#: The most sizes or costs that are tried: for the linear model, and for slower ones.
_SIZES, _SIZES_OF_AN_ESTIMATOR = 40, 14


@one_blas_thread()
def fit(
    observations: Observations, constraints: Constraints, settings: FitSettings, progress: Progress
) -> Fit:
    """Choose a few features, and fit a model of them.

    After the first fold, Ctrl-C raises `KeyboardInterrupt` with a `Fit` as its `result`.
    """
    space, penalty = _space_and_penalty(observations, constraints)
    recipes = Recipes(space, load_if_path(settings.method), settings.budget, settings.seed)
    scoring, jobs = settings.scoring or observations.family.loss_scorer, count_jobs(settings.jobs)

    # 1. Fit the reference model on all rows, and in each fold.
    progress.begin("Fitting the reference model", 1)
    whole, folds = _trainers(observations, settings)
    is_linear, n_folds = not isinstance(whole, EstimatorTrainer), len(folds)

    # 2. On all rows, each recipe proposes subsets that follow the reference.
    progress.begin(f"Searching all rows, and again in {counted(n_folds, 'fold')}", n_folds + 1)
    allowed = ALLOWANCE.seconds_left
    proposal = recipes.propose(whole)
    ALLOWANCE.end_if_too_short(allowed, 1 / (n_folds + 1))
    candidates = choose_candidates(space, proposal, _SIZES if is_linear else _SIZES_OF_AN_ESTIMATOR)
    progress.advance()

    # 3. Each fold repeats the recipes without its test rows, and predicts those.
    by_fold, interrupted = predict_in_folds(candidates, recipes, folds, jobs, progress)
    folds = folds[: len(by_fold)]
    splits = [(trainer.fold.train, trainer.fold.test) for trainer in folds]
    regularised = [trainer.reference.test_predictions() for trainer in folds]
    rows = HeldOutRows.of(observations, splits, regularised)

    # 4. Those predictions choose the recipe and the size.
    front, failed = judge(candidates, by_fold, rows, scoring, is_linear)
    if not front:
        _explain_failure(failed, folds, space, scoring)
    chosen = choose_size(front, space, whole, penalty)

    # 5. Train that subset's model on all rows, and say how good it is.
    model = whole.model(observations.X, space.flags(chosen.mask))
    method = f"{counted(len(folds), 'fold')} that each repeated the search"
    estimate = rows.estimate(chosen.predictions, settings.scoring, method, chose_the_size=True)
    notes = [*space.notes, *proposal.choice.notes]
    if isinstance(whole, EstimatorTrainer) and observations.weights is not None:
        has_gaps = bool(np.isnan(whole.fold.table.design.matrix).any())
        notes += weight_notes(whole.estimator, has_gaps)
    if interrupted:
        notes.append(f"Interrupted: only {len(folds)} of {n_folds} folds chose this model.")
    if failed:
        notes.append(
            f"The model failed on {len(failed)} of the {len(candidates)} subsets that were tried."
        )
    found = Fit(
        model=model,
        reference=whole.model_of_all_features(observations.X),
        mask=space.flags(chosen.mask),
        chosen=_as_point(chosen, space, rows, estimate.metric),
        front=[_as_point(judged, space, rows, estimate.metric) for judged in front],
        loss_name=scores.loss_name(scoring),
        has_costs=space.costs is not None,
        folds=len(folds),
        config=Config(proposal.choice.searcher, proposal.choice.budget),
        estimate=estimate,
        notes=notes + _notes_on_classes(observations, splits, scoring),
    )
    if interrupted:
        raise interruption(found)
    return found


def _space_and_penalty(
    observations: Observations, constraints: Constraints
) -> tuple[Space, float | None]:
    """Check the constraints. The penalty is kept apart, since it only chooses the size."""
    given: dict = {name: value for name, value in constraints.items() if value is not None}
    penalty = validate_penalty(given.pop("penalty")) if "penalty" in given else None
    if given.get("min_features") == 0:
        raise MetasearchError("A model needs a feature, so min_features must be at least 1.")
    return Space(names_of(observations.X), **given), penalty


def _trainers(observations: Observations, settings: FitSettings) -> tuple[Trainer, list[Trainer]]:
    """Fit the reference models. Return a trainer for all rows, and one for each fold."""
    estimator, table = final_estimator(observations, settings.model), observations.encoded()
    make_trainer: Callable[[ReferenceModel], Trainer] = Trainer
    if estimator is not None:
        estimator = inspection.seeded(estimator, settings.seed)
        if table.classes is not None:
            number_classes(estimator, table.classes.tolist())
        metadata = {"sample_weight": observations.weights, "groups": observations.groups}
        learner = Learner(estimator, observations.X, metadata)
        learner.check(table.y, np.arange(len(table.y)))
        make_trainer = partial(EstimatorTrainer, estimator=estimator, learner=learner)
    whole, folds = fit_references(table, tuning_folds(observations, settings.cv, settings.seed))
    return make_trainer(whole), [make_trainer(reference) for reference in folds]


def _explain_failure(
    failed: Sequence[Candidate], folds: Sequence[Trainer], space: Space, scoring: str
) -> NoReturn:
    """Raise the estimator's own error if it failed; otherwise the scorer is to blame."""
    for trainer in folds:
        if failed and isinstance(trainer, EstimatorTrainer):
            trainer.train_and_predict(space.flags(failed[-1].mask))
    raise MetasearchError(f"The folds allow no {scoring}. Choose another scoring.")


def _as_point(judged: JudgedCandidate, space: Space, rows: HeldOutRows, metric: str) -> Point:
    features = space.features(space.subset(judged.mask))
    plain_loss = finite_or_none(scores.as_loss(metric, rows.score(metric, judged.predictions)))
    return Point(len(features), judged.cost, features, judged.loss, judged.recipe, plain_loss)


def _notes_on_classes(observations: Observations, splits: list[Split], scoring: str) -> list[str]:
    if not observations.family.has_classes:
        return []
    names = observations.class_names(observations.y)
    notes = rare_class_notes(names, splits)
    return notes + imbalance_notes(names, observations.weights) if scoring == "accuracy" else notes
