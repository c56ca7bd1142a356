"""The settings and fit parameters that speak of columns, restated for a subset."""

import ast
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from metasearch.learners.views import View

#: Takes a value for the whole table, that table's view and the subset's.
Restate = Callable[[Any, View, View], Any]

_NUMBERS = re.compile(r"[\s\[(]*[-+]?\d[-+\d\s.,\[\]()]*")
_KEYED = re.compile(r"[^:]+:.+")


def _is_list(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | Mapping)


def by_name(value: Any) -> bool:
    """It gives names alone, which no subset can make to mean another column."""
    if isinstance(value, slice):
        return isinstance(value.start, str) or isinstance(value.stop, str)
    if isinstance(value, str):
        return not re.match(r"[-+\d\s\[(]", value)
    return hasattr(value, "__len__") and all(map(by_name, value))


def some(value: Any, whole: View, now: View) -> list[Any]:
    """A choice of columns. Those that the subset lacks are left out."""
    chosen = [name for at in whole.places(value) if (name := whole.names[at]) in now.where]
    named = _is_list(value) and all(isinstance(item, str) for item in value)
    if named and now.labelled:
        return chosen
    return [place for name in chosen for place in now.where[name]]


def _categories(value: Any, whole: View, now: View) -> list[Any]:
    """A column for each level is no longer a category."""
    chosen = some(value, whole, now)
    return [one for one in chosen if isinstance(one, str) or now.names[one] not in now.encoded]


def _groups(value: Any, whole: View, now: View) -> list[Any]:
    return [kept for group in value if (kept := some(list(group), whole, now))]


def _each(value: Any, whole: View, now: View) -> Any:
    """A value for each column in turn, or for some by name or position."""
    if not isinstance(value, Mapping):
        whole.require_one_each(values := list(value))
        return [values[whole.where[name][0]] for name in now.names if name in whole.where]
    kept = {key: one for column, one in value.items() for key in some([column], whole, now)}
    if now.labelled or not by_name(value):
        return kept
    # Without names to go by, a list is what every library takes.
    return [kept.get(place, 0) for place in range(len(now.names))]


def _each_or_one(value: Any, whole: View, now: View) -> Any:
    return value if len(value) == 1 else _each(value, whole, now)


def _each_of_the_first(value: Any, whole: View, now: View) -> Any:
    if _is_list(value):
        value = [*value, *[0] * (len(whole.names) - len(value))]
    return _each(value, whole, now)


def _keyed(items: Any, whole: View, now: View) -> list[str]:
    """Such as `["0:border_count=1024"]`."""
    pairs = ((key.strip(), rest) for key, _, rest in (item.partition(":") for item in items))
    return [
        f"{column}:{rest}"
        for key, rest in pairs
        for column in some([int(key) if key.isdigit() else key], whole, now)
    ]


def _all(names: str, restate: Restate) -> dict[str, Restate]:
    return dict.fromkeys(names.split(), restate)


_CATEGORIES = """
    categorical_features categorical_feature categorical_column cat_features cat_feature cat_column
"""
_VALUES = """
    monotonic_cst monotone_constraints monotone_constraint feature_weights feature_types
    feature_name feature_contri feature_contrib feature_penalty max_bin_by_feature
    cegb_penalty_feature_lazy cegb_penalty_feature_coupled first_feature_use_penalties
    per_object_feature_penalties penalty_factor
"""
_ANY_LIBRARY = {
    **_all(_CATEGORIES, _categories),
    **_all("text_features embedding_features ignored_features columns cols variables", some),
    **_all("interaction_cst interaction_constraints", _groups),
    **_all(_VALUES, _each),
}
#: Names that mean something else in other libraries.
_BY_LIBRARY = {
    "sklearn": _all("categories drop n_bins min_categories min_value max_value", _each)
    | _all("length_scale", _each_or_one),
    "lightgbm": _all("mc fc fp", _each),
    "catboost": _all("monotone_constraints", _each_of_the_first)
    | _all("per_float_feature_quantization per_feature_ctr", _keyed),
}


def _kind(library: str, name: str) -> Restate | None:
    return _BY_LIBRARY.get(library, {}).get(name) or _ANY_LIBRARY.get(name)


def speaks_of_columns(library: str, name: str, value: Any) -> bool:
    """Words such as "auto" do not."""
    if _kind(library, name) is None:
        return False
    if isinstance(value, str):
        return bool(_NUMBERS.fullmatch(value) or _KEYED.fullmatch(value))
    return hasattr(value, "__len__") and len(value) > 0


def declares_categories(library: str, name: str, value: Any) -> bool:
    return _kind(library, name) is _categories and _is_list(value)


def restated(library: str, name: str, value: Any, whole: View, now: View) -> Any:
    """In the form that it came in, as libraries differ in which they take."""
    restate = _kind(library, name)
    assert restate
    if isinstance(value, str):
        return _restated_text(restate, value.strip(), whole, now)
    new = restate(value, whole, now)
    if isinstance(value, np.ndarray) and value.dtype.kind in "iuf":
        return np.array(new, value.dtype)
    return tuple(new) if isinstance(value, tuple) else new


def _restated_text(restate: Restate, text: str, whole: View, now: View) -> Any:
    """The boosting libraries also take "0,2", "(1,0,-1)", "[[0,1],[2]]", "0:1" and "name:a,b"."""
    if restate is _categories and text.startswith("name:"):
        names = text.removeprefix("name:").split(",")
        return ",".join(map(str, restate(np.array(whole.places(names)), whole, now)))
    if not _NUMBERS.fullmatch(text):
        items = _keyed([text] if restate is _keyed else text.split(","), whole, now)
        return items if restate is _keyed or not items else ",".join(items)
    enclosed = re.match(r"[\[(]\s*[\[(]" if restate is _groups else r"[\[(]", text)
    items = ast.literal_eval(f"[{text[1:-1] if enclosed else text}]")
    body = ",".join(map(str, restate(items, whole, now))).replace(" ", "")
    return text[0] + body + text[-1] if enclosed else body
