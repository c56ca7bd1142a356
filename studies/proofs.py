"""What proofs cost, and the same proofs by R's bestglm. CPU seconds on one core, once compiled.

`bestglm` needs Rscript with that package on PATH. `spambase` takes many minutes.
"""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from common import arguments, header, row, table
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine

import metasearch as ms

BESTGLM = """
given <- commandArgs(TRUE); suppressMessages(library(bestglm))
d <- read.csv(given[1], stringsAsFactors = TRUE)
began <- proc.time()
best <- suppressWarnings(suppressMessages(bestglm(d, family = get(given[2]), TopModels = 5)))
cat(sum((proc.time() - began)[1:2]), "\n")
for (k in 1:5) cat(which(unlist(best$BestModels[k, 1:(ncol(d) - 1)])) - 1, "\n")
"""


def houses(folder, count):
    """The first features without gaps, in the file's order."""
    frame = pd.read_csv(folder / "house_prices_raw.csv").drop(columns="Id").dropna(axis=1)
    return frame.iloc[:, :count], frame.SalePrice


def two_classes(folder, name):
    frame = pd.read_csv(folder / f"{name}.csv")
    return frame.iloc[:, :-1], pd.factorize(frame.iloc[:, -1])[0]


def visits():
    frame = sm.datasets.randhie.load_pandas().data
    return frame.drop(columns="mdvis"), frame.mdvis


def survival(rows=500, width=30):
    """Neighbouring features correlate by 0.5, and every fifth matters."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, width + 1))
    X = (X[:, 1:] + X[:, :-1]) / np.sqrt(2)
    ends, leaves = rng.exponential(np.exp(X[:, ::5].sum(axis=1) / 3)), rng.exponential(2, rows)
    return ms.GLM(X, np.minimum(ends, leaves), "cox", event=ends < leaves)


def timed(objective, **options):
    ms.exhaustive(objective, **options | {"effort": 1e-4})  # This compiles, or loads, the kernels.
    began = time.process_time()
    best = ms.exhaustive(objective, **options)
    return best, time.process_time() - began


def report(problems):
    header("Table", "Model", "Features", "BIC", "Chosen", "Proven", "Nodes", "Seconds")
    for name, objective, options in problems:
        best, seconds = timed(objective, **options)
        model = objective.name.removesuffix("BIC").strip() or "linear"
        proof = "yes" if best.proven else f"no; bound {best.bound:.1f}"
        scored = objective.n_features, f"{best.score:.4f}", len(best.features)
        row(name, model, *scored, proof, f"{best.nodes:,}", f"{seconds:.2f}")


def proofs(folder):
    def interacting(name, X, y, family=None):
        X, requires = ms.with_interactions(X)
        objective = ms.GLM(X, y, family) if family else ms.OLS(X, y)
        return f"{name}, interactions", objective, {"requires": requires}

    all_houses = ms.OLS(*houses(folder, 60))
    ionosphere = ms.GLM(*two_classes(folder, "ionosphere"), "binomial")
    report(
        [
            *(("House Prices", ms.OLS(*houses(folder, count)), {}) for count in (30, 40)),
            ("House Prices", all_houses, {}),
            ("House Prices, top 10", all_houses, {"top": 10}),
            ("ionosphere", ionosphere, {}),
            ("ionosphere, top 10", ionosphere, {"top": 10}),
            ("breast cancer", ms.GLM(*load_breast_cancer(return_X_y=True), "binomial"), {}),
            ("wine", ms.GLM(*load_wine(return_X_y=True), "multinomial"), {}),
            ("simulated", survival(), {}),
            ("RAND visits", ms.GLM(*visits(), "poisson"), {}),
            interacting("diabetes", *load_diabetes(return_X_y=True)),
            interacting("saheart", *table(folder, "saheart"), "binomial"),
            ("sonar", ms.GLM(*two_classes(folder, "sonar"), "binomial"), {}),
        ]
    )


def spambase(folder):
    report([("spambase", ms.GLM(*two_classes(folder, "spambase"), "binomial"), {"effort": 100})])


def bestglm(folder):
    """Both find the five best subsets, and may choose none. It takes at most 15 features."""
    X, y = two_classes(folder, "ionosphere")
    problems = [
        ("saheart", *table(folder, "saheart"), "binomial"),
        ("ionosphere", X.iloc[:, 2:15], y, "binomial"),
        ("RAND visits", *visits(), "poisson"),
        ("House Prices", *houses(folder, 11), "gaussian"),
    ]
    header("Table", "Family", "Features", "bestglm", "Here", "Ratio", "Same five")
    for name, X, y, family in problems:
        objective = ms.OLS(X, y) if family == "gaussian" else ms.GLM(X, y, family)
        best, ours = timed(objective, top=5, min_features=0)
        with tempfile.TemporaryDirectory() as scratch:
            X.assign(y=y).to_csv(path := Path(scratch) / "table.csv", index=False)
            command = ["Rscript", "-e", BESTGLM, path, family]
            lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        theirs, *subsets = (list(map(float, line.split())) for line in lines.splitlines()[-6:])
        same = subsets == [np.flatnonzero(one.mask).tolist() for one in best.top]
        times = f"{theirs[0]:.2f}", f"{ours:.3f}", f"{theirs[0] / ours:,.0f}"
        row(name, family, X.shape[1], *times, "yes" if same else "no")


PARTS = {part.__name__: part for part in (proofs, bestglm, spambase)}

if __name__ == "__main__":
    given = arguments(__doc__, PARTS)
    for part in given.parts:
        PARTS[part](given.data)
