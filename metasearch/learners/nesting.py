"""Finding the estimators inside an estimator, and cloning them."""

from collections.abc import Iterator
from typing import Any

from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline


def is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def library_of(value: Any) -> str:
    """Return the top-level package that defines the value's class, such as "sklearn"."""
    return type(value).__module__.partition(".")[0]


def members(estimator: Any) -> dict[str, Any]:
    """Return the estimators one level down, under the names that `set_params` knows them by."""
    if isinstance(estimator, FrozenEstimator):  # It is never copied, so it must not be changed.
        return {}
    by_name = {}
    for name, value in estimator.get_params(deep=False).items():
        items = value if isinstance(value, list | tuple) else [(name, value)]
        for item in items:
            if isinstance(item, list | tuple) and len(item) > 1 and is_estimator(item[1]):
                by_name[item[0]] = item[1]
    return by_name


def grids(estimator: Any) -> list[dict[str, Any]]:
    """Return the parameter grids of a search such as `GridSearchCV`; none for other estimators."""
    given = getattr(estimator, "param_grid", None) or getattr(estimator, "param_distributions", [])
    return [
        grid for grid in (given if isinstance(given, list) else [given]) if isinstance(grid, dict)
    ]


def grid_values(estimator: Any) -> Iterator[tuple[str, Any]]:
    """Yield each listed value in a search's grids, with its key."""
    for grid in grids(estimator):
        for key, values in grid.items():
            if isinstance(values, list | tuple):
                yield from ((key, value) for value in values)


def children(estimator: Any) -> list[Any]:
    """Return an estimator's members, and the estimators that a search may put in their place."""
    candidates = [value for _, value in grid_values(estimator) if is_estimator(value)]
    return [*members(estimator).values(), *candidates]


def nested_estimators(estimator: Any) -> Iterator[Any]:
    """Yield the estimator itself, and all that are inside it at any depth."""
    yield estimator
    for member in children(estimator):
        yield from nested_estimators(member)


def final_step(model: Any) -> Any:
    """Return the last step of a pipeline, however nested, or else the model itself."""
    return final_step(model.steps[-1][1]) if isinstance(model, Pipeline) else model


def safe_clone(value: Any) -> Any:
    """Clone like scikit-learn's `clone`, but also CatBoost's estimators.

    CatBoost copies its settings in its constructor, which `clone` takes for a fault.
    """
    if type(value) in (list, tuple):
        return type(value)(map(safe_clone, value))
    try:
        return clone(value, safe=False)
    except RuntimeError:
        if not is_estimator(value):
            raise
        settings = {
            name: safe_clone(setting) for name, setting in value.get_params(deep=False).items()
        }
        copy = type(value)(**settings)
        kept = copy.get_params(deep=False)
        if any(repr(kept.get(name)) != repr(setting) for name, setting in settings.items()):
            raise
        return copy
