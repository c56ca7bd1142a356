"""Speed beside the peers, as ratios within one run. Run it on an idle machine.

One core unless said. Needs the mlxtend and abess packages, and Rscript with leaps on PATH.
"""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from statistics import median

import numpy as np
import statsmodels.api as sm
from common import FRESH, arguments, header, row, table
from threadpoolctl import threadpool_limits

import metasearch as ms
from metasearch.engine.bits import from_flags, to_flags
from metasearch.engine.problem import Problem
from metasearch.engine.stopping import Limits
from metasearch.searchers.staging import run_searcher
from metasearch.support.formatting import spell_seconds
from metasearch.workflow.method import choose_searcher

CALLS_PER_SIZE = 200
#: The innermost frame that matches one of these says what a moment was spent on.
PLACES = {
    "objective": ("metasearch/objectives/",),
    "searcher": ("metasearch/searchers/",),
    "run loop": ("engine/loop.py", "engine/archive.py"),
    "storage": ("metasearch/storage/", "report/dashboard.py"),
    "sampler": ("tuning/sampler.py",),
}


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


def shares(work):
    samples = Counter()

    def sample(_number, frame):
        while frame:
            for place, paths in PLACES.items():
                if any(path in frame.f_code.co_filename for path in paths):
                    return samples.update([place])
            frame = frame.f_back
        return samples.update(["other"])

    signal.signal(signal.SIGALRM, sample)
    signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
    work()
    signal.setitimer(signal.ITIMER_REAL, 0)
    return ", ".join(
        f"{place} {count / samples.total():.0%}" for place, count in samples.most_common()
    )


def report(work, peer, theirs, ours, target, spent=""):
    ratio = theirs / ours
    row(
        work,
        peer,
        spell_seconds(theirs),
        spell_seconds(ours),
        f"{ratio:,.{2 * (ratio < 10)}f}",
        target,
        spent,
    )


class House:
    def __init__(self, folder):
        self.folder = folder
        frame, self.y = table(folder, "house_prices_213")
        self.X = frame.to_numpy()
        self.objective = ms.OLS(self.X, self.y)
        ms.search(self.objective, budget=2000)  # Compilation is reported apart.

    def bic(self, mask):
        return sm.OLS(self.y, sm.add_constant(self.X[:, mask], has_constant="add")).fit().bic

    def check(self, masks, scores, expected):
        """statsmodels can keep a singular value that is rounding noise. LAPACK then decides."""
        for mask, score, theirs in zip(masks, scores, expected, strict=True):
            if abs(score - theirs) > 1e-6:
                design, n = sm.add_constant(self.X[:, mask], has_constant="add"), len(self.y)
                weights, _, rank, _ = np.linalg.lstsq(design, self.y)
                rss = np.sum((self.y - design @ weights) ** 2)
                assert abs(score - n * np.log(2 * np.pi * np.e * rss / n) - rank * np.log(n)) < 1e-6
                print(f"statsmodels is off by {theirs - score:.2g} on a subset", file=sys.stderr)

    def searches(self, searcher, budget, count=10):
        return [
            ms.search(self.objective, searcher, budget=budget, seed=FRESH + k) for k in range(count)
        ]


def kernel(house):
    rng = np.random.default_rng(0)
    for size, target in (35, 400), (106, 150):
        masks = [rng.permutation(213) < size for _ in range(200)]
        subsets = list(map(from_flags, masks))
        (theirs, expected), (ours, scores) = in_turns(
            7,
            lambda masks=masks: list(map(house.bic, masks)),
            lambda subsets=subsets: list(map(house.objective._score, subsets)),
            101,
        )
        house.check(masks, scores, expected)
        report(f"BIC of {size} random columns", "statsmodels", theirs / 200, ours / 200, target)


def genetic(house):
    from deap import algorithms, base, creator, tools

    creator.create("Fit", base.Fitness, weights=(-1.0,))
    creator.create("Genes", list, fitness=creator.Fit)
    box = base.Toolbox()
    box.register("evaluate", lambda genes: (house.bic(np.array(genes, bool)),))
    box.register("mate", tools.cxTwoPoint)
    box.register("mutate", tools.mutFlipBit, indpb=0.05)
    box.register("select", tools.selTournament, tournsize=3)
    random.seed(0)
    population = [creator.Genes(random.choices((0, 1), k=213)) for _ in range(300)]
    theirs, (_, log) = timed(
        lambda: algorithms.eaSimple(population, box, 0.5, 0.2, 6, verbose=False)
    )
    calls = sum(log.select("nevals"))
    ours, results = timed(lambda: house.searches("textbook-ga", calls), 3)
    assert abs(results[0].score - house.bic(results[0].mask)) < 1e-6
    spent = shares(lambda: house.searches("textbook-ga", calls))
    report(
        "Textbook GA, per call",
        "DEAP's eaSimple, statsmodels",
        theirs / calls,
        ours / 10 / calls,
        100,
        spent,
    )


def default(house):
    problem = Problem(house.objective)
    run = run_searcher(
        problem, choose_searcher(problem, None, 5000)[0], Limits(5000), FRESH
    ).context
    sample = list(run.seen)[::5]
    masks = [to_flags(mask, 213) for mask in sample]
    (theirs, expected), (ours, _) = in_turns(
        9, lambda: list(map(house.bic, masks)), lambda: house.searches(None, 5000)
    )
    house.check(masks, map(run.seen.get, sample), expected)
    spent = shares(lambda: house.searches(None, 5000))
    report(
        "Default searcher, per call",
        "statsmodels, same subsets",
        theirs / len(sample),
        ours / 50_000,
        200,
        spent,
    )


def forward(house):
    from mlxtend.feature_selection import SequentialFeatureSelector
    from sklearn.dummy import DummyRegressor

    def scorer(_estimator, X, y):
        return -sm.OLS(y, sm.add_constant(X, has_constant="add")).fit().bic

    peer = SequentialFeatureSelector(DummyRegressor(), k_features=35, scoring=scorer, cv=0)
    (theirs, _), (ours, result) = in_turns(
        3,
        lambda: peer.fit(house.X, house.y),
        lambda: ms.search(ms.OLS(house.X, house.y), "forward", budget=50_000),
        9,
    )
    assert abs(result.score + peer.k_score_) < 1e-6
    spent = shares(lambda: house.searches("forward", 50_000))
    report("Forward selection, with set-up", "mlxtend, statsmodels", theirs, ours, 300, spent)


def abess(house):
    """Neither side is told the best size. abess gets each of its ways to find it."""
    from abess import LinearRegression

    def fit(**path):
        peer = LinearRegression(ic_type="bic", **path)
        seconds, _ = timed(lambda: peer.fit(house.X, house.y.astype(float)), 5)
        return seconds, house.bic(peer.coef_ != 0)

    def reach(goal, seed):
        problem = Problem(ms.OLS(house.X, house.y))
        searcher = choose_searcher(problem, None, 5000)[0]
        return run_searcher(problem, searcher, Limits(5000, goal), seed).stop_reason == "optimum"

    def every_size():
        objective = ms.OLS(house.X, house.y)
        sizes = ({"min_features": size, "max_features": size} for size in range(1, 61))
        return min(
            ms.search(objective, budget=CALLS_PER_SIZE, seed=FRESH, **s).score for s in sizes
        )

    paths = {
        "abess, sizes 0 to 60": fit(support_size=range(61)),
        "abess, golden section": fit(path_type="gs", s_min=0, s_max=60),
    }
    for peer, (theirs, goal) in paths.items():
        runs = [timed(lambda k=k, goal=goal: reach(goal + 1e-6, FRESH + k)) for k in range(21)]
        ours = median(seconds if reached else np.inf for seconds, reached in runs)
        report(f"Time to its BIC, {goal:.2f}, with set-up", peer, theirs, ours, "above 1")
    (theirs, goal), (ours, best) = paths[peer := "abess, sizes 0 to 60"], timed(every_size, 3)
    report(f"A subset of each size; best BIC {best:.2f} to its {goal:.2f}", peer, theirs, ours, "")


LEAPS = """
d <- read.csv(commandArgs(TRUE)[1]); p <- ncol(d) - 1
X <- as.matrix(d[1:p]); y <- d[[p + 1]]; library(leaps)
took <- system.time(fit <- regsubsets(X, y, nvmax = as.integer(commandArgs(TRUE)[2]),
                                      really.big = TRUE))
cat(took[["elapsed"]], sprintf("%.12g", summary(fit)$rss))
"""


def leaps(house):
    """leaps proves the best subset of each size up to a limit, so we do too."""
    X, y = table(house.folder, "ozone35")

    def each_size(most):
        objective = ms.OLS(X, y)
        return [
            ms.exhaustive(objective, min_features=k, max_features=k) for k in range(1, most + 1)
        ]

    for most in 35, 10:
        command = ["Rscript", "-e", LEAPS, house.folder / "ozone35.csv", str(most)]
        ran = subprocess.run(command, capture_output=True, text=True, check=True)
        theirs, *expected = map(float, ran.stdout.split())
        ours, found = timed(lambda most=most: each_size(most), 3)
        sums = [sm.OLS(y, sm.add_constant(X[best.features])).fit().ssr for best in found]
        assert all(best.proven for best in found) and np.allclose(sums, expected, rtol=1e-6)
        report(f"Proofs on ozone35, each size to {most}", "R's leaps", theirs, ours, 100)


def proof(house):
    objective = ms.OLS(*table(house.folder, "diabetes64"))
    (one, first), (two, second) = in_turns(
        9, lambda: ms.exhaustive(objective, jobs=1), lambda: ms.exhaustive(objective, jobs=2)
    )
    assert first.proven and (first.features, first.nodes) == (second.features, second.nodes)
    report(f"Proof on diabetes64 ({first.nodes:,} nodes), two cores", "one core", one, two, 1.7)


def study(house):
    def tune(jobs, trials=60):
        with tempfile.TemporaryDirectory() as folder:
            searchers = ["hill-climb", "genetic"]
            return ms.tune(
                house.objective,
                searchers=searchers,
                budget=5000,
                trials=trials,
                jobs=jobs,
                storage=f"{folder}/s.db",
            )

    tune(1, trials=1)  # Imports are not the study's work.
    (one, first), (two, second) = in_turns(1, lambda: tune(1), lambda: tune(2))
    assert first.trials == second.trials
    report("A 60-trial study, two jobs", "one job", one, two, 1.7, shares(lambda: tune(1)))


def start_up(house):
    def python(code, **environment):
        command = [sys.executable, *code]
        return timed(
            lambda: subprocess.run(
                command, env=os.environ | environment, capture_output=True, check=True
            )
        )[0]

    proving = ["-m", "metasearch", "exhaustive", "demo"]
    with tempfile.TemporaryDirectory() as folder:
        cold, warm = (python(proving, NUMBA_CACHE_DIR=folder) for _ in range(2))
        sonar = python(
            [
                "-m",
                "metasearch",
                "tune",
                house.folder / "sonar.csv",
                "--target",
                "Class",
                "--storage",
                f"{folder}/s.db",
            ]
        )
        demo = python(
            ["-m", "metasearch", "tune", "--storage", f"{folder}/s.db"],
            NUMBA_CACHE_DIR=f"{folder}/cold",
        )
    header("command", "seconds")
    row("compiling the OLS and proof kernels, once per install", f"{cold - warm:.1f}")
    row("`--help`", f"{median(python(['-m', 'metasearch', '--help']) for _ in range(5)):.2f}")
    row("`tune`, compilation included, two cores", f"{demo:.0f}")
    row("`tune sonar.csv --target Class`, two cores", f"{sonar:.0f}")


PARTS = {
    part.__name__: part
    for part in (kernel, genetic, default, forward, abess, leaps, proof, study, start_up)
}

if __name__ == "__main__":
    given = arguments(__doc__, PARTS)
    with threadpool_limits(1):
        prices = House(given.data)
        header("work", "beside", "theirs", "ours", "ratio", "target", "our time goes to")
        for name in given.parts:
            PARTS[name](prices)
