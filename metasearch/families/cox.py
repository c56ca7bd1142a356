"""Cox's regression, for times to an event. The linear predictor is the log of a relative risk.

Once encoded, the target holds the outcomes that `survival.py` describes.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import xlogy

from metasearch.data.inputs import as_vector
from metasearch.data.names import listed, own_spelling
from metasearch.families import survival
from metasearch.families.base import Family, ScoreFunction, TargetScale
from metasearch.families.coefficients import Coefficients
from metasearch.families.poisson import PoissonRegression
from metasearch.families.regression import Regression, safe_exp
from metasearch.families.repeating import repeated_rows
from metasearch.families.response import Response
from metasearch.families.survival import RiskSets
from metasearch.families.target import Target
from metasearch.kernels.glm import losses
from metasearch.kernels.glm.survival import LAST_OF_ITS_TIME, NEW_STRATUM
from metasearch.support.arrays import Flags, Floats, Ints
from metasearch.support.errors import MetasearchError

_YES_AND_NO = {"yes": "no", "y": "n", "true": "false", "t": "f"}


class Cox(Family):
    """Times to an event, some of them censored, under proportional hazards."""

    name = "cox"
    regression_name = "Cox"
    has_intercept = False
    needs_event = True
    takes_positive = True
    rows_are_independent = False
    estimates_dispersion = False
    takes_scoring = False
    loss_scorer = "neg_partial_deviance"
    own_scorers: ClassVar[Mapping[str, ScoreFunction]] = {
        "concordance": survival.concordance,
        "neg_partial_deviance": survival.neg_partial_deviance,
    }

    def encode_target(self, target: Target, positive: str | None = None) -> NDArray:
        events = _events_from_labels(target.event, positive)
        _check_event_count(events.sum())
        return survival.as_outcomes(target.y, events, _stratum_numbers(target.strata))

    def decode_target(self, y: NDArray) -> Target:
        return Target(survival.ranks_of(y), y > 0, survival.strata_of(y))

    def strata(self, y: NDArray) -> Ints | None:
        strata = survival.strata_of(y)
        return strata if np.ptp(strata) else None

    def response(self, target: Target, frequencies: Floats, offsets: Floats) -> Response:
        times = as_vector(target.y, len(frequencies), "The target", numeric=True)
        events = _events_from_numbers(target.event)
        _check_event_count(n_events := float(frequencies @ events))
        outcomes = survival.as_outcomes(times, events, _stratum_numbers(target.strata))
        sets = RiskSets(outcomes, frequencies)
        # Whoever left before their stratum's first event was never at risk.
        rows = np.flatnonzero(sets.was_at_risk)
        rows = rows[np.argsort(-abs(outcomes[rows]), kind="stable")]
        is_last = np.append(np.diff(abs(outcomes[rows])) != 0, True)
        is_new = np.append(False, np.diff(survival.strata_of(outcomes[rows])) != 0)
        return Response.of(
            losses.COX,
            rows,
            events[rows] + LAST_OF_ITS_TIME * is_last + NEW_STRATUM * is_new,
            frequencies[rows],
            constant=2 * xlogy(sets.tied, sets.tied).sum(),
            n_events=n_events,
            offsets=offsets[rows],
            stratum_starts=[0, *np.flatnonzero(is_new)],
        )

    def statsmodels_fit(
        self,
        X: pd.DataFrame,
        y: pd.Series,
        weights: pd.Series | None,
        frequencies: bool,
        offsets: pd.Series | None = None,
    ) -> Any:
        from statsmodels.duration.hazard_regression import PHReg

        if (rows := repeated_rows(len(y), weights)) is None:
            return None
        times, events, strata = self.decode_target(y.to_numpy()[rows])
        return PHReg(
            pd.Series(times, name=y.name),
            X.iloc[rows, 1:].reset_index(drop=True),
            events.astype(int),
            strata=strata if strata.any() else None,
            offset=None if offsets is None else offsets.to_numpy()[rows],
            ties="breslow",
        ).fit()

    def regression(
        self, X: Floats, Y: Floats, shares: Floats, offsets: Floats
    ) -> tuple[Regression, TargetScale]:
        """Centre the offsets, so that a risk is still relative to the average row's."""
        events, sets, centre = (Y > 0).astype(float), RiskSets(Y[:, 0], shares), shares @ offsets
        regression = CoxRegression(X, events, shares, sets, offsets=offsets - centre)
        return regression, TargetScale(origin=-centre)

    def predict(self, linear: Floats) -> Floats:
        return safe_exp(linear[:, 0])

    def mean_loss(self, linear: Floats, Y: Floats, weights: Floats) -> float:
        return RiskSets(Y[:, 0], weights / weights.sum()).deviance(self.predict(linear))

    def distances(self, reference: Floats, predictions: Floats, weights: Floats) -> Floats:
        ratios = np.log(predictions / reference)
        return (ratios - np.average(ratios, weights=weights)) ** 2

    def loss_with_charge(self, loss: float, share: float, negligible: float) -> float:
        """Add the share, since the deviance per event is a logarithm already."""
        return float(loss + share)

    def reported_scorers(self, n_classes: int) -> tuple[str, ...]:
        return "concordance", "neg_partial_deviance"

    def perfect_predictions(self, y: NDArray, n_classes: int) -> Floats:
        """Return 1 for every row: without features, all have the average risk."""
        return np.ones(len(y))

    def describe_target(self, y: NDArray) -> str:
        return f"times, of which {np.count_nonzero(y > 0):,} of {len(y):,} end in an event"

    def prediction_name(self, target: str) -> str:
        return "the event's relative risk"

    def predictor_names(self, target: str, classes: NDArray | None) -> list[str]:
        return ["log of the relative risk"]


def _stratum_numbers(strata: NDArray | None) -> Ints | int:
    if strata is None:
        return 0
    numbers, labels = pd.factorize(strata)
    if len(labels) == len(numbers):
        raise MetasearchError(
            "Every row is a stratum of its own, so no two rows can be compared. The strata must "
            "be groups of rows, such as sites."
        )
    return numbers


def _check_event_count(count: float) -> None:
    if count < 2:
        raise MetasearchError(
            f"A Cox model needs at least 2 events, and there are {count:g}. Check the event column "
            "(--event)."
        )


def _events_from_numbers(values: NDArray) -> Flags:
    if values.dtype.kind not in "biufO" or not np.isin(values, (0, 1)).all():
        raise MetasearchError(
            "The event must be 1 where the time ended in it and 0 where it was censored. On the "
            "command line, --positive names any other value that means an event."
        )
    return values.astype(bool)


def _events_from_labels(values: NDArray, positive: str | None) -> Flags:
    """Read 1 and 0, yes and no, or true and false; or else `positive` and anything else."""
    labels = np.unique(values)
    names = [f"{label:g}" if isinstance(label, float) else str(label) for label in labels]
    if positive is None and len(names) == 2:
        for yes, no in (names, names[::-1]):
            if _YES_AND_NO.get(yes.lower()) == no.lower():
                positive = yes
    if positive is not None:
        return values == labels[names.index(own_spelling(positive, names, "event"))]
    try:
        return _events_from_numbers(values)
    except MetasearchError as error:
        raise MetasearchError(f"{error} The column holds {listed(names)}.") from None


@dataclass(frozen=True)
class CoxRegression(Regression):
    """A regression by partial likelihood. `Y` is 1 for an event.

    The intercept is 0, so a risk is relative to that of the average row.
    """

    sets: RiskSets

    def mean(self, linear: Floats) -> Floats:
        return safe_exp(linear) * self.sets.baseline_hazards(safe_exp(linear[:, 0]))[:, None]

    def curvature(self, mean: Floats) -> Floats:
        return mean

    def loss(self, linear: Floats, Y: Floats) -> float:
        return self.sets.deviance(safe_exp(linear[:, 0])) / 2

    def null_intercept(self) -> Floats:
        return np.zeros(1)

    def projection_onto(self, linear: Floats, columns: Any) -> Regression:
        """Hold the baseline hazard fixed, which makes the projection a Poisson regression."""
        hazards = self.sets.baseline_hazards(safe_exp(linear + self.offsets)[:, 0])
        exposures = self.shares * hazards * safe_exp(self.offsets)[:, 0]
        return PoissonRegression(self.X[:, columns], safe_exp(linear), exposures + 1e-100)

    def noise(self, held_out_loss: float) -> float:
        """Count 1 for each event, since the partial deviance holds an arbitrary constant."""
        return float(self.shares @ self.Y[:, 0])

    def fit(
        self, start: Coefficients, lasso: float = 0.0, ridge: float = 0.0, gain: float = 1e-5
    ) -> Coefficients:
        return super().fit(start, lasso, ridge, gain) if len(self.sets.tied) else start

    def _hessian(self, used: Any, weights: Floats, linear: Floats) -> tuple[Floats, Floats]:
        X, risks = self.X[:, used], self.shares[:, None] * safe_exp(linear)
        means = self.sets.sums(risks * X) / self.sets.sums(risks) * np.sqrt(self.sets.tied)[:, None]
        block = X * np.sqrt(weights)[:, None]
        return block.T @ block - means.T @ means, np.zeros(X.shape[1])
