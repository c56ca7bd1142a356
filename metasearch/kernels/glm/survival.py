"""Cox's partial likelihood, with Breslow's rule for tied times.

Rows run from the latest time to the earliest, so those at risk are all rows so far. `y` is 1 for an
event, plus `LAST_OF_ITS_TIME`. Sums are kept as shares, which no size of a predictor overflows.
"""

import numpy as np

from metasearch.kernels.compiling import Floats, Ints, kernel
from metasearch.kernels.elementary import exp, log
from metasearch.kernels.linalg.products import add_gram

LAST_OF_ITS_TIME = 2
_LARGEST_POWER = 20.0


@kernel
def partial_loss(y: Floats, weights: Floats, work: Floats) -> float:
    """`work[0]` comes holding the predictor. It leaves slopes, bends, and shares of the risk."""
    slopes, bends, shares = work[0], work[1], work[2]
    shift, risk, events, loss = slopes[0], 0.0, 0.0, 0.0
    for row in range(len(y)):
        if slopes[row] > shift + _LARGEST_POWER and weights[row] > 0:
            loss += events * (slopes[row] - shift)
            risk, shift = risk * exp(shift - slopes[row]), slopes[row]
        linear = min(slopes[row] - shift, _LARGEST_POWER)
        own, event = weights[row] * exp(linear), weights[row] * (int(y[row]) & 1)
        bends[row], shares[row] = risk / (risk + own), own / (risk + own)
        risk, events, loss = risk + own, events + event, loss - event * linear
        slopes[row] = 0.0
        if y[row] >= LAST_OF_ITS_TIME and events > 0:
            # Less its value at a perfect fit, so that it is not negative under any weights.
            loss += events * log(risk / events)
            slopes[row], events = events, 0.0
    exposed = 0.0
    for row in range(len(y) - 1, -1, -1):
        exposed += slopes[row]
        slopes[row] = exposed * shares[row] - weights[row] * (int(y[row]) & 1)
        exposed *= bends[row]
        bends[row] = exposed * shares[row]
    return loss


@kernel
def add_risk_gram(X: Floats, columns: Ints, work: Floats, block: Floats) -> None:
    """The risk sets' covariances add up to a Gram matrix of each row less the mean before it."""
    centred, means = np.empty((len(columns), X.shape[1])), np.zeros(len(columns))
    places = np.empty(len(columns), np.int64)
    for first in range(0, len(columns), 8):  # Several running means hide each other's latency.
        for row in range(X.shape[1]):
            for at in range(first, min(first + 8, len(columns))):
                centred[at, row], places[at] = X[columns[at], row] - means[at], at
                means[at] += work[2, row] * centred[at, row]
    add_gram(centred, places, work[1], block)
