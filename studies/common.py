"""What the scripts share: their arguments, the public tables, timing, and Markdown output."""

import argparse
import json
import time
import warnings
from pathlib import Path
from statistics import median

import pandas as pd

from metasearch.kernels.allowance import ALLOWANCE

#: Seeds from here on were used for no tuning and no experiment.
FRESH = 70_000


def arguments(description, parts=(), data=True, **options):
    warnings.simplefilter("ignore")
    ALLOWANCE.end()  # These are long jobs, and first_run.py measures short ones.
    parser = argparse.ArgumentParser(description=description)
    if parts:
        parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(parts)}; all by default")
    if data:
        parser.add_argument("--data", type=Path, required=True, help="folder of the public tables")
    for name, default in options.items():
        parser.add_argument("--" + name.replace("_", "-"), type=type(default), default=default)
    given = parser.parse_args()
    if parts:
        given.parts = given.parts or list(parts)
    return given


def table(folder, name):
    """Features and target; the target is the last column."""
    if not (path := folder / f"{name}.csv").exists():
        raise SystemExit(f"{path} is missing. Run: python studies/fetch_tables.py {folder} {name}")
    frame = pd.read_csv(path)
    return frame.iloc[:, :-1].astype(float), frame.iloc[:, -1].to_numpy()


def optima(folder):
    return json.loads((folder / "optima.json").read_text())


def timed(work, repeats=1):
    """The median seconds, and the last answer."""
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        answer = work()
        seconds.append(time.perf_counter() - began)
    return median(seconds), answer


def in_turns(rounds, theirs, ours, our_repeats=1):
    """`timed` for two sides that take turns, so that a drifting machine slows both alike."""
    turns = [(timed(theirs), timed(ours, our_repeats)) for _ in range(rounds)]
    sides = zip(*turns, strict=True)
    return [(median(seconds for seconds, _ in side), side[-1][1]) for side in sides]


def header(*columns):
    print()
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
