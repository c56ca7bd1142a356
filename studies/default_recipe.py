"""How the shipped default was chosen: on generated problems and scikit-learn's tables only.

`rule` sets the searchers beside each other, by kind of problem and budget. Each other part is a
study of the searcher that the rule picks there, and asks whether tuning can better its settings.
The manual uses: rule few_calls long_runs --seeds 3 --trials 40.
"""

from statistics import fmean

import families as f
import numpy as np
from common import arguments, header, row
from scipy.stats import rankdata
from sklearn import datasets
from sklearn.tree import DecisionTreeClassifier

import metasearch as ms


def ols(family, *seeds):
    return [ms.OLS(*family(seed)) for seed in seeds]


def mixed(*lists):
    """Interleaved, so that the first round of a race already meets each family."""
    placed = [((k + 0.5) / len(members), one) for members in lists for k, one in enumerate(members)]
    return [one for _, one in sorted(placed, key=lambda pair: pair[0])]


def tree(seed):
    X, y = datasets.make_classification(
        500, 120, n_informative=6, n_redundant=80, random_state=seed
    )
    return ms.CrossValidated(DecisionTreeClassifier(), X, y, cv=3)


def narrow():
    """Importances, under 100 features, and calls to spare."""
    cancer = f.lda(*datasets.load_breast_cancer(return_X_y=True))
    classes = [f.lda(*f.classes(0, 40)), cancer]
    return 2200, mixed(
        ols(f.interacting, *range(24), *range(40, 64)), ols(f.correlated, 0, 1), classes
    )


def wide():
    """Importances, 100 features or more, and calls to spare."""
    classes = [f.lda(*f.classes(1, 120))]
    return 5000, mixed(ols(f.redundant, *range(20, 30)), ols(f.wide, *range(20, 25)), classes)


def scarce():
    """Importances, and fewer than five calls per feature."""
    classes = [tree(0), f.lda(*f.classes(2, 150)), f.lda(*f.classes(3, 150))]
    return 100, mixed(classes, ols(f.redundant, 4, 5), ols(f.wide, 2))


def tables(width):
    """Of about this many features, and all with importances."""
    regression = {20: f.ordinary, 60: f.interacting, 150: f.redundant}[width]
    classes = [f.correlated_classes(0, 300, width), f.weak_classes(1, width)]
    return [*ols(regression, 24, 25), *(f.lda(*one) for one in classes)]


def rugged(width):
    return [f.spin_glass(1, width), f.max_cut(1, width, 10 / width), f.traps(1, width // 4)]


def few_calls():
    """Only a score, and 100 calls."""
    neighbours = f.knn(*f.correlated_classes(2, 200, 60))
    return 100, [f.blind(one) for one in [*tables(60), *tables(150), neighbours]]


def long_runs():
    """Only a score, and calls to spare."""
    return 2500, mixed([f.blind(one) for one in tables(60) + tables(150)[:2]], rugged(60))


#: Each regime's searcher, and whether its warm start is tuned too.
REGIMES = {
    "narrow": (narrow, "anneal", True),
    "wide": (wide, "anneal", True),
    "scarce": (scarce, "anneal", True),
    "few_calls": (few_calls, "bayesian", False),
    "long_runs": (long_runs, "linkage", False),
}
RIVALS = {
    "anneal": ms.Anneal(warm_start="rfe"),
    "bayesian": ms.Bayesian(),
    "linkage": ms.Linkage(warm_start="rfe"),
}


def cost_limit(objective, seed):
    costs = np.random.default_rng(seed).lognormal(size=objective.n_features)
    return {"costs": costs, "max_cost": objective.n_features / 8}


def ranks(objectives, budget, seeds, limited):
    """Each rival's mean rank, over the problems and seeds."""
    losses = [
        [
            (1 if one.direction == "minimize" else -1)
            * ms.search(
                one, rival, budget=budget, seed=seed, **(cost_limit(one, seed) if limited else {})
            ).score
            for rival in RIVALS.values()
        ]
        for one in objectives
        for seed in range(seeds)
    ]
    return map(fmean, rankdata(np.round(losses, 7), axis=1).T)


def rule(given):
    header("problems", "features", "calls", *RIVALS)
    for width, budget in (20, 100), (20, 500), (60, 100), (60, 500), (150, 100), (150, 700):
        kinds = {
            "regressions": tables(width)[:2],
            "classifiers": tables(width)[2:],
            "either, score only": list(map(f.blind, tables(width))),
            "rugged": rugged(width),
            "either, costs limited": tables(width),
        }
        for kind, objectives in kinds.items():
            found = ranks(objectives, budget, given.seeds, limited="limited" in kind)
            row(kind, width, budget, *(f"{rank:.1f}" for rank in found))


def tuned(given, name):
    problems, searcher, warm_start = REGIMES[name]
    budget, objectives = problems()
    study = ms.tune(
        {f"{name} {number}": objective for number, objective in enumerate(objectives, 1)},
        searchers=[searcher],
        warm_start=warm_start,
        budget=budget,
        trials=given.trials,
        seed=list(REGIMES).index(name),
        study=f"default-{name}",
        storage=given.storage,
        jobs=given.jobs,
    )
    gain = study.outcome.gain.value
    spelled = f"{gain.mean:+.2f} ({gain.low:+.2f} to {gain.high:+.2f})"
    row(name, searcher, len(objectives), budget, spelled, study.config.searcher)


if __name__ == "__main__":
    options = {"trials": 80, "seeds": 4, "jobs": -1, "storage": "studies/recipe.db"}
    given = arguments(__doc__, ["rule", *REGIMES], data=False, **options)
    if "rule" in given.parts:
        rule(given)
    header("regime", "searcher", "problems", "budget", "gain in trial value", "best settings")
    for name in given.parts:
        if name != "rule":
            tuned(given, name)
