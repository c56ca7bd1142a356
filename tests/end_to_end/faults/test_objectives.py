"""Objectives and workers that fail."""

import pickle
import sys
import threading

import pytest
from helpers.studies import PAUSED_AFTER, TRIALS, answer, puzzle

import metasearch as ms
from metasearch.parallel.pool import SharedObject
from metasearch.workflow.problem.from_objective import make_problem


@pytest.mark.parametrize(
    ("fault", "settings", "cause"),
    [
        ("raise", {}, "ZeroDivisionError: no luck"),
        ("raise", {"jobs": 2}, "ZeroDivisionError: no luck"),
        ("hang", {"call_timeout": 3}, "took more than 3 s on the subset"),
        ("hang", {"call_timeout": 3, "jobs": 2}, "took more than 3 s on the subset"),
        ("crash", {"jobs": 2}, "A worker died"),
    ],
)
def test_the_cause_is_named_and_the_study_resumes(site, undisturbed, fault, settings, cause):
    child = site.paused(puzzle(**settings))
    (site / fault).touch()
    site.go_on()
    child.refuses(cause)
    assert PAUSED_AFTER < len(site.study().trials) < TRIALS
    (site / fault).unlink()
    site.start(puzzle()).ends()
    assert answer(site.study()) == undisturbed["puzzle"]


def test_an_objective_that_exits_is_a_failure():
    with pytest.raises(ms.MetasearchError, match=r"objective failed .* SystemExit"):
        ms.search(ms.Function(lambda mask: sys.exit(0), n_features=5), budget=5)


def test_an_objective_that_cannot_travel_is_explained():
    lock = threading.Lock()
    with pytest.raises(ms.MetasearchError, match="cannot be sent to other processes"):
        ms.search(ms.Function(lambda mask: lock.locked(), n_features=5), budget=5, jobs=2)


class _NeedsMissingModule:
    def __reduce__(self):
        return __import__, ("no_such_module",)


def test_an_objective_that_a_worker_cannot_load_is_explained():
    with pytest.raises(ms.MetasearchError, match=r"cannot load the objective .*no_such_module"):
        SharedObject(_NeedsMissingModule()).run_task(print, ())


@pytest.mark.parametrize("same_machine", [True, False])
def test_only_workers_on_this_machine_use_the_cache(tmp_path, same_machine):
    scorer = make_problem(
        ms.Function(sum, n_features=5, name="count"), tmp_path / "scores.db"
    ).scorer
    if not same_machine:
        scorer._host += "-elsewhere"
    assert pickle.loads(pickle.dumps(scorer)).score(0b101) == 2
    assert (tmp_path / "scores.db").exists() == same_machine
