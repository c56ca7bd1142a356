"""Interpreted kernels give the very bits of compiled ones, and spare a small job the compiler."""

import importlib
import itertools
import json
import math
import os
import pkgutil
import re
import subprocess
import sys
import time
from fractions import Fraction
from functools import partial

import numba
import numpy as np
import pytest
from helpers.commands import answer, run
from helpers.cv_oracle import FOLDS, TABLES, masks, table
from helpers.exact_oracle import awkward_problem
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier

import metasearch as ms
import metasearch.kernels
from metasearch.engine.bits import from_flags
from metasearch.kernels.allowance import ALLOWANCE
from metasearch.kernels.compiling import Kernel, always_compiled, kernel
from metasearch.kernels.fused import fused_multiply_add
from metasearch.kernels.glm import likelihood
from metasearch.kernels.glm.survival import running_sums

pytestmark = pytest.mark.filterwarnings("ignore")
TIMES = int(os.environ.get("METASEARCH_SEEDS", 1))
MODULES = pkgutil.walk_packages(metasearch.kernels.__path__, "metasearch.kernels.")
KERNELS = {
    value
    for module in MODULES
    for value in vars(importlib.import_module(module.name)).values()
    if isinstance(value, Kernel)
}


@pytest.fixture
def both_ways(monkeypatch):
    """Does a job by compiled kernels and by interpreted ones, and gives both answers as text."""

    def do(job):
        compiled = repr(job())
        with monkeypatch.context() as patch:
            patch.setattr(ALLOWANCE, "seconds_left", math.inf)
            for one in KERNELS:
                patch.setattr(one, "_run", one.interpret)
            return compiled, repr(job())

    return do


@pytest.mark.parametrize("seed", range(12 * TIMES))
def test_searches_and_proofs_of_criteria_are_the_same_to_the_bit(seed, both_ways):
    def job():
        objective, constraints = awkward_problem(seed)
        try:
            found = ms.search(objective, budget=15, top=15, **constraints)
            best = ms.exhaustive(objective, by_size=seed % 2, effort=1e-4, **constraints)
        except ms.MetasearchError as error:
            return str(error)
        return found.top, found.notes, best, best.by_size, best.bound, best.nodes

    compiled, interpreted = both_ways(job)
    assert untimed(compiled) == untimed(interpreted)


@pytest.mark.parametrize("n_columns", [1, 2, 3])
def test_a_proof_among_very_few_columns_is_the_same(n_columns, both_ways):
    X = np.random.default_rng(0).normal(size=(30, n_columns + 1))
    objective = ms.OLS(X[:, 1:], X.sum(axis=1))
    compiled, interpreted = both_ways(lambda: ms.exhaustive(objective).score)
    assert compiled == interpreted


def untimed(text):
    return re.sub(r"seconds=[\d.e-]+", "", text)


@pytest.mark.parametrize("kind", ["duplicates", "units"])
@pytest.mark.parametrize(
    ("model", "n_classes", "scoring"),
    [
        (LinearRegression(), 0, "r2"),
        (LinearRegression(), 0, "neg_mean_absolute_percentage_error"),
        (RidgeClassifier(), 2, "average_precision"),
        (LinearDiscriminantAnalysis(), 3, "neg_log_loss"),
        (LinearDiscriminantAnalysis(), 3, "f1_macro"),
        (LinearDiscriminantAnalysis(), 2, "matthews_corrcoef"),
        (LogisticRegression(max_iter=9), 2, "neg_log_loss"),
        (LogisticRegression(max_iter=9), 3, "neg_brier_score"),
    ],
    ids=str,
)
def test_cross_validation_is_the_same_to_the_bit(model, n_classes, scoring, kind, both_ways):
    def job():
        shortcut = ms.CrossValidated(
            model, *table(n_classes, TABLES[kind]), FOLDS, scoring
        )._shortcut
        subsets = list(map(from_flags, masks(7, count=2)))
        importances = [
            one for _, one in shortcut.importances_by_fold(subsets[-1]) if one is not None
        ]
        return list(map(shortcut.score_folds, subsets)), np.array(importances).tolist()

    compiled, interpreted = both_ways(job)
    assert compiled == interpreted


def test_wide_subsets_and_the_projection_are_the_same_to_the_bit(both_ways):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 45))
    y = X[:, :20].sum(axis=1) + 3 * rng.normal(size=900)

    def job():
        objectives = ms.OLS(X, y), ms.Logistic(X, y > 0), ms.Projection(X[:, :12], y)
        scores = [one([True] * one.n_features) for one in objectives]
        forward = ms.search(objectives[0], "forward", budget=500)
        return scores, objectives[0]._ranking(2**40 - 1)[1].tolist(), forward.trace

    compiled, interpreted = both_ways(job)
    assert compiled == interpreted


@pytest.mark.parametrize("n_nested", [0, 7, 60])
def test_a_call_goes_on_compiled_when_the_time_ends_inside_it(n_nested, monkeypatch):
    X = np.random.default_rng(0).normal(size=(100, 6))
    objective = ms.Logistic(X[:, 1:], X[:, 0] + X[:, 1] > 0)
    expected, turns = objective([True] * 5), itertools.count()
    monkeypatch.setattr(likelihood.fit, "_run", likelihood.fit.interpret)
    monkeypatch.setattr(ALLOWANCE, "spend", lambda: next(turns) < n_nested)
    assert objective([True] * 5) == expected and next(turns) > n_nested


def test_the_fused_product_is_rounded_once():
    rng, tiny = np.random.default_rng(0), 2.0**-52
    a, b = rng.normal(size=(2, 3000))
    c = np.concatenate(
        [rng.normal(size=1000) * 1e4, -(a * b)[1000:2000], rng.normal(size=1000) / 1e4]
    )
    # The rounded product makes a tie that the exact one does not.
    a[:4], b[:4] = 1 + tiny, np.array([1, 1, -1, -1]) * (1 - tiny)
    c[:4] = 2.0**53 + np.array([2, 4, 2, 4])
    exact = [
        float(Fraction(x) * Fraction(y) + Fraction(z)) for x, y, z in zip(a, b, c, strict=True)
    ]
    assert fused_multiply_add(a, b, c).tolist() == exact
    assert fused_multiply_add(*np.array([2.0, 3.0, np.inf])) == np.inf
    assert [fused_multiply_add(*three) for three in zip(a[:9], b, c, strict=False)] == exact[:9]


@pytest.mark.parametrize(
    "line",
    [
        "select shops.csv --target sales --top 3",
        "exhaustive shops.csv --target sales --by-size",
        "exhaustive classes.csv --target y --objective bic",
        "select classes.csv --target y",
    ],
)
def test_a_first_small_job_never_starts_numba_and_gives_the_usual_answer(line, folder):
    X, y = table(2, TABLES["duplicates"])
    X.assign(y=y).to_csv("classes.csv", index=False)
    program = (
        "import math, runpy, sys; from metasearch.kernels.allowance import ALLOWANCE; "
        "ALLOWANCE.seconds_left = math.inf; sys.modules['numba'] = None; "
        "runpy.run_module('metasearch', run_name='__main__')"
    )
    command = [sys.executable, "-c", program, *line.split(), "--json"]
    printed = subprocess.check_output(command, env=os.environ | {"NUMBA_CACHE_DIR": str(folder)})
    assert json.loads(printed) | {"seconds": 0} == answer(line) | {"seconds": 0}


@pytest.fixture
def uncached(tmp_path, monkeypatch):
    """Makes a kernel in an empty cache, with time left to interpret it. Counts announcements."""
    (tmp_path / "trial.py").write_text("def first(values):\n    return values[0]\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "trial", raising=False)
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(ALLOWANCE, "seconds_left", 100.0)
    announced = []
    monkeypatch.setattr(ALLOWANCE, "on_compiling", lambda: announced.append(1))
    return importlib.import_module("trial").first, announced


def test_a_kernel_is_interpreted_until_the_time_is_spent_and_then_found_in_the_cache(uncached):
    function, announced = uncached
    first = kernel(function)
    assert type(first(np.ones(3))) is float and ALLOWANCE.seconds_left < 100
    assert not first.compiled.signatures and not announced
    ALLOWANCE.end()
    assert first(np.ones(3)) == 1 and first.compiled.signatures and announced == [1]
    ALLOWANCE.seconds_left, later = 100.0, kernel(function)
    assert later(np.ones(3)) == 1 and later.compiled.stats.cache_hits
    assert ALLOWANCE.seconds_left == 100
    other_types = kernel(function)
    assert other_types(np.ones(3, int)) == 1 and not other_types.compiled.signatures


@pytest.mark.parametrize(("make", "size"), [(kernel, 2_000_000), (always_compiled, 1)])
def test_what_would_be_slow_to_interpret_is_compiled_at_once(make, size, uncached):
    first = make(uncached[0])
    assert first(np.ones(size)) == 1 and first.compiled.signatures


def test_an_enumeration_is_not_refused_for_the_slowness_of_interpreting(monkeypatch):
    def score(mask):
        if ALLOWANCE.seconds_left > 0:
            with ALLOWANCE.spending():
                time.sleep(0.05)
        return mask.sum()

    monkeypatch.setattr(ALLOWANCE, "seconds_left", 6.0)
    assert ms.exhaustive(ms.Function(score, 10), max_hours=20 / 3600).proven


@pytest.mark.parametrize(
    ("searcher", "budget", "interpreted"),
    [
        (ms.HillClimb(p_mutate=0.3), 500, 500),
        (ms.HillClimb(p_mutate=0.3), 1000, 50),
        ("forward", 10_000, 79),
    ],
)
def test_a_search_that_would_outlast_the_time_compiles_early(
    searcher, budget, interpreted, monkeypatch
):
    calls = set()

    def score(mask):
        if ALLOWANCE.seconds_left > 0:
            ALLOWANCE.seconds_left -= 0.01
            calls.add(mask.tobytes())
        return mask.sum()

    monkeypatch.setattr(ALLOWANCE, "seconds_left", 6.0)
    ms.search(ms.Function(score, 40), searcher, budget=budget)
    assert len(calls) == interpreted


def test_the_compile_command_reaches_every_kernel(folder, monkeypatch):
    reached = set()

    def note(one, usual, *arguments):
        reached.add(one)
        return usual(*arguments)

    for one in KERNELS:
        monkeypatch.setattr(one, "_run", partial(note, one, one.compiled))
    assert "Every kernel is compiled" in run("compile").stdout
    waiting = list(reached)
    while waiting:
        function = waiting.pop()._function
        called = {
            function.__globals__.get(name)
            for name in function.__code__.co_names
            if isinstance(function.__globals__.get(name), Kernel)
        }
        waiting += called - reached
        reached |= called
    assert [one._function.__name__ for one in KERNELS - reached] == []


def test_the_compile_command_refuses_if_its_work_would_be_lost(folder, monkeypatch):
    monkeypatch.setattr(running_sums, "compiled", numba.njit(running_sums._function))
    assert "NUMBA_CACHE_DIR" in run("compile", code=2).stderr
