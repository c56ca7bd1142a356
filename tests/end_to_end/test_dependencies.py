"""pyproject.toml declares what the package imports."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import numpy as np
import pytest

import metasearch as ms

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
REQUIRED, EXTRA = PROJECT["dependencies"], PROJECT["optional-dependencies"]["cluster"]
#: The only file that may import each library that a plain installation lacks.
OPTIONAL = {"distributed": {"parallel/cluster.py"}, "lightgbm": {"learners/named_models.py"}}
#: The libraries whose private parts docs/architecture.md lists.
BOUNDED = {
    "deap",
    "distributed",
    "joblib",
    "numba",
    "openpyxl",
    "optuna",
    "optuna-dashboard",
    "pandas",
}


def name_of(requirement):
    return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")


def imports():
    """Yields each file with the dotted name of each thing that it imports from a library."""
    for file in (source := ROOT / "metasearch").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for name in (start + alias.name for alias in node.names):
                    if name.partition(".")[0] not in {"metasearch", *sys.stdlib_module_names}:
                        yield file.relative_to(source).as_posix(), name


def test_every_imported_library_is_required_or_known_to_be_optional():
    required, providers = set(map(name_of, REQUIRED)), packages_distributions()
    undeclared = {}
    for file, name in imports():
        package = name.partition(".")[0]
        if required.isdisjoint(map(name_of, providers.get(package, []))):
            undeclared.setdefault(package, set()).add(file)
    assert undeclared == OPTIONAL


def test_nothing_with_a_private_name_is_imported():
    assert [(file, name) for file, name in imports() if "._" in name] == []


def test_numbas_internals_are_imported_in_one_place():
    inner = [
        (file, name) for file, name in imports() if name.startswith(("numba.core", "llvmlite"))
    ]
    documented = "numba.core.event."
    assert {file for file, name in inner if documented not in name} == {"kernels/intrinsics.py"}
    assert {file for file, name in inner if documented in name} == {"kernels/cache.py"}


def test_each_requirement_starts_with_the_lower_bound_that_nox_pins():
    form = r"[\w\[\]-]+>=[\d.]+(,<[\d.]+)?"
    assert [one for one in REQUIRED + EXTRA if not re.fullmatch(form, one)] == []


def test_libraries_whose_private_parts_are_used_have_an_upper_bound():
    assert {name_of(one) for one in REQUIRED + EXTRA if "<" in one} == BOUNDED


def _tune(**settings):
    ms.tune(ms.Function(sum, 8), budget=5, trials=1, **settings)


def _fit(model):
    X = np.random.default_rng(0).normal(size=(40, 3))
    ms.SubsetRegressor(model).fit(X, X[:, 0])


@pytest.mark.parametrize(
    ("library", "use", "advice"),
    [
        ("distributed", lambda: _tune(scheduler=object()), "`cluster` extra"),
        ("psycopg", lambda: _tune(storage=f"postgresql:///a?host={Path.cwd()}"), "`cluster` extra"),
        ("lightgbm", lambda: _fit("lightgbm"), "pip install lightgbm"),
    ],
)
def test_a_missing_optional_library_is_explained(monkeypatch, tmp_path, library, use, advice):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, "metasearch.parallel.cluster", raising=False)
    with pytest.raises(ms.MetasearchError, match=advice):
        use()
