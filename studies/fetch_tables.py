"""Build the folder of public tables that the other scripts take as --data.

    pip install rdata
    python studies/fetch_tables.py FOLDER [names...]

R's packages come from conda-forge through `micromamba`, which must be on the PATH, and Python's
through pip. R itself is not needed. A table that is in FOLDER already is kept, so you can add your
own copy of any. Then `optima.json` is computed for the tables that are there.
"""

import argparse
import json
import sys
from pathlib import Path

import pandas as pd
from common import table
from table_sources import RECIPES, Unavailable, house_prices_213

import metasearch as ms

#: Tables whose packages micromamba did not find in conda-forge.
BY_HAND = {
    "ibk_temperature": "IbkTemperature in R's lmSubsets: its 1,819 complete rows, with temp last",
    "sdm_growth67": "SDM in R's BayesVarSel: 88 rows, with y last",
}
NAMES = [*RECIPES, "house_prices_213", *BY_HAND]
#: The problems of optima.json: the table, the model, and the features that must be kept.
PROBLEMS = [
    ("prostate_train", "ols", []),
    ("credit", "ols", []),
    ("airpollution", "ols", []),
    ("hitters", "ols", []),
    ("ozone35", "ols", []),
    ("ibk_temperature", "ols", []),
    ("ibk_temperature", "ols", ["t2m", "time", "sin", "cos", "sin2", "cos2"]),
    ("ozone44", "ols", []),
    ("saheart", "logit", []),
    ("diabetes64", "ols", []),
    ("house_prices_213", "ols", []),
]


def prepared(folder, name):
    if name in BY_HAND:
        raise Unavailable(f"save it yourself from {BY_HAND[name]}")
    if name == "house_prices_213":
        return house_prices_213(pd.read_csv(fetch(folder, "house_prices_raw")))
    return RECIPES[name]()


def fetch(folder, name):
    path = folder / f"{name}.csv"
    if not path.exists():
        frame = prepared(folder, name)
        # R stores most counts as floats, and they should be read back as integers.
        whole = [column for column in frame.select_dtypes(float) if (frame[column] % 1 == 0).all()]
        # Half a file must not pass for a table on the next run.
        unfinished = path.with_suffix(".part")
        frame.astype(dict.fromkeys(whole, int)).to_csv(unfinished, index=False)
        unfinished.replace(path)
        print(f"{path.name}: {len(frame):,} rows, {frame.shape[1]} columns", flush=True)
    return path


def optimum(folder, name, model, keep):
    objective = {"ols": ms.OLS, "logit": ms.Logistic}[model](*table(folder, name))
    if name == "house_prices_213":  # Too wide for a proof.
        best, proven = ms.search(objective, budget=50_000, seed=0), False
    else:
        best = ms.exhaustive(objective, keep=keep)
        proven = best.proven
    print(f"{name}: BIC {best.score:.4f}, {'proven' if proven else 'not proven'}", flush=True)
    return {
        "file": f"{name}.csv",
        "target": pd.read_csv(folder / f"{name}.csv", nrows=0).columns[-1],
        "model": model,
        "keep": keep,
        "features": list(best.features),
        "bic": best.score,
        "proven": proven,
    }


def write_optima(folder):
    present = [problem for problem in PROBLEMS if (folder / f"{problem[0]}.csv").exists()]
    entries = [optimum(folder, *problem) for problem in present]
    (folder / "optima.json").write_text(json.dumps(entries, indent=1) + "\n")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(NAMES)}; all by default")
    given = parser.parse_args()
    if unknown := [name for name in given.names if name not in NAMES]:
        parser.error(f"no table is called {unknown[0]}; choose from {', '.join(NAMES)}")
    given.folder.mkdir(parents=True, exist_ok=True)
    missing = {}
    for name in given.names or NAMES:
        try:
            fetch(given.folder, name)
        except Unavailable as reason:
            missing[name] = reason
    write_optima(given.folder)
    if missing:
        print(
            "\nNot fetched. Run this again after adding a table, to bring optima.json up to date."
        )
    for name, reason in missing.items():
        print(f"  {name}.csv: {reason}")
    # The tables with no recipe are always missing, which is no failure unless they were asked for.
    return any(name in given.names or name not in BY_HAND for name in missing)


if __name__ == "__main__":
    sys.exit(main())
