"""Which settings and fit parameters refer to columns, and by which rule each is rewritten."""

import ast
import os
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from metasearch.learners import remap_values as rules
from metasearch.learners.nesting import is_estimator, library_of
from metasearch.learners.remap_values import Remap, is_list
from metasearch.learners.views import ColumnView

_NUMBERS = re.compile(r"[\s\[(]*[-+]?\d[-+\d\s.,\[\]()]*")
_KEYED = re.compile(r"[^:]+:.+")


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
    **_rules(_CATEGORY_SETTINGS, rules.categories),
    **_rules(
        "text_features embedding_features ignored_features columns cols variables", rules.selection
    ),
    **_rules("interaction_cst interaction_constraints", rules.groups),
    **_rules(_PER_COLUMN_SETTINGS, rules.per_column),
}
_SKLEARN = {
    **_rules("categories drop n_bins min_categories min_value max_value", rules.per_column),
    **_rules("length_scale", rules.per_column_or_single),
    **_rules(
        "knots init means_init mean_prior seeds noise_variance_init coef_init", rules.last_axis
    ),
    **_rules("metric_params", rules.metric_arguments),
    **_rules("precompute precisions_init covariance_prior dict_init V_init", rules.refused),
}
#: Names that mean something else in other libraries, or take another form.
_BY_LIBRARY = {
    "sklearn": _SKLEARN,
    "sklearn.naive_bayes": _SKLEARN | _rules("alpha", rules.per_column),
    "lightgbm": {
        **_rules("mc fc fp", rules.per_column),
        **_rules("interaction_constraints", rules.exclusive_groups),
        **_rules(
            "forcedsplits_filename fs forced_splits forced_splits_file forced_splits_filename "
            "forcedbins_filename init_model",
            rules.refused,
        ),
    },
    "catboost": {
        **_rules(
            "monotone_constraints first_feature_use_penalties per_object_feature_penalties",
            rules.padded,
        ),
        **_rules("feature_weights", partial(rules.padded, neutral=1)),
        **_rules("per_float_feature_quantization per_feature_ctr", rules.keyed),
        **_rules(
            "input_borders fixed_binary_splits column_description init_model text_processing",
            rules.refused,
        ),
    },
    "xgboost": {
        **_rules("monotone_constraints", rules.padded_tuple),
        **_rules("interaction_constraints", rules.groups_as_json),
        **_rules("xgb_model", rules.refused),
    },
}
_OF_GROUPS = rules.groups, rules.exclusive_groups, rules.groups_as_json


def dialect_of(estimator: Any) -> str:
    """Name the library whose meanings the settings have. A booster's subclass keeps them."""
    if type(estimator).__module__ in _BY_LIBRARY:
        return type(estimator).__module__
    inherited = (kind.__module__.partition(".")[0] for kind in type(estimator).__mro__)
    boosters = (name for name in inherited if name in _BY_LIBRARY and name != "sklearn")
    return next(boosters, library_of(estimator))


def _rule_for(library: str, name: str) -> Remap | None:
    return _BY_LIBRARY.get(library, {}).get(name) or _ANY_LIBRARY.get(name)


def refers_to_columns(library: str, name: str, value: Any) -> bool:
    """Tell whether a setting's value refers to columns. Words such as "auto" do not."""
    rule = _rule_for(library, name)
    if rule is None:
        return False
    if rule is rules.refused:
        return _holds_columns(name, value)
    if rule is rules.metric_arguments:
        return any(is_list((value or {}).get(key)) for key in rules.METRIC_ARRAYS)
    if isinstance(value, str):
        return bool(_NUMBERS.fullmatch(value) or _KEYED.fullmatch(value))
    return hasattr(value, "__len__") and not is_estimator(value) and len(value) > 0


def _holds_columns(name: str, value: Any) -> bool:
    """Tell whether a setting that cannot follow is in use: as a file, an array or a model."""
    if name == "text_processing":  # Only its recipes for single columns.
        recipes = value.get("feature_processing", ()) if isinstance(value, Mapping) else ()
        return bool(set(recipes) - {"default"})
    if isinstance(value, str | os.PathLike):
        return value not in ("", "auto")
    return len(value) > 0 if isinstance(value, list | tuple) else not _is_scalar(value)


def _is_scalar(value: Any) -> bool:
    return value is None or np.isscalar(value)


def was_misread(library: str, name: str, value: Any) -> bool:
    """Tell whether earlier releases could give a subset a wrong score under this setting."""
    weights = (library, name) == ("catboost", "feature_weights") and isinstance(value, Mapping)
    return weights or _rule_for(library, name) is rules.exclusive_groups


def declares_categories(library: str, name: str, value: Any) -> bool:
    """Tell whether a setting lists the columns that are categorical."""
    return _rule_for(library, name) is rules.categories and is_list(value)


def remap(library: str, name: str, value: Any, whole: ColumnView, subset: ColumnView) -> Any:
    """Rewrite a setting's value for the subset.

    It keeps the form that it came in, as libraries differ in which they take.
    """
    rule = _rule_for(library, name)
    assert rule
    if isinstance(value, str) and rule is not rules.refused:
        return _remap_text(rule, value.strip(), whole, subset)
    remapped = rule(value, whole, subset)
    if not isinstance(remapped, list):
        return remapped
    if isinstance(value, np.ndarray) and value.dtype.kind in "iuf":
        return np.array(remapped, value.dtype)
    return tuple(remapped) if isinstance(value, tuple) else remapped


def _remap_text(rule: Remap, text: str, whole: ColumnView, subset: ColumnView) -> Any:
    """Remap a value that is written as text.

    The boosting libraries also take "0,2", "(1,0,-1)", "[[0,1],[2]]", "0:1" and "name:a,b".
    """
    if rule is rules.categories and text.startswith("name:"):
        names = text.removeprefix("name:").split(",")
        return ",".join(map(str, rule(np.array(whole.places(names)), whole, subset)))
    if not _NUMBERS.fullmatch(text):
        items = rules.keyed([text] if rule is rules.keyed else text.split(","), whole, subset)
        return items if rule is rules.keyed or not items else ",".join(items)
    enclosed = re.match(r"[\[(]\s*[\[(]" if rule in _OF_GROUPS else r"[\[(]", text)
    remapped = rule(ast.literal_eval(f"[{text[1:-1] if enclosed else text}]"), whole, subset)
    if isinstance(remapped, str):
        return remapped
    body = ",".join(map(str, remapped)).replace(" ", "")
    return text[0] + body + text[-1] if enclosed else body
