"""Where the package leans on more than a library's documented behaviour."""

import random
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from deap import tools
from numba import njit
from sklearn.datasets import make_classification
from sklearn.svm import LinearSVC

import metasearch.kernels
from metasearch.kernels import intrinsics
from metasearch.kernels.compiling import in_place
from metasearch.objectives.cv import inspection
from metasearch.parallel.local import ProcessPool
from metasearch.searchers.deap_operators import drawing_from, tournaments

_INNER = """
from metasearch.kernels.compiling import kernel
@kernel
def inner():
    return {}
"""
_OUTER = """
from metasearch.kernels.compiling import kernel
from metasearch.kernels.inner import inner
@kernel
def outer():
    return inner()
"""
_CALL = """
import metasearch.kernels
metasearch.kernels.__path__.append(".")
from metasearch.kernels.allowance import ALLOWANCE
from metasearch.kernels.outer import outer
ALLOWANCE.end()
print(outer(), sum(outer.compiled.stats.cache_hits.values()))
"""


@pytest.fixture
def call_outer(tmp_path, monkeypatch):
    """Gives the kernel's answer, and whether it came from numba's cache."""
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    (tmp_path / "outer.py").write_text(_OUTER)

    def call(answer):
        (tmp_path / "inner.py").write_text(_INNER.format(answer))
        printed = subprocess.check_output([sys.executable, "-c", _CALL], cwd=tmp_path)
        return tuple(map(int, printed.split()))

    return call


def test_an_upgrade_of_an_imported_kernel_is_not_hidden_by_numbas_cache(call_outer):
    assert [call_outer(answer) for answer in (1, 1, 2)] == [(1, 0), (1, 1), (2, 0)]


def test_kernels_run_where_no_cache_can_be_written(call_outer, tmp_path, monkeypatch):
    (tmp_path / "__pycache__").touch()  # A file in the way stops root too.
    for name in "HOME", "XDG_CACHE_HOME":
        monkeypatch.setenv(name, str(tmp_path / "__pycache__" / "home"))
    assert call_outer(3) == (3, 0)


def test_numba_refuses_to_allocate_in_a_kernel_that_counts_no_references():
    with pytest.raises(Exception, match="NRT"):
        njit(**in_place(len)._options)(lambda: np.zeros(3).sum())()


def test_kernels_import_each_other_in_the_way_that_the_cache_tracks():
    for module in Path(metasearch.kernels.__file__).parent.rglob("*.py"):
        lines = module.read_text().splitlines()
        imports = [x for x in lines if x.lstrip().startswith(("from metasearch", "from ."))]
        for line in imports:
            assert line.startswith("from metasearch.kernels.")
            assert not find_spec(line.split()[1]).submodule_search_locations, line


@pytest.mark.parametrize(
    ("eliminate", "height"),
    [(intrinsics.eliminate_from_row, 1), (intrinsics.eliminate_from_panel, intrinsics.LANES)],
)
@pytest.mark.parametrize("first", [2, intrinsics.LANES])
def test_numbas_code_generator_builds_our_loop_over_an_array(eliminate, height, first):
    row = lane = intrinsics.LANES
    block = np.random.default_rng(0).normal(size=(2 * row + 1, 2 * lane))
    expected, inverses = block.copy(), block[-1, first:row, None]
    factors = block[first:row, row : row + height].T
    expected[row : row + height, lane:] -= factors @ (inverses * block[first:row, lane:])
    njit(lambda values, at: eliminate(values, row, lane, first, at))(block, block[:-1].size)
    assert block == pytest.approx(expected)


@pytest.mark.parametrize("operator", [tools.cxOnePoint, tools.cxTwoPoint, tools.selTournament])
def test_deaps_operators_draw_from_our_generator_as_from_the_global_one(operator):
    def arguments():
        if operator is tools.selTournament:
            return list(range(50)), 9, 3, "real"
        return list(range(50)), list(range(50, 100))

    random.seed(5)
    theirs, state = operator(*arguments()), random.getstate()
    assert drawing_from(random.Random(5), operator)(*arguments()) == theirs
    assert random.getstate() == state


@pytest.mark.parametrize("size", [1, 2, 16, 20, 31, 300])
def test_our_quick_draws_give_deaps_own_tournaments(size):
    population = [complex(k % 7, k) for k in range(size)]
    random.seed(size)
    theirs, state = tools.selTournament(population, 40, 3, "real"), random.getstate()
    rng = random.Random(size)
    assert tournaments(rng, size)(population, 40, 3, "real") == theirs
    assert rng.getstate() == state


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_loky_stops_quietly_with_tasks_waiting(capfd):
    pool = ProcessPool(60, 2)
    waiting = [pool.submit(0, time.sleep) for _ in range(30)]
    pool.shutdown()
    assert all(task.done() for task in waiting) and "Traceback" not in capfd.readouterr().err


@pytest.mark.filterwarnings("ignore")
def test_the_models_that_are_said_to_have_coefficients_do():
    X, y = make_classification(40, 5, random_state=0)
    assert LinearSVC in inspection._WITH_COEFFICIENTS
    for kind in inspection._WITH_COEFFICIENTS:
        target = 1 + (y[:, None] if kind.__name__.startswith("MultiTask") else y)
        assert inspection.importances(kind().fit(X, target), X).shape == (5,)
