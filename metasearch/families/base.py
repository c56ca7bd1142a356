"""What the rest of the package may ask of a family."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metasearch.families.regression import Regression
from metasearch.families.response import Response
from metasearch.families.target import Target
from metasearch.support.arrays import Floats, Ints

#: Takes the target, the predictions and the rows' weights. Higher is better.
ScoreFunction = Callable[[NDArray, Floats, Floats], float]


@dataclass(frozen=True)
class TargetScale:
    """How a regression's standardised target relates to the target's own units."""

    #: A linear predictor in the target's units is `origin + unit * standardised`.
    origin: Floats = field(default_factory=lambda: np.zeros(1))
    unit: Floats = field(default_factory=lambda: np.ones(1))
    #: A loss in the target's units is this times the standardised loss.
    unit_of_loss: float = 1.0


class Family(ABC):
    """A kind of target, and the regression that models it. It holds no data.

    `linear` is always an array of linear predictors, with a row for each row of the table and a
    column for each predictor. Only a target of three or more classes has several predictors. They
    include any offset.
    """

    #: As it is typed after `--family`.
    name: ClassVar[str]
    #: As in "Poisson regression".
    regression_name: ClassVar[str]
    has_classes: ClassVar[bool] = False
    has_intercept: ClassVar[bool] = True
    #: The target is a time, and needs a second column that tells events from censored times.
    #: Only such a family takes strata.
    needs_event: ClassVar[bool] = False
    #: A known term may be added to its linear predictor, of which it must have only one.
    takes_offset: ClassVar[bool] = True
    #: Its mean is in proportion to an exposure, whose logarithm is then an offset.
    takes_exposure: ClassVar[bool] = False
    #: `--positive` may name one of its classes or events.
    takes_positive: ClassVar[bool] = False
    #: The loss is a sum over the rows, so that equal rows can be merged into one.
    rows_are_independent: ClassVar[bool] = True
    #: True if the loss is a log-likelihood only up to a factor that the data must show: the
    #: variance of the noise, or the overdispersion of counts. False if the likelihood is trusted.
    estimates_dispersion: ClassVar[bool]
    #: Its criteria are those of `OLS`. Other families have `response`, for the GLM kernel.
    is_least_squares: ClassVar[bool] = False
    #: It is the default for its kind of target, so that a saved model need not name it.
    is_default: ClassVar[bool] = False

    #: The scorer that measures the loss which it is fitted by.
    loss_scorer: ClassVar[str]
    #: False if its predictions mean nothing to scikit-learn's scorers, so `--scoring` is refused.
    takes_scoring: ClassVar[bool] = True
    #: Scorers that scikit-learn lacks, by name.
    own_scorers: ClassVar[Mapping[str, ScoreFunction]] = {}
    #: The name of the same model as a scikit-learn estimator. Without one, cross-validation
    #: as an objective is refused.
    estimator_name: ClassVar[str | None] = None
    #: For cross-validating that estimator. None stands for its own `score` method.
    estimator_scorer: ClassVar[str | None] = None

    # The target

    def check_target(self, y: NDArray) -> None:  # noqa: B027 (a family may take any target)
        """Refuse a target that the family cannot model."""

    def encode_target(self, target: Target, positive: str | None = None) -> NDArray:
        """Check the target, and return it as one array, even if there are events and strata."""
        self.check_target(target.y)
        return target.y

    def decode_target(self, y: NDArray) -> Target:
        """Return a target that `encode_target` would turn into `y`."""
        return Target(y)

    def strata(self, y: NDArray) -> Ints | None:
        """Return each row's stratum, if there are several. Rows are compared only within one."""
        return None

    # Information criteria

    @abstractmethod
    def response(self, target: Target, frequencies: Floats, offsets: Floats) -> Response:
        """Check the target, and put it in the form that the GLM kernel takes.

        Every frequency is above 0. The kernel starts from an intercept of 0, so shift the offsets
        to where that is a fair fit.
        """

    def dispersion_notes(self, dispersion: float) -> list[str]:
        """Warn about a fit, given its Pearson's chi-squared per degree of freedom."""
        return []

    @abstractmethod
    def statsmodels_fit(
        self,
        X: pd.DataFrame,
        y: pd.Series,
        weights: pd.Series | None,
        frequencies: bool,
        offsets: pd.Series | None = None,
    ) -> Any:
        """Fit the regression with statsmodels, for its table of coefficients. None if too slow.

        The first column of `X` is the intercept. Classes come as a categorical, with the positive
        one last. The weights are relative unless `frequencies`.
        """

    def estimator(self) -> Any:
        """Return the scikit-learn estimator that `estimator_name` names."""
        raise NotImplementedError(f"The {self.name} family has no estimator.")

    def unpenalised_estimator(self) -> Any:
        """Return the criterion's model as a scikit-learn estimator, to score held-out rows.

        Without one, the family's own `regression` is fitted for that.
        """
        return None

    # Regularised models

    @abstractmethod
    def regression(
        self, X: Floats, Y: Floats, shares: Floats, offsets: Floats
    ) -> tuple[Regression, TargetScale]:
        """Return the regression to fit, and the scale of its target.

        The `offsets` are a column, in the linear predictor's own units. Rescale the target only if
        the family's fit is the same in any units.
        """

    @abstractmethod
    def predict(self, linear: Floats) -> Floats:
        """Apply the inverse link: a number for each row, or a probability for each class."""

    @abstractmethod
    def mean_loss(self, linear: Floats, Y: Floats, weights: Floats) -> float:
        """Return the mean squared error, log loss or deviance."""

    def negative_log_likelihoods(self, mean_losses: Floats) -> Floats:
        """Turn values of `mean_loss` into minus the log-likelihood of a row, up to a constant.

        This takes them for mean deviances. A dispersion that is estimated is profiled out.
        """
        if self.estimates_dispersion:
            return np.log(mean_losses.clip(1e-300)) / 2
        return mean_losses / 2

    @abstractmethod
    def distances(self, reference: Floats, predictions: Floats, weights: Floats) -> Floats:
        """Return the loss that each row's prediction adds, if the reference's is the truth."""

    def loss_with_charge(self, loss: float, share: float, negligible: float) -> float:
        """Add the charge for size, a share of the loss. `negligible` keeps a loss of 0 above 0."""
        # A negative loss is charged by shrinking it.
        return (loss + negligible) * math.exp(math.copysign(min(share, 100), loss + negligible))

    # Held-out scores

    @abstractmethod
    def reported_scorers(self, n_classes: int) -> tuple[str, ...]:
        """Return the scorers of a held-out estimate. The first is its headline."""

    def perfect_predictions(self, y: NDArray, n_classes: int) -> Floats:
        """Return each row's outcome as a prediction. Their mean is the guess without features."""
        return y

    # Words

    @abstractmethod
    def describe_target(self, y: NDArray) -> str:
        """Say what the target holds, as in "counts"."""

    def prediction_name(self, target: str) -> str:
        """Say what the model predicts."""
        return target

    @abstractmethod
    def predictor_names(self, target: str, classes: NDArray | None) -> list[str]:
        """Say what each linear predictor is, as in "log odds of yes"."""
