"""Feature-subset search, with the searchers' settings tuned for you.

With scikit-learn
    `SearchSelector` selects features. `SubsetRegressor` and `SubsetClassifier` also predict from
    them, and `load_model` reads a model that they saved.
Objectives, which score a subset
    `OLS`, `Logistic` and `GLM` by an information criterion; `CrossValidated` by any estimator;
    `Projection` against a reference model; `Function` by your own code. `with_interactions` adds
    products of features to a table.
Searching
    `search` finds a good subset, and returns a `Result`. `exhaustive` proves the best one.
    `AskTell` hands out subsets for you to score.
Searchers
    `Anneal`, `Bayesian`, `Linkage`, `Genetic`, `HillClimb`, `CMAES`, `Forward`, `Backward`, `RFE`
    and `RandomSearch`. For your own, subclass `Searcher` and mark its settings with `Tune`.
Tuning searchers
    `tune` runs a `Study`, which `load_study` reads again. Its answer is a `Config`, and `check`
    tests whether that is still good.
Figures and errors
    `figures` draws a study or a result. `MetasearchError` reports a mistake that you can mend.

These names, which are those in `__all__`, are the public API.
"""

import lazy_loader

# `__init__.pyi` lists the names. Each loads on first use, so that `--help` stays quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
