"""Choosing how subsets are scored, for the commands and for `SearchSelector` alike."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from metasearch.objectives.criteria import penalties
from metasearch.support.errors import MetasearchError
from metasearch.support.progress import Progress
from metasearch.workflow.problem.dataset import Dataset
from metasearch.workflow.problem.observations import Observations
from metasearch.workflow.problem.options import ProblemOptions
from metasearch.workflow.problem.task import (
    DEFAULT_FOLDS,
    CriterionTask,
    CrossValidationTask,
    ProjectionTask,
    Task,
    describe_shrunk_model,
)


def choose_task(
    observations: Observations,
    seed: int,
    *,
    objective: str | None = None,
    model: Any = None,
    cv: Any = None,
    scoring: Any = None,
    race: bool = True,
    arguments: Mapping[str, Any] | None = None,
) -> Task:
    """Choose the task that these arguments ask for.

    `objective` is a criterion, "projection" or "cv", and `model` an estimator or a model's name.
    Without an objective, classes mean cross-validation, as does any model, scorer or folds;
    otherwise it is BIC. A named family or an offset means BIC for classes too. `race` and the
    further `arguments` are for `CrossValidated`.
    """
    family = observations.family
    if objective is None:
        # No estimator takes offsets, so beside them a scorer is only for held-out rows.
        for_estimator = observations.offsets is None and (model, scoring) != (None, None)
        asks_for_folds = cv is not None or for_estimator
        is_regression = observations.family_is_named or observations.offsets is not None
        plain_classes = family.has_classes and not is_regression
        objective = "cv" if asks_for_folds or plain_classes else "bic"
    check_model_suits_family(observations, model)

    if objective == "cv":
        estimator, name = _estimator_to_validate(observations, model)
        return CrossValidationTask(
            observations=observations,
            scoring=family.estimator_scorer if scoring is None else scoring,
            seed=seed,
            estimator=estimator,
            model_name=name,
            cv=DEFAULT_FOLDS if cv is None else cv,
            arguments={"race": race, **(arguments or {})},
        )
    check_nothing_races(race, objective)
    if objective == "projection":
        if not is_shrunk_linear_model(observations, model):
            raise MetasearchError(f"projection scores a linear model. For {model}, use `fit`.")
        return ProjectionTask(observations=observations, scoring=scoring, seed=seed, cv=cv)
    if model not in (None, family.estimator_name):
        raise MetasearchError(
            f"{objective} scores a {family.estimator_name} regression. For {model}, pass "
            "--objective cv."
        )
    return CriterionTask(observations=observations, scoring=scoring, seed=seed, criterion=objective)


def check_model_suits_family(observations: Observations, model: Any) -> None:
    """Refuse a model beside a named family or an offset, unless the model is the family's own."""
    family = observations.family
    if observations.offsets is not None and not is_shrunk_linear_model(observations, model):
        raise MetasearchError(
            f"--offset and --exposure are for a regression, and {model} takes neither. Leave out "
            "--model, or let the column be a feature."
        )
    same_model = family.is_default and model == family.estimator_name
    if observations.family_is_named and model is not None and not same_model:
        raise MetasearchError(
            f"The {family.name} family is a model of its own. Leave out --family or --model."
        )


def check_nothing_races(race: bool, objective: str) -> None:
    if not race:
        raise MetasearchError(
            f"Only a search by cross-validation races over folds, and this one is by {objective}. "
            "Leave out --no-race (race=False)."
        )


def is_shrunk_linear_model(observations: Observations, model: Any) -> bool:
    """Whether a projection of the reference model is the model that was asked for."""
    return model in (None, "ridge", observations.family.estimator_name)


def _estimator_to_validate(observations: Observations, model: Any) -> tuple[Any, str | None]:
    """Return the estimator, and its name if it has one."""
    from metasearch.learners.named_models import default_model, named_model

    family = observations.family
    if family.estimator_name is None or observations.offsets is not None:
        kind = "model" if observations.offsets is None else "model with an offset or exposure"
        raise MetasearchError(
            f"A {family.regression_name} {kind} is scored by bic, aic, aicc, ebic or projection. "
            "Leave out --cv and --objective cv; for an estimate on other rows, pass --outer-folds."
        )
    if observations.family_is_named:
        return family.estimator(), family.estimator_name
    if model is not None and not isinstance(model, str):
        return model, None
    name = model or default_model(family.has_classes, observations.weights is not None)
    return named_model(name, family.has_classes), name


def task_from_options(
    dataset: Dataset, options: ProblemOptions, seed: int, progress: Progress
) -> Task:
    """Choose the task that a command's flags ask for, and say which it is."""
    observations = dataset.observations
    task = choose_task(
        observations,
        seed,
        objective=options.objective_name,
        model=options.model_name,
        cv=options.cv,
        scoring=options.scoring or None,
        race=not options.no_race,
    )
    if isinstance(task, CrossValidationTask):
        task = dataclasses.replace(task, shuffle=options.shuffle)
        if _is_sorted_by_target(observations):
            progress.note("The rows are sorted by the target, so they are shuffled before folding.")
            task = dataclasses.replace(task, shuffle=True)
        note_objective(dataset, _describe_cross_validation(task), progress)
    elif isinstance(task, CriterionTask):
        if options.cv is not None or options.shuffle:
            raise MetasearchError(
                f"{task.criterion} uses no folds. Leave out --cv and --shuffle, or pass "
                "--objective cv."
            )
        name = penalties.NAMES.get(task.criterion, task.criterion.upper())
        objective = f"{name} of a {task.describe_model()} (--objective)"
        note_objective(dataset, objective, progress)
        if observations.family_is_named and observations.weights is not None:
            progress.note(f"The weights count rows: {observations.weights.sum():,.10g} in all.")
    else:
        note_objective(dataset, describe_projection(observations), progress)
    return task


def note_objective(dataset: Dataset, objective: str, progress: Progress) -> None:
    """Say what the target was taken for and how subsets are scored, with the flags that differ."""
    observations = dataset.observations
    kind = observations.family.describe_target(observations.y)
    if roles := dataset.describe_roles():
        kind += f",{roles}"
    flag = "--family" if observations.family_is_named else "--task"
    progress.note(f"Target {dataset.table.target}: {kind} ({flag}). Objective: {objective}.")


def default_model_notes(observations: Observations, model: Any) -> list[str]:
    """Warn that a model's name stands for the shrunk regression, which is the default anyway."""
    if model is None or not is_shrunk_linear_model(observations, model):
        return []
    return [
        f"Naming the model {model!r} has no effect: the model is the default, a "
        f"{describe_shrunk_model(observations)}."
    ]


def describe_projection(observations: Observations) -> str:
    folds = "shuffled folds" if observations.times is None else "folds in time order"
    return f"projection of a regularised model on all features, tuned on {folds} (--cv)"


def _describe_cross_validation(task: CrossValidationTask) -> str:
    order = "shuffled" if task.shuffle else "in row order"
    if task.observations.times is not None:
        order = "in time order"
    scoring = task.scoring or ("accuracy" if task.observations.family.has_classes else "r2")
    return (
        f"cross-validated {scoring} of {task.model_name}, {task.cv} folds {order} "
        "(--objective, --scoring, --model, --cv, --shuffle)"
    )


def _is_sorted_by_target(observations: Observations) -> bool:
    """Whether folds in row order would each test a range of the target that none trains on."""
    if observations.family.has_classes or observations.times is not None:
        return False
    y = observations.y
    return bool(np.all(y[1:] >= y[:-1]) or np.all(y[1:] <= y[:-1]))
