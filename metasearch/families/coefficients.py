"""The coefficients of a fitted regression. Pickled estimators name this module."""

from dataclasses import dataclass

from metasearch.support.arrays import Floats


@dataclass(frozen=True)
class Coefficients:
    """The slopes and intercepts of one or more linear predictors."""

    #: A row for each input, and a column for each linear predictor.
    coef: Floats
    intercept: Floats

    def linear_predictors(self, X: Floats) -> Floats:
        return X @ self.coef + self.intercept
