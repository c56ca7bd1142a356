"""Coordinate descent for the lasso (Friedman, Hastie and Tibshirani 2010)."""

from metasearch.kernels.compiling import Floats, kernel
from metasearch.kernels.primitives import at_once


@kernel
def descend(
    gram: Floats, gradient: Floats, coef: Floats, penalty: float, tolerance: float, sweeps: int
) -> None:
    """Minimise a quadratic plus `penalty` times the L1 norm of `coef`, in place.

    Each sweep soft-thresholds every coefficient in turn. `gram` is the quadratic's Hessian.
    `gradient` is its negative gradient at `coef`, and is kept up to date.
    """
    for _ in range(sweeps):
        largest_change = 0.0
        for column in range(len(coef)):
            curvature = gram[column, column]
            correlation = gradient[column] + curvature * coef[column]
            excess = abs(correlation) - penalty
            # The margin keeps a duplicate of a column in use from entering by rounding.
            new = (
                (excess if correlation > 0 else -excess) / curvature
                if excess > 1e-9 * penalty
                else 0.0
            )
            step = new - coef[column]
            if step != 0.0:
                coef[column] = new
                for other in at_once(len(coef)):
                    gradient[other] -= step * gram[column, other]
                largest_change = max(largest_change, curvature * step * step)
        if largest_change < tolerance:
            return
