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
from metasearch.io.formats.opening import opened
from metasearch.io.inference.charset import UnknownEncodingError
from metasearch.io.inference.columns import ColumnJudge
from metasearch.io.inference.text_column import TextColumn, as_text
from metasearch.io.inference.totals import TOTAL_LABEL
from metasearch.io.options import ReadOptions
from metasearch.io.source import Source
from metasearch.support.errors import MetasearchError

_LAYOUT = "It needs a row for each feature, with its name and its cost, as in: age,1.5"


def read_costs(path: str, known: Collection[str], encoding: str | None = None) -> dict[str, float]:
    """From a table of names and costs, or a JSON object. Names get the spelling of `known`.

    `encoding` is that of the main table. It is for costs whose own is in doubt.
    """
    try:
        is_json = Path(path).suffix.lower() == ".json"
        try:
            pairs = _json_pairs(path) if is_json else _table_pairs(path, known, None)
        except UnknownEncodingError:
            pairs = _table_pairs(path, known, encoding)
        costs: dict[str, float] = {}
        for typed, cost in pairs:
            name = own_spelling(typed, known)
            if costs.setdefault(name, cost) != cost:
                raise MetasearchError(f"{name!r} has two costs. Remove one.")
    except MetasearchError as error:
        raise MetasearchError(f"In the costs {path}: {error}") from error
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
    with opened(path, None, ReadOptions(encoding=encoding)) as source:
        batches = list(source.batches(range(len(source.names))))
    lines = [line for batch in batches for line in batch.lines.tolist()]
    columns = [
        [cell.strip() for batch in batches for cell in as_text(batch.columns[at]).to_pylist()]
        for at in range(len(source.names))
    ]
    header, features = source.names, set(map(folded, known))
    if len(lines) == 1 and all(folded(name) in features for name in header):  # Laid out in a row.
        return _pairs(source, header, [column[0] for column in columns], lines * len(header))
    if len(header) < 2:
        raise MetasearchError(_LAYOUT)
    matches = [sum(folded(cell) in features for cell in column) for column in columns]
    names = int(np.argmax(matches))
    others = [at for at in range(len(header)) if at != names]
    if len(others) > 1:
        others = [at for at in others if "cost" in header[at].lower()]
    if len(others) != 1:
        raise MetasearchError(f"name one of its columns cost. {_LAYOUT}")
    cost = others[0]
    if TextColumn(pa.chunked_array([[header[cost]]]), ()).numeric[0]:  # There is no header.
        columns = [[first, *rest] for first, rest in zip(header, columns, strict=True)]
        lines = [lines[0] - 1 if lines else 1, *lines]
    if not lines:
        raise MetasearchError(_LAYOUT)
    *pairs, (label, last) = every = _pairs(source, columns[names], columns[cost], lines)
    is_total = pairs and math.isclose(last, sum(cost for _, cost in pairs), rel_tol=1e-3)
    # The label must say so too, or a misspelt feature would lose its cost.
    labelled = not label or re.search(TOTAL_LABEL, label)
    return pairs if is_total and labelled and folded(label) not in features else every


def _pairs(
    source: Source, names: list[str], cells: list[str], lines: list[int]
) -> list[tuple[str, float]]:
    words = TextColumn(pa.chunked_array([cells]), ())
    marks = words.proven_marks if source.separator else {"."}
    judge = ColumnJudge(source, ReadOptions(), np.array(lines), "", set(), {"cost"}, set(), marks)
    if not words.numeric.all():
        raise judge.refusal("cost", words, ~words.numeric, "where a number belongs.")
    doubtful = words.bare.str.contains("[.,]" if source.separator == ";" else ",").to_numpy(bool)
    if not marks and doubtful.any():
        rest = "which could hold decimals or thousands. Write it with two decimals, or none."
        raise judge.refusal("cost", words, doubtful, rest)
    values = np.asarray(judge.as_numbers("cost", words), float)
    return list(zip(names, values.tolist(), strict=True))
