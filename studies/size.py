"""Time and peak memory on large tables and in a long search, each in a fresh process (Linux)."""

import multiprocessing
import re
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import arguments, header, row

import metasearch as ms


def megabytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def generated(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    return X, X[:, :10].sum(axis=1) + 2 * rng.normal(size=rows)


def measure(rows, columns, budget, path):
    """Memory is counted from before the table exists, with the code loaded and compiled."""
    from metasearch.io.reading import read_table

    ms.search(ms.OLS(*generated(100, 20)), budget=500)
    before = megabytes("VmRSS")
    Path("/proc/self/clear_refs").write_text("5")
    if not path:
        X, y = generated(rows, columns)
    began = time.perf_counter()
    if path:
        table = read_table(path, target="y")
        X, y = table.frame[table.features], table.frame["y"]
    result = ms.search(ms.OLS(X, y, "ebic"), budget=budget)
    assert result.calls == budget and result.mask[:10].all()
    return time.perf_counter() - began, megabytes("VmHWM") - before


if __name__ == "__main__":
    arguments(__doc__, data=False)
    header("rows", "columns", "from", "calls", "table, MB", "seconds", "peak MB, table included")
    cases = [
        (rows, 100, 5000, kind) for kind in ("memory", "parquet") for rows in (100_000, 1_000_000)
    ]
    cases += [
        (500, 5000, 20_000, "memory"),
        (5000, 5000, 20_000, "memory"),
        (1500, 213, 1_000_000, "memory"),
    ]
    for rows, columns, budget, kind in cases:
        with (
            tempfile.TemporaryDirectory() as folder,
            multiprocessing.get_context("spawn").Pool(1) as pool,
        ):
            path = None if kind == "memory" else f"{folder}/table.parquet"
            if path:
                X, y = generated(rows, columns)
                pd.DataFrame(X).add_prefix("x").assign(y=y).to_parquet(path)
            seconds, peak = pool.apply(measure, (rows, columns, budget, path))
        size = rows * columns * 8 / 2**20
        row(
            f"{rows:,}",
            f"{columns:,}",
            kind,
            f"{budget:,}",
            f"{size:.0f}",
            f"{seconds:.1f}",
            f"{peak:.0f}",
        )
