"""Speed beside the peers, as ratios within one run. Run it on an idle machine.

One core unless said. Needs the mlxtend and abess packages.
"""

import random
import signal
import sys
import tempfile
from collections import Counter
from statistics import median

import numpy as np
import statsmodels.api as sm
from common import FRESH, arguments, header, in_turns, row, table, timed
from threadpoolctl import threadpool_limits

import metasearch as ms
from metasearch.engine.bits import from_flags, to_flags
from metasearch.engine.problem import Problem
from metasearch.engine.stopping import Limits
from metasearch.searchers.staging import run_searcher
from metasearch.support.formatting import spell_seconds
from metasearch.workflow.method import choose_searcher

#: The innermost frame that matches one of these says what a moment was spent on.
PLACES = {
    "objective": ("metasearch/objectives/",),
    "searcher": ("metasearch/searchers/",),
    "run loop": ("engine/loop.py", "engine/archive.py"),
    "storage": ("metasearch/storage/", "report/dashboard.py"),
    "sampler": ("tuning/sampler.py",),
}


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


def report(work, peer, theirs, ours, spent=""):
    ratio = theirs / ours
    row(
        work,
        peer,
        spell_seconds(theirs),
        spell_seconds(ours),
        f"{ratio:,.{2 * (ratio < 10)}f}",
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
    for size in 35, 106:
        masks = [rng.permutation(213) < size for _ in range(200)]
        subsets = list(map(from_flags, masks))
        (theirs, expected), (ours, scores) = in_turns(
            7,
            lambda masks=masks: list(map(house.bic, masks)),
            lambda subsets=subsets: list(map(house.objective._score, subsets)),
            101,
        )
        house.check(masks, scores, expected)
        report(f"BIC of {size} random columns", "statsmodels", theirs / 200, ours / 200)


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
    report("Forward selection, with set-up", "mlxtend, statsmodels", theirs, ours, spent)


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

    paths = {
        "abess, sizes 0 to 60": fit(support_size=range(61)),
        "abess, golden section": fit(path_type="gs", s_min=0, s_max=60),
    }
    for peer, (theirs, goal) in paths.items():
        runs = [timed(lambda k=k, goal=goal: reach(goal + 1e-6, FRESH + k)) for k in range(21)]
        ours = median(seconds if reached else np.inf for seconds, reached in runs)
        report(f"Time to its BIC, {goal:.2f}, with set-up", peer, theirs, ours)


def proof(house):
    objective = ms.OLS(*table(house.folder, "diabetes64"))
    (one, first), (two, second) = in_turns(
        9, lambda: ms.exhaustive(objective, jobs=1), lambda: ms.exhaustive(objective, jobs=2)
    )
    assert first.proven and (first.features, first.nodes) == (second.features, second.nodes)
    report(f"Proof on diabetes64 ({first.nodes:,} nodes), two cores", "one core", one, two)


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
    report("A 60-trial study, two jobs", "one job", one, two, shares(lambda: tune(1)))


PARTS = {part.__name__: part for part in (kernel, genetic, default, forward, abess, proof, study)}

if __name__ == "__main__":
    given = arguments(__doc__, PARTS)
    with threadpool_limits(1):
        prices = House(given.data)
        header("work", "beside", "theirs", "ours", "ratio", "our time goes to")
        for name in given.parts:
            PARTS[name](prices)
