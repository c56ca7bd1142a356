"""The Poisson and Cox regressions, against statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from helpers.tables import patients

from metasearch.families import family_named, survival
from metasearch.models.folds import EncodedTable, Fold


@pytest.mark.parametrize("family", ["poisson", "cox"])
def test_without_a_penalty_the_regressions_are_those_of_statsmodels(family):
    frame, weights = patients(120)[0], np.resize([1, 2, 3], 120)
    X, repeated = frame[["age", "dose"]], frame.loc[frame.index.repeat(weights)]
    outcomes = survival.as_outcomes(frame.days, frame.died == "dead")
    y = frame.visits if family == "poisson" else outcomes
    fold = Fold(
        EncodedTable.of(X, y, family_named(family), weights), np.arange(120), np.arange(120)
    )
    line = fold.regression.fit(fold.regression.null_fit(), ridge=1e-12, gain=1e-13)
    if family == "poisson":
        truth = sm.GLM(repeated.visits, sm.add_constant(repeated[X.columns]), sm.families.Poisson())
        deviance = truth.fit().deviance
    else:
        truth = sm.PHReg(repeated.days, repeated[X.columns], 1 * (repeated.died == "dead"))
        tied = repeated.days[repeated.died == "dead"].value_counts()
        deviance = -2 * (truth.fit().llf + tied @ np.log(tied))
    coef = fold.in_table_units(line, slice(None)).coef[:, 0]
    assert coef == pytest.approx(np.asarray(truth.fit().params)[-2:], rel=1e-6)
    assert fold.test_loss(line) * len(repeated) == pytest.approx(deviance)
