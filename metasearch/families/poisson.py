"""Poisson regression, for a target of counts. The linear predictor is the log of the mean."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import gammaln, kl_div, xlogy

from metasearch.data.inputs import as_vector
from metasearch.families.base import Family, TargetScale
from metasearch.families.regression import Regression, safe_exp
from metasearch.families.response import Response
from metasearch.families.target import Target
from metasearch.kernels.glm import losses
from metasearch.support.arrays import Floats
from metasearch.support.errors import MetasearchError

_OVERDISPERSED = 2.0


class Poisson(Family):
    """Counts, with the log link."""

    name = "poisson"
    regression_name = "Poisson"
    estimates_dispersion = True
    takes_exposure = True
    loss_scorer = estimator_scorer = "neg_mean_poisson_deviance"
    estimator_name = "poisson"

    def check_target(self, y: NDArray) -> None:
        if y.dtype.kind not in "iuf" or (y < 0).any() or (y % 1).any():
            raise MetasearchError(
                "The poisson family needs counts: whole numbers of 0 or more. Check the target, or "
                "use another family."
            )
        if y.min() == y.max():
            raise MetasearchError("The target has the same value in every row: nothing to explain.")

    def response(self, target: Target, frequencies: Floats, offsets: Floats) -> Response:
        y, weights = as_vector(target.y, len(frequencies), "The target", numeric=True), frequencies
        self.check_target(y)
        constant = 2 * weights @ (gammaln(y + 1) - xlogy(y, y))
        # Counts in units of their mean, with weights to match, have the same deviance. That is
        # particular to Poisson's: do not copy it to another family.
        mean = weights @ y / weights.sum()
        offsets = offsets - offsets.max()
        offsets -= np.log(np.average(np.exp(offsets), weights=weights))
        rows = np.arange(len(y))
        return Response.of(
            losses.POISSON, rows, y / mean, weights * mean, constant=constant, offsets=offsets
        )

    def dispersion_notes(self, dispersion: float) -> list[str]:
        if not dispersion > _OVERDISPERSED:
            return []
        factor = f"{dispersion:,.1f}" if dispersion < 1e9 else f"{dispersion:.1e}"
        return [
            f"The counts vary {factor} times as much as a Poisson model allows, so "
            "the criterion takes too many features. Raise --penalty, or use `fit`."
        ]

    def statsmodels_fit(
        self,
        X: pd.DataFrame,
        y: pd.Series,
        weights: pd.Series | None,
        frequencies: bool,
        offsets: pd.Series | None = None,
    ) -> Any:
        from statsmodels.genmod import families
        from statsmodels.genmod.generalized_linear_model import GLM

        return GLM(y.astype(float), X, families.Poisson(), offsets, freq_weights=weights).fit()

    def estimator(self) -> Any:
        from sklearn.linear_model import PoissonRegressor

        from metasearch.learners.named_models import after_scaling

        return after_scaling(PoissonRegressor(alpha=1e-8, solver="newton-cholesky", tol=1e-8))

    def regression(
        self, X: Floats, Y: Floats, shares: Floats, offsets: Floats
    ) -> tuple[Regression, TargetScale]:
        """Divide the counts by their mean, which for this family only moves the intercept."""
        mean = max(float(shares @ Y[:, 0]), 1e-12)
        scale = TargetScale(origin=np.log([mean]), unit_of_loss=mean)
        return PoissonRegression(X, Y / mean, shares, offsets=offsets), scale

    def predict(self, linear: Floats) -> Floats:
        return safe_exp(linear[:, 0])

    def mean_loss(self, linear: Floats, Y: Floats, weights: Floats) -> float:
        return float(np.average(_deviances(Y[:, 0], self.predict(linear)), weights=weights))

    def distances(self, reference: Floats, predictions: Floats, weights: Floats) -> Floats:
        return 2 * kl_div(reference, predictions)

    def reported_scorers(self, n_classes: int) -> tuple[str, ...]:
        return self.loss_scorer, "neg_root_mean_squared_error", "neg_mean_absolute_error"

    def describe_target(self, y: NDArray) -> str:
        return "counts"

    def predictor_names(self, target: str, classes: NDArray | None) -> list[str]:
        return [f"log of mean {target}"]


def _deviances(counts: Floats, means: Floats) -> Floats:
    return 2 * (means - counts + xlogy(counts, counts / means))


@dataclass(frozen=True)
class PoissonRegression(Regression):
    """A regression by Poisson deviance. `Y` need not be whole."""

    def mean(self, linear: Floats) -> Floats:
        return safe_exp(linear)

    def curvature(self, mean: Floats) -> Floats:
        return mean

    def loss(self, linear: Floats, Y: Floats) -> float:
        return float(self.shares @ _deviances(Y[:, 0], safe_exp(linear[:, 0]))) / 2

    def null_intercept(self) -> Floats:
        shift = np.max(self.offsets)  # So that no offset overflows.
        exposure = (self.shares * np.exp(self.offsets - shift).ravel()).sum()
        return np.log((self.shares @ self.Y / (exposure or 1)).clip(1e-12)) - shift
