"""Coordinate descent for the lasso (Friedman, Hastie and Tibshirani 2010)."""

from metasearch.kernels.compiling import Floats, kernel


@kernel
def descend(
    gram: Floats, gradient: Floats, coef: Floats, penalty: float, tolerance: float, sweeps: int
) -> None:
    """Move `coef` to the least of a quadratic plus `penalty` times the sum of their sizes.

    `gradient` is the quadratic's downhill slope at `coef`, and is kept so.
    """
    for _ in range(sweeps):
        largest = 0.0
        for column in range(len(coef)):
            curvature = gram[column, column]
            pull = gradient[column] + curvature * coef[column]
            excess = abs(pull) - penalty
            # The margin keeps a duplicate of a column in use from entering by rounding.
            new = (excess if pull > 0 else -excess) / curvature if excess > 1e-9 * penalty else 0.0
            step = new - coef[column]
            if step != 0.0:
                coef[column] = new
                for other in range(len(coef)):
                    gradient[other] -= step * gram[column, other]
                largest = max(largest, curvature * step * step)
        if largest < tolerance:
            return
