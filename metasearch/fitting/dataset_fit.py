"""`fit` for a table in a file: from the flags to a model that reads such files."""

import dataclasses

import numpy as np

from metasearch.data.fitted_columns import Column, learn_column
from metasearch.fitting.fit import fit
from metasearch.fitting.settings import FitSettings
from metasearch.models.encoder import Encoder
from metasearch.models.model import encoder_of, with_encoder
from metasearch.records.fitting import Fit
from metasearch.records.selection import Estimate, RunInfo
from metasearch.support.errors import MetasearchError
from metasearch.support.interrupts import interruption, result_of
from metasearch.support.progress import Progress
from metasearch.workflow.held_out import HeldOutRows, predict_rows
from metasearch.workflow.problem.dataset import Dataset, load_dataset
from metasearch.workflow.problem.examples import with_example_defaults
from metasearch.workflow.problem.holdout import Holdout
from metasearch.workflow.problem.observations import Observations
from metasearch.workflow.problem.options import (
    ProblemOptions,
    ValidationOptions,
    check_table_options,
)
from metasearch.workflow.problem.scoring import (
    check_nothing_races,
    describe_projection,
    is_shrunk_linear_model,
    note_objective,
)
from metasearch.workflow.problem.task import describe_shrunk_model
from metasearch.workflow.problem.unused_flags import unused_by_reference_model
from metasearch.workflow.run_info import dataset_info


def load_for_fit(
    path: str, options: ProblemOptions, validation: ValidationOptions, seed: int, progress: Progress
) -> tuple[Dataset, Holdout]:
    """Read the table and set rows aside. Refuse the flags that are only for a search."""
    check_table_options(options, validation, seed)
    if options.objective_name not in (None, "projection"):
        raise MetasearchError(
            "`fit` searches by projection and judges by cross-validation. For "
            f"{options.objective_name}, use `select`, or leave out --objective."
        )
    check_nothing_races(not options.no_race, "projection")
    dataset = load_dataset(path, with_example_defaults(path, options), progress)
    note_objective(dataset, describe_projection(dataset.observations), progress)
    progress.warn(*unused_by_reference_model(options, dataset.observations))
    return dataset, Holdout.from_options(dataset.observations, validation, seed, progress)


def fit_dataset(
    dataset: Dataset, holdout: Holdout, settings: FitSettings, progress: Progress
) -> Fit:
    """Fit a model, judge it on the holdout's rows, and adapt it to the file's own columns.

    Ctrl-C raises `KeyboardInterrupt` with the fit so far as its `result`.
    """
    training, found = holdout.for_training(dataset.observations), None
    try:
        found = fit(training, dataset.features.constraints, settings, progress)
        if holdout.splits:
            estimate = _estimate_fit(found, dataset, holdout, settings, progress)
            found = dataclasses.replace(found, estimate=estimate)
        return _for_files(found, dataset, holdout)
    except KeyboardInterrupt as error:
        if found and holdout.splits:
            note = "Interrupted before --test-size or --outer-folds gave an estimate."
            found = dataclasses.replace(found, notes=[*found.notes, note])
        raise interruption(_for_files(found or result_of(error), dataset, holdout)) from None


def fit_info(found: Fit, dataset: Dataset, settings: FitSettings) -> RunInfo:
    observations, model = dataset.observations, settings.model
    if is_shrunk_linear_model(observations, model):
        model = describe_shrunk_model(observations)
    return dataset_info(dataset, model, found.config, settings.seed)


def _estimate_fit(
    final: Fit, dataset: Dataset, holdout: Holdout, settings: FitSettings, progress: Progress
) -> Estimate:
    """Score, on each split's test rows, a whole fit that never saw them."""
    observations, constraints = dataset.observations, dataset.features.constraints
    fits = holdout.answers(
        final, lambda train: fit(observations.take(train), constraints, settings, progress)
    )
    regularised, selected = [], []
    for found, (_, test) in zip(fits, holdout.splits, strict=True):
        regularised.append(predict_rows(found.reference, observations, test))
        selected.append(predict_rows(found.model, observations, test))
    rows = HeldOutRows.of(observations, holdout.splits, regularised)
    method = holdout.describe("the whole fit")
    return rows.estimate(np.concatenate(selected), settings.scoring, method)


def _for_files(found: Fit, dataset: Dataset, holdout: Holdout) -> Fit:
    """Return the fit with a model that takes the file's own columns, and names its own classes."""
    model = found.model
    encoder = _file_encoder(encoder_of(model).making_terms(dataset.terms), dataset, holdout)
    classes = None if model.classes is None else dataset.observations.class_names(model.classes)
    model = dataclasses.replace(
        with_encoder(model, encoder), target=dataset.table.target, classes=classes
    )
    return dataclasses.replace(found, model=model)


def _file_encoder(encoder: Encoder, dataset: Dataset, holdout: Holdout) -> Encoder:
    """Restate an encoder of features as one of the file's columns, with how they were spelled."""
    table, roles, features = dataset.table, dataset.regression_roles, set(encoder.features)
    rows = dataset.observations
    training = holdout.for_training(rows)

    def learnt(name: str, source: Observations = training) -> Column:
        column = learn_column(name, table.frame[name].loc[source.X.index], source.weights)
        return column.model_copy(update={"spelling": table.spellings[name]})

    columns, inputs, width = [], [], 0
    for name in dataset.features.columns_of(encoder.features):
        by_level = name not in features  # --levels has made features of all the table's levels.
        columns.append(column := learnt(name, rows if by_level else training))
        for place, label in enumerate(column.labels, start=width):
            if label in features or not by_level:
                inputs.append(place)
        width += len(column.labels)
    offset, exposure = (
        learnt(roles[role]) if role in roles else None for role in ("offset", "exposure")
    )
    return dataclasses.replace(
        encoder,
        columns=tuple(columns),
        inputs=tuple(inputs),
        layout=None,
        offset=offset,
        exposure=exposure,
    )
