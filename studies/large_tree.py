"""Tunes the hill climber and the GA on the large decision-tree example, then runs both for long.

The same command resumes: the study and the scores are kept in `--folder`. The limit of 16 features
was chosen after a few searches of this table.
"""

import time
from pathlib import Path

import numpy as np
from common import FRESH, arguments, header, row
from sklearn.datasets import make_classification
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.tree import DecisionTreeClassifier

import metasearch as ms

STEERED = {
    "warm_start": "rfe",
    "balance": 1.0,
    "focus": 2.0,
    "unique": True,
    "initial_density": 0.03,
}
SEARCHERS = [
    ms.HillClimb(restart_after=None, **STEERED),
    ms.Genetic(replacement="steady-state", crossover="uniform", elitism=1, **STEERED),
]
MODEL = DecisionTreeClassifier(random_state=0)


def tuned(objective, given):
    study = ms.tune(
        objective,
        searchers=SEARCHERS,
        ranges={"genetic.population_size": (6, 40)},
        budget=given.budget,
        trials=given.trials,
        max_features=given.max_features,
        storage=given.folder / "large_tree.db",
    )
    header(f"{given.budget:,} calls", "median accuracy", "fresh runs")
    for one in study.comparison:
        row(one.name, "-" if one.median is None else f"{one.median:.4f}", one.runs)
    for winner in study.outcome.winners:
        print(f"\n{winner.searcher}: {winner.parameters}\n{winner.gain}")
    return study.configs


def main(given):
    X, y = make_classification(10_000, 500, n_informative=10, n_redundant=490, random_state=1)
    objective = ms.CrossValidated(MODEL, X, y, cv=3)
    configs = tuned(objective, given)
    other_folds = StratifiedKFold(3, shuffle=True, random_state=FRESH)
    header("tuned", "seed", "calls", "features", "accuracy", "on other folds", "CPU seconds")
    for seed in range(FRESH, FRESH + given.seeds):
        for name, config in configs.items():
            began = time.process_time()
            result = ms.search(
                objective,
                config.searcher,
                budget=given.long_budget,
                seed=seed,
                max_features=given.max_features,
                cache=given.folder / "scores.db",
            )
            seconds, chosen = time.process_time() - began, X[:, result.mask]
            assert np.isclose(
                result.score, cross_val_score(MODEL, chosen, y, cv=3).mean(), 0, 1e-12
            )
            other = cross_val_score(MODEL, chosen, y, cv=other_folds).mean()
            scores = f"{result.score:.4f}", f"{other:.4f}"
            row(name, seed, f"{result.calls:,}", chosen.shape[1], *scores, f"{seconds:.0f}")


if __name__ == "__main__":
    sizes = {"budget": 400, "trials": 16, "max_features": 16, "long_budget": 15_000, "seeds": 1}
    main(arguments(__doc__, data=False, folder=Path("studies"), **sizes))
