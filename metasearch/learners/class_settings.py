"""Restating the settings that name classes, for an estimator that is given classes as numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

from metasearch.learners.nesting import grids, nested_estimators

_BY_CLASS = ("class_weight", "class_weights")


def number_classes(estimator: Any, classes: Sequence[Any]) -> None:
    """Put each class's place among `classes` where the estimator's settings have its label."""
    places = {label: place for place, label in enumerate(classes)}

    def restated(name: str, value: Any) -> Any:
        if name in _BY_CLASS and isinstance(value, Mapping) and value.keys() <= places.keys():
            return {places[label]: weight for label, weight in value.items()}
        return places.get(value, value) if name == "pos_label" else value

    for member in nested_estimators(estimator):
        for name, value in member.get_params(deep=False).items():
            if (numbered := restated(name, value)) is not value:
                member.set_params(**{name: numbered})
        for grid in grids(member):
            for key, values in grid.items():
                if isinstance(values, list | tuple):
                    grid[key] = [restated(key.rpartition("__")[2], value) for value in values]
