"""Reading a table as the flags say: its features, their constraints, and its observations."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from metasearch.data.design_matrix import split_levels
from metasearch.data.interactions import Term, add_terms
from metasearch.data.names import own_spelling
from metasearch.io.costs import read_costs
from metasearch.io.formats.opening import table_name, unused_option_notes
from metasearch.io.reading import Table, read_table
from metasearch.report.subset_sentences import base_rate
from metasearch.support.arrays import Floats
from metasearch.support.errors import MetasearchError
from metasearch.support.formatting import counted
from metasearch.support.progress import Progress
from metasearch.workflow.problem.examples import as_file
from metasearch.workflow.problem.features import FeatureSet, constraints_from_flags
from metasearch.workflow.problem.observations import Observations
from metasearch.workflow.problem.options import ProblemOptions, read_options, split_names
from metasearch.workflow.problem.roles import (
    keeping_small_strata_whole,
    offset_columns,
    offset_notes,
    role_column,
    rows_with_weight,
)
from metasearch.workflow.problem.target import observations_of


@dataclass(frozen=True)
class Dataset:
    """A table that is ready for `select`, `tune`, `exhaustive` or `fit`."""

    name: str
    #: As it was read.
    table: Table
    features: FeatureSet
    #: The features that are products of two others.
    terms: dict[str, Term]
    #: Of every row that has weight, including any that will be set aside.
    observations: Observations
    #: The columns of any "offset", "exposure" and "strata".
    regression_roles: dict[str, str]

    def describe_roles(self) -> str:
        """Return a clause for after a regression's name, as in " with the exposure years"."""
        roles = " and ".join(f"the {role} {name}" for role, name in self.regression_roles.items())
        return roles and f" with {roles}"

    def features_named(self, names: Sequence[str]) -> list[str]:
        return _features_named(self.table, self.features.columns, names)


def load_dataset(
    path: str, options: ProblemOptions, progress: Progress, among_others: bool = False
) -> Dataset:
    """Read a table, and say what was assumed about it.

    `among_others` says that the options are also for other tables, so some may not apply to it.
    """
    table = _read(path, options)
    if not among_others:
        progress.warn(*unused_option_notes(read_options(options), [table.source]))
    dropped = [table.column(name) for name in _without_products(options.drop, options)]
    if table.target in dropped:
        raise MetasearchError(f"{table.target!r} is the target, so it cannot be in --drop.")
    summary, *guesses = table.notes
    progress.note(summary)
    for guess in guesses:
        progress.guess(f"{table_name(path)}: {guess}" if among_others else guess)

    X, columns = table.frame[table.features], {name: name for name in table.features}
    if len(rows := rows_with_weight(table, options)) < len(X):
        progress.note(f"Left out {counted(len(X) - len(rows), 'row')} of weight 0.")
        X = X.loc[rows]
    if options.levels:
        X, columns = split_levels(X)
    costs = _read_costs(options, table, columns)
    terms: dict[str, Term] = {}
    if options.interactions:
        weights = role_column(table, options.weight, "--weight", True, rows)
        X, terms, dropped_products = _add_interactions(X, weights, columns, options)
        columns = {name: columns.get(name, name) for name in X}
        dropped += dropped_products
        if costs is not None:  # A product's factors are paid for already.
            costs = {name: costs[name] for name in X if name in costs} | dict.fromkeys(terms, 0.0)
        progress.note(
            f"Added {counted(len(terms), 'product')} a:b, each allowed only with both a and b."
        )

    constraints = constraints_from_flags(options, partial(_features_named, table, columns))
    constraints["costs"] = costs
    constraints["requires"] = {name: term.parents for name, term in terms.items()} or None
    observations = keeping_small_strata_whole(observations_of(X, table, options), progress)
    progress.warn(*offset_notes(observations, options))
    if shares := observations.class_shares():
        progress.note(f"{base_rate(shares)}{' (--positive)' if len(shares) == 2 else ''}.")
    features = FeatureSet(columns, constraints, tuple(dropped))
    roles = offset_columns(table, options)
    if strata := split_names(options.strata):
        roles["strata"] = " by ".join(map(table.column, strata))
    return Dataset(table_name(path), table, features, terms, observations, roles)


def _read(path: str, options: ProblemOptions) -> Table:
    if len(options.target or []) > 1:
        raise MetasearchError("Pass one --target, or one for each table.")
    keep, drop = split_names(options.keep), split_names(options.drop)
    if set(keep) & set(drop):
        raise MetasearchError("A column cannot be in both --keep and --drop.")
    keep, drop = (_without_products(typed, options) for typed in (options.keep, options.drop))
    reading = read_options(options)
    # Strata are labels, so 1.1 is not 1.10.
    labels = [name for name in split_names(options.strata) if name not in reading.numeric]
    reading = replace(reading, categorical=(*reading.categorical, *labels))
    with as_file(path, options.interactions) as source:
        return read_table(
            source,
            target=options.target[0] if options.target else None,
            options=reading,
            roles=options.role_columns,
            groups=options.group_by,
            keep=keep,
            by_level=options.levels,
            drop=drop,
        )


def _without_products(typed: list[str] | None, options: ProblemOptions) -> tuple[str, ...]:
    """Return the typed names that the file itself may have."""
    return tuple(name for name in split_names(typed) if not (options.interactions and ":" in name))


def _read_costs(
    options: ProblemOptions, table: Table, columns: dict[str, str]
) -> dict[str, float] | None:
    """Read the features' costs. The file may also price columns that are not features."""
    if not options.costs:
        return None
    costs = read_costs(options.costs, dict.fromkeys([*table.names, *columns]), options.encoding)
    return {feature: costs[feature] for feature in columns if feature in costs}


def _add_interactions(
    X: pd.DataFrame, weights: Floats | None, columns: dict[str, str], options: ProblemOptions
) -> tuple[pd.DataFrame, dict[str, Term], list[str]]:
    """Return the table with its products, their terms, and the names with a colon in --drop.

    Such a name is a column's, if there is one; otherwise it is a product's.
    """
    typed = [name for name in split_names(options.drop) if ":" in name]
    X, terms = add_terms(X[[name for name in X if columns[name] not in typed]], weights)
    known = [*columns.values(), *terms]
    dropped = [_find_name(name, known, "column or product") for name in typed]
    terms = {name: term for name, term in terms.items() if name not in dropped}
    return X.drop(columns=[name for name in dropped if name in X]), terms, dropped


def _features_named(table: Table, columns: dict[str, str], names: Sequence[str]) -> list[str]:
    """Resolve typed names. A column stands for all its levels, and `column=level` for one."""
    features, known = [], dict.fromkeys([*table.names, *columns])
    for typed in names:
        name = _find_name(typed, known, "column or level")
        matches = [feature for feature, column in columns.items() if name in (feature, column)]
        if not matches:
            raise MetasearchError(
                f"{name!r} is not a feature: it is the target, is dropped or set aside, or has "
                "another role. Take it out of --keep, --together, --apart and --start."
            )
        features += matches
    return features


def _find_name(typed: str, names: Collection[str], kind: str) -> str:
    """Find a typed name among the known ones. A product's factors may come in either order."""
    swapped = ":".join(typed.split(":")[::-1])
    return own_spelling(swapped if swapped in names and typed not in names else typed, names, kind)
