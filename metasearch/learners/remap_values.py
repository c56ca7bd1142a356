"""The ways in which a setting that refers to columns is rewritten for a subset."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import numpy as np

from metasearch.learners.views import ColumnView
from metasearch.support.errors import MetasearchError

#: A rule: from a setting's value, the whole table's view and the subset's, to the subset's value.
Remap = Callable[[Any, ColumnView, ColumnView], Any]
#: The arguments of scikit-learn's distances that run over the columns.
METRIC_ARRAYS = {"w", "V", "VI"}


class CannotFollow(MetasearchError):
    """Raised for a setting that suits the whole table, but not a subset. It ends a sentence."""


def is_list(value: Any) -> bool:
    """Tell whether a value is a list, an array or the like."""
    return hasattr(value, "__len__") and not isinstance(value, str | Mapping)


def uses_only_names(value: Any) -> bool:
    """Tell whether a value gives only names, which mean the same columns in every subset."""
    if isinstance(value, slice):
        return isinstance(value.start, str) or isinstance(value.stop, str)
    if isinstance(value, str):
        return not re.match(r"[-+\d\s\[(]", value)
    return hasattr(value, "__len__") and all(map(uses_only_names, value))


def selection(value: Any, whole: ColumnView, subset: ColumnView) -> list[Any]:
    """Remap a choice of columns. Those that the subset lacks are left out."""
    chosen = [
        name for place in whole.places(value) if (name := whole.names[place]) in subset.positions_of
    ]
    named = is_list(value) and all(isinstance(item, str) for item in value)
    if named and subset.has_labels:
        return chosen
    return [place for name in chosen for place in subset.positions_of[name]]


def categories(value: Any, whole: ColumnView, subset: ColumnView) -> list[Any]:
    """Remap a choice of categorical columns. One that is one-hot encoded is no longer such."""
    chosen = selection(value, whole, subset)
    return [
        column
        for column in chosen
        if isinstance(column, str) or subset.names[column] not in subset.one_hot_encoded
    ]


def groups(value: Any, whole: ColumnView, subset: ColumnView) -> list[Any]:
    """Remap several choices of columns, and leave out those that become empty."""
    return [kept for group in value if (kept := selection(list(group), whole, subset))]


def exclusive_groups(value: Any, whole: ColumnView, subset: ColumnView) -> list[Any]:
    """Remap groups outside which no column may be used. No groups would allow all."""
    if not (kept := groups(value, whole, subset)):
        raise CannotFollow("allows none of the subset's columns")
    return kept


def groups_as_json(value: Any, whole: ColumnView, subset: ColumnView) -> str:
    """Remap groups to positions in text, which XGBoost takes with or without names."""
    by_position = [whole.places(list(group)) for group in value]
    return json.dumps(groups(by_position, whole, subset), separators=(",", ":"))


def per_column(value: Any, whole: ColumnView, subset: ColumnView, neutral: float = 0) -> Any:
    """Remap a value for each column in turn, or for some by name or position.

    `neutral` is what the library gives a column that is not mentioned.
    """
    if not isinstance(value, Mapping):
        whole.require_one_each(values := list(value))
        return [
            values[whole.positions_of[name][0]]
            for name in subset.names
            if name in whole.positions_of
        ]
    kept = {
        key: item for column, item in value.items() for key in selection([column], whole, subset)
    }
    if subset.has_labels or not uses_only_names(value):
        return kept
    # Without names to go by, a list is what every library takes.
    return [kept.get(place, neutral) for place in range(len(subset.names))]


def per_column_or_single(value: Any, whole: ColumnView, subset: ColumnView) -> Any:
    """Remap a value for each column, but leave a single one, which holds for all."""
    return value if len(value) == 1 else per_column(value, whole, subset)


def padded(value: Any, whole: ColumnView, subset: ColumnView, neutral: float = 0) -> Any:
    """Remap values for the first columns, where the others have the `neutral` one."""
    if is_list(value):
        value = [*value, *[neutral] * (len(whole.names) - len(value))]
    return per_column(value, whole, subset, neutral)


def padded_tuple(value: Any, whole: ColumnView, subset: ColumnView) -> tuple[Any, ...]:
    """Remap as `padded` does, to the tuple that XGBoost takes with or without names."""
    if isinstance(value, Mapping):
        by_place = dict(zip(whole.places(list(value)), value.values(), strict=True))
        value = [by_place.get(place, 0) for place in range(len(whole.names))]
    return tuple(map(int, padded(value, whole, subset)))


def last_axis(value: Any, whole: ColumnView, subset: ColumnView) -> Any:
    """Remap an array whose last axis runs over the columns, such as the centres of clusters."""
    array = np.asarray(value)
    return array[..., per_column(range(array.shape[-1]), whole, subset)]


def metric_arguments(value: Any, whole: ColumnView, subset: ColumnView) -> dict[str, Any]:
    """Remap the weights or variances among the arguments of a distance."""
    remapped = dict(value)
    for name in value.keys() & METRIC_ARRAYS:
        remap = last_axis if np.ndim(value[name]) == 1 else refused
        remapped[name] = remap(value[name], whole, subset)
    return remapped


def refused(value: Any, whole: ColumnView, subset: ColumnView) -> NoReturn:
    """Refuse a setting that holds columns in a form that cannot be rewritten."""
    raise CannotFollow(
        "refers to the whole table's columns, and cannot follow a subset. Leave it out"
    )


def keyed(items: Any, whole: ColumnView, subset: ColumnView) -> list[str]:
    """Remap items that begin with their column, such as `["0:border_count=1024"]`."""
    pairs = ((key.strip(), rest) for key, _, rest in (item.partition(":") for item in items))
    return [
        f"{column}:{rest}"
        for key, rest in pairs
        for column in selection([int(key) if key.isdigit() else key], whole, subset)
    ]
