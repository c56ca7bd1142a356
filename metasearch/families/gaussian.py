"""Linear regression, for a target that is any number."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metasearch.data.scaling import centre_and_scale
from metasearch.families.base import Family, TargetScale
from metasearch.families.regression import Regression
from metasearch.families.response import Response
from metasearch.families.target import Target
from metasearch.support.arrays import Floats

_MOST_GRAM_COLUMNS = 1000


class Gaussian(Family):
    """Any number, with the identity link."""

    name = "gaussian"
    regression_name = "linear"
    estimates_dispersion = True
    is_least_squares = True
    is_default = True
    loss_scorer = "neg_mean_squared_error"
    estimator_name = "linear"

    def response(self, target: Target, frequencies: Floats, offsets: Floats) -> Response:
        raise NotImplementedError("Least squares has a kernel of its own, which `OLS` calls.")

    def statsmodels_fit(
        self,
        X: pd.DataFrame,
        y: pd.Series,
        weights: pd.Series | None,
        frequencies: bool,
        offsets: pd.Series | None = None,
    ) -> Any:
        from statsmodels.genmod.generalized_linear_model import GLM
        from statsmodels.regression.linear_model import OLS, WLS

        y = y.astype(float)
        if offsets is not None:
            y = (y - offsets).rename(f"{y.name} - offset")
        if weights is None:
            return OLS(y, X).fit()
        if frequencies:
            return GLM(y, X, freq_weights=weights).fit()
        return WLS(y, X, weights).fit()

    def estimator(self) -> Any:
        from metasearch.learners.named_models import named_model

        return named_model(self.estimator_name, classes=False)

    def unpenalised_estimator(self) -> Any:
        from sklearn.linear_model import LinearRegression

        from metasearch.learners.named_models import after_scaling

        return after_scaling(LinearRegression(tol=1e-10))

    def regression(
        self, X: Floats, Y: Floats, shares: Floats, offsets: Floats
    ) -> tuple[Regression, TargetScale]:
        """Regress what the offsets leave of the target, standardised."""
        Y = Y - offsets
        origin, unit = centre_and_scale(Y, shares)
        unit = np.where(np.isinf(unit), 1.0, unit)
        scale = TargetScale(origin, unit, float(unit[0]) ** 2)
        return GaussianRegression(X, (Y - origin) / unit, shares), scale

    def predict(self, linear: Floats) -> Floats:
        return linear[:, 0]

    def mean_loss(self, linear: Floats, Y: Floats, weights: Floats) -> float:
        return float(weights @ _half_squared_errors(linear, Y) / weights.sum()) * 2

    def distances(self, reference: Floats, predictions: Floats, weights: Floats) -> Floats:
        return (predictions - reference) ** 2

    def reported_scorers(self, n_classes: int) -> tuple[str, ...]:
        return "r2", "neg_root_mean_squared_error", "neg_median_absolute_error"

    def describe_target(self, y: NDArray) -> str:
        return "a number"

    def predictor_names(self, target: str, classes: NDArray | None) -> list[str]:
        return [target]


def _half_squared_errors(linear: Floats, Y: Floats) -> Floats:
    return (linear[:, 0] - Y[:, 0]) ** 2 / 2


@dataclass(frozen=True)
class GaussianRegression(Regression):
    """Least squares. Its Hessian never changes, so that is computed once."""

    def mean(self, linear: Floats) -> Floats:
        return linear

    def curvature(self, mean: Floats) -> float:
        return 1.0

    def loss(self, linear: Floats, Y: Floats) -> float:
        return float(self.shares @ _half_squared_errors(linear, Y))

    def null_intercept(self) -> Floats:
        return self.shares @ self.Y

    def _null_mean(self) -> Floats:
        return self.null_intercept()

    def _has_converged(self, gained: float, loss: float, gain: float, lasso: float) -> bool:
        """Without a lasso, the first step is exact."""
        return not lasso or super()._has_converged(gained, loss, gain, lasso)

    def _hessian(self, used: Any, weights: Floats, linear: Floats) -> tuple[Floats, Floats]:
        if self.X.shape[1] > max(_MOST_GRAM_COLUMNS, len(self.X)):
            return super()._hessian(used, weights, linear)
        gram = np.array(self._gram[used][:, used], order="C")
        return gram, np.zeros(len(gram))

    @cached_property
    def _gram(self) -> Floats:
        block = self.X * np.sqrt(self.shares)[:, None]
        return block.T @ block
