"""Diagnostics of one fit of the GLM kernel: its Hessian, residuals, separation and dispersion."""

import numpy as np

from metasearch.kernels.glm import losses, newton
from metasearch.kernels.glm.likelihood import guided_fit
from metasearch.support.arrays import Floats, Ints

_FURTHER_STEPS = 3
#: Without an optimum, each of Newton's steps moves some row's linear predictor by about 1.
_STILL_MOVING = 0.1


def hessian(data: losses.GlmData, columns: Ints, ridge: Floats, work: Floats) -> Floats:
    """Return the full Hessian at the point where `evaluate` last left `work`."""
    upper = np.triu(losses.curvature(data, columns, ridge, work)[: len(ridge), : len(ridge)])
    return upper + np.triu(upper, 1).T


def cold_fit(data: losses.GlmData, n_predictors: int, tolerance: float) -> tuple[float, Floats]:
    """Fit all columns from zero. Return the least loss, or NaN, and the coefficients."""
    columns, work = np.arange(len(data[1])), losses.workspace(data, n_predictors)
    return guided_fit(data, columns, n_predictors, newton.COLD, tolerance, -np.inf, work)[:2]


def _gradient_at(data: losses.GlmData, coefficients: Floats) -> tuple[Floats, Floats]:
    """Return the gradient at these coefficients, and the kernel's workspace."""
    columns, gradient = np.arange(len(data[1])), np.empty(len(coefficients))
    work = losses.workspace(data, len(coefficients) // len(columns))
    losses.evaluate(data, columns, np.zeros(len(coefficients)), coefficients, gradient, work)
    return gradient, work


def null_residuals(data: losses.GlmData, n_predictors: int) -> Floats:
    """Return each row's residual with all coefficients at 0, as a row for each predictor."""
    return _gradient_at(data, np.zeros(n_predictors * len(data[1])))[1][:n_predictors]


def separation_drift(data: losses.GlmData, coefficients: Floats) -> Floats | None:
    """Return the direction in which a converged fit still moves, if the rows are separated.

    It has a row for each predictor. None if the fit has a true optimum.
    """
    columns, step = np.arange(len(data[1])), np.zeros(len(coefficients))
    if len(columns) == 1 or not np.isfinite(coefficients).all():
        return None
    for _ in range(_FURTHER_STEPS):
        gradient, work = _gradient_at(data, coefficients := coefficients - step)
        curvature = hessian(data, columns, np.zeros(len(coefficients)), work)
        values, axes = np.linalg.eigh(curvature + np.diag(curvature.diagonal() == 0))
        if values[0] < 1e-15 * values[-1]:  # It has gone so far that no curvature is left.
            return axes[:, 0].reshape(-1, len(columns))[:, :-1]
        step = axes @ (gradient @ axes / values)
    moves = step.reshape(-1, len(columns))[:, :-1]
    return moves if np.ptp(moves @ data[1][:-1], axis=1).max() > _STILL_MOVING else None


def pearson(data: losses.GlmData, coefficients: Floats) -> float:
    """Return Pearson's chi-squared of a fit with one linear predictor."""
    slopes, curvature = _gradient_at(data, coefficients)[1][:2]
    return float((slopes[curvature > 0] ** 2 / curvature[curvature > 0]).sum())
