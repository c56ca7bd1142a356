"""A call of each fast path beside scikit-learn's `cross_val_score` or statsmodels, on one core.

Both sides score the same random halves of the columns on the same folds, taking turns, and their
scores are compared. Times are CPU time. The peer gets arrays and ready-made folds, and a tree gets
single precision, which is its quickest input.
"""

import time
from functools import partial
from statistics import fmean

import numpy as np
import statsmodels.api as sm
from common import arguments, header, row, table
from sklearn import datasets
from sklearn.base import is_classifier
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import check_cv, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from threadpoolctl import threadpool_limits

import metasearch as ms
from metasearch.support.formatting import spell_seconds

ROUNDS, SUBSETS = 3, 4
#: A quick side goes on to further subsets, so that neither is timed on a cold processor.
OUR_SECONDS = 0.1
MADE = {
    "diabetes": partial(datasets.load_diabetes, return_X_y=True),
    "breast cancer": partial(datasets.load_breast_cancer, return_X_y=True),
    "generated": partial(datasets.make_regression, 1500, 200, noise=50, random_state=0),
    "large example": partial(
        datasets.make_classification, 10_000, 500, n_informative=10, n_redundant=490, random_state=1
    ),
}


def load(name):
    X, y = MADE[name]() if name in MADE else table(given.data, name)
    return np.asarray(X), y if y.dtype.kind in "if" else np.unique(y, return_inverse=True)[1]


def timed(work):
    began = time.process_time()
    return work(), time.process_time() - began


def compare(work, name, X, make, peer, rounds=ROUNDS, subsets=SUBSETS):
    make()(np.ones(X.shape[1], bool))  # Compiles or loads the kernels.
    objective, set_up = timed(make)
    rng, half = np.random.default_rng(0), np.arange(X.shape[1]) < (X.shape[1] + 1) // 2
    theirs, apart, spent, calls = [], 0.0, 0.0, 0
    for _ in range(rounds):
        masks = [rng.permutation(half) for _ in range(subsets)]
        expected, seconds = timed(lambda masks=masks: np.array(list(map(peer, masks))))
        theirs.append(seconds / subsets)
        before, until = calls, spent + OUR_SECONDS
        while spent < until:
            scores, seconds = timed(lambda masks=masks: list(map(objective, masks)))
            if calls == before:
                apart = max(apart, *np.abs(scores - expected) / np.maximum(1, np.abs(expected)))
            spent, calls = spent + seconds, calls + subsets
            masks = [rng.permutation(half) for _ in range(subsets)]
    # Means, so that the rare fold which is handed back to the estimator is paid for.
    ratio = fmean(theirs) / (spent / calls)
    times = map(spell_seconds, (fmean(theirs), spent / calls))
    shape = f"{name}, {len(X):,} x {X.shape[1]}"
    shown = f"{ratio:,.{int(ratio < 10)}f}"
    row(work, shape, *times, shown, f"{apart:.0e}" if apart else 0, spell_seconds(set_up))


def validated(work, model, name, scoring=None, cv=5, **repeats):
    X, y = load(name)
    folds = list(check_cv(cv, y, classifier=is_classifier(model)).split(X, y))
    quickest = X.astype(np.float32) if "tree" in work else X

    def peer(mask):
        return cross_val_score(model, quickest[:, mask], y, cv=folds, scoring=scoring).mean()

    make = partial(ms.CrossValidated, model, X, y, folds, scoring)
    compare(f"{work}, {scoring}" if scoring else work, name, X, make, peer, **repeats)


def linear():
    for name in "diabetes", "generated", "house_prices_213":
        validated("linear", LinearRegression(), name)
    validated("scaler, linear", make_pipeline(StandardScaler(), LinearRegression()), name)
    validated("ridge", Ridge(), "generated")
    for name in "diabetes", "generated":
        validated("linear", LinearRegression(), name, "neg_mean_absolute_error")
    validated("ridge classifier", RidgeClassifier(), "spambase", "roc_auc")


def lda():
    scorers = "roc_auc neg_log_loss neg_brier_score average_precision balanced_accuracy f1"
    for scoring in "accuracy", *scorers.split():
        validated("LDA", LinearDiscriminantAnalysis(), "spambase", scoring)
    for name in "sonar", "musk":
        validated("LDA", LinearDiscriminantAnalysis(), name, "roc_auc")
    validated("LDA", LinearDiscriminantAnalysis(), "dna", "neg_log_loss")


def logistic():
    scaled = make_pipeline(StandardScaler(), LogisticRegression())
    for name in "sonar", "breast cancer", "musk", "spambase", "dna":
        validated("scaler, logistic", scaled, name)
    validated("scaler, logistic", scaled, "sonar", "roc_auc")
    validated("scaler, logistic", scaled, "spambase", "neg_log_loss")
    for name in "sonar", "ionosphere", "breast cancer":
        validated("logistic", LogisticRegression(), name)


def logit():
    for name in "saheart", "sonar", "breast cancer", "musk", "spambase":
        X, y = load(name)

        def peer(mask, X=X, y=y):
            design = np.column_stack([np.ones(len(y)), X[:, mask]])
            return sm.Logit(y, design).fit(disp=0, skip_hessian=True).bic

        compare("logit BIC", name, X, partial(ms.Logistic, X, y), peer)


def trees():
    tree = partial(DecisionTreeClassifier, random_state=0)
    for name in "musk", "sonar", "spambase", "dna":
        validated("tree", tree(), name, subsets=2)
    validated("tree, entropy", tree(criterion="entropy"), "musk", subsets=2)
    validated("regression tree", DecisionTreeRegressor(random_state=0), "diabetes")
    validated("regression tree", DecisionTreeRegressor(random_state=0), "ozone35")


def large_tree():
    tree = DecisionTreeClassifier(random_state=0)
    validated("tree, 3 folds", tree, "large example", cv=3, rounds=2, subsets=1)


def neighbours():
    for name in "sonar", "breast cancer":
        validated("kNN", KNeighborsClassifier(), name)


PARTS = {
    part.__name__: part for part in (linear, lda, logistic, logit, trees, large_tree, neighbours)
}

if __name__ == "__main__":
    given = arguments(__doc__, PARTS)
    header("work", "table", "theirs", "ours", "ratio", "scores differ by", "set-up")
    with threadpool_limits(1):
        for part in given.parts:
            PARTS[part]()
