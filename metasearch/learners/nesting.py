"""The estimators inside an estimator, and copies of them."""

from collections.abc import Iterator
from typing import Any

from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline


def is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def library_of(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def members(estimator: Any) -> dict[str, Any]:
    """Those one level down, under the names that `set_params` knows them by."""
    if isinstance(estimator, FrozenEstimator):  # It is never copied, so it must not be changed.
        return {}
    found = {}
    for name, value in estimator.get_params(deep=False).items():
        listed = value if isinstance(value, list | tuple) else [(name, value)]
        for item in listed:
            if isinstance(item, list | tuple) and len(item) > 1 and is_estimator(item[1]):
                found[item[0]] = item[1]
    return found


def grids(estimator: Any) -> list[dict[str, Any]]:
    """The settings that a search, such as `GridSearchCV`, tries. Empty for other estimators."""
    grid = getattr(estimator, "param_grid", None) or getattr(estimator, "param_distributions", [])
    return [one for one in (grid if isinstance(grid, list) else [grid]) if isinstance(one, dict)]


def choices(estimator: Any) -> Iterator[tuple[str, Any]]:
    """Each listed value in a search's grids, with its key."""
    for grid in grids(estimator):
        for key, values in grid.items():
            if isinstance(values, list | tuple):
                yield from ((key, value) for value in values)


def inside(estimator: Any) -> list[Any]:
    """Its members, and the estimators that a search may put in their place."""
    tried = [value for _, value in choices(estimator) if is_estimator(value)]
    return [*members(estimator).values(), *tried]


def family(estimator: Any) -> Iterator[Any]:
    """It, and all that are inside it at any depth."""
    yield estimator
    for member in inside(estimator):
        yield from family(member)


def final_step(model: Any) -> Any:
    return final_step(model.steps[-1][1]) if isinstance(model, Pipeline) else model


def copied(value: Any) -> Any:
    """`clone`, also for CatBoost, whose habit of copying its settings `clone` takes for a fault."""
    if type(value) in (list, tuple):
        return type(value)(map(copied, value))
    try:
        return clone(value, safe=False)
    except RuntimeError:
        if not is_estimator(value):
            raise
        settings = {name: copied(one) for name, one in value.get_params(deep=False).items()}
        copy = type(value)(**settings)
        kept = copy.get_params(deep=False)
        if any(repr(kept.get(name)) != repr(one) for name, one in settings.items()):
            raise
        return copy
