"""Reading what each feature costs."""

import json
import math
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from metasearch.data.names import folded, own_spelling
from metasearch.io.formats.opening import open_source
from metasearch.io.inference.columns import ColumnParser
from metasearch.io.inference.numbers import GAP_WORDS
from metasearch.io.inference.text_column import TextColumn, as_text
from metasearch.io.inference.totals import TOTAL_LABEL
from metasearch.io.options import ReadOptions
from metasearch.io.source import Source
from metasearch.support.errors import MetasearchError

_LAYOUT = "It needs a row for each feature, with its name and its cost, as in: age,1.5"


def read_costs(path: str, known: Collection[str], encoding: str | None = None) -> dict[str, float]:
    """Read costs from a table of names and costs, or from a JSON object.

    Names get the spelling of `known`. `encoding` is that of the main table, which the costs may
    have too.
    """
    try:
        if Path(path).suffix.lower() == ".json":
            return _by_known_name(_json_pairs(path), known)
        if encoding:
            with suppress(MetasearchError):
                return _by_known_name(_table_pairs(path, known, encoding), known)
        return _by_known_name(_table_pairs(path, known, None), known)
    except MetasearchError as error:
        raise MetasearchError(f"In the costs {path}: {error}") from error


def _by_known_name(pairs: list[tuple[str, float]], known: Collection[str]) -> dict[str, float]:
    costs: dict[str, float] = {}
    for typed, cost in pairs:
        name = own_spelling(typed, known)
        if costs.setdefault(name, cost) != cost:
            raise MetasearchError(f"{name!r} has two costs. Remove one.")
    return costs


def _json_pairs(path: str) -> list[tuple[str, float]]:
    try:
        pairs = json.loads(Path(path).expanduser().read_bytes(), object_pairs_hook=tuple)
    except OSError as error:
        raise MetasearchError(f"cannot read the file: {error.strerror}.") from error
    except ValueError as error:
        raise MetasearchError(f"it is not JSON ({error}).") from error
    if not isinstance(pairs, tuple):
        raise MetasearchError('it must be one object, as in {"age": 1.5}.')
    return [(name, _json_cost(name, cost)) for name, cost in pairs]


def _json_cost(name: str, cost: Any) -> float:
    with suppress(TypeError, ValueError, OverflowError):
        if not isinstance(cost, bool) and math.isfinite(float(cost)):
            return float(cost)
    raise MetasearchError(f"{name!r} has {json.dumps(cost)}, where a number belongs.")


def _table_pairs(
    path: str, known: Collection[str], encoding: str | None
) -> list[tuple[str, float]]:
    """Read (name, cost) pairs from two columns, with or without a header, or from two rows."""
    with open_source(path, None, ReadOptions(encoding=encoding)) as source:
        batches = list(source.batches(range(len(source.names))))
    lines = [line for batch in batches for line in batch.lines.tolist()]
    columns = [
        [cell.strip() for batch in batches for cell in as_text(batch.columns[position]).to_pylist()]
        for position in range(len(source.names))
    ]
    header, features = source.names, set(map(folded, known))
    if len(lines) == 1 and all(folded(name) in features for name in header):  # Laid out in a row.
        return _parse_pairs(source, header, [column[0] for column in columns], lines * len(header))
    name_column, cost_column = _find_columns(header, columns, features)
    is_number = TextColumn(pa.chunked_array([[header[cost_column]]]), ()).numeric[0]
    unpriced = features - set(map(folded, columns[name_column]))
    is_word = header[cost_column].isalpha() and header[cost_column].lower() not in GAP_WORDS
    has_no_header = is_number or (folded(header[name_column]) in unpriced and not is_word)
    if has_no_header:
        columns = [[name, *cells] for name, cells in zip(header, columns, strict=True)]
        lines = [lines[0] - 1 if lines else 1, *lines]
    if not lines:
        raise MetasearchError(_LAYOUT)
    pairs = _parse_pairs(source, columns[name_column], columns[cost_column], lines)
    return pairs[:-1] if _ends_with_total(pairs, features) else pairs


def _find_columns(
    header: list[str], columns: list[list[str]], features: set[str]
) -> tuple[int, int]:
    """Return the positions of the column of names and of the column of costs."""
    if len(header) < 2:
        raise MetasearchError(_LAYOUT)
    matches = [sum(folded(cell) in features for cell in column) for column in columns]
    name_column = int(np.argmax(matches))
    others = [position for position in range(len(header)) if position != name_column]
    if len(others) > 1:
        others = [position for position in others if "cost" in header[position].lower()]
    if len(others) != 1:
        raise MetasearchError(f"name one of its columns cost. {_LAYOUT}")
    return name_column, others[0]


def _ends_with_total(pairs: list[tuple[str, float]], features: set[str]) -> bool:
    *above, (label, last) = pairs
    adds_up = above and math.isclose(last, sum(cost for _, cost in above), rel_tol=1e-3)
    # The label must say so too, or a misspelt feature would lose its cost.
    labelled = not label or re.search(TOTAL_LABEL, label)
    return bool(adds_up and labelled and folded(label) not in features)


def _parse_pairs(
    source: Source, names: list[str], cells: list[str], lines: list[int]
) -> list[tuple[str, float]]:
    """Parse the `cells` as numbers, and pair them with the `names`."""
    words = TextColumn(pa.chunked_array([cells]), ())
    marks = words.proven_marks if source.separator else {"."}
    parser = ColumnParser(
        source,
        ReadOptions(),
        np.array(lines),
        target="",
        roles=set(),
        needed={"cost"},
        unnamed=set(),
        table_marks=marks,
    )
    if not words.numeric.all():
        raise parser.refusal("cost", words, ~words.numeric, "where a number belongs.")
    doubtful = words.bare.str.contains("[.,]" if source.separator == ";" else ",").to_numpy(bool)
    if not marks and doubtful.any():
        explanation = "which could hold decimals or thousands. Write it with two decimals, or none."
        raise parser.refusal("cost", words, doubtful, explanation)
    values = np.asarray(parser.as_numbers("cost", words), float)
    return list(zip(names, values.tolist(), strict=True))
