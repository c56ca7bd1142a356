"""Searchers that see only a score and get few calls, as with a slow model without importances."""

import time
from statistics import fmean

import families
import numpy as np
import optuna
from common import FRESH, arguments, header, row, table
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import metasearch as ms

KNN = make_pipeline(StandardScaler(), KNeighborsClassifier())
MODELS = {
    "LDA": LinearDiscriminantAnalysis(),
    "kNN": KNN,
    "tree": DecisionTreeClassifier(random_state=0),
}
PROBLEMS = [
    ("musk", "LDA", "roc_auc"),
    ("sonar", "LDA", "neg_log_loss"),
    ("sonar", "kNN", "accuracy"),
    ("spambase", "LDA", "accuracy"),
    ("dna", "LDA", "accuracy"),
    ("ionosphere", "tree", "accuracy"),
    ("house_prices_213", "OLS", "BIC"),
    ("sdm_growth67", "OLS", "BIC"),
]


def tpe(objective, budget, seed):
    """Optuna's default sampler, with a choice for each feature."""
    study = optuna.create_study(
        direction=objective.direction, sampler=optuna.samplers.TPESampler(seed=seed)
    )
    choices = {
        name: optuna.distributions.CategoricalDistribution([0, 1])
        for name in objective.feature_names
    }
    for _ in range(budget):
        mask = list((trial := study.ask(choices)).params.values())
        study.tell(trial, objective(mask))
    return study.best_value


def search_scores(given):
    columns = "all features", "default", "`Anneal()`", "`Genetic()`", "CMA-ES", "TPE"
    header("table and score", "calls", *columns, "default, with importances")
    for name, model, scoring in PROBLEMS:
        X, y = table(given.data, name)
        full = (
            ms.OLS(X, y)
            if model == "OLS"
            else ms.CrossValidated(MODELS[model], X, y, scoring=scoring)
        )
        for budget in 100, 300:
            seeds = range(FRESH, FRESH + given.seeds)
            runs = [(families.blind(full), one) for one in (None, "anneal", "genetic", "cma-es")]
            means = [
                fmean(ms.search(objective, one, budget=budget, seed=seed).score for seed in seeds)
                for objective, one in [*runs, (full, None)]
            ]
            few = seeds[: given.tpe_seeds] if budget == 100 else []  # It takes long to think.
            means.insert(-1, fmean([tpe(full, budget, seed) for seed in few] or [np.nan]))
            cells = (
                f"{abs(score):.5g}".replace("nan", "-")
                for score in (full([True] * X.shape[1]), *means)
            )
            row(f"{name}, {model} {scoring.removeprefix('neg_')}", budget, *cells)


def held_out(given):
    """Scaled kNN at 100 calls, on at most 900 rows, of which 30% are held out."""
    header("table", "all features", "default", "`Anneal()`", "features kept by the default")
    for name in "musk", "sonar", "ionosphere", "dna", "spambase":
        X, y = table(given.data, name)
        accuracies, kept = [], []
        for seed in range(FRESH, FRESH + given.seeds):
            rows = np.random.default_rng(seed).permutation(len(y))[:900]
            train, test = train_test_split(rows, test_size=0.3, stratify=y[rows], random_state=seed)
            objective = ms.CrossValidated(KNN, X.iloc[train], y[train])
            masks = [
                ms.search(objective, one, budget=100, seed=seed).mask for one in (None, "anneal")
            ]
            kept.append(masks[0].mean())
            accuracies.append(
                [
                    KNN.fit(X.iloc[train, mask], y[train]).score(X.iloc[test, mask], y[test])
                    for mask in [slice(None), *masks]
                ]
            )
        row(name, *(f"{one:.3f}" for one in np.mean(accuracies, axis=0)), f"{fmean(kept):.0%}")


def overhead(_):
    """The searcher's own time, at 200 features and with an objective that takes none."""
    gains = np.random.default_rng(0).normal(size=200)
    header("calls", "milliseconds a call")
    for budget in 100, 300, 1000:
        began = time.process_time()
        ms.search(
            ms.Function(lambda mask: np.tanh(gains @ mask / 50), 200), "bayesian", budget=budget
        )
        row(budget, f"{1000 * (time.process_time() - began) / budget:.1f}")


PARTS = {part.__name__: part for part in (search_scores, held_out, overhead)}

if __name__ == "__main__":
    given = arguments(__doc__, PARTS, seeds=12, tpe_seeds=2)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    for part in given.parts:
        PARTS[part](given)
