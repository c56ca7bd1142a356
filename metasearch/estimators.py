"""scikit-learn estimators that choose a few features and predict from them."""

import dataclasses
import os
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from metasearch.data.inputs import as_table, as_vector, as_weights
from metasearch.data.interactions import Term, add_terms, refuse_terms
from metasearch.engine.costs import as_mapping
from metasearch.engine.problem import Constraints
from metasearch.fitting.fit import fit
from metasearch.learners.learner import with_categories
from metasearch.learners.nesting import is_estimator
from metasearch.records.fitting import Fit
from metasearch.storage.models import save_model
from metasearch.support.errors import MetasearchError
from metasearch.support.interrupts import interruption, result_of
from metasearch.support.progress import Progress
from metasearch.support.warning_filters import filters_kept
from metasearch.workflow.conventions import as_pandas, checked, seed_of
from metasearch.workflow.problem.families import check_family, checked_target
from metasearch.workflow.problem.scoring import check_scorer
from metasearch.workflow.problem.task import choose_task
from metasearch.workflow.search import warn


class _SubsetModel(BaseEstimator):
    apart: Any = None  # For those that were pickled before this argument existed.

    def __init__(
        self,
        estimator: Any = None,
        *,
        config: Any = None,
        cv: Any = None,
        scoring: str | None = None,
        family: str | None = None,
        interactions: bool = False,
        budget: int | None = None,
        keep: Any = None,
        feature_groups: Any = None,
        min_features: int | None = None,
        max_features: int | None = None,
        penalty: float | None = None,
        costs: Any = None,
        max_cost: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        apart: Any = None,
    ) -> None:
        self.estimator = estimator
        self.config = config
        self.cv = cv
        self.scoring = scoring
        self.family = family
        self.interactions = interactions
        self.budget = budget
        self.keep = keep
        self.feature_groups = feature_groups
        self.min_features = min_features
        self.max_features = max_features
        self.penalty = penalty
        self.costs = costs
        self.max_cost = max_cost
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.apart = apart

    @filters_kept()
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, event: Any = None
    ) -> Self:
        """`X` may hold text, dates and gaps. Rows of one of `groups` stay in one fold.

        For the "cox" family, `y` is the time, and `event` is 0 where that was censored.
        """
        if y is None:
            name = type(self).__name__
            raise MetasearchError(f"{name} requires y to be passed, but the target y is None.")
        X = as_table(checked(self, X, reset=True))
        n_rows, classes, target = X.shape[0], is_classifier(self), getattr(y, "name", None)
        y = as_vector(column_or_1d(y, warn=True), n_rows, "The target y", not classes)
        if classes:
            check_classification_targets(y)
        self._check_settings(y)
        check_family(self.family, classes, event is not None, self.scoring)
        table = with_categories(X, self.estimator) if is_estimator(self.estimator) else X
        refuse_terms(table)
        table, terms = add_terms(table) if self.interactions else (table, {})
        task = choose_task(
            table,
            checked_target(y, self.family, event),
            classes,
            objective="projection",
            model=self.estimator,
            cv=self.cv,
            scoring=self.scoring,
            groups=None if groups is None else as_vector(groups, n_rows, "The group"),
            weights=as_weights(sample_weight, n_rows),
            seed=seed_of(self.random_state),
            family=self.family,
        )
        constraints: Any = {
            name: getattr(self, name)
            for name in Constraints.__optional_keys__ - {"drop", "requires"}
        }
        if terms:
            constraints["requires"] = {name: term.parents for name, term in terms.items()}
            if self.costs is not None:
                constraints["costs"] = dict.fromkeys(terms, 0) | as_mapping(self.costs, X.shape[1])
        self._by_name = isinstance(X, pd.DataFrame)
        try:
            found = fit(
                task,
                constraints,
                self.config,
                Progress(),
                budget=self.budget,
                jobs=self.n_jobs or 1,
            )
        except KeyboardInterrupt as error:
            self._keep(result_of(error), target, terms)
            raise interruption(self) from None
        self._keep(found, target, terms)
        warn(found.notes)
        return self

    def _keep(self, found: Fit, target: object, terms: dict[str, Term]) -> None:
        self.model_ = dataclasses.replace(
            found.model._multiplying(terms), target=str(target or "y")
        )
        self.support_ = found.mask[: len(found.mask) - len(terms)]
        self.front_, self.held_out_ = found.front, found.estimate

    def _check_settings(self, y: np.ndarray) -> None:
        estimator, classes = self.estimator, is_classifier(self)
        if self.scoring is not None:
            check_scorer(
                self.scoring, np.unique(y, return_inverse=True)[1] if classes else y, classes
            )
        if estimator is None or isinstance(estimator, str):
            return
        method = "predict_proba" if classes else "predict"
        if isinstance(estimator, type) or not hasattr(estimator, method):
            raise MetasearchError(f"Expected an estimator with {method}, not {estimator!r}.")
        if is_classifier(estimator) != classes:
            raise MetasearchError(f"{type(self).__name__} cannot use {type(estimator).__name__}.")

    @filters_kept()
    def predict(self, X: Any) -> np.ndarray:
        """A DataFrame needs only the chosen columns, in any order. An array needs them all."""
        rows = self._rows(X)
        return self.model_.predict(rows)

    def _rows(self, X: Any) -> Any:
        check_is_fitted(self)
        if not isinstance(X := as_pandas(X), pd.DataFrame):
            return checked(self, X, reset=False)
        return X if self._by_name else checked(self, X, reset=False).to_numpy()

    def get_support(self, indices: bool = False) -> np.ndarray:
        """A boolean for each feature, or the positions of the chosen ones."""
        check_is_fitted(self)
        return np.flatnonzero(self.support_) if indices else self.support_

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model for `load_model` and the `predict` command."""
        check_is_fitted(self)
        save_model(self.model_, path)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


class SubsetRegressor(RegressorMixin, _SubsetModel):
    """A model of a few features, whose number and choice are cross-validated.

    It is a shrunk linear model, unless `estimator` is a regressor or a model's name. `config` is
    anything that `search` takes as its searcher, and the constraints are those of `search`. After
    `fit` there are `model_`, `support_`, `front_` (loss against size or cost) and `held_out_`.
    `family` may be "poisson" or "cox". With `interactions`, it may also use pairs' products.

    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> model = SubsetRegressor(max_features=2).fit(X, y)
    >>> model.model_.features, model.predict(X[["s5", "bmi"]]).shape
    (['bmi', 's5'], (442,))
    """


class SubsetClassifier(ClassifierMixin, _SubsetModel):
    """`SubsetRegressor` for classes: logistic or multinomial, and chosen by its log loss.

    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = SubsetClassifier(max_features=3).fit(X, y)
    >>> int(model.get_support().sum()), model.predict_proba(X).shape
    (3, (569, 2))
    """

    @property
    def classes_(self) -> Any:
        return self.model_.classes

    @filters_kept()
    def predict_proba(self, X: Any) -> np.ndarray:
        rows = self._rows(X)
        return self.model_.predict_proba(rows)
