"""Can tuning better the shipped default? On generated families and scikit-learn's tables only.

Each regime is one study of `anneal`, with warm starts allowed.
"""

import families as f
from common import arguments, header, row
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


def blind():
    """No importances."""
    wine = f.lda(*datasets.load_wine(return_X_y=True))
    regressions = ols(f.interacting, *range(24, 40)) + ols(f.correlated, 2, 3)
    tables = mixed(
        regressions, ols(f.redundant, 6, 7), ols(f.wide, 3), [f.lda(*f.classes(4)), wine]
    )
    return 2500, [f.blind(objective) for objective in tables]


REGIMES = {regime.__name__: regime for regime in (narrow, wide, scarce, blind)}

if __name__ == "__main__":
    given = arguments(__doc__, REGIMES, data=False, trials=80, jobs=-1, storage="studies/recipe.db")
    header("regime", "problems", "budget", "gain on the default, in trial value")
    for name in given.parts:
        budget, objectives = REGIMES[name]()
        study = ms.tune(
            {f"{name} {number}": objective for number, objective in enumerate(objectives, 1)},
            searchers=["anneal"],
            warm_start=True,
            budget=budget,
            trials=given.trials,
            seed=list(REGIMES).index(name),
            study=f"default-{name}",
            storage=given.storage,
            jobs=given.jobs,
            progress=True,
        )
        gain = study.outcome.gain.value
        row(
            name,
            len(objectives),
            budget,
            f"{gain.mean:+.2f} ({gain.low:+.2f} to {gain.high:+.2f})",
        )
