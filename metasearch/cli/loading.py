"""From a file and the flags to a task, saying what was assumed."""

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from metasearch import validation
from metasearch.cli.flags import CostFlags, HonestyFlags, ProblemFlags, split
from metasearch.engine.errors import MetasearchError, unknown
from metasearch.engine.problem import Constraints, Problem
from metasearch.engine.progress import Progress
from metasearch.study import Estimate
from metasearch.tables import encoding
from metasearch.tables.options import ReadOptions
from metasearch.tables.reading import Table, read_table
from metasearch.task import Rows, Task, holds_classes

DEMO = "demo"
_OBJECTIVES = ("bic", "aic", "ebic", "adj-r2", "cv")
_TASKS = ("regression", "classification")
_ONLY_FOR = {"linear": False, "logistic": True, "lda": True}


@dataclass(frozen=True)
class Loaded:
    name: str
    table: Table
    #: On every row, including any that are set aside.
    whole: Task
    #: Training rows and rows set aside, if any are.
    aside: tuple[Rows, Rows] | None
    constraints: Constraints
    #: Each feature's column in the table.
    columns: dict[str, str]
    cache: Any
    call_timeout: float | None

    @property
    def task(self) -> Task:
        return self.whole.on(self.aside[0]) if self.aside else self.whole

    def problem(self, task: Task | None = None) -> Problem:
        objective = (task or self.task).objective()
        return Problem(objective, self.cache, self.call_timeout, **self.constraints)

    def own_columns(self, features: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(self.columns[feature] for feature in features))

    def estimate(
        self, honesty: HonestyFlags, features: Sequence[str], select: validation.Selection
    ) -> Estimate | None:
        if self.aside:
            mask = np.isin(list(self.columns), features)
            return validation.held_out(
                self.whole, [self.aside], [mask], f"{len(self.aside[1]):,} rows set aside"
            )
        return (
            None
            if honesty.outer_folds is None
            else validation.nested(self.whole, honesty.outer_folds, select)
        )


def load(
    data: str,
    flags: ProblemFlags,
    honesty: HonestyFlags,
    cost: CostFlags,
    seed: int,
    progress: Progress,
    default_cache: Any = "studies/scores.db",
) -> Loaded:
    if honesty.test_size is not None and honesty.outer_folds is not None:
        raise MetasearchError("Pass --test-size or --outer-folds, not both.")
    if flags.group_by and flags.time_by:
        raise MetasearchError("Pass --group-by or --time-by, not both.")
    if not 0 <= seed < 2**32:
        raise MetasearchError(f"The seed must be between 0 and {2**32 - 1}, not {seed}.")
    table = _read(data, flags)
    for note in table.notes:
        progress.note(note)
    X = table.frame[table.features]
    columns = {name: name for name in table.features}
    if flags.levels:
        X, columns = encoding.split_levels(X)

    def features(names: Sequence[str]) -> list[str]:
        found = []
        for name in names:
            column = None if name in columns else table.column(name)
            found += [feature for feature, own in columns.items() if own == column] or [
                column or name
            ]
        return found

    constraints = Constraints(
        keep=features(split(flags.keep)),
        feature_groups=[features(split([group])) for group in flags.together or []],
        min_features=flags.min_features,
        max_features=flags.max_features,
        penalty=flags.penalty,
    )
    task = _task(X, table, flags, seed, progress)
    aside = None if honesty.test_size is None else task.split(honesty.test_size, seed)
    if honesty.outer_folds is not None:
        task.folds(honesty.outer_folds, shuffle=True)  # Refused now, not after the search.
    if aside:
        progress.note(f"Set aside {len(aside[1]):,} rows that no search or trial will see.")
    cache = None if cost.no_cache else cost.cache or default_cache
    name = "stdin" if data == "-" else Path(data).stem
    return Loaded(name, table, task, aside, constraints, columns, cache, cost.call_timeout)


def _read(data: str, flags: ProblemFlags) -> Table:
    if len(flags.target or []) > 1:
        raise MetasearchError("Pass one --target, or one for each table.")
    typed = {field.name: getattr(flags, field.name) for field in dataclasses.fields(ReadOptions)}
    typed |= {name: split(typed[name]) for name in ("missing", "categorical", "numeric")}
    keep, drop = split(flags.keep), split(flags.drop)
    if {name.casefold() for name in keep} & {name.casefold() for name in drop}:
        raise MetasearchError("A column cannot be in both --keep and --drop.")
    demo = data == DEMO and not Path(data).is_file()
    with _demo_file() if demo else nullcontext(data) as source:
        return read_table(
            source,
            target=flags.target[0] if flags.target else "progression" if demo else None,
            options=ReadOptions(**typed),
            roles=[column for column in (flags.group_by, flags.time_by, flags.weight) if column],
            keep=[name.split("=")[0] for name in keep] if flags.levels else keep,
            drop=drop,
        )


@contextmanager
def _demo_file() -> Iterator[str]:
    """scikit-learn's diabetes table (Efron et al. 2004) with the 45 products of its columns."""
    from sklearn.datasets import load_diabetes

    X, y = load_diabetes(return_X_y=True, as_frame=True)
    products = {f"{a}:{b}": X[a] * X[b] for a, b in combinations(X, 2)}
    with TemporaryDirectory() as folder:
        path = Path(folder) / "diabetes.csv"
        X.assign(**products, progression=y).to_csv(path, index=False)
        yield str(path)


def _task(
    X: pd.DataFrame, table: Table, flags: ProblemFlags, seed: int, progress: Progress
) -> Task:
    for kind, value, known in (
        ("objective", flags.objective, _OBJECTIVES),
        ("task", flags.task, _TASKS),
    ):
        if value is not None and value.lower() not in known:
            raise unknown(kind, value, known)

    def role(name: str | None, flag: str, numeric: bool = False) -> Any:
        if not name:
            return None
        column = table.frame[table.column(name)]
        if flag == "--time-by" and column.dtype == "category":
            raise MetasearchError(f"--time-by needs numbers or dates, and {name!r} holds words.")
        return encoding.as_vector(column, len(X), f"{flag} {name}", numeric)

    y = encoding.as_vector(table.frame[table.target], len(X), "The target")
    model = flags.model and flags.model.lower()
    objective = flags.objective and flags.objective.lower()
    classes = _has_classes(y, table.target, flags.task and flags.task.lower(), model, objective)
    if objective is None:
        objective = "cv" if classes or model or flags.scoring or flags.cv is not None else "bic"
    task = Task(
        X,
        y.astype(str) if classes and y.dtype.kind == "f" and (y % 1).any() else y,
        classes,
        cv=5 if flags.cv is None else flags.cv,
        scoring=flags.scoring,
        shuffle=flags.shuffle,
        groups=role(flags.group_by, "--group-by"),
        times=role(flags.time_by, "--time-by"),
        weights=role(flags.weight, "--weight", numeric=True),
        seed=seed,
    )
    kind = f"{len(np.unique(y))} classes" if classes else "a number"
    opening = f"Target {table.target}: {kind} (--task). Objective:"
    if objective != "cv":
        own = "logistic" if classes else "linear"
        if model not in (None, own):
            raise MetasearchError(
                f"{objective} scores a {own} regression. For {model}, pass --objective cv."
            )
        progress.note(f"{opening} {objective.upper()} of a {own} regression (--objective).")
        return dataclasses.replace(task, criterion=objective)

    from metasearch.objectives.models import named_model

    model = model or ("linear" if not classes else "logistic" if flags.weight else "lda")
    if not classes and task.times is None and (all(y[1:] >= y[:-1]) or all(y[1:] <= y[:-1])):
        progress.note("The rows are sorted by the target, so they are shuffled before folding.")
        task = dataclasses.replace(task, shuffle=True)
    order = "in time order" if flags.time_by else "shuffled" if task.shuffle else "in row order"
    progress.note(
        f"{opening} cross-validated {flags.scoring or ('accuracy' if classes else 'r2')} of "
        f"{model}, "
        f"{task.cv} folds {order} (--objective, --scoring, --model, --cv, --shuffle)."
    )
    return dataclasses.replace(task, estimator=named_model(model, classes))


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
    elif numeric and objective not in (None, "cv"):
        classes = objective != "adj-r2" and len(np.unique(y)) == 2
    else:
        classes = holds_classes(y)
    if classes and len(y) > 20 and len(np.unique(y)) > len(y) / 3:
        raise MetasearchError(
            f"The target {target!r} has {len(np.unique(y))} different values in {len(y)} rows: too "
            "many to be classes. Check --target, --model and --task."
        )
    return classes
