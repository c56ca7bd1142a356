"""Each family's target, as the kernel takes it."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, xlogy

from metasearch.data import targets
from metasearch.data.inputs import as_vector
from metasearch.kernels.glm import losses
from metasearch.kernels.glm.survival import LAST_OF_ITS_TIME
from metasearch.support.arrays import Floats
from metasearch.support.errors import MetasearchError

NAMES = {"binomial": "logistic", "multinomial": "multinomial", "poisson": "Poisson", "cox": "Cox"}


@dataclass(frozen=True)
class Response:
    """Minus twice the log-likelihood is `scale` times the kernel's deviance, plus `constant`."""

    family: int
    #: The table's rows that count, in the order of `y`.
    rows: NDArray[np.intp]
    y: Floats
    #: Their mean is 1, whatever the frequencies are.
    weights: Floats
    scale: float
    constant: float = 0.0
    n_predictors: int = 1
    events: float | None = None

    def model(self, matrix: Floats) -> losses.GlmData:
        return losses.make_glm_data(self.family, matrix, self.y, self.weights)


def response_of(family: str, y: Any, event: Any, frequencies: Floats) -> Response:
    if (family == "cox") != (event is not None):
        raise MetasearchError(
            "The cox family needs `event`, which is 1 where the time ended in the event and 0 "
            "where it was censored. No other family takes it."
        )
    y = as_vector(y, len(frequencies), "The target", family in ("poisson", "cox"))
    rows = np.flatnonzero(frequencies)
    if family == "cox":
        events = targets.as_events(as_vector(event, len(y), "The event"))
        return _times(rows, y, events, frequencies)
    if family == "poisson":
        return _counts(rows, y[rows], frequencies[rows])
    return _classes(rows, y[rows], frequencies[rows], family == "binomial")


def _response(family: int, rows: NDArray[np.intp], y: Any, weights: Floats) -> Response:
    return Response(family, rows, y.astype(float), weights / weights.mean(), float(weights.mean()))


def _classes(rows: NDArray[np.intp], y: NDArray, weights: Floats, two: bool) -> Response:
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2 or (two and len(classes) > 2):
        cure = "Use --family multinomial, or name one class with --positive."
        raise MetasearchError(
            f"A logistic regression needs two classes, and the target has {len(classes)} "
            f"class(es). {cure if len(classes) > 2 else 'There is nothing to explain.'}"
        )
    if len(classes) == 2:
        return _response(losses.BINOMIAL, rows, codes, weights)
    response = _response(losses.CONTRASTS, rows, codes, weights)
    return dataclasses.replace(response, n_predictors=len(classes) - 1)


def _counts(rows: NDArray[np.intp], y: Floats, weights: Floats) -> Response:
    """Counts in units of their mean, with weights to match, have the same deviance."""
    targets.check_counts(y)
    mean = weights @ y / weights.sum()
    response = _response(losses.POISSON, rows, y / mean, weights * mean)
    return dataclasses.replace(response, constant=2 * weights @ (gammaln(y + 1) - xlogy(y, y)))


def _times(rows: NDArray[np.intp], times: Floats, events: NDArray, weights: Floats) -> Response:
    if (total := float(weights @ events)) < 2:
        raise MetasearchError(
            f"A Cox model needs at least 2 events, and there are {total:g}. Check the event column."
        )
    # Whoever left before the first event was never at risk.
    rows = rows[times[rows] >= times[rows][events[rows]].min()]
    rows = rows[np.argsort(-times[rows], kind="stable")]
    times, events, weights = times[rows], events[rows], weights[rows]
    last = np.append(times[1:] != times[:-1], True)
    tied = np.bincount(np.unique(times, return_inverse=True)[1], weights * events)
    response = _response(losses.COX, rows, events + LAST_OF_ITS_TIME * last, weights)
    return dataclasses.replace(response, constant=2 * xlogy(tied, tied).sum(), events=total)
