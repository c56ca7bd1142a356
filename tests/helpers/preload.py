"""Imported once by the process that the tests' commands are forked from."""

import importlib
import tempfile
from contextlib import suppress

import numpy as np

import metasearch as ms

for name in "cli", "tuning.tables", "report.study.text", "report.study.page", "parallel.cluster":
    with suppress(ImportError):
        importlib.import_module(f"metasearch.{name}")

with tempfile.TemporaryDirectory() as folder:
    table = np.random.default_rng(0).normal(size=(40, 13))
    ms.tune(ms.OLS(table[:, 1:], table[:, 0]), budget=10, trials=2, storage=f"{folder}/warm.db")
