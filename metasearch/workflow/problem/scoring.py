"""From the options and the target to a way of scoring, saying which was taken."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd

from metasearch.data.inputs import as_vector, as_weights
from metasearch.data.names import own_spelling
from metasearch.data.targets import class_shares, holds_classes
from metasearch.io.reading import Table
from metasearch.report.subset_sentences import base_rate
from metasearch.support.errors import MetasearchError, require_whole, unknown
from metasearch.support.progress import Progress
from metasearch.workflow.problem import families
from metasearch.workflow.problem.options import ProblemOptions
from metasearch.workflow.problem.task import Task, choose_task

_OBJECTIVES = ("bic", "aic", "ebic", "adj-r2", "cv", "projection")
_TASKS = ("regression", "classification")
_ONLY_FOR = {"linear": False, "logistic": True, "lda": True}


def task_of_table(
    X: pd.DataFrame,
    table: Table,
    options: ProblemOptions,
    seed: int,
    progress: Progress,
    fitting: bool,
) -> Task:
    for kind, value, known in (
        ("objective", options.objective, _OBJECTIVES),
        ("task", options.task, _TASKS),
    ):
        if value is not None and value.lower() not in known:
            raise unknown(kind, value, known)

    def role(name: str | None, flag: str, numeric: bool = False) -> Any:
        if not name:
            return None
        column = table.frame[table.column(name)]
        if flag == "--time-by" and column.dtype == "category":
            raise MetasearchError(f"--time-by needs numbers or dates, and {name!r} holds words.")
        return as_vector(column, len(X), f"{flag} {name}", numeric)

    y = as_vector(table.frame[table.target], len(X), "The target")
    model = options.model and options.model.lower()
    objective = options.objective and options.objective.lower()
    if fitting and objective not in (None, "projection"):
        raise MetasearchError(
            f"`fit` searches by projection and judges by cross-validation. For {objective}, use "
            "`select`, or leave out --objective."
        )
    objective = "projection" if fitting else objective
    family = families.family_of(options)
    asked = families.task_of(family) if family else options.task and options.task.lower()
    positive = None if family == "cox" else options.positive
    if positive is not None and asked == "regression":
        raise MetasearchError("--positive names a class, and a regression has none.")
    asked = asked if positive is None else "classification"
    classes = _has_classes(y, table.target, asked, model, objective)
    if options.cv is not None:
        require_whole("--cv", options.cv, 2)
    if classes and y.dtype.kind == "f" and (y % 1).any():
        y = y.astype(str)
    labels = None
    if positive is not None:
        labels, y = _against_the_rest(y, positive)
    elif options.scoring and classes and len(np.unique(y)) == 2:  # Scorers look for class 1.
        labels, y = np.unique(y, return_inverse=True)
    y = families.checked_target(y, family, role(options.event, "--event"), options.positive)
    if options.scoring:
        check_scorer(options.scoring, y, classes)
    task = choose_task(
        X,
        y,
        classes,
        objective=objective,
        model=model or None,
        cv=options.cv,
        scoring=options.scoring or None,
        shuffle=options.shuffle,
        race=not options.no_race,
        groups=role(options.group_by, "--group-by"),
        times=role(options.time_by, "--time-by"),
        weights=role(options.weight, "--weight", numeric=True),
        seed=seed,
        labels=labels,
        family=family,
    )
    if shares := shares_of(task):
        progress.note(base_rate(shares) + " (--positive)" * (len(shares) == 2) + ".")
    kind = f"{len(np.unique(y))} classes" if classes else "a number"
    if family == "cox":
        kind = f"times, of which {np.count_nonzero(y > 0):,} of {len(y):,} end in an event"
    kind = "counts" if family == "poisson" else kind
    opening = f"Target {table.target}: {kind} ({'--family' if family else '--task'}). Objective:"
    if task.criterion == "projection":
        if not fitting and task.estimator is not None:
            raise MetasearchError(f"projection scores a linear model. For {model}, use `fit`.")
        folds = "folds in time order" if options.time_by else "shuffled folds"
        progress.note(
            f"{opening} projection of a regularised model on all features, tuned on {folds} (--cv)."
        )
        return task
    if criterion := task.criterion:
        own = "logistic" if classes else "linear"
        if model not in (None, own):
            raise MetasearchError(
                f"{criterion} scores a {own} regression. For {model}, pass --objective cv."
            )
        regression = families.regression_name(family, classes)
        if options.cv is not None or options.shuffle:
            raise MetasearchError(
                f"{criterion} uses no folds. Leave out --cv and --shuffle, or pass --objective cv."
            )
        progress.note(f"{opening} {criterion.upper()} of a {regression} (--objective).")
        if family and task.weights is not None:
            progress.note(f"The weights count rows: {task.weights.sum():,.10g} in all.")
        return task

    if not classes and task.times is None and (all(y[1:] >= y[:-1]) or all(y[1:] <= y[:-1])):
        progress.note("The rows are sorted by the target, so they are shuffled before folding.")
        task = dataclasses.replace(task, shuffle=True)
    order = "in time order" if options.time_by else "shuffled" if task.shuffle else "in row order"
    progress.note(
        f"{opening} cross-validated {task.scoring or ('accuracy' if classes else 'r2')} of "
        f"{task.model_name}, {task.cv} folds {order} "
        "(--objective, --scoring, --model, --cv, --shuffle)."
    )
    return task


def shares_of(task: Task) -> dict[str, float] | None:
    """Each class's share of the rows, under its name."""
    if not task.classes:
        return None
    classes, shares = class_shares(task.y, as_weights(task.weights, len(task.y)))
    names = classes if task.labels is None else task.labels[classes]
    return dict(zip(map(str, names), shares.tolist(), strict=True))


def _against_the_rest(y: np.ndarray, typed: str) -> tuple[np.ndarray, np.ndarray]:
    """Two labels, the positive one last, and each row's place among them."""
    labels = np.unique(y)
    names = list(map(str, labels))
    place = names.index(own_spelling(typed, names, "class"))
    if len(labels) == 2:
        pair = labels[[1 - place, place]]
    else:
        pair = np.array([f"not {names[place]}", names[place]])
    return pair, (y == labels[place]).astype(int)


def check_scorer(name: str, y: np.ndarray, classes: bool) -> None:
    """One that does not suit the target is refused before any search."""
    from sklearn.dummy import DummyClassifier, DummyRegressor
    from sklearn.metrics import get_scorer

    from metasearch.objectives.cv.inspection import check_scoring_name

    check_scoring_name(name)
    if not isinstance(name, str):
        raise MetasearchError("scoring must be the name of a scikit-learn scorer.")
    blank = np.zeros((len(y), 1))
    try:
        get_scorer(name)((DummyClassifier if classes else DummyRegressor)().fit(blank, y), blank, y)
    except (ValueError, TypeError, AttributeError) as error:
        examples = "accuracy or f1_macro" if classes else "r2 or neg_mean_absolute_error"
        raise MetasearchError(
            f"--scoring {name} does not suit this target. Try {examples}, or check --task."
        ) from error


def _has_classes(
    y: np.ndarray, target: str, task: str | None, model: str | None, objective: str | None
) -> bool:
    numeric = y.dtype.kind in "iuf"
    if task == "regression" and not numeric:
        raise MetasearchError(f"A regression needs numbers, and {target!r} holds labels.")
    if task:
        classes = task == "classification"
    elif numeric and model in _ONLY_FOR:
        classes = _ONLY_FOR[model]
    else:
        classes = holds_classes(y, objective, target)
    if classes and len(y) > 20 and len(np.unique(y)) > len(y) / 3:
        raise MetasearchError(
            f"The target {target!r} has {len(np.unique(y))} different values in {len(y)} rows: too "
            "many to be classes. Check --target, --model and --task."
        )
    return classes
