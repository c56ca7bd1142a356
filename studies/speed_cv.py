"""Cross-validated scores beside `cross_val_score`, on one core: python studies/speed_cv.py

Both sides score the same subsets on the same folds, taking turns. Times are CPU time. The first
call, which compiles or loads the kernels, and the set-up of the folds are reported apart.
"""

import time
from functools import partial
from statistics import median

import numpy as np
from sklearn import datasets
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import metasearch as ms

ROUNDS, SUBSETS = 3, 8


def cases():
    """Name, model, table, data, folds and the target ratio."""
    diabetes = "diabetes", datasets.load_diabetes(return_X_y=True)
    cancer = "breast cancer", datasets.load_breast_cancer(return_X_y=True)
    numbers = "generated", datasets.make_regression(1500, 200, noise=50, random_state=0)
    small, tall = (
        ("generated", datasets.make_classification(*shape, n_informative=10, random_state=0))
        for shape in ((208, 60), (3000, 60))
    )
    for name, model, tables, target in (
        ("linear", LinearRegression(), (diabetes, numbers), 200),
        ("ridge", Ridge(), (diabetes, numbers), 200),
        ("LDA", LinearDiscriminantAnalysis(), (small, cancer, tall), 200),
        ("kNN", KNeighborsClassifier(), (small, cancer, tall), 10),
    ):
        for table in tables:
            yield name, model, *table, 5, target
    example = datasets.make_classification(1000, 5, n_informative=2, n_redundant=3, random_state=1)
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=3, random_state=1)
    yield "tree", DecisionTreeClassifier(random_state=0), "generated, 30 folds", example, folds, 1.7


def timed(work):
    began = time.process_time()
    return work(), time.process_time() - began


def measure(model, X, y, cv):
    """Seconds for the set-up and the first call, then for a call of theirs and of ours."""
    objective, set_up = timed(partial(ms.CrossValidated, model, X, y, cv))
    first = timed(partial(objective, np.ones(X.shape[1], bool)))[1]
    rng, theirs, ours = np.random.default_rng(0), [], []
    half = np.arange(X.shape[1]) < (X.shape[1] + 1) // 2
    for _ in range(ROUNDS):
        masks = [rng.permutation(half) for _ in range(SUBSETS)]
        expected, slow = timed(
            lambda masks=masks: [cross_val_score(model, X[:, m], y, cv=cv).mean() for m in masks]
        )
        scores, fast = timed(lambda masks=masks: [objective(mask) for mask in masks])
        np.testing.assert_allclose(scores, expected, rtol=0, atol=1e-8)
        theirs.append(slow / SUBSETS)
        ours.append(fast / SUBSETS)
    return set_up, first, median(theirs), median(ours)


def main():
    print("| Model | Table, half its columns | cross_val_score | Here | Ratio | Target ", end="")
    print("| Set-up | First call |\n|---|---|--:|--:|--:|--:|--:|--:|")
    for name, model, table, (X, y), cv, target in cases():
        with threadpool_limits(1):
            # A first objective pays for the imports and for compiling the set-up.
            warming = timed(partial(ms.CrossValidated, model, X[:, :2], y, cv))[1]
            set_up, first, theirs, ours = measure(model, X, y, cv)
        print(
            f"| {name} | {table}, {len(y):,} x {X.shape[1]} | {theirs * 1e3:.1f} ms "
            f"| {ours * 1e3:.3g} ms | {theirs / ours:.1f} | {target} | {set_up * 1e3:.0f} ms "
            f"| {warming + first:.2f} s |",
            flush=True,
        )


if __name__ == "__main__":
    main()
