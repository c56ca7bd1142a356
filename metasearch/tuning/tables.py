"""A study of tables in files, or of a function in a module, as the `tune` command runs it."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from metasearch.config import Config
from metasearch.engine.capabilities import traits_of
from metasearch.engine.problem import Problem
from metasearch.io.formats.opening import foreign_options, unused_option_notes
from metasearch.records.outcome import BestSubset
from metasearch.records.selection import Estimate
from metasearch.records.study import Role, Study, Usage
from metasearch.support.arrays import Flags
from metasearch.support.errors import MetasearchError
from metasearch.support.progress import Progress
from metasearch.tuning.api import cache_beside, distinctly_named
from metasearch.tuning.request import Request
from metasearch.tuning.study import run_study
from metasearch.workflow.problem.examples import example_named
from metasearch.workflow.problem.options import (
    CallOptions,
    ProblemOptions,
    ValidationOptions,
    read_options,
    split_names,
)
from metasearch.workflow.problem.own_objective import load_objective
from metasearch.workflow.problem.splitting import set_aside
from metasearch.workflow.problem.table_subject import TableSubject, load_table_subject
from metasearch.workflow.problem.task import (
    DEFAULT_FOLDS,
    CrossValidationTask,
    ProjectionTask,
    Task,
)
from metasearch.workflow.search import SearchSettings, run_search
from metasearch.workflow.validation import estimate_search
from metasearch.workflow.watching import Watch


def tune_tables(
    paths: Sequence[str],
    held_out: Sequence[str],
    problem: ProblemOptions,
    validation: ValidationOptions,
    call_options: CallOptions,
    *,
    stand_in: str | None,
    storage: str,
    seed: int,
    progress: Progress,
    optimum: Sequence[float] | None,
    **settings: Any,
) -> Study:
    """Run a study on these tables. `settings` are the rest of a `Request`."""
    every = [*paths, *held_out]
    if len(every) > 1 and validation != ValidationOptions():
        raise MetasearchError(
            "--test-size and --outer-folds take one table. For several, use --held-out."
        )
    options = options_per_table(problem, len(every))
    subjects = [
        load_table_subject(
            path,
            own,
            validation,
            call_options,
            seed,
            progress,
            cache_beside(storage),
            among_others=True,
        )
        for path, own in zip(every, options, strict=True)
    ]
    sources = [subject.dataset.table.source for subject in subjects]
    progress.warn(*unused_option_notes(read_options(problem), sources))
    first, tuned, reported = subjects[0], subjects[: len(paths)], subjects[len(paths) :]
    entries: list[tuple[str, Role, Problem]] = []
    entries += [(subject.name, "tuning", subject.problem(progress)) for subject in tuned]
    entries += [(subject.name, "held-out", subject.problem(progress)) for subject in reported]
    if stand_in:
        entries += [
            (f"{subject.name} stand-in", "stand-in", _stand_in(subject, stand_in, problem.shuffle))
            for subject in tuned
        ]

    def assess(config: Config, best: BestSubset) -> Estimate | None:
        def search_again(task: Task) -> Flags:
            again = first.problem_of(task.objective())
            return run_search(again, SearchSettings(config, seed=seed), Watch(progress)).mask

        mask = np.isin(list(first.features.columns), best.features)
        return estimate_search(first.task, first.holdout, mask, search_again)

    named = distinctly_named(entries, optimum)
    foreign: dict[str, Any] = dict.fromkeys(foreign_options(first.dataset.table.source))
    own = dataclasses.replace(options[0], **foreign)
    usage = Usage(words=_words(paths[0], own, validation, seed))
    return run_study(
        Request(
            named, storage, seed=seed, progress=progress, assess=assess, usage=usage, **settings
        )
    )


def tune_function(
    address: str,
    problem: ProblemOptions,
    validation: ValidationOptions,
    call_options: CallOptions,
    *,
    storage: str,
    seed: int,
    progress: Progress,
    optimum: Sequence[float] | None,
    **settings: Any,
) -> Study:
    """Run a study on the objective at MODULE:NAME. `settings` are the rest of a `Request`."""
    own = load_objective(address, problem, validation, call_options, seed)
    if not (call_options.cache or call_options.no_cache) and traits_of(own.objective()).cacheable:
        own = dataclasses.replace(own, cache=cache_beside(storage))  # As `tune` does in Python.
    entries = distinctly_named([(own.name, "tuning", own.problem(progress))], optimum)
    words = [
        "--function",
        own.address,
        *problem.as_words(),
        *(["--seed", str(seed)] if seed else []),
    ]
    usage = Usage(words=words)
    return run_study(
        Request(entries, storage, seed=seed, progress=progress, usage=usage, **settings)
    )


def _words(
    path: str, problem: ProblemOptions, validation: ValidationOptions, seed: int
) -> list[str]:
    """Return the words that give `select` the same problem on the same rows, in any folder."""
    table = path if path == "-" or example_named(path) else str(Path(path).expanduser().absolute())
    words = [table, *problem.as_words()]
    if validation.test_size is not None:
        words += ["--test-size", str(validation.test_size)]
    return [*words, "--seed", str(seed)] if seed else words


def options_per_table(options: ProblemOptions, count: int) -> list[ProblemOptions]:
    """Give each table its own target, if one was named for each."""
    targets = list(options.target or [])
    if count > 1 and len(split_names(targets)) == count:
        targets = list(split_names(targets))
    if len(targets) != count:
        return [options] * count
    return [dataclasses.replace(options, target=[target]) for target in targets]


def _stand_in(subject: TableSubject, kind: str, shuffle: bool) -> Problem:
    """Make the cheaper problem on which trials run: a linear model, or a sample of the rows."""
    task = subject.training_task
    n_rows = len(task.observations.y)
    if kind == "linear":
        task = _with_linear_model(task, shuffle)
    elif kind.isdecimal() and 10 <= int(kind) < n_rows - 1:
        task = task.on(set_aside(task.observations, int(kind) / n_rows, task.seed)[1])
    else:
        raise MetasearchError(
            f"--stand-in is `linear`, or a number of rows from 10 to {n_rows - 2}."
        )
    return subject.problem_of(task.objective())


def _with_linear_model(task: Task, shuffle: bool) -> Task:
    """Return a task that cross-validates LDA or ridge on the same rows and folds, unweighted."""
    from metasearch.learners.named_models import named_model

    family = task.observations.family
    if family.estimator_name is None:
        raise MetasearchError(
            f"No linear model stands in for {family.regression_name}'s. Give --stand-in a number "
            "of rows."
        )
    estimator = named_model("lda" if family.has_classes else "ridge", family.has_classes)
    rows = dataclasses.replace(task.observations, weights=None)
    if isinstance(task, CrossValidationTask):
        return dataclasses.replace(task, observations=rows, estimator=estimator, scoring=None)
    cv = task.cv if isinstance(task, ProjectionTask) and task.cv else DEFAULT_FOLDS
    return CrossValidationTask(
        observations=rows, seed=task.seed, estimator=estimator, cv=cv, shuffle=shuffle
    )
