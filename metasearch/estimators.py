"""scikit-learn estimators that choose a few features and predict. Pickles name this module."""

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
from metasearch.families import all_families, default_family, family_named
from metasearch.families.arguments import IN_PYTHON, check_arguments, given_arguments
from metasearch.families.base import Family
from metasearch.families.target import Target
from metasearch.fitting.fit import fit
from metasearch.fitting.settings import FitSettings
from metasearch.learners.learner import with_categories
from metasearch.learners.nesting import is_estimator
from metasearch.models.equation import Equation, Summand, equation_of
from metasearch.models.model import encoder_of, with_encoder
from metasearch.records.fitting import Fit
from metasearch.storage.models import save_model
from metasearch.support.errors import MetasearchError, unknown
from metasearch.support.interrupts import interruption, result_of
from metasearch.support.notes import warn_caller
from metasearch.support.progress import Progress
from metasearch.support.warning_filters import filters_kept
from metasearch.workflow.problem.observations import Observations
from metasearch.workflow.problem.scoring import default_model_notes
from metasearch.workflow.problem.splitting import without_weightless_rows
from metasearch.workflow.problem.target import check_scorer, scorer_suits
from metasearch.workflow.sklearn_conventions import as_pandas, seed_of, validate_input


class _SubsetModel(BaseEstimator):
    """All that `SubsetRegressor` and `SubsetClassifier` share."""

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
        """Choose the features, and fit a model of them.

        After the first fold, Ctrl-C leaves the estimator fitted from the folds so far.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            The features. They may hold text, dates and gaps. A sparse matrix is made dense.
        y : array of shape (n_rows,)
            The target. For the "cox" family, the time.
        sample_weight : array of shape (n_rows,), optional
            The rows' weights. A weight of 0 leaves the row out. With a `family` they count rows.
        groups : array of shape (n_rows,), optional
            Rows with the same value stay in one fold.
        event : array of shape (n_rows,), optional
            For the "cox" family only: 1 where the time ended in the event, and 0 where it was
            censored.

        Returns
        -------
        self
            The estimator itself, fitted.
        """
        if y is None:
            name = type(self).__name__
            raise MetasearchError(f"{name} requires y to be passed, but the target y is None.")
        X = as_table(validate_input(self, X, reset=True))
        target = str(getattr(y, "name", None) or "y")
        observations = self._observations(X, y, sample_weight, groups, event)
        seed = seed_of(self.random_state)
        observations, cv = without_weightless_rows(observations, self.cv, seed)
        warn_caller(default_model_notes(observations, self.estimator))
        terms: dict[str, Term] = {}
        if self.interactions:
            table, terms = add_terms(observations.X, observations.weights)
            observations = dataclasses.replace(observations, X=table)
        settings = FitSettings(
            model=self.estimator,
            scoring=self.scoring,
            cv=cv,
            method=self.config,
            budget=self.budget,
            seed=seed,
            jobs=self.n_jobs or 1,
        )
        self._by_name = isinstance(X, pd.DataFrame)
        try:
            found = fit(observations, self._constraints(X.shape[1], terms), settings, Progress())
        except KeyboardInterrupt as error:
            self._set_fitted(result_of(error), target, terms)
            raise interruption(self) from None
        self._set_fitted(found, target, terms)
        warn_caller(found.notes)
        return self

    def _observations(self, X: Any, y: Any, weights: Any, groups: Any, event: Any) -> Observations:
        """Check the arguments of `fit` against each other and against the settings."""
        n_rows, classes = X.shape[0], is_classifier(self)
        y = as_vector(column_or_1d(y, warn=True), n_rows, "The target y", numeric=not classes)
        if classes:
            check_classification_targets(y)
        # scikit-learn's scorers take class 1 for the positive one, and fail without it.
        has_class_1 = classes and 1 in np.unique(y).tolist()
        self._check_settings(y, has_class_1)
        family = self._family()
        check_arguments(
            family, IN_PYTHON, given_arguments(event=event, scoring=self.scoring or None)
        )
        table = with_categories(X, self.estimator) if is_estimator(self.estimator) else X
        refuse_terms(table)
        return Observations(
            table,
            y if self.family is None else family.encode_target(Target(y, event).checked(n_rows)),
            family,
            family_is_named=self.family is not None,
            groups=None if groups is None else as_vector(groups, n_rows, "The group"),
            weights=as_weights(weights, n_rows),
            scorers_see_labels=has_class_1,
        )

    def _family(self) -> Family:
        classes = is_classifier(self)
        if self.family is None:
            return default_family(classes)
        suitable = [family.name for family in all_families() if family.has_classes == classes]
        if self.family not in suitable:
            raise unknown("family for this estimator", str(self.family), suitable)
        return family_named(self.family)

    def _constraints(self, n_features: int, terms: dict[str, Term]) -> Constraints:
        names = Constraints.__optional_keys__ - {"drop", "requires"}
        constraints: Any = {name: getattr(self, name) for name in names}
        if terms:
            constraints["requires"] = {name: term.parents for name, term in terms.items()}
            if self.costs is not None:  # A product's factors are paid for already.
                constraints["costs"] = dict.fromkeys(terms, 0) | as_mapping(self.costs, n_features)
        return constraints

    def _set_fitted(self, found: Fit, target: str, terms: dict[str, Term]) -> None:
        model = with_encoder(found.model, encoder_of(found.model).making_terms(terms))
        self.model_ = dataclasses.replace(model, target=target)
        self.support_ = found.mask[: len(found.mask) - len(terms)]
        self.front_, self.held_out_ = found.front, found.estimate

    def _check_settings(self, y: np.ndarray, has_class_1: bool) -> None:
        estimator, classes = self.estimator, is_classifier(self)
        if self.scoring is not None:
            labels, codes = np.unique(y, return_inverse=True)
            check_scorer(self.scoring, codes if classes and len(labels) == 2 else y, classes)
            if classes and not has_class_1 and not scorer_suits(self.scoring, y, classes):
                warn_caller(
                    [f"No class is 1, so {self.scoring} takes {labels.tolist()[-1]!r} as positive."]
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
        """Predict a number, or the most probable class, for each row.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            A DataFrame needs only the chosen columns, in any order. An array needs them all.

        Returns
        -------
        ndarray of shape (n_rows,)
            For "poisson" the mean count, and for "cox" the risk relative to the average row's.
        """
        rows = self._rows(X)
        return self.model_.predict(rows)

    def _rows(self, X: Any) -> Any:
        check_is_fitted(self)
        if not isinstance(X := as_pandas(X), pd.DataFrame):
            return validate_input(self, X, reset=False)
        return X if self._by_name else validate_input(self, X, reset=False).to_numpy()

    @property
    def coef_(self) -> np.ndarray:
        """The coefficients, in the units of `X`."""
        coefficients = np.transpose([summand.coefficients for summand in self._summands()])
        return coefficients if is_classifier(self) else coefficients[0]

    @property
    def intercept_(self) -> Any:
        """The intercept, or for a classifier an array of them."""
        intercepts = self._equation().intercepts.copy()
        return intercepts if is_classifier(self) else intercepts.item()

    @property
    def coef_names_(self) -> np.ndarray:
        """What each coefficient multiplies."""
        return np.array([summand.label for summand in self._summands()], object)

    @property
    def fill_values_(self) -> np.ndarray:
        """What each coefficient multiplies where there is a gap or an unseen level."""
        return np.array([summand.fill for summand in self._summands()])

    def _equation(self) -> Equation:
        check_is_fitted(self)
        if (equation := equation_of(self.model_)) is None:
            raise AttributeError("Only the default, linear model has coefficients.")
        return equation

    def _summands(self) -> list[Summand]:
        equation, generic = self._equation(), (f"x{place}" for place in range(len(self.support_)))
        return equation.for_all_columns(getattr(self, "feature_names_in_", generic), self.support_)

    def get_support(self, indices: bool = False) -> np.ndarray:
        """Get the chosen features.

        Parameters
        ----------
        indices : bool, default=False
            Return their positions instead of a mask.

        Returns
        -------
        ndarray
            A boolean for each feature, or the positions of the chosen ones.
        """
        check_is_fitted(self)
        return np.flatnonzero(self.support_) if indices else self.support_

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `load_model` and the `predict` command.

        Parameters
        ----------
        path : str or path
            The file to write.
        """
        check_is_fitted(self)
        save_model(self.model_, path)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


class SubsetRegressor(RegressorMixin, _SubsetModel):
    """A regressor that uses only a few features, whose number and choice are cross-validated.

    A regularised model of all features is fitted first. Searches then find small subsets that
    follow its predictions, and folds that each repeat those searches choose the size.

    Parameters
    ----------
    estimator : estimator or str, optional
        The final model: a regressor, or "tree", "forest", "boosting", "knn" or "lightgbm". By
        default a shrunk linear model, which "linear" and "ridge" also give, with a warning.
    config : Searcher, str, Config or path, optional
        How to search: anything that `search` takes as its searcher.
    cv : int or splitter, optional
        The folds. By default up to 8 shuffled ones, or 5 above 2,000 rows.
    scoring : str, optional
        The name of the scikit-learn scorer that chooses the size. By default squared error.
    family : {"gaussian", "poisson", "cox"}, optional
        The regression, for numbers, counts or times to an event. Not with another `estimator`.
    interactions : bool, default=False
        Also offer each pair's product, which is only ever chosen together with both factors.
    budget : int, optional
        The most subsets that the searcher scores in each fold. By default a config's own, or else
        10 for each feature and at least 300.
    keep : list of features, optional
        Features that are always in, by name or position.
    feature_groups : list of lists of features, optional
        Groups that are all in or all out.
    min_features : int, optional
        The fewest features; 1 by default.
    max_features : int, optional
        The most features.
    penalty : float, optional
        The loss that each feature must save; 0 takes the least loss. By default, a model with as
        many features as the lasso's must save 2.5% of the loss, and a smaller one in proportion.
    costs : mapping or sequence of float, optional
        Each feature's cost.
    max_cost : float, optional
        The most that the chosen features may cost together.
    random_state : int, RandomState or None, default=0
        The seed of the searches, the folds and the estimator. None draws a new one at each `fit`.
    n_jobs : int, optional
        The processes that share the folds: 1 by default, and -1 for all cores.
    apart : list of lists of features, optional
        Groups of which at most one feature each is in.

    Attributes
    ----------
    support_ : ndarray of bool
        True for each chosen feature.
    model_ : Model
        The fitted model, as `load_model` returns it. Its `features` are the chosen columns' names.
    coef_ : ndarray of shape (n_terms,)
        The default model's coefficients, in the units of `X`. There is one for each column, which
        is 0 unless it was chosen; a chosen category has one for each level, and products come last.
        A date counts the days since 1970-01-01. For a table of numbers, `X @ coef_ + intercept_` is
        the prediction, or for "poisson" and "cox" its logarithm.
    intercept_ : float
        The default model's intercept.
    coef_names_ : ndarray of str
        What each coefficient multiplies, as in "age" or "region=EU".
    fill_values_ : ndarray of shape (n_terms,)
        What it multiplies where there is a gap, or a level that `fit` has not seen.
    front_ : list
        The subsets whose loss beats all cheaper ones. Each has its `size`, `cost`, `features`,
        `recipe`, the smoothed `loss` that chose among them, and its plain `held_out_loss`.
    held_out_ : Estimate
        The score on the folds' test rows: `selected` for this model and `all_features` for the
        regularised one, with their `metric` and a `standard_error`. The same folds chose the size,
        which flatters it a little.
    n_features_in_ : int
        The number of features that `fit` was given.
    feature_names_in_ : ndarray of str
        Their names, if `X` was a DataFrame whose columns are all named by text.

    Examples
    --------
    >>> import metasearch as ms
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> model = ms.SubsetRegressor(max_features=2).fit(X, y)
    >>> model.model_.features, model.predict(X[["s5", "bmi"]]).shape
    (['bmi', 's5'], (442,))
    """

    def score(self, X: Any, y: Any, sample_weight: Any = None, event: Any = None) -> float:
        """Score the predictions for these rows: by R², or for "cox" by their concordance.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            As for `predict`.
        y : array of shape (n_rows,)
            The target.
        sample_weight : array of shape (n_rows,), optional
            The rows' weights.
        event : array of shape (n_rows,), optional
            For the "cox" family only, as in `fit`.

        Returns
        -------
        float
            The score, of which 1 is the best.
        """
        family = self._family()
        check_arguments(family, IN_PYTHON, given_arguments(event=event))
        if family.takes_scoring:
            return super().score(X, y, sample_weight)
        n_rows, weights = len(y), as_weights(sample_weight, len(y))
        target = Target(as_vector(y, n_rows, "The target y", numeric=True), event).checked(n_rows)
        scorer = family.own_scorers[family.reported_scorers(0)[0]]
        weights = np.ones(n_rows) if weights is None else weights
        return scorer(family.encode_target(target), self.predict(X), weights)


class SubsetClassifier(ClassifierMixin, _SubsetModel):
    """A classifier that uses only a few features, whose number and choice are cross-validated.

    A regularised model of all features is fitted first. Searches then find small subsets that
    follow its predictions, and folds that each repeat those searches choose the size.

    Parameters
    ----------
    estimator : estimator or str, optional
        The final model: a classifier with `predict_proba`, or "tree", "forest", "boosting", "knn",
        "lda" or "lightgbm". By default a shrunk logistic or multinomial regression, which
        "logistic" and "ridge" also give, with a warning.
    config : Searcher, str, Config or path, optional
        How to search: anything that `search` takes as its searcher.
    cv : int or splitter, optional
        The folds. By default up to 8 shuffled ones, or 5 above 2,000 rows.
    scoring : str, optional
        The name of the scikit-learn scorer that chooses the size. By default log loss. For one
        such as "recall", the positive class is 1; without such a class, the one that sorts last.
    family : {"binomial", "multinomial"}, optional
        Both give the default model, but "binomial" refuses more than two classes.
    interactions : bool, default=False
        Also offer each pair's product, which is only ever chosen together with both factors.
    budget : int, optional
        The most subsets that the searcher scores in each fold. By default a config's own, or else
        10 for each feature and at least 300.
    keep : list of features, optional
        Features that are always in, by name or position.
    feature_groups : list of lists of features, optional
        Groups that are all in or all out.
    min_features : int, optional
        The fewest features; 1 by default.
    max_features : int, optional
        The most features.
    penalty : float, optional
        The loss that each feature must save; 0 takes the least loss. By default, a model with as
        many features as the lasso's must save 2.5% of the loss, and a smaller one in proportion.
    costs : mapping or sequence of float, optional
        Each feature's cost.
    max_cost : float, optional
        The most that the chosen features may cost together.
    random_state : int, RandomState or None, default=0
        The seed of the searches, the folds and the estimator. None draws a new one at each `fit`.
    n_jobs : int, optional
        The processes that share the folds: 1 by default, and -1 for all cores.
    apart : list of lists of features, optional
        Groups of which at most one feature each is in.

    Attributes
    ----------
    support_ : ndarray of bool
        True for each chosen feature.
    model_ : Model
        The fitted model, as `load_model` returns it. Its `features` are the chosen columns' names.
    coef_ : ndarray of shape (1, n_terms) or (n_classes, n_terms)
        The default model's coefficients, in the units of `X`. There is one for each column, which
        is 0 unless it was chosen; a chosen category has one for each level, and products come last.
        A date counts the days since 1970-01-01. For a table of numbers, `X @ coef_.T + intercept_`
        is the log odds of the second of two classes; of more, the probabilities are its softmax.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The default model's intercept.
    coef_names_ : ndarray of str
        What each coefficient multiplies, as in "age" or "region=EU".
    fill_values_ : ndarray of shape (n_terms,)
        What it multiplies where there is a gap, or a level that `fit` has not seen.
    front_ : list
        The subsets whose loss beats all cheaper ones. Each has its `size`, `cost`, `features`,
        `recipe`, the smoothed `loss` that chose among them, and its plain `held_out_loss`.
    held_out_ : Estimate
        The score on the folds' test rows: `selected` for this model and `all_features` for the
        regularised one, with their `metric` and a `standard_error`. The same folds chose the size,
        which flatters it a little.
    classes_ : ndarray
        The classes, in the order of `predict_proba`'s columns.
    n_features_in_ : int
        The number of features that `fit` was given.
    feature_names_in_ : ndarray of str
        Their names, if `X` was a DataFrame whose columns are all named by text.

    Examples
    --------
    >>> import metasearch as ms
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = ms.SubsetClassifier(max_features=3).fit(X, y)
    >>> int(model.get_support().sum()), model.predict_proba(X).shape
    (3, (569, 2))
    """

    @property
    def classes_(self) -> Any:
        """The classes, in the order of `predict_proba`'s columns."""
        return self.model_.classes

    @filters_kept()
    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict each class's probability for each row.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            A DataFrame needs only the chosen columns, in any order. An array needs them all.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The probabilities, in the order of `classes_`.
        """
        rows = self._rows(X)
        return self.model_.predict_proba(rows)
