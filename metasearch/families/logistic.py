"""Logistic and multinomial regression, for a target of classes.

Two classes have one linear predictor, the log odds of the second. More have a predictor each.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.special import expit, rel_entr

from metasearch.families.base import Family, TargetScale
from metasearch.families.coefficients import Coefficients
from metasearch.families.regression import Regression
from metasearch.families.repeating import repeated_rows
from metasearch.families.response import Response
from metasearch.families.target import Target
from metasearch.kernels.glm import losses
from metasearch.support.arrays import Floats
from metasearch.support.errors import MetasearchError

_LEAST_CURVATURE = 1e-4
#: In a projection, rows that the reference is sure of still count a little.
_LEAST_PROJECTION_VARIANCE = 0.01
#: So few settle quickly under Newton's method, which unlike L-BFGS does not magnify rounding.
_FEW_CLASSES = 3


class _ClassFamily(Family):
    """All that the binomial and multinomial families share."""

    has_classes = True
    estimates_dispersion = False
    is_default = True
    loss_scorer = "neg_log_loss"
    estimator_name = "logistic"
    most_classes: ClassVar[float]

    def check_target(self, y: NDArray) -> None:
        if not 2 <= (count := len(np.unique(y))) <= self.most_classes:
            cure = "Use --family multinomial, or name one class with --positive."
            raise MetasearchError(
                f"A logistic regression needs two classes, and the target has {count} "
                f"class(es). {cure if count > 2 else 'There is nothing to explain.'}"
            )

    def response(self, target: Target, frequencies: Floats, offsets: Floats) -> Response:
        self.check_target(target.y)
        classes, codes = np.unique(target.y, return_inverse=True)
        loss = losses.BINOMIAL if len(classes) == 2 else losses.CONTRASTS
        return Response.of(
            loss,
            np.arange(len(codes)),
            codes,
            frequencies,
            n_predictors=len(classes) - 1,
            offsets=offsets - np.average(offsets, weights=frequencies),
        )

    def estimator(self) -> Any:
        from metasearch.learners.named_models import named_model

        return named_model(self.estimator_name, classes=True)

    def unpenalised_estimator(self) -> Any:
        from sklearn.linear_model import LogisticRegression

        from metasearch.learners.named_models import after_scaling

        model = LogisticRegression(max_iter=1000)
        # scikit-learn 1.10 deprecates `C`.
        model.set_params(**{"alpha": 1e-8} if hasattr(model, "alpha") else {"C": 1e8})
        return after_scaling(model)

    def regression(
        self, X: Floats, Y: Floats, shares: Floats, offsets: Floats
    ) -> tuple[Regression, TargetScale]:
        return LogitRegression(X, Y, shares, offsets=offsets), TargetScale()

    def predict(self, linear: Floats) -> Floats:
        if linear.shape[1] == 1:
            return expit(np.hstack([-linear, linear]))
        return _probabilities(linear)

    def mean_loss(self, linear: Floats, Y: Floats, weights: Floats) -> float:
        return float(weights @ _log_losses(linear, Y) / weights.sum())

    def negative_log_likelihoods(self, mean_losses: Floats) -> Floats:
        """Return them as they are, since a log loss is half a deviance."""
        return mean_losses

    def distances(self, reference: Floats, predictions: Floats, weights: Floats) -> Floats:
        return rel_entr(reference, predictions.clip(1e-12)).sum(axis=1)

    def reported_scorers(self, n_classes: int) -> tuple[str, ...]:
        if n_classes == 2:
            return "neg_log_loss", "roc_auc", "average_precision", "accuracy"
        return "neg_log_loss", "balanced_accuracy", "accuracy"

    def perfect_predictions(self, y: NDArray, n_classes: int) -> Floats:
        return np.eye(n_classes)[y]

    def describe_target(self, y: NDArray) -> str:
        return f"{len(np.unique(y))} classes"

    def predictor_names(self, target: str, classes: NDArray | None) -> list[str]:
        assert classes is not None
        if len(classes) == 2:
            return [f"log odds of {classes[-1]}"]
        return [f"softmax score of {label}" for label in classes]


class Binomial(_ClassFamily):
    """Two classes, with the logit link."""

    name = "binomial"
    regression_name = "logistic"
    takes_positive = True
    most_classes = 2

    def statsmodels_fit(
        self,
        X: pd.DataFrame,
        y: pd.Series,
        weights: pd.Series | None,
        frequencies: bool,
        offsets: pd.Series | None = None,
    ) -> Any:
        from statsmodels.genmod.families import Binomial
        from statsmodels.genmod.generalized_linear_model import GLM

        positive = y.cat.categories[-1]
        y = (y == positive).astype(float).rename(f"{y.name}={positive}")
        if weights is None:
            weights = pd.Series(1.0, index=y.index)
        if frequencies:
            return GLM(y, X, Binomial(), offsets, freq_weights=weights).fit()
        return GLM(y, X, Binomial(), offsets, var_weights=weights / weights.mean()).fit()


class Multinomial(_ClassFamily):
    """Any number of classes, with the softmax link."""

    name = "multinomial"
    regression_name = "multinomial"
    takes_offset = False
    most_classes = np.inf

    def statsmodels_fit(
        self,
        X: pd.DataFrame,
        y: pd.Series,
        weights: pd.Series | None,
        frequencies: bool,
        offsets: pd.Series | None = None,
    ) -> Any:
        from statsmodels.discrete.discrete_model import MNLogit

        if (rows := repeated_rows(len(y), weights)) is None:
            return None
        X, y = X.iloc[rows].reset_index(drop=True), y.iloc[rows].reset_index(drop=True)
        return MNLogit(y.astype(str), X).fit(disp=0)


def _probabilities(linear: Floats) -> Floats:
    """Return a probability for each linear predictor."""
    if linear.shape[1] == 1:
        return expit(linear)
    odds = np.exp(linear - linear.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _log_losses(linear: Floats, Y: Floats) -> Floats:
    """Return each row's log loss. `Y` may hold probabilities."""
    if linear.shape[1] == 1:
        odds = linear[:, 0]
        return np.log1p(np.exp(-abs(odds))) + np.maximum(odds, 0) - Y[:, 0] * odds
    shifted = linear - linear.max(axis=1, keepdims=True)
    return np.log(np.exp(shifted).sum(axis=1)) - np.einsum("ij,ij->i", Y, shifted)


@dataclass(frozen=True)
class LogitRegression(Regression):
    """A logistic or multinomial regression. `Y` holds 0 and 1, or probabilities."""

    usual_curvature = 0.1

    def mean(self, linear: Floats) -> Floats:
        return _probabilities(linear)

    def curvature(self, mean: Floats) -> Floats:
        return np.maximum(mean * (1 - mean), _LEAST_CURVATURE)

    def loss(self, linear: Floats, Y: Floats) -> float:
        return float(self.shares @ _log_losses(linear, Y))

    def null_intercept(self) -> Floats:
        mean = (self.shares @ self.Y).clip(1e-6, 1 - 1e-6)
        intercept = np.log(mean / (1 - mean) if len(mean) == 1 else mean)
        if not np.any(self.offsets):
            return intercept
        from scipy.optimize import brentq

        def excess(shift: float) -> float:
            return float(self.shares @ expit(intercept + shift + np.ravel(self.offsets)) - mean[0])

        return intercept + brentq(excess, -np.max(self.offsets) - 1, 1 - np.min(self.offsets))

    def _null_mean(self) -> Floats:
        return super()._null_mean() if np.any(self.offsets) else self.shares @ self.Y

    def projection_weights(self, linear: Floats) -> Floats:
        chances = self.mean(linear + self.offsets)
        variance = (chances * (1 - chances)).sum(axis=1) / max(linear.shape[1] - 1, 1)
        return self.shares * (variance + _LEAST_PROJECTION_VARIANCE) / 2

    def screening_target(self, linear: Floats) -> Floats:
        """Return the probabilities at the average offset, which no column need explain."""
        return self.mean(linear + np.mean(self.offsets))

    def fit(
        self, start: Coefficients, lasso: float = 0.0, ridge: float = 0.0, gain: float = 1e-5
    ) -> Coefficients:
        if len(start.intercept) > _FEW_CLASSES and not lasso:
            return self._fit_by_lbfgs(start, ridge, gain)
        return super().fit(start, lasso, ridge, gain)

    def _has_converged(self, gained: float, loss: float, gain: float, lasso: float) -> bool:
        """With one predictor the steps shrink quadratically, so a small one is the last needed."""
        if self.Y.shape[1] == 1:
            return gained <= gain**0.5 * loss
        return super()._has_converged(gained, loss, gain, lasso)

    def _fit_by_lbfgs(self, start: Coefficients, ridge: float, gain: float) -> Coefficients:
        """Move all classes at once, since many classes taken in turn undo each other's steps.

        It works in coordinates that give each class unit curvature at the start.
        """
        from scipy.optimize import minimize

        rows = np.vstack([self.X.T, np.ones(len(self.X))])
        first = np.vstack([start.coef, start.intercept]).T
        ridges, Y = np.append(np.full(len(start.coef), ridge), 0), np.ascontiguousarray(self.Y.T)
        chances = self.mean((first @ rows).T).T
        roots = np.empty((len(first), len(rows), len(rows)))
        for k, curvature in enumerate(self.curvature(chances)):
            block = rows * np.sqrt(self.shares * curvature)
            gram = block @ block.T + np.diag(ridges + 1e-10)
            roots[k] = dtrtri(dpotrf(gram, lower=True)[0], lower=True)[0]

        def coefficients_at(point: Floats) -> Floats:
            return first + (point.reshape(len(first), 1, -1) @ roots)[:, 0]

        def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
            coef = coefficients_at(point)
            linear = coef @ rows
            linear -= linear.max(axis=0)
            odds = np.exp(linear)
            sums = odds.sum(axis=0)
            loss = self.shares @ (np.log(sums) - np.einsum("ij,ij->j", Y, linear))
            gradient = ((odds / sums - Y) * self.shares) @ rows.T + ridges * coef
            return loss + (ridges * coef**2).sum() / 2, (roots @ gradient[:, :, None]).ravel()

        origin = np.zeros(first.size)
        loss, gradient = loss_and_gradient(origin)
        roots *= np.linalg.norm(gradient) / 2  # The first step has length 1: make it half Newton's.
        options = {"ftol": gain * min(loss, 1), "gtol": 0, "maxiter": 300}
        best = minimize(loss_and_gradient, origin, jac=True, method="L-BFGS-B", options=options)
        coef = coefficients_at(best.x)
        return Coefficients(coef[:, :-1].T, coef[:, -1])
