"""The columns of a table that have a role, such as weights and offsets, and are not features."""

import dataclasses

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metasearch.data.inputs import as_vector, as_weights, check_rows
from metasearch.io.inference.numbers import GAP_WORDS
from metasearch.io.reading import Table
from metasearch.support.arrays import Floats, Ints
from metasearch.support.errors import MetasearchError
from metasearch.support.progress import Progress
from metasearch.workflow.problem.observations import Observations
from metasearch.workflow.problem.options import ProblemOptions, split_names

#: As logarithms, offsets that are further apart would stand for a ratio of over 10^8.
_WIDEST_LOG_OFFSETS = 20
#: Strata are small if they have fewer rows than this on average, and are enough to fill the folds.
_SMALL_STRATUM, _FEWEST_GROUPS = 20, 10


def role_column(
    table: Table, name: str | None, flag: str, numeric: bool, rows: pd.Index
) -> NDArray | None:
    """Return these rows of the column that a flag names. None if it names none."""
    if not name:
        return None
    cells = table.frame[table.column(name)].loc[rows]
    if numeric and cells.dtype.kind == "M":
        raise MetasearchError(f"{flag} needs numbers, and {name!r} holds dates.")
    return as_vector(cells, len(rows), f"{flag} {name}", numeric)


def rows_with_weight(table: Table, options: ProblemOptions) -> pd.Index:
    """Return the rows that count. Nothing at all is learnt from a row of weight 0."""
    rows = table.frame.index
    weights = as_weights(role_column(table, options.weight, "--weight", True, rows), len(rows))
    return rows if weights is None else rows[weights > 0]


def offset_columns(table: Table, options: ProblemOptions) -> dict[str, str]:
    """Return the columns of any "offset" and "exposure"."""
    typed = {"offset": options.offset, "exposure": options.exposure}
    columns = {role: table.column(names[0]) for role, names in typed.items() if names}
    if len({table.target, *columns.values()}) <= len(columns):
        raise MetasearchError("--target, --offset and --exposure must be different columns.")
    return columns


def offsets_of(table: Table, options: ProblemOptions, rows: pd.Index) -> Floats | None:
    """Return the sum of the offsets and the exposures' logarithms. None without either."""
    columns = offset_columns(table, options)
    offsets = role_column(table, columns.get("offset"), "--offset", True, rows)
    exposures = role_column(table, columns.get("exposure"), "--exposure", True, rows)
    if exposures is None:
        return offsets
    check_rows(
        f"--exposure {columns['exposure']}",
        table.frame.index.isin(rows[exposures <= 0]),
        "0 or less",
        "Remove those rows. If the column is a logarithm already, pass it as --offset.",
    )
    return np.log(exposures) + (0 if offsets is None else offsets)


def strata_of(table: Table, options: ProblemOptions, rows: pd.Index) -> Ints | None:
    """Number the combinations of the labels in the columns of --strata. None without any."""
    numbers = []
    for name in split_names(options.strata):
        labels = pd.Series(role_column(table, name, "--strata", False, rows), rows, "str")
        is_gap = labels.str.lower().isin(GAP_WORDS)
        if pd.to_numeric(labels[~is_gap], errors="coerce").notna().all():  # NA is no number's name.
            wrong = table.frame.index.isin(rows[is_gap])
            check_rows(f"--strata {name}", wrong, "missing", "Remove those rows.")
        numbers.append(pd.factorize(labels)[0])
    return np.unique(numbers, axis=1, return_inverse=True)[1].ravel() if numbers else None


def keeping_small_strata_whole(observations: Observations, progress: Progress) -> Observations:
    """Make small strata the groups of the folds. Once divided, they would compare few rows."""
    strata = observations.family.strata(observations.y)
    if strata is None:
        return observations
    count = len(np.unique(strata))
    is_free = observations.groups is None and observations.times is None
    if is_free and count >= _FEWEST_GROUPS and len(strata) < _SMALL_STRATUM * count:
        progress.guess(
            f"The {count:,} strata are small, so any folds keep each whole (--group-by)."
        )
        return dataclasses.replace(observations, groups=strata)
    progress.note(f"There are {count:,} strata.")
    return observations


def offset_notes(observations: Observations, options: ProblemOptions) -> list[str]:
    """Warn of offsets that are unlikely to be the logarithms that they are taken for."""
    offsets, family = observations.offsets, observations.family
    if not options.offset or family.is_least_squares or offsets is None:
        return []
    if (spread := np.ptp(offsets)) <= _WIDEST_LOG_OFFSETS:
        return []
    cure = "Pass an exposure as --exposure." if family.takes_exposure else "Check its scale."
    return [
        f"--offset {options.offset[0]} is taken as a logarithm, but it spans {spread:.3g}. {cure}"
    ]
