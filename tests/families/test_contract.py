"""What every family promises. A new row of the families' table is tested here without more ado."""

import numpy as np
import pandas as pd
import pytest
from helpers.commands import answer, run

from metasearch.families import all_families
from metasearch.families.coefficients import Coefficients
from metasearch.families.target import Target
from metasearch.models import scores
from metasearch.models.folds import EncodedTable, Fold

pytestmark = [
    pytest.mark.parametrize("family", all_families(), ids=lambda family: family.name),
    pytest.mark.filterwarnings("ignore"),
]
N_ROWS = 200


def table(family):
    """The target, two classes or else whole numbers, depends on a and b but not on c."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(N_ROWS, 3)).round(3), columns=list("abc"))
    counts = rng.poisson(np.exp(1 + 0.6 * frame.a - 0.5 * frame.b))
    frame["y"] = (counts > 2).astype(int) if family.has_classes else counts
    if family.needs_event:
        frame["event"] = (rng.random(N_ROWS) < 0.8).astype(int)
    return frame


def all_rows(family):
    """A fold that trains and tests on every row."""
    frame, rows = table(family), np.arange(N_ROWS)
    y = family.encode_target(Target(frame.y, frame.get("event")).checked(N_ROWS))
    return Fold(EncodedTable.of(frame[list("abc")], y, family), rows, rows)


def unpenalised(fold):
    return fold.regression.fit(fold.regression.null_fit(), ridge=1e-12, gain=1e-13)


def by_statsmodels(family):
    X, y = table(family).assign(intercept=1.0)[["intercept", *"abc"]], all_rows(family).table.y
    y = pd.Series(y, name="y", dtype="category" if family.has_classes else float)
    return family.statsmodels_fit(X, y, None, True)


def flags(family):
    table(family).to_csv("table.csv", index=False)
    event = "--event event" if family.needs_event else ""
    return f"table.csv --target y --family {family.name} {event}"


def test_its_regression_has_the_coefficients_of_its_statsmodels_fit(family):
    fold = all_rows(family)
    theirs = np.ravel(by_statsmodels(family).params)[-3:]
    ours = fold.in_table_units(unpenalised(fold), slice(None)).coef[:, 0]
    assert ours == pytest.approx(theirs, rel=1e-5), "check the Regression's `residuals`"


def test_its_aic_is_that_of_its_statsmodels_fit(family, folder):
    found = answer(f"select {flags(family)} --objective aic --min-features 3")
    n_parameters = 4 if family.has_intercept else 3
    expected = 2 * n_parameters - 2 * by_statsmodels(family).llf
    assert found["score"] == pytest.approx(expected, abs=1e-6)


def test_its_loss_is_least_at_the_fit_and_its_scorer_agrees(family):
    fold = all_rows(family)
    best = unpenalised(fold)
    fits = [best, *(Coefficients(best.coef * factor, best.intercept) for factor in (0.8, 1.2))]
    y, weights = fold.table.y, fold.table.weights
    losses = [fold.test_loss(fit) for fit in fits]
    scored = [
        scores.score(family.loss_scorer, family, y, fold.test_predictions(fit), weights)
        for fit in fits
    ]
    assert np.argmin(losses) == 0
    assert np.divide(scored, scored[0]) == pytest.approx(np.divide(losses, losses[0]))


def test_a_distance_is_zero_only_at_the_reference(family):
    fold = all_rows(family)
    best = unpenalised(fold)
    reference = fold.test_predictions(best)
    other = fold.test_predictions(Coefficients(best.coef / 2, best.intercept))
    weights = fold.table.weights
    assert family.distances(reference, reference, weights) == pytest.approx(0)
    assert family.distances(reference, other, weights).min() > 0


def test_its_criterion_is_proven_and_estimated(family, folder):
    proof = answer(f"exhaustive {flags(family)} --jobs 1")
    found = answer(f"select {flags(family)} --test-size 0.25")
    assert proof["proven"] and proof["features"] == found["features"][:2] == ["a", "b"]
    scored = found["held_out"]["scores"][found["held_out"]["metric"]]
    assert scored["selected"] > scored["constant"]


def test_its_model_is_fitted_saved_and_used(family, folder):
    found = answer(f"fit {flags(family)} --cv 3 --out model.json")
    assert {"a", "b"} <= set(found["features"])
    run("predict model.json table.csv --out new.csv")
    assert abs(pd.read_csv("new.csv").prediction.corr(table(family).y, method="spearman")) > 0.5
