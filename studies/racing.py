"""What racing over folds saves and costs, on a tree's 5-fold accuracy, over the same seeds.

These trees are too quick to be raced by default. That makes many runs affordable, so racing is
forced here, and the cost is counted in folds.
"""

import numpy as np
from common import FRESH, arguments, header, row, table
from sklearn.tree import DecisionTreeClassifier

import metasearch as ms


def runs(X, y, searcher, race, budget, seeds):
    """Each run's score, and the folds that a run takes on average."""
    objective, folds = ms.CrossValidated(DecisionTreeClassifier(random_state=0), X, y), []
    objective._races, grow = race, objective._shortcut._grow
    objective._shortcut._grow = lambda *arguments: folds.append(1) or grow(*arguments)
    found = [ms.search(objective, searcher, budget=budget, seed=FRESH + k) for k in range(seeds)]
    return np.array([result.score for result in found]), len(folds) / seeds


def gain(scores, plain):
    return (
        f"{np.mean(scores - plain):+.4f} ± {np.std(scores - plain, ddof=1) / len(plain) ** 0.5:.4f}"
    )


if __name__ == "__main__":
    given = arguments(__doc__, budget=300, seeds=12)
    header("table", "searcher", "unraced", "folds saved", "gain at equal calls", "at equal folds")
    for name in "sonar", "ionosphere":
        X, y = table(given.data, name)
        for searcher in "anneal", "genetic", "hill-climb":
            plain, all_folds = runs(X, y, searcher, False, given.budget, given.seeds)
            raced, folds = runs(X, y, searcher, True, given.budget, given.seeds)
            longer, _ = runs(
                X, y, searcher, True, int(given.budget * all_folds / folds), given.seeds
            )
            saved = f"{1 - folds / all_folds:.0%}"
            row(
                name,
                searcher,
                f"{plain.mean():.4f}",
                saved,
                gain(raced, plain),
                gain(longer, plain),
            )
