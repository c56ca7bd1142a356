"""The shipped default beside other selectors, at equal calls, on the public tables.

Regressions are scored by BIC, and classifications by the 5-fold accuracy of LDA on three quarters
of the rows, drawn anew for each seed. Needs abess, and sklearn-genetic-opt 0.14 (Python 3.12).
"""

from collections import Counter, defaultdict
from contextlib import suppress
from statistics import fmean, median

import numpy as np
from common import FRESH, arguments, header, row, table
from families import blind
from joblib import Parallel, delayed
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import train_test_split

import metasearch as ms
from metasearch.support.formatting import spell_score

REGRESSIONS = (
    "prostate_train credit airpollution hitters ozone35 ibk_temperature ozone44 diabetes64 "
    "sdm_growth67 house_prices_213"
)
CLASSIFICATIONS = "saheart ionosphere spambase sonar musk dna"
#: As many as `tune` gives a search. Forward selection takes about one for each feature and step.
CALLS_PER_FEATURE = 50


class Spent(BaseException):
    pass


def genetic_opt(objective, budget, seed):
    """GAFeatureSelectionCV with its defaults. Its scoring is rerouted to the shared objective."""
    from sklearn_genetic import GAFeatureSelectionCV, genetic_search

    sign = 1 if objective.direction == "maximize" else -1
    seen = {}

    def scored(_estimator, X, *_, **__):
        mask = np.isin(np.arange(objective.n_features), X[0])
        if mask.tobytes() not in seen:
            if len(seen) == budget:
                raise Spent
            seen[mask.tobytes()] = np.nan_to_num(sign * objective(mask), nan=-1e9), mask
        scores = np.full(2, seen[mask.tobytes()][0])
        return dict.fromkeys(("test_score", "train_score", "fit_time", "score_time"), scores)

    genetic_search.cross_validate = scored
    column_numbers = np.tile(np.arange(objective.n_features, dtype=float), (4, 1))
    selector = GAFeatureSelectionCV(
        DummyRegressor(), cv=2, verbose=False, refit=False, random_state=seed
    )
    with suppress(Spent):
        selector.fit(column_numbers, np.arange(4.0))
    return max(seen.values(), key=lambda pair: (pair[0], -pair[1].sum()))[1]


def abess(X, y):
    from abess import LinearRegression

    model = LinearRegression(support_size=range(min(60, X.shape[1]) + 1), ic_type="bic")
    return model.fit(X.to_numpy(), y.astype(float)).coef_ != 0


def ours(searcher):
    return lambda objective, budget, seed: (
        ms.search(objective, searcher, budget=budget, seed=seed).mask
    )


METHODS = {
    "default": ours(None),
    "`Anneal()`, denied importances": lambda objective, *rest: ours("anneal")(
        blind(objective), *rest
    ),
    "`Genetic()`": ours("genetic"),
    "textbook GA": ours("textbook-ga"),
    "textbook hill climb": ours("textbook-hill-climb"),
    "forward": ours("forward"),
    "CMA-ES": ours("textbook-cma-es"),
    "sklearn-genetic-opt": genetic_opt,
}


def contest(X, y, classes, budget, seed):
    """Each method's search score and, for classes, its accuracy on the other rows."""
    import warnings

    warnings.simplefilter("ignore")
    if classes:
        model = LinearDiscriminantAnalysis()
        train, test = train_test_split(np.arange(len(y)), stratify=y, random_state=seed)
        objective = ms.CrossValidated(model, X.iloc[train], y[train])
        tester = ms.CrossValidated(model, X, y, cv=[(train, test)])
    else:
        objective, tester = ms.OLS(X, y), lambda mask: None
    masks = {name: method(objective, budget, seed) for name, method in METHODS.items()}
    masks["all features"] = np.ones(X.shape[1], bool)
    if not classes:
        masks["abess"] = abess(X, y)
    return {name: (objective(mask), tester(mask)) for name, mask in masks.items()}


if __name__ == "__main__":
    given = arguments(__doc__, seeds=10, jobs=-1)
    rivals = [*METHODS, "abess"]
    tally, held_out = defaultdict(Counter), {}
    header("median search score", "calls", *rivals)
    for name in (REGRESSIONS + " " + CLASSIFICATIONS).split():
        X, y = table(given.data, name)
        classes = name in CLASSIFICATIONS.split()
        budget = CALLS_PER_FEATURE * X.shape[1]
        runs = Parallel(given.jobs)(
            delayed(contest)(X, y, classes, budget, FRESH + k) for k in range(given.seeds)
        )
        medians = {method: median(run[method][0] for run in runs) for method in runs[0]}
        cells = []
        for method in rivals:
            if method not in medians:
                cells.append("-")
                continue
            lead = (medians["default"] - medians[method]) * (1 if classes else -1)
            verdict = "ties" if abs(lead) < 1e-6 else "wins" if lead > 0 else "losses"
            tally[method][verdict] += 1
            cells.append(
                ("**{}**" if verdict == "losses" else "{}").format(spell_score(medians[method]))
            )
        row(name, budget, *cells)
        if classes:
            held_out[name] = [f"{fmean(run[method][1] for run in runs):.3f}" for method in medians]
    row(
        "default's wins, ties, losses",
        "",
        "",
        *("{wins}, {ties}, {losses}".format_map(tally[method]) for method in rivals[1:]),
    )
    header("mean held-out accuracy", *METHODS, "all features")
    for name, cells in held_out.items():
        row(name, *cells)
