"""The default on binary problems that have nothing to do with tables. Needs ioh and nevergrad."""

import math
from statistics import fmean

import binary_peers as peers
import families
import numpy as np
from common import FRESH, arguments, header, row
from scipy.stats import rankdata

import metasearch as ms

TRAP = 24
#: Instances, bits and calls.
SUITES = [(7, 36, 2000), (23, 64, 5000), (41, 100, 5000)]


def mean_score(method, objective, budget, seeds, **constraints):
    """Of one of our searchers, or of a peer."""
    return fmean(
        peers.best_score(method, objective, budget, seed)
        if callable(method)
        else ms.search(objective, method, budget=budget, seed=seed, **constraints).score
        for seed in range(FRESH, FRESH + seeds)
    )


def pbo_function(number, instance, width):
    import ioh

    width -= width % 5 if number == TRAP else 0
    problem = ioh.get_problem(number, instance, width, ioh.ProblemClass.PBO)
    score = ms.Function(lambda mask: problem(mask.view(np.uint8).tolist()), width, "maximize")
    return problem.meta_data.name, score


def pbo(given):
    """Mean ranks of the mean scores on IOHexperimenter's 25 functions."""
    for instance, width, budget in SUITES:
        methods = {
            "default": None,
            "population pyramid": peers.pyramid,
            "heavy-tailed (1+1)": peers.heavy_tailed,
            "nevergrad": peers.nevergrad_optimiser("DiscreteLenglerOnePlusOne", budget),
            "`HillClimb()`": "hill-climb",
            "`Anneal()`": "anneal",
        }
        if width > 64:  # It would take most of an hour.
            del methods["nevergrad"]
        ranks, lost = [], []
        for number in range(1, 26):
            name, objective = pbo_function(number, instance, width)
            scores = [
                mean_score(method, objective, budget, given.seeds, **_any_size(method))
                for method in methods.values()
            ]
            ranks.append(rankdata(-np.round(scores, 9)))
            if round(scores[0], 9) < round(max(scores), 9):
                lost.append(name)
        header("instance", "bits", "calls", *methods, "the default is beaten on")
        row(instance, width, budget, *np.mean(ranks, axis=0).round(2), ", ".join(lost))


def _any_size(method):
    return {} if callable(method) else {"min_features": 0}


def knapsack(seed, correlated):
    """Values, weights, the capacity, and the optimum by dynamic programming."""
    rng = np.random.default_rng(seed)
    weights = rng.integers(1, 100, 100)
    values = weights + 10 if correlated else rng.integers(1, 100, 100)
    best = np.zeros(int(weights.sum() * rng.uniform(0.1, 0.5)) + 1)
    for value, weight in zip(values, weights, strict=True):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + value)
    return values, weights, len(best) - 1, best[-1]


def knapsack_gap(searcher, seed, correlated, hidden):
    """And the share of the calls without a score. A `hidden` capacity shows only as NaN."""
    values, weights, capacity, optimum = knapsack(seed, correlated)

    def worth(mask):
        return values @ mask if weights @ mask <= capacity else math.nan

    limit = {} if hidden else {"costs": weights, "max_cost": capacity}
    found = ms.search(
        ms.Function(worth, 100, "maximize"), searcher, budget=1500, seed=seed, **limit
    )
    return 1 - found.score / optimum, found.failed_calls / found.calls


def knapsacks(_):
    searchers = {"default": None, "`HillClimb()`": "hill-climb", "`Anneal()`": "anneal"}
    header("knapsack of 100 items", *searchers)
    for label, correlated, hidden in [
        ("`max_cost`; values unrelated to weights", False, False),
        ("`max_cost`; values follow weights", True, False),
        ("NaN when too heavy", False, True),
    ]:
        cells = []
        for searcher in searchers.values():
            runs = [knapsack_gap(searcher, FRESH + k, correlated, hidden) for k in range(20)]
            gaps, failed = np.transpose(runs)
            wasted = f"; {failed.mean():.0%} NaN" if hidden else ""
            cells.append(f"{gaps.mean():.2%} (worst {gaps.max():.2%}){wasted}")
        row(label, *cells)


def max_cuts(_):
    methods = {"default": None, "local search": peers.local_search, "`Anneal()`": "anneal"}
    header("share of the pairs joined", *methods, "default less local search")
    for density in 0.05, 0.1, 0.5:
        graphs = [families.max_cut(FRESH + k, 100, density) for k in range(30)]
        cuts = np.array([[mean_score(m, one, 1500, 2) for m in methods.values()] for one in graphs])
        leads = cuts[:, 0] - cuts[:, 1]
        lead = f"{leads.mean():+.1f} ± {leads.std(ddof=1) / len(leads) ** 0.5:.1f}"
        row(density, *cuts.mean(axis=0).round(1), lead)


PARTS = {part.__name__: part for part in (pbo, knapsacks, max_cuts)}

if __name__ == "__main__":
    given = arguments(__doc__, PARTS, data=False, seeds=3)
    for part in given.parts:
        PARTS[part](given)
