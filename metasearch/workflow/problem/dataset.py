"""From a file and its options to a task, saying what was assumed."""

import dataclasses
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from metasearch.data import design_matrix
from metasearch.data.interactions import Term, add_terms
from metasearch.data.names import own_spelling
from metasearch.engine.problem import Problem
from metasearch.io.costs import read_costs
from metasearch.io.formats.opening import refuse_unused, table_name
from metasearch.io.options import ReadOptions
from metasearch.io.reading import Table, read_table
from metasearch.records.selection import Estimate
from metasearch.support.arrays import Rows
from metasearch.support.errors import MetasearchError
from metasearch.support.files import obstacle
from metasearch.support.progress import Progress
from metasearch.support.spelling import counted
from metasearch.workflow import validation
from metasearch.workflow.problem.examples import as_file, with_defaults
from metasearch.workflow.problem.making import make_problem
from metasearch.workflow.problem.options import (
    CallOptions,
    ProblemOptions,
    ValidationOptions,
    split,
)
from metasearch.workflow.problem.scoring import task_of_table
from metasearch.workflow.problem.subject import Subject, constraints_of
from metasearch.workflow.problem.task import Task


@dataclass(frozen=True)
class Dataset(Subject):
    """A table as it was read, with how to score and constrain its features."""

    table: Table
    #: On every row, including any that are set aside.
    whole: Task
    #: Training rows and rows set aside, if any are.
    aside: tuple[Rows, Rows] | None
    outer_folds: int | None
    #: The features that are products of two others. Each is its own entry in `columns`.
    terms: dict[str, Term]

    @property
    def task(self) -> Task:
        return self.whole.on(self.aside[0]) if self.aside else self.whole

    def problem(self, task: Task | None = None) -> Problem:
        objective = (task or self.task).objective()
        return make_problem(objective, self.cache, self.call_timeout, **self.constraints)

    def features_named(self, names: Sequence[str]) -> list[str]:
        return [one for name in names for one in _features_named(name, self.columns, self.table)]

    def estimate(self, features: Sequence[str], select: validation.Choose) -> Estimate | None:
        if self.aside:
            mask = np.isin(list(self.columns), features)
            return validation.held_out(
                self.whole, [self.aside], [mask], f"{len(self.aside[1]):,} rows set aside"
            )
        return (
            None
            if self.outer_folds is None
            else validation.nested(self.whole, self.outer_folds, select)
        )


def load(
    data: str,
    options: ProblemOptions,
    honesty: ValidationOptions,
    cost: CallOptions,
    seed: int,
    progress: Progress,
    default_cache: Any = "studies/scores.db",
    fitting: bool = False,
    alone: bool = True,
) -> Dataset:
    """A table that is not `alone` shares its options with tables of other formats."""
    if honesty.test_size is not None and honesty.outer_folds is not None:
        raise MetasearchError("Pass --test-size or --outer-folds, not both.")
    if options.group_by and options.time_by:
        raise MetasearchError("Pass --group-by or --time-by, not both.")
    if not 0 <= seed < 2**32:
        raise MetasearchError(f"The seed must be between 0 and {2**32 - 1}, not {seed}.")
    options = with_defaults(data, options)
    table = _read(data, options)
    if alone:
        refuse_unused(read_options(options), [table.source])
    dropped = [table.column(name) for name in _of_the_file(options.drop, options)]
    if table.target in dropped:
        raise MetasearchError(f"{table.target!r} is the target, so it cannot be in --drop.")
    for note in table.notes:
        progress.note(note)
    X = table.frame[table.features]
    columns = {name: name for name in table.features}
    if options.levels:
        X, columns = design_matrix.split_levels(X)
    costs = _costs(options.costs, options.encoding, columns, table) if options.costs else None
    terms: dict[str, Term] = {}
    if options.interactions:
        X, terms, gone = _with_terms(X, columns, options)
        columns = {name: columns.get(name, name) for name in X}
        dropped += gone
        if costs is not None:  # A product's factors are paid for already.
            costs = {name: costs[name] for name in X if name in costs} | dict.fromkeys(terms, 0.0)
        progress.note(
            f"Added {counted(len(terms), 'product')} a:b, each allowed only with both a and b."
        )

    def features(names: Sequence[str]) -> list[str]:
        return [feature for name in names for feature in _features_named(name, columns, table)]

    constraints = constraints_of(options, features)
    constraints["costs"] = costs
    constraints["requires"] = {name: term.parents for name, term in terms.items()} or None
    task = task_of_table(X, table, options, seed, progress, fitting)
    aside = None if honesty.test_size is None else task.split(honesty.test_size, seed)
    if honesty.outer_folds is not None:  # Refused now, not after the search.
        validation.check_tests(task, task.folds(honesty.outer_folds, shuffle=True), "--outer-folds")
    if aside:
        validation.check_tests(task, [aside], "--test-size")
        progress.note(f"Set aside {len(aside[1]):,} rows that no search or trial will see.")
    cache = None if cost.no_cache else cost.cache or default_cache
    if cache and not cost.cache and not fitting and (reason := obstacle(Path(cache))):
        progress.note(f"No scores are kept on disk, because {reason} (--cache).")
        cache = None
    return Dataset(
        name=table_name(data),
        constraints=constraints,
        columns=columns,
        cache=cache,
        call_timeout=cost.call_timeout,
        dropped=tuple(dropped),
        seed=seed,
        table=table,
        whole=task,
        aside=aside,
        outer_folds=honesty.outer_folds,
        terms=terms,
    )


def _of_the_file(typed: list[str] | None, options: ProblemOptions) -> list[str]:
    """The reader must not be asked for a product."""
    return [name for name in split(typed) if not (options.interactions and ":" in name)]


def _with_terms(
    X: Any, columns: dict[str, str], options: ProblemOptions
) -> tuple[Any, dict[str, Term], list[str]]:
    """Also the names with a colon that --drop takes out: columns, or else products."""
    typed = [name for name in split(options.drop) if ":" in name]
    X, terms = add_terms(X[[name for name in X if columns[name] not in typed]])
    gone = [_either_way(name, [*columns.values(), *terms], "column or product") for name in typed]
    terms = {name: term for name, term in terms.items() if name not in gone}
    return X.drop(columns=[name for name in gone if name in X]), terms, gone


def _either_way(typed: str, names: Collection[str], kind: str) -> str:
    """A product's factors may come in either order."""
    swapped = ":".join(typed.split(":")[::-1])
    return own_spelling(swapped if swapped in names and typed not in names else typed, names, kind)


def _features_named(typed: str, columns: dict[str, str], table: Table) -> list[str]:
    """A column stands for all its levels; `column=level` for one."""
    name = _either_way(typed, dict.fromkeys([*table.names, *columns]), "column or level")
    found = [feature for feature, column in columns.items() if name in (feature, column)]
    if not found:
        raise MetasearchError(
            f"{name!r} is not a feature: it is the target, is dropped or set aside, or has another "
            "role. Take it out of --keep, --together, --apart and --start."
        )
    return found


def _costs(
    path: str, encoding: str | None, columns: dict[str, str], table: Table
) -> dict[str, float]:
    """The file may also price columns that are not features."""
    costs = read_costs(path, dict.fromkeys([*table.names, *columns]), encoding)
    return {feature: costs[feature] for feature in columns if feature in costs}


def read_options(options: ProblemOptions) -> ReadOptions:
    typed = {field.name: getattr(options, field.name) for field in dataclasses.fields(ReadOptions)}
    typed |= {name: split(typed[name]) for name in ("missing", "categorical", "numeric")}
    return ReadOptions(**typed)


def _read(data: str, options: ProblemOptions) -> Table:
    if len(options.target or []) > 1:
        raise MetasearchError("Pass one --target, or one for each table.")
    keep, drop = split(options.keep), split(options.drop)
    if {name.casefold() for name in keep} & {name.casefold() for name in drop}:
        raise MetasearchError("A column cannot be in both --keep and --drop.")
    keep, drop = (tuple(_of_the_file(typed, options)) for typed in (options.keep, options.drop))
    with as_file(data, options.interactions) as source:
        return read_table(
            source,
            target=options.target[0] if options.target else None,
            options=read_options(options),
            roles=[one for one in (options.time_by, options.weight, options.event) if one],
            groups=options.group_by,
            keep=[name.split("=")[0] for name in keep] if options.levels else keep,
            drop=drop,
        )
