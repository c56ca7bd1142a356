"""Cox's partial likelihood, with Breslow's rule for tied times.

Within a stratum, rows run from the latest time to the earliest, so a row's risk set is all its
stratum's rows so far. `y` is 1 for an event, plus `LAST_OF_ITS_TIME` on the last of the rows that
share a time, plus `NEW_STRATUM` where a further stratum begins. Sums are kept as shares of the risk
set, so that no size of a predictor overflows them.
"""

import numpy as np

from metasearch.kernels.compiling import Floats, Ints, kernel
from metasearch.kernels.elementary import exp, log
from metasearch.kernels.linalg.products import add_gram
from metasearch.kernels.primitives import at_once

LAST_OF_ITS_TIME, NEW_STRATUM = 2, 4
_LARGEST_POWER = 20.0


@kernel
def partial_loss(y: Floats, weights: Floats, work: Floats) -> float:
    """Return the negative log partial likelihood, less its value at a perfect fit.

    On entry `work[0]` holds the linear predictor. On return it holds the slopes, which are minus
    the martingale residuals; `work[1]` holds the rows' weights for `add_risk_gram`, and `work[2]`
    each row's share of the risk so far.
    """
    slopes, curvatures, shares = work[0], work[1], work[2]
    shift, risk, events, loss = slopes[0], 0.0, 0.0, 0.0
    for row in range(len(y)):
        if int(y[row]) & NEW_STRATUM:  # The row's share becomes 1, which restarts all later sums.
            shift, risk = slopes[row], 0.0
        if slopes[row] > shift + _LARGEST_POWER and weights[row] > 0:
            loss += events * (slopes[row] - shift)
            risk, shift = risk * exp(shift - slopes[row]), slopes[row]
        linear = min(slopes[row] - shift, _LARGEST_POWER)
        row_risk, event = weights[row] * exp(linear), weights[row] * (int(y[row]) & 1)
        curvatures[row], shares[row] = risk / (risk + row_risk), row_risk / (risk + row_risk)
        risk, events, loss = risk + row_risk, events + event, loss - event * linear
        slopes[row] = 0.0
        if int(y[row]) & LAST_OF_ITS_TIME and events > 0:
            # Less its value at a perfect fit, so that it is not negative under any weights.
            loss += events * log(risk / events)
            slopes[row], events = events, 0.0
    expected_events = 0.0
    for row in range(len(y) - 1, -1, -1):
        expected_events += slopes[row]
        slopes[row] = expected_events * shares[row] - weights[row] * (int(y[row]) & 1)
        expected_events *= curvatures[row]
        curvatures[row] = expected_events * shares[row]
    return loss


@kernel
def add_risk_gram(X: Floats, columns: Ints, work: Floats, block: Floats) -> None:
    """Add Cox's information matrix to `block`: the sum of the events' risk-set covariances.

    As in Welford's update, that is a weighted Gram matrix of each row less the mean of the rows
    before it.
    """
    centred, means = np.empty((len(columns), X.shape[1])), np.zeros(len(columns))
    places = np.empty(len(columns), np.int64)
    for first in range(0, len(columns), 8):  # Several running means hide each other's latency.
        for row in range(X.shape[1]):
            for position in at_once(first, min(first + 8, len(columns))):
                centred[position, row], places[position] = (
                    X[columns[position], row] - means[position],
                    position,
                )
                means[position] += work[2, row] * centred[position, row]
    add_gram(centred, places, work[1], block)


@kernel
def running_sums(values: Floats, strata: Ints) -> Floats:
    """Return each column's cumulative sums, which start again wherever the stratum changes."""
    sums = values.copy()
    for row in range(1, len(sums)):
        if strata[row] == strata[row - 1]:
            for column in at_once(sums.shape[1]):
                sums[row, column] += sums[row - 1, column]
    return sums
