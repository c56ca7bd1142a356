"""The rows that judge a model have no part in making it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers.commands import answer
from sklearn.metrics import log_loss, r2_score
from sklearn.model_selection import KFold

import metasearch as ms

pytestmark = pytest.mark.usefixtures("folder")
SEED, N_ROWS = 3, 90
FIT = f"fit table.csv --target y --out model.json --cv 2 --seed {SEED}"


def noisy():
    """Three of eight columns matter, under enough noise for every row to move the model."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(N_ROWS, 8)), columns=list("abcdefgh"))
    return frame.assign(y=frame.a - frame.b + frame.c / 2 + rng.normal(size=N_ROWS)).round(3)


def fitted(frame, flags=""):
    """The held-out estimate, and the saved model."""
    frame.to_csv("table.csv", index=False)
    return answer(f"{FIT} {flags}")["held_out"], ms.load_model("model.json")


def drawn_aside():
    """The rows that the seed draws for `--test-size 0.3`, which no output lists."""
    return np.random.default_rng(SEED).permutation(N_ROWS)[: round(0.3 * N_ROWS)]


@pytest.mark.parametrize("column", ["y", "a"])
def test_the_rows_set_aside_leave_no_trace_in_the_saved_model(column):
    frame = noisy()
    before, model = fitted(frame, "--test-size 0.3")
    saved = Path("model.json").read_text()
    frame.loc[drawn_aside(), column] += 10
    after, _ = fitted(frame, "--test-size 0.3")
    assert "a" in model.features and after["selected"] < before["selected"]
    assert Path("model.json").read_text() == saved


def test_the_score_is_that_of_the_saved_model_on_the_rows_set_aside():
    frame = noisy()
    estimate, model = fitted(frame, "--test-size 0.3")
    aside = frame.loc[drawn_aside()]
    assert estimate["selected"] == pytest.approx(r2_score(aside.y, model.predict(aside)))


def test_the_latest_rows_are_set_aside_and_score_a_classifier_of_the_earlier_ones():
    frame = noisy().assign(day=range(N_ROWS))
    frame["y"] = np.where(frame.y > 0, "up", "down")
    earlier, latest = frame[:63], frame[63:]
    estimate, model = fitted(frame, "--time-by day --test-size 0.3")
    chances = model.predict_proba(latest)
    assert estimate["selected"] == pytest.approx(-log_loss(latest.y, chances))
    assert chances == pytest.approx(fitted(earlier, "--time-by day")[1].predict_proba(latest))


def test_outer_folds_score_each_row_by_a_whole_fit_that_never_saw_it():
    frame, predictions = noisy(), np.empty(N_ROWS)
    for train, test in KFold(3, shuffle=True, random_state=SEED).split(frame):
        predictions[test] = fitted(frame.loc[train])[1].predict(frame.loc[test])
    estimate, _ = fitted(frame, "--outer-folds 3")
    assert estimate["selected"] == pytest.approx(r2_score(frame.y, predictions))


def test_outer_folds_leave_the_saved_model_that_of_all_rows():
    frame = noisy()
    plain, nested = (fitted(frame, flags)[1] for flags in ("", "--outer-folds 2"))
    assert nested.predict(frame) == pytest.approx(plain.predict(frame))
