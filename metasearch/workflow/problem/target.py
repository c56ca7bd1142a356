"""From a table and the flags to its observations: the family, the target, and the rows' roles."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metasearch.data.inputs import as_vector
from metasearch.data.names import own_spelling
from metasearch.data.targets import holds_classes
from metasearch.families import FAMILY_NAMES, default_family, family_named
from metasearch.families.arguments import AS_FLAGS, check_arguments, implied_family
from metasearch.families.base import Family
from metasearch.families.target import Target
from metasearch.io.reading import Table
from metasearch.support.errors import MetasearchError, unknown
from metasearch.support.warning_filters import silenced
from metasearch.workflow.problem.observations import Observations
from metasearch.workflow.problem.options import ProblemOptions
from metasearch.workflow.problem.roles import offsets_of, role_column, strata_of

#: The named models that settle whether a target of numbers holds classes.
_PREDICTS_CLASSES = {"linear": False, "logistic": True, "lda": True}


def observations_of(X: pd.DataFrame, table: Table, options: ProblemOptions) -> Observations:
    """Pair the features `X`, of some of the table's rows, with those rows' target and roles."""

    def role(name: str | None, flag: str, numeric: bool = False) -> Any:
        return role_column(table, name, flag, numeric, X.index)

    y = as_vector(table.frame[table.target].loc[X.index], len(X), "The target")
    named = _named_family(options)
    # With an event column, --positive names the event, and not a class.
    positive = None if options.event else options.positive
    classes = _has_classes(y, table.target, _task_asked_for(named, options, positive), options)
    labels = None
    if classes:
        labels, y = _encode_classes(y, positive, bool(options.scoring))
    if named:
        target = Target(y, role(options.event, "--event"), strata_of(table, options, X.index))
        y = named.encode_target(target, options.positive)
    if options.offset and classes and (count := len(np.unique(y))) > 2:
        raise MetasearchError(
            f"--offset needs a number, counts or two classes, and the target has {count} classes. "
            "Check --family, --task and --positive."
        )
    if options.scoring:
        check_scorer(options.scoring, y, classes)
    if options.time_by and table.frame[table.column(options.time_by)].dtype == "category":
        raise MetasearchError(
            f"--time-by needs numbers or dates, and {options.time_by!r} holds words."
        )
    return Observations(
        X,
        y,
        named or default_family(classes),
        family_is_named=named is not None,
        labels=labels,
        groups=role(options.group_by, "--group-by"),
        times=role(options.time_by, "--time-by"),
        weights=role(options.weight, "--weight", numeric=True),
        offsets=offsets_of(table, options, X.index),
    )


def _named_family(options: ProblemOptions) -> Family | None:
    """Return the family that --family names or another flag implies. Refuse those it rules out."""
    flags = "event", "strata", "offset", "exposure", "scoring"
    given = [flag for flag in flags if getattr(options, flag)]
    if options.family and options.family.lower() not in FAMILY_NAMES:
        raise unknown("family", options.family, FAMILY_NAMES)
    family = family_named(options.family.lower()) if options.family else implied_family(given)
    if family is None:
        return None
    check_arguments(family, AS_FLAGS, given)
    if options.positive is not None and not family.takes_positive:
        raise MetasearchError(
            f"--positive does not suit --family {family.name}. Leave out one of them."
        )
    if options.task and options.task.lower() != _task_of(family):
        raise MetasearchError(f"--family {family.name} is a {_task_of(family)}. Leave out --task.")
    return family


def _task_of(family: Family) -> str:
    return "classification" if family.has_classes else "regression"


def _task_asked_for(
    family: Family | None, options: ProblemOptions, positive: str | None
) -> str | None:
    """Return "regression" or "classification", if the flags say which it is."""
    task = _task_of(family) if family else options.task and options.task.lower()
    if positive is None:
        return task
    if task == "regression":
        raise MetasearchError("--positive names a class, and a regression has none.")
    return "classification"


def _has_classes(y: NDArray, target: str, task: str | None, options: ProblemOptions) -> bool:
    """Decide whether the target holds classes: by the task, or the model, or else its values."""
    numeric = y.dtype.kind in "iuf"
    if task == "regression" and not numeric:
        raise MetasearchError(
            f"A regression needs numbers, and {target!r} holds labels. If they are numbers, pass "
            f"--numeric {target}."
        )
    if task:
        classes = task == "classification"
    elif numeric and options.model_name in _PREDICTS_CLASSES:
        classes = _PREDICTS_CLASSES[options.model_name]
    else:
        classes = holds_classes(y, options.objective_name, target)
    if classes and len(y) > 20 and len(np.unique(y)) > len(y) / 3:
        raise MetasearchError(
            f"The target {target!r} has {len(np.unique(y))} different values in {len(y)} rows: too "
            "many to be classes. Check --target, --model and --task."
        )
    return classes


def _encode_classes(
    y: NDArray, positive: str | None, has_scorer: bool
) -> tuple[NDArray | None, NDArray]:
    """Make the positive class 1, if one is needed. Return the classes' names and the new target.

    The names are None if the target still holds them.
    """
    if y.dtype.kind == "f" and (y % 1).any():
        y = y.astype(str)
    labels, codes = np.unique(y, return_inverse=True)
    if positive is None:
        return (labels, codes) if has_scorer and len(labels) == 2 else (None, y)
    names = list(map(str, labels))
    place = names.index(own_spelling(positive, names, "class"))
    if len(labels) == 2:
        pair = labels[[1 - place, place]]
    else:
        pair = np.array([f"not {names[place]}", names[place]])
    return pair, (codes == place).astype(int)


def check_scorer(name: str, y: NDArray, classes: bool) -> None:
    """Refuse a scorer that does not suit the target, before any search."""
    from metasearch.objectives.cv.inspection import check_scoring_name

    check_scoring_name(name)
    if not isinstance(name, str):
        raise MetasearchError("scoring must be the name of a scikit-learn scorer.")
    if not scorer_suits(name, y, classes):
        examples = "accuracy or f1_macro" if classes else "r2 or neg_mean_absolute_error"
        raise MetasearchError(
            f"--scoring {name} does not suit this target. Try {examples}, or check --task."
        )


def scorer_suits(name: str, y: NDArray, classes: bool) -> bool:
    """Whether scikit-learn's scorer of this name can score a guess of this target."""
    from sklearn.dummy import DummyClassifier, DummyRegressor
    from sklearn.metrics import get_scorer

    blank = np.zeros((len(y), 1))
    try:
        with silenced():
            guess = (DummyClassifier if classes else DummyRegressor)().fit(blank, y)
            get_scorer(name)(guess, blank, y)
    except (ValueError, TypeError, AttributeError):
        return False
    return True
