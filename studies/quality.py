"""How good the answers are: the shipped default's, on problems it never saw, and tuned ones."""

from statistics import fmean, median

import numpy as np
from common import FRESH, arguments, header, optima, row, table
from families import blind
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.tree import DecisionTreeClassifier

import metasearch as ms

HOUSE_BEST_KNOWN = 33701.534903952284


def house(given):
    objective = ms.OLS(*table(given.data, "house_prices_213"))
    header("searcher", "calls", "median BIC", "runs at the best known", "runs below it")
    forward = ms.search(objective, "forward", budget=50_000)
    row("forward", f"{forward.calls:,}", f"{forward.score:.9f}", "-", "-")
    for name, one in ("default", objective), ("default, denied importances", blind(objective)):
        for budget in 5000, 20_000:
            scores = np.array(
                [ms.search(one, budget=budget, seed=FRESH + k).score for k in range(given.seeds)]
            )
            gaps = scores - HOUSE_BEST_KNOWN
            row(
                name,
                f"{budget:,}",
                f"{median(scores):.4f}",
                f"{sum(abs(gaps) < 1e-6)} of {len(gaps)}",
                sum(gaps < -1e-6),
            )


def proven(given):
    header("table", "features", "default finds the optimum", "denied importances")
    for entry in optima(given.data):
        if entry["proven"] and entry["model"] == "ols":
            name = entry["file"].removesuffix(".csv")
            objective = ms.OLS(*table(given.data, name))
            settings = {"budget": 50 * objective.n_features, "keep": entry["keep"]}
            shares = [
                fmean(
                    ms.search(one, seed=FRESH + k, **settings).score < entry["bic"] + 1e-6
                    for k in range(2 * given.seeds)
                )
                for one in (objective, blind(objective))
            ]
            row(
                name + ", 6 kept" * bool(entry["keep"]),
                objective.n_features,
                *(f"{s:.0%}" for s in shares),
            )


def large_tree(given):
    """The tutorial searches on all 10,000 rows, so unseen rows need a second, smaller search."""
    X, y = make_classification(10_000, 500, n_informative=10, n_redundant=490, random_state=1)
    model = DecisionTreeClassifier(random_state=0)
    header("rows searched", "seed", "calls", "features", "search accuracy", "on 2,000 unseen rows")
    for rows in 10_000, 8000:
        objective = ms.CrossValidated(model, X[:rows], y[:rows], cv=3)
        unseen = ms.CrossValidated(model, X, y, cv=[(np.arange(8000), np.arange(8000, 10_000))])
        for seed in range(FRESH, FRESH + given.tree_seeds):
            result = ms.search(objective, budget=101, seed=seed, cache=given.cache)
            held_out = f"{unseen(result.mask):.4f}" if rows == 8000 else "-"
            row(
                f"{rows:,}",
                seed,
                result.calls,
                len(result.features),
                f"{result.score:.4f}",
                held_out,
            )
    row(
        "8,000",
        "all features",
        1,
        500,
        f"{objective([True] * 500):.4f}",
        f"{unseen([True] * 500):.4f}",
    )


def tuned(given):
    """Studies as users run them, with no warm start. Winners are judged on further seeds."""
    lda = ms.CrossValidated(LinearDiscriminantAnalysis(), *table(given.data, "musk"))
    house = ms.OLS(*table(given.data, "house_prices_213"))
    studies = [
        ("House Prices, BIC", house, 5000, 80, ["genetic", "hill-climb"], "{:.2f}"),
        ("musk, LDA's accuracy", lda, 1000, 40, ["genetic"], "{:.3f}"),
    ]
    header("problem", "calls", "trials", "searcher", "untuned", "tuned, in each study", "default")
    for name, objective, budget, trials, searchers, style in studies:

        def judged(config, objective=objective, budget=budget, style=style):
            seeds = range(FRESH, FRESH + 30)
            runs = (ms.search(objective, config, budget=budget, seed=seed) for seed in seeds)
            return style.format(median(run.score for run in runs))

        settings = {"searchers": searchers, "budget": budget, "trials": trials}
        if given.only not in name:
            continue
        done = [
            ms.tune(objective, seed=seed, storage=given.storage, **settings)
            for seed in range(given.studies)
        ]
        default = judged(None)
        for searcher in searchers:
            medians = ", ".join(judged(study.configs[searcher]) for study in done)
            row(name, f"{budget:,}", trials, searcher, judged(searcher), medians, default)


PARTS = {part.__name__: part for part in (house, proven, large_tree, tuned)}

if __name__ == "__main__":
    given = arguments(
        __doc__,
        PARTS,
        seeds=50,
        tree_seeds=2,
        studies=4,
        only="",
        cache="studies/scores.db",
        storage="studies/quality.db",
    )
    for part in given.parts:
        PARTS[part](given)
