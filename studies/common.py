"""What the scripts share: their arguments, the public tables, and Markdown output."""

import argparse
import json
import warnings
from pathlib import Path

import pandas as pd

#: Seeds from here on were used for no tuning and no experiment.
FRESH = 70_000


def arguments(description, parts=(), data=True, **options):
    warnings.simplefilter("ignore")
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
    frame = pd.read_csv(folder / f"{name}.csv")
    return frame.iloc[:, :-1].astype(float), frame.iloc[:, -1].to_numpy()


def optima(folder):
    return json.loads((folder / "optima.json").read_text())


def header(*columns):
    print()
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
