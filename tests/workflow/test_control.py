"""Timeouts, callbacks, Ctrl-C, jobs and threads, from Python."""

import itertools
import signal
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score

import metasearch as ms
from metasearch.parallel.workers import Workers, count_jobs
from metasearch.support.warning_filters import silenced

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 40))
y = X[:, :3].sum(axis=1) + rng.normal(size=60)
WORTH = np.sin(np.arange(40.0))


@pytest.fixture(autouse=True)
def usual_ctrl_c():
    """Background jobs start with it ignored."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, earlier) is signal.default_int_handler


class Recorded:
    """An objective's function that keeps its scores, and acts before one of its calls."""

    def __init__(self, at=None, action=None):
        self.scores, self._at, self._action = [], at, action

    def __call__(self, mask):
        if len(self.scores) + 1 == self._at:
            self._at = None
            self._action()
            return -99.0  # What a fit that was broken off might score.
        self.scores.append(mask @ WORTH)
        return self.scores[-1]


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


def swallowed():
    with suppress(KeyboardInterrupt):
        ctrl_c()


def disguised():
    try:
        ctrl_c()
    except KeyboardInterrupt:
        raise RuntimeError("training was aborted") from None


@pytest.mark.parametrize("action", [ctrl_c, swallowed, disguised])
@pytest.mark.parametrize("searcher", [None, "genetic", "forward"])
def test_ctrl_c_keeps_the_best_so_far(searcher, action):
    function = Recorded(12, action)
    with pytest.raises(KeyboardInterrupt) as caught:
        ms.search(ms.Function(function, 40), searcher, budget=500, front=True)
    result = caught.value.result
    assert (result.calls, result.stop_reason) == (11, "interrupted")
    assert result.score == min(function.scores) == result.mask @ WORTH


def test_ctrl_c_before_any_score_or_along_the_front():
    with pytest.raises(KeyboardInterrupt) as caught:
        ms.search(ms.Function(Recorded(1, ctrl_c), 40))
    assert caught.value.result is None
    function = Recorded(25, ctrl_c)
    with pytest.raises(KeyboardInterrupt) as caught:
        ms.search(ms.Function(function, 40), budget=20, front=50)
    assert caught.value.result.score == min(function.scores)


class Interrupted(Ridge):
    fits, at = itertools.count(), 0

    def fit(self, X, y):
        if next(Interrupted.fits) == Interrupted.at:
            disguised()
        return super().fit(X, y)


def test_an_interrupted_selector_is_fitted():
    Interrupted.fits, Interrupted.at = itertools.count(), 11
    selector = ms.SearchSelector(Interrupted(), cv=2)
    with pytest.raises(KeyboardInterrupt) as caught:
        selector.fit(X, y)
    assert caught.value.result is selector.result_
    assert (selector.result_.calls, selector.result_.failed_calls) == (5, 0)
    truth = cross_val_score(Ridge(), selector.transform(X), y, cv=2).mean()
    assert selector.result_.score == pytest.approx(truth)


def test_an_interrupted_regressor_is_chosen_by_the_folds_that_were_done():
    class Late(Ridge):
        def fit(self, X, y):
            if len(X) == 45:  # The second fold
                ctrl_c()
            return super().fit(X, y)

    rows = np.arange(60)
    model = ms.SubsetRegressor(Late(), cv=[(rows[:40], rows[40:]), (rows[15:], rows[:15])])
    with pytest.raises(KeyboardInterrupt) as caught:
        model.fit(X[:, :5], y)
    assert caught.value.result is model and model.held_out_.method.startswith("1 fold")
    assert model.score(X[:, :5], y) > 0.5


def test_a_callback_hears_every_call_and_can_stop():
    heard, function = [], Recorded()

    def callback(now):
        heard.append(now)
        return now.calls == 30 or now.calls  # Only True stops.

    result = ms.search(ms.Function(function, 40), callback=callback, front=True)
    assert [now.calls for now in heard] == list(range(1, 31))
    assert [now.score for now in heard] == np.minimum.accumulate(function.scores).tolist()
    assert (result.stop_reason, result.features) == ("callback", heard[-1].features)


@pytest.mark.parametrize("estimator", [None, Ridge(positive=True)])
def test_watching_changes_no_result(estimator):
    heard, selector = [], ms.SearchSelector(estimator, cv=2, budget=25, max_features=9)
    alone = selector.fit(X, y).result_
    watched = selector.set_params(callback=heard.append, timeout=1e6).fit(X, y).result_
    assert (watched.trace, watched.stop_reason, len(heard)) == (alone.trace, "budget", 25)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("searcher", [None, "genetic", "rfe"])
def test_a_timeout_always_leaves_an_answer(searcher):
    result = ms.search(ms.OLS(X, y), searcher, budget=10**9, timeout=1e-9, max_features=3)
    assert result.stop_reason == "timeout" and result.score == ms.OLS(X, y)(result.mask)


def test_a_timeout_does_not_wait_for_a_whole_batch_on_workers(tmp_path):
    def leaves_a_trace(mask):
        (tmp_path / str(time.time_ns())).touch()
        return mask @ WORTH

    searcher = ms.Genetic(population_size=300)
    result = ms.search(ms.Function(leaves_a_trace, 40), searcher, timeout=1e-9, jobs=2)
    assert result.calls == 1 and len(list(tmp_path.iterdir())) < 20


def test_a_map_that_was_left_does_not_disturb_the_next():
    workers = Workers(10)
    assert next(workers.map(pow, zip(range(9)))) == 1
    assert list(workers.map(divmod, [(3,), (4,)])) == [(3, 1), (2, 2)]


def test_the_selector_starts_where_it_is_told():
    selector = ms.SearchSelector(start=[5, 17], budget=1, max_features=9).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [5, 17]


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"timeout": 0}, "above 0 seconds"),
        ({"timeout": "1h"}, "above 0 seconds"),
        ({"callback": "print"}, "must be a function"),
        ({"jobs": 0}, "-1 for all cores"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(ms.MetasearchError, match=message):
        ms.search(ms.OLS(X, y), **settings)


def test_jobs_count_as_in_joblib_up_to_the_cores(monkeypatch):
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT", raising=False)
    for jobs in -1, -2, -500, 1, 3:
        assert count_jobs(jobs) == joblib.effective_n_jobs(jobs)
    assert count_jobs(500) == max(joblib.cpu_count(), 4)
    assert ms.SearchSelector(n_jobs=-2, budget=3, max_features=3).fit(X, y).result_.calls == 3


def test_threads_leave_the_warnings_filter_as_it_was():
    gappy = np.where(X > 2, np.nan, X)[:, :6]

    def select(seed):
        return ms.SearchSelector(Ridge(positive=seed % 2 == 0), cv=2, budget=4).fit(gappy, y)

    select(0), select(1)
    before, interval = list(warnings.filters), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(select, range(12)))
    finally:
        sys.setswitchinterval(interval)
    assert warnings.filters == before


def test_one_threads_silence_hides_nothing_from_another():
    with warnings.catch_warnings(record=True, action="always") as caught, silenced():
        warnings.warn("hidden", stacklevel=1)
        other = threading.Thread(target=warnings.warn, args=("shown",))
        other.start()
        other.join()
    assert [str(one.message) for one in caught] == ["shown"]


def test_a_start_in_a_series_goes_by_name():
    objective = ms.Function(sum, 3, feature_names=list("abc"))
    start = pd.Series({"c": True, "b": False, "a": False})
    assert ms.search(objective, "anneal", budget=1, start=start).features == ["c"]


def test_groups_of_one_feature_are_warned_of():
    with pytest.warns(match="Groups of one feature have no effect"):
        ms.search(ms.Function(sum, 3), feature_groups=["x0", "x1"])
