"""A table's pairwise products, as further features."""

from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from metasearch.data.coding import block_fields, fill_gaps, gap_filler
from metasearch.data.design_matrix import encode
from metasearch.data.inputs import as_table, names_of
from metasearch.data.limits import MAX_COLUMNS, MAX_LEVEL_CELLS
from metasearch.support.arrays import Floats
from metasearch.support.errors import MetasearchError


@dataclass(frozen=True)
class Term:
    """The interaction of two features."""

    parents: tuple[str, str]
    #: For each of its columns, the labels of two encoded columns, and the centre taken from each.
    labels: tuple[tuple[str, str], ...]
    centres: tuple[tuple[float, float], ...]


def with_interactions(X: Any) -> tuple[pd.DataFrame, dict[str, tuple[str, str]]]:
    """Add the product of each pair of features to a table.

    A product with a category is one feature, which has a column for each further level. It is
    stored as Arrow structs, which your own pipelines will not read. Numbers are centred on this
    table's medians first, so to predict new rows, use an estimator's `interactions=True` instead.

    Parameters
    ----------
    X : DataFrame, array or sparse matrix
        The features. They may hold text, dates and gaps.

    Returns
    -------
    table : DataFrame
        `X`, followed by a feature `a:b` for each pair.
    requires : dict
        The two factors of each product. Pass it as the `requires` of `search`, `exhaustive` or
        `tune`, so that a product is only ever chosen together with both.

    Examples
    --------
    >>> import metasearch as ms
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> X, requires = ms.with_interactions(X[["age", "sex", "bmi", "bp", "s5"]])
    >>> ms.exhaustive(ms.OLS(X, y), requires=requires).features
    ['age', 'sex', 'bmi', 'bp', 's5', 'age:sex', 'bmi:bp']
    """
    frame, terms = add_terms(X)
    return frame, {name: term.parents for name, term in terms.items()}


def add_terms(X: Any, weights: Floats | None = None) -> tuple[pd.DataFrame, dict[str, Term]]:
    """Return the table followed by its interactions, and how each of those was made."""
    X = as_table(X)
    names, design = names_of(X), encode(X, drop_first=True)
    _check_size(len(design.matrix), np.diff(design.starts))
    if not isinstance(X, pd.DataFrame):
        X = pd.DataFrame(X.toarray() if hasattr(X, "toarray") else X, columns=list(names))
    medians = np.array([gap_filler(column, weights) for column in design.matrix.T])
    raw = fill_gaps(design.matrix, medians)
    is_level = np.array(design.labels) != np.repeat(names, np.diff(design.starts))
    centres = np.where(is_level, 0.0, medians)
    centred = raw - centres
    columns_of = dict(zip(names, map(range, design.starts, design.starts[1:]), strict=True))
    columns, terms = {}, {}
    for first, second in combinations(names, 2):
        pairs = [
            (a, b)
            for a, b in product(columns_of[first], columns_of[second])
            if all((numbers[:, a] * numbers[:, b]).any() for numbers in (raw, centred))
        ]
        if not pairs:  # As for two levels that never meet.
            continue
        if (name := f"{first}:{second}") in columns_of or name in terms:
            raise MetasearchError(
                f"The interaction of {first} and {second} would be named {name!r}, as another "
                "feature is. Drop or rename that column."
            )
        labels = tuple((design.labels[a], design.labels[b]) for a, b in pairs)
        offsets = tuple((float(centres[a]), float(centres[b])) for a, b in pairs)
        terms[name] = Term((first, second), labels, offsets)
        columns[name] = _cells(name, labels, [centred[:, a] * centred[:, b] for a, b in pairs])
    added = pd.DataFrame(columns, index=X.index)
    return pd.concat([X.set_axis(list(names), axis=1), added], axis=1), terms


def refuse_terms(X: Any) -> None:
    """Refuse a table that holds interactions: a model could not make them from new rows."""
    if not isinstance(X, pd.DataFrame):
        return
    for name, cells in X.items():
        if block_fields(cells):
            raise MetasearchError(
                f"Column {name!r} is an interaction. Pass the plain table, and interactions=True."
            )


def _cells(name: str, labels: tuple[tuple[str, str], ...], products: list[Floats]) -> Any:
    """Return a term as one column of a DataFrame: numbers, or an Arrow struct of several."""
    fields = [":".join(pair) for pair in labels]
    if fields == [name]:
        return products[0]
    return pd.arrays.ArrowExtensionArray(pa.StructArray.from_arrays(products, fields))


def uncentred(X: pd.DataFrame, term: Term, weights: Floats | None) -> dict[str, Floats]:
    """Return a term's products without centring, whose coefficients a reader expects."""
    design = encode(X[list(term.parents)])
    matrix = design.without_gaps(weights)
    numbers, absent = dict(zip(design.labels, matrix.T, strict=True)), np.zeros(len(matrix))
    return {f"{a}:{b}": numbers.get(a, absent) * numbers.get(b, absent) for a, b in term.labels}


def _check_size(rows: int, widths: np.ndarray) -> None:
    columns = int(widths.sum() ** 2 - (widths**2).sum()) // 2
    if columns > MAX_COLUMNS or rows * columns > MAX_LEVEL_CELLS:
        raise MetasearchError(
            f"The interactions would take {columns:,} columns and {rows * columns:,} cells; the "
            f"limits are {MAX_COLUMNS:,} and {MAX_LEVEL_CELLS:,}. Select features without them "
            "first, and drop the others."
        )
