"""Rewriting an estimator's settings that refer to the whole table's columns, for a subset."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor, make_column_selector
from sklearn.pipeline import Pipeline

from metasearch.data.inputs import as_table, take_columns
from metasearch.learners import settings
from metasearch.learners.nesting import (
    grid_values,
    grids,
    is_estimator,
    members,
    nested_estimators,
)
from metasearch.learners.remap_values import CannotFollow
from metasearch.learners.views import ColumnView
from metasearch.support.errors import MetasearchError

#: Fit parameters that hold other rows of the table, for early stopping.
_VALIDATION_TABLES = ("eval_X", "X_val", "eval_set", "validation_data")


class Setting(NamedTuple):
    """One of an estimator's settings, and the library that gives it its meaning."""

    library: str
    name: str
    value: Any


def column_settings(estimator: Any) -> Iterator[Setting]:
    """Yield the settings, at any depth, that refer to columns."""
    for member in nested_estimators(estimator):
        found = [(member, *item) for item in member.get_params(deep=False).items()]
        for key, value in grid_values(member):
            found += [(owner, key.rpartition("__")[2], value) for owner in _owners(member, key)]
        for owner, name, value in found:
            if settings.refers_to_columns(library := settings.dialect_of(owner), name, value):
                yield Setting(library, name, value)
        if isinstance(member, ColumnTransformer):
            for _, _, selection in member.transformers:
                if not isinstance(selection, make_column_selector):
                    yield Setting("sklearn", "transformers", selection)


def _owners(search: Any, key: str) -> list[Any]:
    """Return the estimators whose setting a key of the search's grid may be."""
    path = key.rpartition("__")[0]
    owner = getattr(search, "estimator", search)
    for step in path.split("__") if path else ():
        owner = members(owner).get(step) if is_estimator(owner) else None
    return [owner, *(value for other, value in grid_values(search) if other == path)]


class _Node(NamedTuple):
    """An estimator as the user made it, and its columns for the whole table and for the subset."""

    estimator: Any
    whole: ColumnView
    subset: ColumnView


class ColumnRemapper:
    """Rewrites the column settings of `copy`, a fresh clone of `estimator`, for the `subset`.

    The constructor does the rewriting. The object then remaps fit parameters.
    """

    def __init__(self, estimator: Any, copy: Any, whole: ColumnView, subset: ColumnView) -> None:
        #: By the path that `set_params` takes.
        self._nodes: dict[tuple[str, ...], _Node] = {}
        self._remap((), _Node(estimator, whole, subset), copy)

    def fit_parameter(self, key: str, value: Any) -> Any:
        """Remap a fit parameter, for the estimator that it will reach."""
        estimator, whole, subset = self._nodes[self._receiver(key)]
        name, library = key.rpartition("__")[2], settings.dialect_of(estimator)
        with _naming_in_errors(f"The fit parameter {key}"):
            if name in _VALIDATION_TABLES:
                return _cut_to_subset(value, name in ("eval_set", "validation_data"), whole, subset)
            if settings.refers_to_columns(library, name, value):
                return settings.remap(library, name, value, whole, subset)
        return value

    def _receiver(self, key: str) -> tuple[str, ...]:
        """Return the path of the nested estimator that the fit parameter `key` reaches."""
        path: tuple[str, ...] = ()
        while True:
            estimator = self._nodes[path].estimator
            inner = members(estimator)
            head, _, rest = key.partition("__")
            if rest and head in inner:
                step, key = head, rest
            elif isinstance(estimator, Pipeline) and key not in (estimator.transform_input or ()):
                step = estimator.steps[-1][0]
            else:
                step = "regressor" if "regressor" in inner else "estimator"
            if (*path, step) not in self._nodes:
                return path
            path = (*path, step)

    def _remap(self, path: tuple[str, ...], node: _Node, copy: Any) -> None:
        """Rewrite the settings of `copy` and of the estimators inside it."""
        estimator, whole, subset = node
        self._nodes[path] = node
        if not is_estimator(estimator):  # "passthrough" or "drop"
            return
        library = settings.dialect_of(estimator)
        for name, value in estimator.get_params(deep=False).items():
            if settings.refers_to_columns(library, name, value):
                with _naming_in_errors(f"{name} of {type(estimator).__name__}"):
                    copy.set_params(**{name: settings.remap(library, name, value, whole, subset)})
        if isinstance(estimator, Pipeline):
            for (name, step), (_, step_copy) in zip(estimator.steps, copy.steps, strict=True):
                self._remap((*path, name), _Node(step, whole, subset), step_copy)
                key = "__".join((*path, name))
                whole, subset = whole.after(key, step), subset.after(key, step_copy)
        elif isinstance(estimator, ColumnTransformer):
            self._remap_column_transformer(path, node, copy)
        else:
            copies = members(copy)
            for name, member in members(estimator).items():
                if _sees_the_table(estimator, name):
                    self._remap((*path, name), _Node(member, whole, subset), copies[name])
            for grid, grid_copy in zip(grids(estimator), grids(copy), strict=True):
                self._remap_grid(path, grid, grid_copy)

    def _remap_column_transformer(self, path: tuple[str, ...], node: _Node, copy: Any) -> None:
        """Rewrite the columns that each step selects, then the steps and the remainder."""
        estimator, whole, subset = node
        entries = []
        for (name, step, selection), (_, step_copy, _) in zip(
            estimator.transformers, copy.transformers, strict=True
        ):
            key = "__".join((*path, name))
            part, chosen = whole.part(key, [selection]), selection
            if not isinstance(selection, make_column_selector):
                with _naming_in_errors(f"The step {name!r} of ColumnTransformer"):
                    chosen = [
                        place
                        for column in part.names
                        for place in subset.positions_of.get(column, ())
                    ]
                if np.isscalar(selection) and len(chosen) == 1:  # It is given a vector.
                    chosen = chosen[0]
            entries.append((name, step_copy, chosen))
            inner = _Node(step, part, subset.part(key, [chosen]))
            if callable(chosen) or chosen != []:
                self._remap((*path, name), inner, step_copy)
        copy.set_params(transformers=entries)
        path = (*path, "remainder")
        remainders = (
            view.part("__".join(path), [entry[2] for entry in transformer.transformers], rest=True)
            for view, transformer in ((whole, estimator), (subset, copy))
        )
        self._remap(path, _Node(estimator.remainder, *remainders), copy.remainder)

    def _remap_grid(self, path: tuple[str, ...], grid: dict, grid_copy: dict) -> None:
        """Rewrite the values in a search's grid that refer to columns, or are estimators."""
        for key, values in grid.items():
            place = (*path, "estimator", *key.split("__"))
            owner = self._nodes.get(place[:-1])
            if owner is None or not isinstance(values, list | tuple):
                continue
            # The grid may put another model in the place of the one whose setting this is.
            others = grid.get(key.rpartition("__")[0], ())
            model = next(filter(is_estimator, others), owner.estimator)
            library, name, remapped = settings.dialect_of(model), place[-1], list(grid_copy[key])
            _, whole, subset = self._nodes.get(place, owner)
            for index, value in enumerate(values):
                if is_estimator(value):
                    tried = (*path, f"{key}={index}")
                    self._remap(tried, _Node(value, whole, subset), remapped[index])
                elif settings.refers_to_columns(library, name, value):
                    with _naming_in_errors(f"{key} in the grid"):
                        remapped[index] = settings.remap(library, name, value, whole, subset)
            grid_copy[key] = remapped


def _sees_the_table(estimator: Any, member: str) -> bool:
    """Tell whether a member gets the estimator's columns, and not predictions or the target."""
    if member != "final_estimator":
        return not (isinstance(estimator, TransformedTargetRegressor) and member == "transformer")
    passthrough = getattr(estimator, "passthrough", False)
    if passthrough and list(column_settings(estimator.final_estimator)):
        raise MetasearchError(
            "With passthrough=True, what a stack's final estimator says about columns cannot "
            "follow the subset. Leave out one or the other."
        )
    return False


def _cut_to_subset(value: Any, paired: bool, whole: ColumnView, subset: ColumnView) -> Any:
    """Take the subset's columns of a table, of a pair of table and target, or of several."""
    if value is None:
        return None
    if isinstance(value, list | tuple) and paired and not isinstance(value[0], list | tuple):
        return (_cut_to_subset(value[0], False, whole, subset), *value[1:])
    if isinstance(value, list | tuple):
        return type(value)(_cut_to_subset(item, paired, whole, subset) for item in value)
    if not hasattr(value, "shape") or paired:
        raise MetasearchError("Give it as tables and targets, which can be cut to a subset.")
    table = as_table(value)
    labels = list(map(str, getattr(table, "columns", ())))
    if set(whole.names) <= set(labels):
        return take_columns(table, [labels.index(name) for name in subset.names])
    if table.shape[1] != len(whole.names):
        raise MetasearchError(f"It has {table.shape[1]} columns, not {len(whole.names)}.")
    return take_columns(table, [whole.positions_of[name][0] for name in subset.names])


@contextmanager
def _naming_in_errors(setting: str) -> Iterator[None]:
    """Put the name of the `setting` in front of the message of an error."""
    try:
        yield
    except CannotFollow as error:
        raise MetasearchError(f"{setting} {error}.") from error
    except MetasearchError as error:
        raise MetasearchError(f"{setting} does not suit the whole table. {error}") from error
