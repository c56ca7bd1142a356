"""Makes all that an estimator says about the whole table's columns hold for a subset of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor, make_column_selector
from sklearn.pipeline import Pipeline

from metasearch.data.inputs import as_table, take_columns
from metasearch.learners import settings
from metasearch.learners.nesting import choices, family, grids, is_estimator, library_of, members
from metasearch.learners.views import View
from metasearch.support.errors import MetasearchError

#: Fit parameters that hold other rows of the table, for early stopping.
_TABLES = ("eval_X", "X_val", "eval_set", "validation_data")


def statements(estimator: Any) -> Iterator[Any]:
    """The values, at any depth, that speak of columns."""
    for member in family(estimator):
        own = member.get_params(deep=False).items()
        tried = ((key.rpartition("__")[2], value) for key, value in choices(member))
        for name, value in (*own, *tried):
            if settings.speaks_of_columns(library_of(member), name, value):
                yield value
        if isinstance(member, ColumnTransformer):
            selections = (selection for _, _, selection in member.transformers)
            yield from (one for one in selections if not isinstance(one, make_column_selector))


class _Input(NamedTuple):
    """An estimator as the user made it, and its columns for the whole table and for the subset."""

    estimator: Any
    whole: View
    now: View


class Follower:
    """Changes `copy`, which is a fresh copy of `estimator`, to suit the columns `now`."""

    def __init__(self, estimator: Any, copy: Any, whole: View, now: View) -> None:
        #: By the path that `set_params` takes.
        self._inputs: dict[tuple[str, ...], _Input] = {}
        self._follow((), _Input(estimator, whole, now), copy)

    def parameter(self, key: str, value: Any) -> Any:
        """A fit parameter, for the estimator that it will reach."""
        estimator, whole, now = self._inputs[self._receiver(key)]
        name, library = key.rpartition("__")[2], library_of(estimator)
        with _blamed(f"The fit parameter {key}"):
            if name in _TABLES:
                return _narrowed(value, name in ("eval_set", "validation_data"), whole, now)
            if settings.speaks_of_columns(library, name, value):
                return settings.restated(library, name, value, whole, now)
        return value

    def _receiver(self, key: str) -> tuple[str, ...]:
        path: tuple[str, ...] = ()
        while True:
            estimator = self._inputs[path].estimator
            inner = members(estimator)
            head, _, rest = key.partition("__")
            if rest and head in inner:
                step, key = head, rest
            elif isinstance(estimator, Pipeline) and key not in (estimator.transform_input or ()):
                step = estimator.steps[-1][0]
            else:
                step = "regressor" if "regressor" in inner else "estimator"
            if (*path, step) not in self._inputs:
                return path
            path = (*path, step)

    def _follow(self, path: tuple[str, ...], given: _Input, copy: Any) -> None:
        estimator, whole, now = given
        self._inputs[path] = given
        if not is_estimator(estimator):  # "passthrough" or "drop"
            return
        library = library_of(estimator)
        for name, value in estimator.get_params(deep=False).items():
            if settings.speaks_of_columns(library, name, value):
                with _blamed(f"{name} of {type(estimator).__name__}"):
                    copy.set_params(**{name: settings.restated(library, name, value, whole, now)})
        if isinstance(estimator, Pipeline):
            for (name, step), (_, own) in zip(estimator.steps, copy.steps, strict=True):
                self._follow((*path, name), _Input(step, whole, now), own)
                key = "__".join((*path, name))
                whole, now = whole.after(key, step), now.after(key, own)
        elif isinstance(estimator, ColumnTransformer):
            self._follow_columns(path, given, copy)
        else:
            copies = members(copy)
            for name, member in members(estimator).items():
                if _sees_the_table(estimator, name):
                    self._follow((*path, name), _Input(member, whole, now), copies[name])
            for grid, own in zip(grids(estimator), grids(copy), strict=True):
                self._follow_grid(path, grid, own)

    def _follow_columns(self, path: tuple[str, ...], given: _Input, copy: Any) -> None:
        estimator, whole, now = given
        entries = []
        for (name, step, selection), (_, own, _) in zip(
            estimator.transformers, copy.transformers, strict=True
        ):
            key = "__".join((*path, name))
            part, chosen = whole.part(key, [selection]), selection
            if not isinstance(selection, make_column_selector):
                with _blamed(f"The step {name!r} of ColumnTransformer"):
                    chosen = [at for column in part.names for at in now.where.get(column, ())]
                if np.isscalar(selection) and len(chosen) == 1:  # It is given a vector.
                    chosen = chosen[0]
            entries.append((name, own, chosen))
            inner = _Input(step, part, now.part(key, [chosen]))
            if callable(chosen) or chosen != []:
                self._follow((*path, name), inner, own)
        copy.set_params(transformers=entries)
        path = (*path, "remainder")
        rests = (
            view.part("__".join(path), [entry[2] for entry in one.transformers], rest=True)
            for view, one in ((whole, estimator), (now, copy))
        )
        self._follow(path, _Input(estimator.remainder, *rests), copy.remainder)

    def _follow_grid(self, path: tuple[str, ...], grid: dict, own: dict) -> None:
        for key, values in grid.items():
            place = (*path, "estimator", *key.split("__"))
            owner = self._inputs.get(place[:-1])
            if owner is None or not isinstance(values, list | tuple):
                continue
            library, name, new = library_of(owner.estimator), place[-1], list(own[key])
            _, whole, now = self._inputs.get(place, owner)
            for index, value in enumerate(values):
                if is_estimator(value):
                    tried = (*path, f"{key}={index}")
                    self._follow(tried, _Input(value, whole, now), new[index])
                elif settings.speaks_of_columns(library, name, value):
                    with _blamed(f"{key} in the grid"):
                        new[index] = settings.restated(library, name, value, whole, now)
            own[key] = new


def _sees_the_table(estimator: Any, member: str) -> bool:
    if member != "final_estimator":
        return not (isinstance(estimator, TransformedTargetRegressor) and member == "transformer")
    if getattr(estimator, "passthrough", False) and list(statements(estimator.final_estimator)):
        raise MetasearchError(
            "With passthrough=True, what a stack's final estimator says about columns cannot "
            "follow the subset. Leave out one or the other."
        )
    return False


def _narrowed(value: Any, paired: bool, whole: View, now: View) -> Any:
    """A table, a pair of table and target, or several of either."""
    if value is None:
        return None
    if isinstance(value, list | tuple) and paired and not isinstance(value[0], list | tuple):
        return (_narrowed(value[0], False, whole, now), *value[1:])
    if isinstance(value, list | tuple):
        return type(value)(_narrowed(one, paired, whole, now) for one in value)
    if not hasattr(value, "shape") or paired:
        raise MetasearchError("Give it as tables and targets, which can be cut to a subset.")
    table = as_table(value)
    labels = list(map(str, getattr(table, "columns", ())))
    if set(whole.names) <= set(labels):
        return take_columns(table, [labels.index(name) for name in now.names])
    if table.shape[1] != len(whole.names):
        raise MetasearchError(f"It has {table.shape[1]} columns, not {len(whole.names)}.")
    return take_columns(table, [whole.where[name][0] for name in now.names])


@contextmanager
def _blamed(setting: str) -> Iterator[None]:
    try:
        yield
    except MetasearchError as error:
        raise MetasearchError(f"{setting} does not suit the whole table. {error}") from error
