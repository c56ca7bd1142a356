"""Information criteria of a generalised linear model, in any family but the Gaussian."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from metasearch.data.design_matrix import encode
from metasearch.data.fingerprint import digest
from metasearch.data.inputs import as_table, as_vector, as_weights, names_of, take_rows
from metasearch.data.names import listed
from metasearch.engine.objective import Objective
from metasearch.families import FAMILY_NAMES, all_families
from metasearch.families.arguments import IN_PYTHON, check_arguments, given_arguments
from metasearch.families.target import Target
from metasearch.objectives.absorbing import check_levels
from metasearch.objectives.criteria import diagnostics, penalties
from metasearch.objectives.criteria.likelihood import Likelihood
from metasearch.support.arrays import Flags, Floats
from metasearch.support.errors import MetasearchError, unknown

#: A call then takes a fifth of a millisecond, or less.
_MOST_CHEAP_CELLS = 100_000


class GLM(Objective):
    """An information criterion of a generalised linear model or Cox regression, as an objective.

    BIC, AIC and AICc are those of statsmodels, and lower is better. For a linear regression, use
    `OLS`.

    Parameters
    ----------
    X : DataFrame, array or sparse matrix
        The features. A text or categorical column is one feature, which costs its levels less one.
        A gap in a numeric column gets the column's weighted median.
    y : array of shape (n_rows,)
        The target: classes, counts or times, as `family` says.
    family : {"binomial", "multinomial", "poisson", "cox"}
        For two classes, any number of classes, counts, and times to an event.
    criterion : {"bic", "aic", "aicc", "ebic"}, default="bic"
        Use "ebic" when there are about as many columns as rows, or more. "aicc" is AIC with a
        correction for few rows.
    event : array of shape (n_rows,), optional
        For "cox" only: 1 where the time ended in the event, and 0 where it was censored. Ties
        follow Breslow's rule, and the sample size in BIC and AICc is the number of events.
    freq_weights : array of shape (n_rows,), optional
        How often each row occurred: a weight of 3 is three rows.
    offset : array of shape (n_rows,), optional
        A known term of the linear predictor, whose coefficient is 1. For counts with an exposure,
        such as years at risk, pass its logarithm. Not for "multinomial".
    strata : array of shape (n_rows,), optional
        For "cox" only: rows with the same label, such as a site, share a baseline hazard. A
        feature that is constant in each stratum costs nothing and adds nothing.

    Attributes
    ----------
    name : str
        The regression and the criterion, as in "Poisson BIC".
    feature_names : tuple of str
        A DataFrame's column names, or else "x0", "x1" and so on.
    n_features : int
        The length of a mask.
    direction : str
        "minimize".
    route : str
        How the scores are computed.

    Examples
    --------
    >>> import metasearch as ms
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> round(ms.GLM(X, y, "multinomial")([True, False, False, False]), 2)
    202.11
    """

    direction = "minimize"
    route = "compiled Newton's method"
    _weighs_evidence = True
    _can_bound = True

    def __init__(
        self,
        X: Any,
        y: Any,
        family: str,
        criterion: str = "bic",
        *,
        event: Any = None,
        freq_weights: Any = None,
        offset: Any = None,
        strata: Any = None,
    ) -> None:
        families = {known.name: known for known in all_families() if not known.is_least_squares}
        if family not in families:
            if family in FAMILY_NAMES:
                raise MetasearchError(f"For the {family} family, use OLS in place of GLM.")
            raise unknown("family", family, families)
        if criterion not in penalties.NAMES:
            raise unknown(f"criterion for the {family} family", criterion, penalties.NAMES)
        given = given_arguments(event=event, offset=offset, strata=strata)
        check_arguments(families[family], IN_PYTHON, given)
        X, target, weights, offsets = _rows_with_weight(
            X, Target(y, event, strata), freq_weights, offset
        )
        response = families[family].response(target, weights, offsets)
        self._n_rows = self._count_rows(weights)
        design = encode(X, drop_first=True)
        check_levels(design.starts, response.n_predictors)
        n_columns = design.matrix.shape[1]
        by_rank = response.constant + penalties.size_penalties(
            criterion,
            self._n_rows,
            n_columns,
            response.n_predictors,
            families[family].has_intercept,
            response.n_events,
        )
        self._likelihood = Likelihood(design, weights, families[family], response, by_rank)
        #: Fingerprints hold these only where they apply, so that stored ones stay valid.
        self._adjustments = design.weighted_fills(weights)
        if offset is not None:
            self._adjustments += [offsets]

        matrix = self._likelihood.matrix
        self.name = f"{families[family].regression_name} {penalties.NAMES[criterion]}"
        self.feature_names = names_of(X)
        self._constant = penalties.constant_features(design.starts, np.ptp(matrix, axis=0) > 0)
        self._cheap = matrix.size * response.n_predictors**2 <= _MOST_CHEAP_CELLS
        self._resolution = max(1e-7, 1e-13 * response.scale * len(matrix))
        self._size_limits = 0, penalties.size_cap(self._n_rows, n_columns)

    def _count_rows(self, weights: Floats) -> float:
        return penalties.count_rows(weights)

    def _warm_up(self) -> None:
        self._likelihood.fit(0)
        self._likelihood.fit_on_basis(0)

    def _score(self, subset: int) -> float:
        likelihood = self._likelihood
        deviance, rank = likelihood.fit(subset)
        return float(likelihood.response.scale * deviance + likelihood.by_rank[rank])

    def _regression(self) -> Likelihood:
        return self._likelihood

    def _fingerprint(self) -> str:
        response, design = self._likelihood.response, self._likelihood.design
        table = self.name, self.feature_names, design.starts, design.matrix
        numbers = np.array([response.scale, self._n_rows])
        return digest(
            *table, response.rows, response.y, response.weights, numbers, *self._adjustments
        )

    def _margin(self, parts: Sequence[float]) -> tuple[float, str]:
        return penalties.MARGIN

    def _cautions(self, subset: int) -> list[str]:
        """Warn of separation, and of more dispersion than the family allows."""
        likelihood, family = self._likelihood, self._likelihood.family
        data, to_columns = likelihood.basis(subset)
        loss, coefficients = likelihood.cold_fit(data)
        if family.has_classes and loss < 5e-4:
            return [
                "These features separate the classes perfectly. Check for a leak of the target."
            ]
        notes = []
        if (drift := diagnostics.separation_drift(data, coefficients)) is not None:
            moving = np.abs(drift @ to_columns).max(axis=0)
            columns = likelihood.columns(subset)[moving > 0.01 * moving.max()]
            notes.append(
                f"Separation: {listed(likelihood.design.labels[at] for at in columns)} can predict "
                "some rows exactly, so a coefficient is infinite. The score is the limit that the "
                "fit tends to. Do not trust coefficients or p-values; merge rare levels, or use "
                "`fit`, which shrinks them."
            )
        if family.estimates_dispersion:
            chi_squared = likelihood.response.scale * diagnostics.pearson(data, coefficients)
            notes += family.dispersion_notes(chi_squared / max(self._n_rows - len(coefficients), 1))
        return notes


def _rows_with_weight(
    X: Any, target: Target, weights: Any, offset: Any
) -> tuple[Any, Target, Floats, Floats]:
    """Check the input, and return it without the rows of weight 0. The defaults are 1 and 0."""
    X = as_table(X)
    n_rows = X.shape[0]
    target, weights = target.checked(n_rows), as_weights(weights, n_rows)
    weights = np.ones(n_rows) if weights is None else weights
    offsets = np.zeros(n_rows) if offset is None else _as_offsets(offset, weights > 0)
    if weights.all():
        return X, target, weights, offsets
    rows = np.flatnonzero(weights)
    return take_rows(X, rows), target.take(rows), weights[rows], offsets[rows]


def _as_offsets(offset: Any, counts: Flags) -> Floats:
    """Check the offsets of the rows that count. Another's may be the logarithm of 0."""
    values = np.asanyarray(offset)
    if values.dtype.kind in "mM":
        raise MetasearchError("The offset must be numbers, not times. Convert it.")
    if values.shape == counts.shape:
        values = np.ma.where(counts, values, values[counts.argmax()])
    return as_vector(values, len(counts), "The offset", numeric=True)
