"""Imported once by the process that the tests' commands are forked from.

It does here, once, the imports and first calls that each command would otherwise wait for.
"""

import gc
import importlib
import tempfile
from contextlib import suppress

import numpy as np

import metasearch as ms
from metasearch.io.options import ReadOptions
from metasearch.io.reading import read_table

_SLOW_TO_IMPORT = """
    cli estimators fitting.dataset_fit learners.named_models parallel.cluster
    report.study.dashboard_app report.study.page report.study.text selector tuning.tables
"""
for name in (
    *(f"metasearch.{name}" for name in _SLOW_TO_IMPORT.split()),
    "psycopg",
    "helpers.studies",
):
    with suppress(ImportError):
        importlib.import_module(name)

with tempfile.TemporaryDirectory() as folder:
    X = np.random.default_rng(0).normal(size=(40, 13))
    np.savetxt(f"{folder}/warm.csv", X[:, :2], delimiter=",", header="x,y", comments="")
    read_table(f"{folder}/warm.csv", target="y", options=ReadOptions())
    ms.tune(ms.OLS(X[:, 1:], X.sum(axis=1)), budget=10, trials=2, storage=f"{folder}/warm.db")

gc.set_threshold(50_000)
gc.freeze()  # A child's first collection would otherwise copy every page of its parent.
