"""Which settings and fit parameters refer to columns, and how each is rewritten for a subset."""

import ast
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from metasearch.learners.views import ColumnView

#: A rule: from a setting's value, the whole table's view and the subset's, to the subset's value.
Remap = Callable[[Any, ColumnView, ColumnView], Any]

_NUMBERS = re.compile(r"[\s\[(]*[-+]?\d[-+\d\s.,\[\]()]*")
_KEYED = re.compile(r"[^:]+:.+")


def _is_list(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | Mapping)


def uses_only_names(value: Any) -> bool:
    """Tell whether a value gives only names, which mean the same columns in every subset."""
    if isinstance(value, slice):
        return isinstance(value.start, str) or isinstance(value.stop, str)
    if isinstance(value, str):
        return not re.match(r"[-+\d\s\[(]", value)
    return hasattr(value, "__len__") and all(map(uses_only_names, value))


def _remap_selection(value: Any, whole: ColumnView, subset: ColumnView) -> list[Any]:
    """Remap a choice of columns. Those that the subset lacks are left out."""
    chosen = [
        name for place in whole.places(value) if (name := whole.names[place]) in subset.positions_of
    ]
    named = _is_list(value) and all(isinstance(item, str) for item in value)
    if named and subset.has_labels:
        return chosen
    return [place for name in chosen for place in subset.positions_of[name]]


def _remap_categories(value: Any, whole: ColumnView, subset: ColumnView) -> list[Any]:
    """Remap a choice of categorical columns. One that is one-hot encoded is no longer such."""
    chosen = _remap_selection(value, whole, subset)
    return [
        column
        for column in chosen
        if isinstance(column, str) or subset.names[column] not in subset.one_hot_encoded
    ]


def _remap_groups(value: Any, whole: ColumnView, subset: ColumnView) -> list[Any]:
    """Remap several choices of columns, and leave out those that become empty."""
    return [kept for group in value if (kept := _remap_selection(list(group), whole, subset))]


def _remap_per_column(value: Any, whole: ColumnView, subset: ColumnView) -> Any:
    """Remap a value for each column in turn, or for some by name or position."""
    if not isinstance(value, Mapping):
        whole.require_one_each(values := list(value))
        return [
            values[whole.positions_of[name][0]]
            for name in subset.names
            if name in whole.positions_of
        ]
    kept = {
        key: item
        for column, item in value.items()
        for key in _remap_selection([column], whole, subset)
    }
    if subset.has_labels or not uses_only_names(value):
        return kept
    # Without names to go by, a list is what every library takes.
    return [kept.get(place, 0) for place in range(len(subset.names))]


def _remap_per_column_or_single(value: Any, whole: ColumnView, subset: ColumnView) -> Any:
    """Remap a value for each column, but leave a single one, which holds for all."""
    return value if len(value) == 1 else _remap_per_column(value, whole, subset)


def _remap_padded(value: Any, whole: ColumnView, subset: ColumnView) -> Any:
    """Remap values for the first columns, where the others have 0."""
    if _is_list(value):
        value = [*value, *[0] * (len(whole.names) - len(value))]
    return _remap_per_column(value, whole, subset)


def _remap_keyed(items: Any, whole: ColumnView, subset: ColumnView) -> list[str]:
    """Remap items that begin with their column, such as `["0:border_count=1024"]`."""
    pairs = ((key.strip(), rest) for key, _, rest in (item.partition(":") for item in items))
    return [
        f"{column}:{rest}"
        for key, rest in pairs
        for column in _remap_selection([int(key) if key.isdigit() else key], whole, subset)
    ]


def _rules(names: str, remap_value: Remap) -> dict[str, Remap]:
    """Give the same rule to each of the space-separated `names`."""
    return dict.fromkeys(names.split(), remap_value)


_CATEGORY_SETTINGS = """
    categorical_features categorical_feature categorical_column cat_features cat_feature cat_column
"""
_PER_COLUMN_SETTINGS = """
    monotonic_cst monotone_constraints monotone_constraint feature_weights feature_types
    feature_name feature_contri feature_contrib feature_penalty max_bin_by_feature
    cegb_penalty_feature_lazy cegb_penalty_feature_coupled first_feature_use_penalties
    per_object_feature_penalties penalty_factor
"""
#: The rule for each setting's name. To support another setting, add its name here.
_ANY_LIBRARY = {
    **_rules(_CATEGORY_SETTINGS, _remap_categories),
    **_rules(
        "text_features embedding_features ignored_features columns cols variables", _remap_selection
    ),
    **_rules("interaction_cst interaction_constraints", _remap_groups),
    **_rules(_PER_COLUMN_SETTINGS, _remap_per_column),
}
#: Names that mean something else in other libraries.
_BY_LIBRARY = {
    "sklearn": _rules(
        "categories drop n_bins min_categories min_value max_value", _remap_per_column
    )
    | _rules("length_scale", _remap_per_column_or_single),
    "lightgbm": _rules("mc fc fp", _remap_per_column),
    "catboost": _rules("monotone_constraints", _remap_padded)
    | _rules("per_float_feature_quantization per_feature_ctr", _remap_keyed),
}


def _rule_for(library: str, name: str) -> Remap | None:
    return _BY_LIBRARY.get(library, {}).get(name) or _ANY_LIBRARY.get(name)


def refers_to_columns(library: str, name: str, value: Any) -> bool:
    """Tell whether a setting's value refers to columns. Words such as "auto" do not."""
    if _rule_for(library, name) is None:
        return False
    if isinstance(value, str):
        return bool(_NUMBERS.fullmatch(value) or _KEYED.fullmatch(value))
    return hasattr(value, "__len__") and len(value) > 0


def declares_categories(library: str, name: str, value: Any) -> bool:
    """Tell whether a setting lists the columns that are categorical."""
    return _rule_for(library, name) is _remap_categories and _is_list(value)


def remap(library: str, name: str, value: Any, whole: ColumnView, subset: ColumnView) -> Any:
    """Rewrite a setting's value for the subset.

    It keeps the form that it came in, as libraries differ in which they take.
    """
    remap_value = _rule_for(library, name)
    assert remap_value
    if isinstance(value, str):
        return _remap_text(remap_value, value.strip(), whole, subset)
    remapped = remap_value(value, whole, subset)
    if isinstance(value, np.ndarray) and value.dtype.kind in "iuf":
        return np.array(remapped, value.dtype)
    return tuple(remapped) if isinstance(value, tuple) else remapped


def _remap_text(remap_value: Remap, text: str, whole: ColumnView, subset: ColumnView) -> Any:
    """Remap a value that is written as text.

    The boosting libraries also take "0,2", "(1,0,-1)", "[[0,1],[2]]", "0:1" and "name:a,b".
    """
    if remap_value is _remap_categories and text.startswith("name:"):
        names = text.removeprefix("name:").split(",")
        return ",".join(map(str, remap_value(np.array(whole.places(names)), whole, subset)))
    if not _NUMBERS.fullmatch(text):
        items = _remap_keyed(
            [text] if remap_value is _remap_keyed else text.split(","), whole, subset
        )
        return items if remap_value is _remap_keyed or not items else ",".join(items)
    enclosed = re.match(r"[\[(]\s*[\[(]" if remap_value is _remap_groups else r"[\[(]", text)
    items = ast.literal_eval(f"[{text[1:-1] if enclosed else text}]")
    body = ",".join(map(str, remap_value(items, whole, subset))).replace(" ", "")
    return text[0] + body + text[-1] if enclosed else body
