"""The columns of a table that have a role, such as weights and offsets, and are not features."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metasearch.data.inputs import as_vector, as_weights, check_rows
from metasearch.io.reading import Table
from metasearch.support.arrays import Floats
from metasearch.support.errors import MetasearchError
from metasearch.workflow.problem.observations import Observations
from metasearch.workflow.problem.options import ProblemOptions

#: As logarithms, offsets that are further apart would stand for a ratio of over 10^8.
_WIDEST_LOG_OFFSETS = 20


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


def offsets_of(table: Table, options: ProblemOptions, rows: pd.Index) -> Floats | None:
    """Return the sum of the offsets and the exposures' logarithms. None without either."""
    names = [table.column(name) for name in (options.offset, options.exposure) if name]
    if table.target in names or len(set(names)) < len(names):
        raise MetasearchError("--target, --offset and --exposure must be different columns.")
    offsets = role_column(table, options.offset, "--offset", True, rows)
    exposures = role_column(table, options.exposure, "--exposure", True, rows)
    if exposures is None:
        return offsets
    check_rows(
        f"--exposure {options.exposure}",
        table.frame.index.isin(rows[exposures <= 0]),
        "0 or less",
        "Remove those rows. If the column is a logarithm already, pass it as --offset.",
    )
    return np.log(exposures) + (0 if offsets is None else offsets)


def offset_notes(observations: Observations, options: ProblemOptions) -> list[str]:
    """Warn of offsets that are unlikely to be the logarithms that they are taken for."""
    offsets, family = observations.offsets, observations.family
    if not options.offset or family.is_least_squares or offsets is None:
        return []
    if (spread := np.ptp(offsets)) <= _WIDEST_LOG_OFFSETS:
        return []
    cure = "Pass an exposure as --exposure." if family.takes_exposure else "Check its scale."
    return [f"--offset {options.offset} is taken as a logarithm, but it spans {spread:.3g}. {cure}"]
