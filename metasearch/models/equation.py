"""A linear model's equation, in the table's own units: all that is needed to predict by hand."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from metasearch.data.fitted_columns import Column
from metasearch.families.coefficients import Coefficients
from metasearch.models.model import Model, encoder_of, family_of, predictor_of
from metasearch.support.arrays import Flags, Floats

#: A date is counted in days from here.
DATE_ORIGIN = "1970-01-01"


@dataclass(frozen=True)
class Summand:
    """One input of the model, with its coefficient in each linear predictor."""

    #: As in "age", "region=EU" or "(age - 40):region=EU".
    label: str
    coefficients: Floats
    #: The input's value where its column has a gap or an unseen level.
    fill: float
    #: None for a product.
    column: Column | None = None
    level: str | None = None
    #: For a product, the label of each factor and the centre that is taken from it.
    factors: tuple[tuple[str, float], ...] = ()


@dataclass(frozen=True)
class Equation:
    """Each linear predictor is its intercept, plus its summands, plus any offset."""

    #: What each linear predictor is, as in "log odds of yes".
    predictors: list[str]
    intercepts: Floats
    summands: list[Summand]
    offset: str | None
    exposure: str | None

    def for_all_columns(self, names: Iterable[str], chosen: Flags) -> list[Summand]:
        """Return the summands, with one of 0 in the place of each column that was not chosen."""
        by_column = groupby(self.summands, lambda summand: summand.column)
        summands: list[Summand] = []
        for name, is_chosen in zip(names, chosen, strict=True):
            summands += (
                next(by_column)[1]
                if is_chosen
                else [Summand(name, np.zeros_like(self.intercepts), 0.0)]
            )
        return summands + [summand for summand in self.summands if summand.factors]

    def as_json(self) -> dict[str, Any]:
        """Return the keys of `fit`'s JSON. With several predictors, each number is a list."""

        def plain(values: Floats) -> Any:
            return values.tolist() if len(values) > 1 else values.item()

        terms = [
            {
                "term": summand.label,
                "coefficient": plain(summand.coefficients),
                "kind": summand.column.kind if summand.column else "product",
                "column": summand.column and summand.column.name,
                "level": summand.level,
                "fill": summand.fill,
                "factors": [{"term": term, "centre": centre} for term, centre in summand.factors],
            }
            for summand in self.summands
        ]
        return {
            "linear_predictors": self.predictors,
            "intercept": plain(self.intercepts),
            "coefficients": terms,
            "date_origin": DATE_ORIGIN,
            "offset": self.offset,
            "exposure": self.exposure,
        }


#: In place of `Equation.as_json`, for a model that is not linear.
NO_EQUATION = dict.fromkeys(
    ["linear_predictors", "intercept", "coefficients", "date_origin", "offset", "exposure"]
)


def equation_of(model: Model) -> Equation | None:
    """Return the model's equation. None for a model that is an estimator of another kind."""
    if not isinstance(fitted := predictor_of(model), Coefficients):
        return None
    encoder = encoder_of(model)
    labels, fills = encoder.labels(), encoder.fill_values.tolist()
    sources = [(column, level) for column in encoder.columns for level in column.levels or [None]]
    summands = [
        Summand(labels[place], fitted.coef[place], fills[place], *sources[source])
        for place, source in enumerate(encoder.inputs)
    ]
    for place, product in enumerate(encoder.products, len(summands)):
        if product is not None:  # Otherwise it is always 0.
            factors = (labels[product[0]], product[2]), (labels[product[1]], product[3])
            summands.append(Summand(labels[place], fitted.coef[place], 0.0, factors=factors))
    offset, exposure = (role.name if role else None for role in (encoder.offset, encoder.exposure))
    predictors = family_of(model).predictor_names(model.target, model.classes)
    return Equation(predictors, fitted.intercept, summands, offset, exposure)
