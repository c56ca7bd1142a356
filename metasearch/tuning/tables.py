"""A study of tables in files, or of a function in a module, as the `tune` command runs it."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from metasearch.config import Config
from metasearch.engine.capabilities import traits_of
from metasearch.engine.problem import Problem
from metasearch.io.formats.opening import foreign_options, refuse_unused
from metasearch.records.outcome import BestSubset
from metasearch.records.selection import Estimate
from metasearch.records.study import Role, Study, Usage
from metasearch.support.errors import MetasearchError
from metasearch.support.progress import Progress
from metasearch.tuning.api import cache_beside, distinctly_named
from metasearch.tuning.request import Request
from metasearch.tuning.study import run_study
from metasearch.workflow.problem.dataset import Dataset, load, read_options
from metasearch.workflow.problem.examples import example_named
from metasearch.workflow.problem.options import (
    CallOptions,
    ProblemOptions,
    ValidationOptions,
    split,
)
from metasearch.workflow.problem.own_objective import load_objective
from metasearch.workflow.search import solve
from metasearch.workflow.watching import Watch


def tune_tables(
    paths: Sequence[str],
    held_out: Sequence[str],
    problem: ProblemOptions,
    honesty: ValidationOptions,
    cost: CallOptions,
    *,
    stand_in: str | None,
    storage: str,
    seed: int,
    progress: Progress,
    optimum: Sequence[float] | None,
    **settings: Any,
) -> Study:
    """`settings` are the rest of a `Request`."""
    every = [*paths, *held_out]
    if len(every) > 1 and honesty != ValidationOptions():
        raise MetasearchError(
            "--test-size and --outer-folds take one table. For several, use --held-out."
        )
    datasets = [
        load(path, options, honesty, cost, seed, progress, cache_beside(storage), alone=False)
        for path, options in zip(every, options_per_table(problem, len(every)), strict=True)
    ]
    refuse_unused(read_options(problem), [d.table.source for d in datasets])
    first, tuned = datasets[0], datasets[: len(paths)]
    entries: list[tuple[str, Role, Problem]] = [
        (d.name, "tuning", d.problem_with_note(progress)) for d in tuned
    ]
    entries += [(d.name, "held-out", d.problem_with_note(progress)) for d in datasets[len(paths) :]]
    if stand_in:
        entries += [(f"{d.name} stand-in", "stand-in", _stand_in(d, stand_in)) for d in tuned]

    def assess(config: Config, best: BestSubset) -> Estimate | None:
        return first.estimate(
            best.features,
            lambda part: solve(first.problem(part), config, None, seed, watch=Watch(progress)).mask,
        )

    named = distinctly_named(entries, optimum)
    foreign: dict[str, Any] = dict.fromkeys(foreign_options(first.table.source))
    own = dataclasses.replace(options_per_table(problem, len(every))[0], **foreign)
    usage = Usage(words=_words(paths[0], own, honesty, seed))
    return run_study(
        Request(
            named, storage, seed=seed, progress=progress, assess=assess, usage=usage, **settings
        )
    )


def tune_function(
    address: str,
    problem: ProblemOptions,
    honesty: ValidationOptions,
    cost: CallOptions,
    *,
    storage: str,
    seed: int,
    progress: Progress,
    optimum: Sequence[float] | None,
    **settings: Any,
) -> Study:
    """`settings` are the rest of a `Request`."""
    own = load_objective(address, problem, honesty, cost, seed)
    if (
        not (cost.cache or cost.no_cache) and traits_of(own.objective).cacheable
    ):  # As `tune` does in Python.
        own = dataclasses.replace(own, cache=cache_beside(storage))
    entries = distinctly_named([(own.name, "tuning", own.problem_with_note(progress))], optimum)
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


def _words(path: str, problem: ProblemOptions, honesty: ValidationOptions, seed: int) -> list[str]:
    """What poses the same problem to `select`, on the same rows, from any folder."""
    table = path if path == "-" or example_named(path) else str(Path(path).expanduser().absolute())
    aside = ["--test-size", str(honesty.test_size)] * (honesty.test_size is not None)
    return [table, *problem.as_words(), *aside, *["--seed", str(seed)] * (seed != 0)]


def options_per_table(options: ProblemOptions, count: int) -> list[ProblemOptions]:
    targets = list(options.target or [])
    if count > 1 and len(split(targets)) == count:
        targets = list(split(targets))
    if len(targets) != count:
        return [options] * count
    return [dataclasses.replace(options, target=[target]) for target in targets]


def _stand_in(dataset: Dataset, kind: str) -> Problem:
    from metasearch.objectives.cv.models import named_model

    task = dataset.task
    if kind == "linear" and task.family == "cox":
        raise MetasearchError(
            "No linear model stands in for Cox's. Give --stand-in a number of rows."
        )
    if kind == "linear":
        model = named_model("lda" if task.classes else "ridge", task.classes)
        return dataset.problem(
            dataclasses.replace(task, criterion=None, estimator=model, scoring=None, weights=None)
        )
    if not (kind.isdecimal() and 10 <= int(kind) < len(task.y) - 1):
        raise MetasearchError(
            f"--stand-in is `linear`, or a number of rows from 10 to {len(task.y) - 2}."
        )
    return dataset.problem(task.on(task.split(int(kind) / len(task.y), task.seed)[1]))
