"""A table's pairwise products, as further features."""

from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from metasearch.data import design_matrix
from metasearch.data.fitted_columns import Column
from metasearch.data.inputs import as_table, names_of
from metasearch.data.limits import MAX_COLUMNS, MAX_LEVEL_CELLS
from metasearch.support.arrays import Floats
from metasearch.support.errors import MetasearchError


@dataclass(frozen=True)
class Term:
    parents: tuple[str, str]
    #: For each of its columns, the labels of two encoded columns, and what is taken from each.
    labels: tuple[tuple[str, str], ...]
    centres: tuple[tuple[float, float], ...]


def with_interactions(X: Any) -> tuple[pd.DataFrame, dict[str, tuple[str, str]]]:
    """The table with a feature `a:b` for each pair, and what to pass as `requires`.

    A term with a category is one feature, which has a column for each further level. Numbers are
    centred on this table's medians first, so to predict new rows, use an estimator's
    `interactions=True` instead.

    >>> from sklearn.datasets import load_diabetes
    >>> from metasearch import OLS, exhaustive
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> X, requires = with_interactions(X[["age", "sex", "bmi", "bp", "s5"]])
    >>> exhaustive(OLS(X, y), requires=requires).features
    ['age', 'sex', 'bmi', 'bp', 's5', 'age:sex', 'bmi:bp']
    """
    frame, terms = add_terms(X)
    return frame, {name: term.parents for name, term in terms.items()}


def add_terms(X: Any) -> tuple[pd.DataFrame, dict[str, Term]]:
    X = as_table(X)
    names, design = names_of(X), design_matrix.encode(X, drop_first=True)
    _check_size(len(design.matrix), np.diff(design.starts))
    if not isinstance(X, pd.DataFrame):
        X = pd.DataFrame(X.toarray() if hasattr(X, "toarray") else X, columns=list(names))
    raw = design_matrix.filled(design.matrix, medians := _medians(design.matrix))
    is_level = np.array(design.labels) != np.repeat(names, np.diff(design.starts))
    centres = np.where(is_level, 0.0, medians)
    centred = raw - centres
    own = dict(zip(names, map(range, design.starts, design.starts[1:]), strict=True))
    columns, terms = {}, {}
    for first, second in combinations(names, 2):
        pairs = [
            (a, b)
            for a, b in product(own[first], own[second])
            if all((numbers[:, a] * numbers[:, b]).any() for numbers in (raw, centred))
        ]
        if not pairs:  # As for two levels that never meet.
            continue
        if (name := f"{first}:{second}") in own or name in terms:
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
    """A model could not make them again from new rows."""
    for name, cells in X.items() if isinstance(X, pd.DataFrame) else ():
        if design_matrix.fields_of(cells):
            raise MetasearchError(
                f"Column {name!r} is an interaction. Pass the plain table, and interactions=True."
            )


def _medians(matrix: Floats) -> Floats:
    return np.array([0.0 if np.isnan(own).all() else np.nanmedian(own) for own in matrix.T])


def _cells(name: str, labels: tuple[tuple[str, str], ...], products: list[Floats]) -> Any:
    fields = [":".join(pair) for pair in labels]
    if fields == [name]:
        return products[0]
    return pd.arrays.ArrowExtensionArray(pa.StructArray.from_arrays(products, fields))


def uncentred(X: pd.DataFrame, term: Term) -> dict[str, Floats]:
    """The plain products, whose coefficients a reader expects."""
    design = design_matrix.encode(X[list(term.parents)])
    matrix = design_matrix.filled(design.matrix, design.fill_values())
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


class Block(Column):
    """A term of several numbers, in a model that is still given its table's terms."""

    @property
    def labels(self) -> list[str]:
        return list(self.levels)

    def encode(self, cells: pd.Series) -> tuple[Floats, list[str]]:
        return design_matrix.encode(cells.to_frame()).matrix, []


def learn_column(name: str, cells: pd.Series) -> Column:
    if fields := design_matrix.fields_of(cells):
        return Block(name=name, kind="category", levels=tuple(fields), fill=(0.0,) * len(fields))
    return Column.learn(name, cells)
