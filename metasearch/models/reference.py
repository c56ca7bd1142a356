"""The reference model: a blend of ridge, lasso and adaptive lasso on every feature.

`fit` searches for a few features that follow its predictions, and every held-out estimate has it
as the model to compare with.
"""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasearch.families.coefficients import Coefficients
from metasearch.families.regression import Regression
from metasearch.models.folds import EncodedTable, Fold
from metasearch.support.arrays import Floats, Split
from metasearch.support.threads import one_blas_thread

_RIDGES = np.geomspace(100, 1e-6, 25)
#: As shares of the penalty that leaves every column out.
_LASSOS = np.geomspace(1, 1e-4, 41)
#: Every way to share four quarters among the three models.
_BLENDS = np.array([shares for shares in product(range(5), repeat=3) if sum(shares) == 4]) / 4
#: A path ends once so many weaker penalties in a row have brought no gain.
_PATIENCE = 4
#: The weight, in rows, of a projection's pull towards zero. The reference is shrunk already.
_SHRINKAGE = 0.3

#: One model, fitted on all rows and then on each fold's training rows.
_Fits = Sequence[Coefficients]


@dataclass(frozen=True)
class ReferenceModel:
    """The reference model of one fold's training rows."""

    fold: Fold
    #: Of the fold's standardised columns.
    coefficients: Coefficients
    #: The columns that the lasso uses at its best penalty.
    in_lasso: NDArray[np.bool_]
    #: The mean loss on the test rows of all folds.
    held_out_loss: float

    def linear_predictors(self) -> Floats:
        """Return the linear predictors of the training rows."""
        return self.coefficients.linear_predictors(self.fold.regression.X)

    def test_predictions(self) -> Floats:
        return self.fold.test_predictions(self.coefficients)

    def noise(self) -> float:
        """Return the loss that it leaves, on the scale of the standardised target."""
        loss = self.held_out_loss / self.fold.target_scale.unit_of_loss
        return max(self.fold.regression.noise(loss), 1e-6)

    def project(self, columns: Any, start: Coefficients | None = None) -> Coefficients:
        """Fit these standardised columns to its predictions, with a little shrinkage."""
        fold, family = self.fold, self.fold.table.family
        projection = fold.regression.projection_onto(self.linear_predictors(), columns)
        dispersion = self.noise() if family.estimates_dispersion else 1
        ridge = _SHRINKAGE * dispersion / fold.table.effective_rows(fold.train)
        fitted = projection.fit(start or projection.null_fit(), ridge=max(ridge, 1e-10), gain=1e-6)
        return fitted if family.has_intercept else Coefficients(fitted.coef, np.zeros(1))


@one_blas_thread()
def fit_references(
    table: EncodedTable, splits: Sequence[Split]
) -> tuple[ReferenceModel, list[ReferenceModel]]:
    """Fit the reference model on all rows and in each fold. The folds choose its penalties."""
    whole, folds = table.folds(splits)
    everywhere = [whole, *folds]
    regressions = [fold.regression for fold in everywhere]

    lassos, losses = _follow_paths(folds, _lasso_paths(regressions, [1.0] * len(regressions)))
    in_lasso = [np.abs(fit.coef).sum(axis=1) > 0 for fit in lassos[np.argmin(losses)]]
    lasso = _blend(lassos, _likelihood_shares(folds, losses))

    ridges, losses = _follow_paths(folds, [_ridge_path(regression) for regression in regressions])
    ridge = _blend(ridges, _likelihood_shares(folds, losses))

    # Zou (2006): what the first fits found large is penalised less.
    sizes = [np.abs(fit.coef).sum(axis=1) for fit in _blend([lasso, ridge], [1, 1])]
    stretches = [size / (size.max() or 1) for size in sizes]
    adaptives, losses = _follow_paths(folds, _lasso_paths(regressions, stretches))
    models = [lasso, ridge, _blend(adaptives, _likelihood_shares(folds, losses))]

    losses = [_held_out_loss(folds, _blend(models, shares)) for shares in _BLENDS]
    blended = _blend(models, _likelihood_shares(folds, losses, temperature=2) @ _BLENDS)
    loss = _held_out_loss(folds, blended)
    first, *others = (
        ReferenceModel(fold, coefficients, used, loss)
        for fold, coefficients, used in zip(everywhere, blended, in_lasso, strict=True)
    )
    return first, others


def _held_out_loss(folds: Sequence[Fold], model: _Fits) -> float:
    return float(np.mean([fold.test_loss(fit) for fold, fit in zip(folds, model[1:], strict=True)]))


def _likelihood_shares(
    folds: Sequence[Fold], losses: Sequence[float], temperature: float = 1
) -> Floats:
    """Weigh models by the likelihood of the test rows. That varies less than picking the best."""
    table = folds[0].table
    per_row = table.family.negative_log_likelihoods(np.array(losses))
    n_rows = table.effective_rows(np.unique(np.concatenate([fold.test for fold in folds])))
    likelihoods = np.exp(n_rows * (per_row.min() - per_row) / temperature)
    return likelihoods / likelihoods.sum()


def _blend(models: Sequence[_Fits], shares: Any) -> _Fits:
    """Return the weighted sum of the models' coefficients."""
    return [
        Coefficients(
            np.tensordot(shares, [fit.coef for fit in fits], 1),
            np.tensordot(shares, [fit.intercept for fit in fits], 1),
        )
        for fits in zip(*models, strict=True)
    ]


def _follow_paths(
    folds: Sequence[Fold], paths: Sequence[Iterator[Coefficients]]
) -> tuple[list[_Fits], list[float]]:
    """Weaken the penalty until that gains nothing. Return each step's model and held-out loss."""
    steps: list[_Fits] = []
    losses: list[float] = []
    for fits in zip(*paths, strict=True):
        steps.append(fits)
        losses.append(_held_out_loss(folds, fits))
        recent, earlier = losses[-_PATIENCE:], losses[:-_PATIENCE]
        if earlier and min(recent) > min(earlier) * (1 - 1e-4):
            break
    return steps, losses


def _lasso_paths(
    regressions: Sequence[Regression], stretches: Sequence
) -> list[Iterator[Coefficients]]:
    """Return each regression's fits under the same falling penalties.

    Its columns are first multiplied by its `stretches`: a longer column is penalised less.
    """
    stretched = [
        dataclasses.replace(regression, X=regression.X * stretch)
        if np.ndim(stretch)
        else regression
        for regression, stretch in zip(regressions, stretches, strict=True)
    ]
    penalties = stretched[0].strongest_lasso() * _LASSOS + 1e-12

    def path(regression: Regression, stretch: Any) -> Iterator[Coefficients]:
        fit = regression.null_fit()
        for penalty in penalties:
            fit = regression.fit(fit, lasso=penalty)
            yield Coefficients(fit.coef * np.reshape(stretch, (-1, 1)), fit.intercept)

    return list(map(path, stretched, stretches))


def _ridge_path(regression: Regression) -> Iterator[Coefficients]:
    """Yield the fits under falling ridge penalties. A wide table is fitted in its rows' span."""
    X, axes = regression.X, None
    if X.shape[1] > len(X):
        squares, vectors = np.linalg.eigh(X @ X.T)
        real = squares > 1e-12 * squares[-1]
        axes = X.T @ (vectors[:, real] / np.sqrt(squares[real]))
        regression = dataclasses.replace(regression, X=vectors[:, real] * np.sqrt(squares[real]))
    fit = regression.null_fit()
    for penalty in _RIDGES * regression.usual_curvature:
        fit = regression.fit(fit, ridge=penalty)
        yield fit if axes is None else Coefficients(axes @ fit.coef, fit.intercept)
