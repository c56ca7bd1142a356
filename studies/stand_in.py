"""Does tuning on a stand-in beat the shipped default, at equal total cost, for tree models?

The tuned side pays for its study and one search. The default gets one search of the same cost,
counted in calls of the real objective at the measured price of each kind of call.
"""

import tempfile
import time
from statistics import median

from common import FRESH, arguments, header, row, table
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.tree import DecisionTreeClassifier

import metasearch as ms

BUDGET = 60


def validated(model, X, y):
    return ms.CrossValidated(model, X, y, cv=3)


def searched(objective, config, budget, seeds):
    return [ms.search(objective, config, budget=budget, seed=FRESH + k) for k in range(seeds)]


if __name__ == "__main__":
    given = arguments(__doc__, seeds=20, long_seeds=3)
    header(
        "table",
        "stand-in",
        "study, in real calls",
        "improved",
        f"tuned, {BUDGET} calls",
        f"default, {BUDGET} calls",
        "default, equal cost",
    )
    for name in "sonar", "ionosphere":
        X, y = table(given.data, name)
        real = validated(DecisionTreeClassifier(), X, y)
        began = time.process_time()
        plain = searched(real, None, BUDGET, given.seeds)
        price = (time.process_time() - began) / sum(result.calls for result in plain)
        stand_ins = {
            "LDA": validated(LinearDiscriminantAnalysis(), X, y),
            "a third of the rows": validated(DecisionTreeClassifier(), X[::3], y[::3]),
        }
        for kind, stand_in in stand_ins.items():
            with tempfile.TemporaryDirectory() as folder:
                began = time.process_time()
                study = ms.tune(
                    real, stand_in=stand_in, budget=BUDGET, trials=14, storage=f"{folder}/s.db"
                )
                cost = round((time.process_time() - began) / price)
            sides = (
                searched(real, study.config, BUDGET, given.seeds),
                plain,
                searched(real, None, cost + BUDGET, given.long_seeds),
            )
            scores = (f"{median(result.score for result in side):.4f}" for side in sides)
            row(name, kind, f"{cost:,}", "yes" if study.outcome.improved else "no", *scores)
