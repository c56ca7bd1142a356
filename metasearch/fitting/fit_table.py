"""`fit` for a table in a file: its honest estimates, and a model that reads such files."""

import dataclasses
from collections.abc import Callable

import numpy as np

from metasearch.data.fitted_columns import Column
from metasearch.data.inputs import take_rows
from metasearch.fitting.fit import fit
from metasearch.fitting.held_out import Tests, predicted
from metasearch.models.model import Model
from metasearch.records.fitting import Fit
from metasearch.support.interrupts import interruption, result_of
from metasearch.support.progress import Progress
from metasearch.workflow.problem.dataset import Dataset
from metasearch.workflow.problem.task import Task
from metasearch.workflow.search import Method


def fit_table(
    dataset: Dataset, method: Method, progress: Progress, budget: int | None = None, jobs: int = 1
) -> Fit:
    def fitted(task: Task) -> Fit:
        return fit(task, dataset.constraints, method, progress, budget=budget, jobs=jobs)

    found = None
    try:
        found = fitted(dataset.task)
        return _in_file_terms(_estimated(found, dataset, fitted), dataset)
    except KeyboardInterrupt as error:
        raise interruption(_in_file_terms(found or result_of(error), dataset)) from None


def _in_file_terms(found: Fit, dataset: Dataset) -> Fit:
    return dataclasses.replace(
        found, model=_for_files(found.model._multiplying(dataset.terms), dataset)
    )


def _estimated(found: Fit, dataset: Dataset, fitted: Callable[[Task], Fit]) -> Fit:
    whole = dataset.whole
    splits, fits, how = [], [], ""
    if dataset.aside:
        splits, fits, how = [dataset.aside], [found], f"{len(dataset.aside[1]):,} rows set aside"
    elif dataset.outer_folds:
        splits = whole.folds(dataset.outer_folds, shuffle=True)
        fits = [fitted(whole.on(train)) for train, _ in splits]
        how = f"the whole fit repeated in {len(splits)} outer folds"
    if splits:
        tests = Tests.of_splits(whole, splits, [one.reference for one in fits])
        pairs = zip(fits, splits, strict=True)
        predictions = np.concatenate(
            [predicted(one.model, whole, test) for one, (_, test) in pairs]
        )
        found = dataclasses.replace(found, estimate=tests.estimate(predictions, whole.scoring, how))
    return found


def _for_files(model: Model, dataset: Dataset) -> Model:
    """The same model on the file's own columns, which also knows how they were spelled."""
    table, labels = dataset.table, dataset.whole.labels
    rows = dataset.aside[0] if dataset.aside else slice(None)
    learnt = {column.name: column for column in model._columns}
    columns, inputs, width = [], [], 0
    for name in dataset.own_columns(model.features):
        cells = table.frame[name]
        split_up = name not in learnt  # --levels has made features of all the table's levels.
        column = Column.learn(name, cells if split_up else take_rows(cells, rows))
        columns.append(column.model_copy(update={"spelling": table.spellings[name]}))
        used = (at for at, label in enumerate(column.labels) if not split_up or label in learnt)
        inputs += [width + at for at in used]
        width += len(column.labels)
    return dataclasses.replace(
        model,
        target=table.target,
        classes=model.classes if labels is None else labels[model.classes],
        _columns=tuple(columns),
        _inputs=tuple(inputs),
        _layout=None,
    )
