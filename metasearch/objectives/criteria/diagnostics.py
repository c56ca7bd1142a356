"""A closer look at one fit of the GLM kernel."""

import numpy as np

from metasearch.kernels.glm import losses, newton
from metasearch.kernels.glm.likelihood import guided_fit
from metasearch.support.arrays import Floats, Ints

_FURTHER_STEPS = 3
#: Without an optimum, each of Newton's steps moves some row's linear predictor by about 1.
_STILL_MOVING = 0.1


def hessian(model: losses.GlmData, columns: Ints, ridge: Floats, work: Floats) -> Floats:
    upper = np.triu(losses.curvature(model, columns, ridge, work)[: len(ridge), : len(ridge)])
    return upper + np.triu(upper, 1).T


def cold_fit(model: losses.GlmData, n_predictors: int, enough: float) -> tuple[float, Floats]:
    """The least loss of all columns, or NaN, and its coefficients."""
    columns, work = np.arange(len(model[1])), losses.workspace(model, n_predictors)
    return guided_fit(model, columns, n_predictors, newton.COLD, enough, -np.inf, work)[:2]


def _slopes(model: losses.GlmData, point: Floats) -> tuple[Floats, Floats]:
    """The gradient, and the kernel's workspace."""
    columns, gradient = np.arange(len(model[1])), np.empty(len(point))
    work = losses.workspace(model, len(point) // len(columns))
    losses.evaluate(model, columns, np.zeros(len(point)), point, gradient, work)
    return gradient, work


def null_residuals(model: losses.GlmData, n_predictors: int) -> Floats:
    """For each predictor, each row's slope with all coefficients at 0."""
    return _slopes(model, np.zeros(n_predictors * len(model[1])))[1][:n_predictors]


def drift(model: losses.GlmData, point: Floats) -> Floats | None:
    """Under separation, the way that a converged fit still goes, as a row for each predictor."""
    columns, step = np.arange(len(model[1])), np.zeros(len(point))
    if len(columns) == 1 or not np.isfinite(point).all():
        return None
    for _ in range(_FURTHER_STEPS):
        gradient, work = _slopes(model, point := point - step)
        bends = hessian(model, columns, np.zeros(len(point)), work)
        values, axes = np.linalg.eigh(bends + np.diag(bends.diagonal() == 0))
        if values[0] < 1e-15 * values[-1]:  # It has gone so far that no curvature is left.
            return axes[:, 0].reshape(-1, len(columns))[:, :-1]
        step = axes @ (gradient @ axes / values)
    moves = step.reshape(-1, len(columns))[:, :-1]
    return moves if np.ptp(moves @ model[1][:-1], axis=1).max() > _STILL_MOVING else None


def pearson(model: losses.GlmData, point: Floats) -> float:
    """Pearson's chi-squared of a Poisson fit."""
    slopes, bends = _slopes(model, point)[1][:2]
    return float((slopes[bends > 0] ** 2 / bends[bends > 0]).sum())
