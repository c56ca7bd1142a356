"""The best subset of every size, beside abess (a search) and R's leaps (a proof), on one core.

Both sides start from the table, take turns, and have their subsets scored alike. Needs the abess
package, and Rscript with leaps on PATH.
"""

import subprocess
from statistics import median

import numpy as np
import statsmodels.api as sm
from common import arguments, header, in_turns, row, table, timed
from sklearn.datasets import make_regression
from threadpoolctl import threadpool_limits

import metasearch as ms
from metasearch.support.formatting import spell_seconds

LEAPS = """
d <- read.csv(commandArgs(TRUE)[1]); p <- ncol(d) - 1
X <- as.matrix(d[1:p]); y <- d[[p + 1]]; library(leaps)
took <- system.time(fit <- regsubsets(X, y, nvmax = as.integer(commandArgs(TRUE)[2]),
                                      really.big = TRUE))
cat(took[["elapsed"]], sprintf("%.12g", summary(fit)$rss))
"""


def times(theirs, ours):
    ratio = theirs / ours
    return spell_seconds(theirs), spell_seconds(ours), f"{ratio:,.{int(ratio < 10)}f}"


def abess():
    header("table", "sizes", "search's calls", "abess", "ours", "ratio", "sizes better", "worse")
    house = table(given.data, "house_prices_213")
    beside_abess("House Prices", *house, 60, budget=100)
    beside_abess("House Prices", *house, 60, budget=None)
    for name in "diabetes64", "sdm_growth67":
        beside_abess(name, *table(given.data, name), 30, budget=100)
    wide = make_regression(300, 2000, n_informative=15, noise=50, random_state=0)
    beside_abess("generated, 300 x 2,000", *wide, 30, budget=100)


def beside_abess(name, X, y, most, budget):
    """abess is timed on its path of sizes. It keeps only one of those, so each is fitted again."""
    from abess import LinearRegression

    X, y = np.asarray(X), y.astype(float)

    def fit(sizes, criterion="bic"):
        return LinearRegression(support_size=sizes, ic_type=criterion).fit(X, y).coef_ != 0

    (theirs, _), (ours, found) = in_turns(
        9,
        lambda: fit(range(most + 1)),
        lambda: ms.search(ms.OLS(X, y), budget=budget, front=True, max_features=most),
    )

    def bic(mask):
        return sm.OLS(y, sm.add_constant(X[:, mask])).fit().bic

    # On the path, each size starts from the one before. Give abess the better of both ways.
    gaps = []
    for size in range(1, most + 1):
        masks = [mask for mask in (fit([size]), fit(range(size + 1), "loss")) if mask.sum() == size]
        gaps.append(bic(found.by_size[size].mask) - min(map(bic, masks), default=np.inf))
    counts = sum(gap < -1e-6 for gap in gaps), sum(gap > 1e-6 for gap in gaps)
    row(name, most, f"{found.calls:,}", *times(theirs, ours), *counts)


def leaps():
    header("table", "sizes", "leaps", "ours", "ratio", "nodes")
    for name, most in ("ozone35", 35), ("ozone35", 10), ("diabetes64", 7), ("airpollution", 15):
        beside_leaps(name, most)


def beside_leaps(name, most):
    """R's start and its reading of the file are not counted."""
    X, y = table(given.data, name)
    command, theirs, ours = ["Rscript", "-e", LEAPS, given.data / f"{name}.csv", str(most)], [], []
    for _ in range(3):
        seconds, *expected = map(float, subprocess.check_output(command, text=True).split())
        theirs.append(seconds)
        seconds, best = timed(
            lambda: ms.exhaustive(ms.OLS(X, y), by_size=True, max_features=most), 5
        )
        ours.append(seconds)
    sums = [sm.OLS(y, sm.add_constant(X[one.features])).fit().ssr for one in best.by_size.values()]
    assert best.proven and np.allclose(sums, expected, rtol=1e-6)
    row(name, most, *times(median(theirs), median(ours)), f"{best.nodes:,}")


PARTS = {part.__name__: part for part in (abess, leaps)}

if __name__ == "__main__":
    given = arguments(__doc__, PARTS)
    with threadpool_limits(1):
        for part in given.parts:
            PARTS[part]()
