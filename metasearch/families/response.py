"""A target in the form that the GLM kernel takes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from numpy.typing import NDArray

from metasearch.kernels.glm import losses
from metasearch.support.arrays import Floats, Rows


@dataclass(frozen=True)
class Response:
    """A coded target with its weights, and what turns the kernel's deviance into a likelihood.

    Minus twice the log-likelihood is `scale` times the deviance, plus `constant`.
    """

    #: Which of the losses in `kernels/glm/losses.py` applies.
    kernel_loss: int
    #: The table's rows that count, in the order of `y`.
    rows: Rows
    y: Floats
    #: Their mean is 1, whatever the frequencies are.
    weights: Floats
    scale: float
    constant: float = 0.0
    n_predictors: int = 1
    #: For survival times, the sample size in a criterion is the number of events.
    n_events: float | None = None
    #: Added to the linear predictor, less any constant that the intercept takes up.
    offsets: Floats = field(kw_only=True)
    #: The first row of each stratum. Only differences within a stratum affect the likelihood.
    stratum_starts: Sequence[int] = (0,)

    @classmethod
    def of(cls, kernel_loss: int, rows: Rows, y: NDArray, frequencies: Floats, **rest: Any) -> Self:
        """Rescale the frequencies to a mean of 1. `rest` are the remaining fields."""
        mean = frequencies.mean()
        return cls(kernel_loss, rows, y.astype(float), frequencies / mean, float(mean), **rest)

    def with_columns(self, matrix: Floats) -> losses.GlmData:
        """Return the kernel's input for a regression on these columns."""
        return losses.make_glm_data(self.kernel_loss, matrix, self.y, self.weights, self.offsets)
