"""The scikit-learn transformer. Pickled selectors name this module."""

import math
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from metasearch.data.inputs import as_vector, as_weights
from metasearch.data.targets import holds_classes
from metasearch.engine.objective import Objective
from metasearch.engine.result import Result
from metasearch.families import default_family
from metasearch.learners.routing import asked_for
from metasearch.objectives.cv.inspection import check_estimator
from metasearch.support.errors import MetasearchError, unknown
from metasearch.support.interrupts import result_of
from metasearch.support.notes import warn_caller
from metasearch.support.warning_filters import filters_kept
from metasearch.workflow.problem.observations import Observations
from metasearch.workflow.problem.scoring import choose_task
from metasearch.workflow.problem.task import DEFAULT_FOLDS, CriterionTask, CrossValidationTask, Task
from metasearch.workflow.search import search
from metasearch.workflow.sklearn_conventions import as_pandas, seed_of, validate_input


class SearchSelector(SelectorMixin, BaseEstimator):
    """A scikit-learn transformer that keeps the features which a search finds best.

    Subsets are scored by cross-validating `estimator`, or by `criterion`. With neither, a numeric
    target is scored by BIC, and classes by the cross-validated accuracy of LDA. Given `scoring` or
    a splitter, a number is scored by a cross-validated linear regression. Given weights, classes
    are scored by logistic regression.

    For a model that predicts new rows well, see `SubsetRegressor` and `SubsetClassifier`.

    Parameters
    ----------
    estimator : estimator, optional
        Any scikit-learn estimator or pipeline.
    criterion : {"bic", "aic", "aicc", "ebic", "adj-r2", "projection"}, optional
        Scores a linear or logistic regression, in place of `estimator` and `scoring`.
    config : Searcher, str, Config or path, optional
        How to search: anything that `search` takes as its searcher, such as a tuned config's file.
    cv : int or splitter, default=5
        The folds, for an estimator or for "projection". They are drawn once for all subsets.
    scoring : str or callable, optional
        A scikit-learn scorer. By default the estimator's own `score`.
    budget : int, optional
        The most subsets to score, as for `search`.
    keep : list of features, optional
        Features that are always in, by name or position.
    drop : list of features, optional
        Features that are never in.
    feature_groups : list of lists of features, optional
        Groups that are all in or all out.
    min_features : int, optional
        The fewest features; 1 by default.
    max_features : int, optional
        The most features.
    penalty : float, default=0.0
        The score that each feature has to earn.
    costs : mapping or sequence of float, optional
        Each feature's cost.
    max_cost : float, optional
        The most that the chosen features may cost together.
    random_state : int, RandomState or None, default=0
        The seed of the searches, the folds and the estimator. None draws a new one at each `fit`.
    n_jobs : int, optional
        The processes that share the calls: 1 by default, and -1 for all cores.
    cache : str or path, optional
        A file that keeps scores between fits.
    race : bool, default=True
        Stop scoring a subset once its first folds show that it cannot win. False scores every fold.
    error_score : float or "raise", default=nan
        The score of a fold on which the estimator fails. A subset that scores NaN never wins.
    start : mask, list of features, Result, list of those, or Searcher, optional
        Where the search begins, as for `search`.
    timeout : float, optional
        End the search after so many seconds.
    callback : callable, optional
        It is told of each call, and may end the search, as for `search`.
    apart : list of lists of features, optional
        Groups of which at most one feature each is in.

    Attributes
    ----------
    support_ : ndarray of bool
        True for each chosen feature.
    result_ : Result
        The search's result, with its score, its history and the best subset of each size.
    n_features_in_ : int
        The number of features that `fit` was given.
    feature_names_in_ : ndarray of str
        Their names, if `X` was a DataFrame whose columns are all named by text.

    Examples
    --------
    >>> import metasearch as ms
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> selector = ms.SearchSelector(criterion="bic", max_features=2).fit(X, y)
    >>> selector.get_feature_names_out().tolist(), selector.transform(X).shape
    (['bmi', 's5'], (442, 2))
    """

    __metadata_request__fit: ClassVar = {"sample_weight": None}
    # Selectors that were pickled before these arguments existed lack them.
    costs: Any = None
    max_cost: float | None = None
    race: bool = True
    error_score: float | str = math.nan
    start: Any = None
    timeout: float | None = None
    callback: Any = None
    apart: Any = None

    def __init__(
        self,
        estimator: Any = None,
        *,
        criterion: str | None = None,
        config: Any = None,
        cv: Any = 5,
        scoring: Any = None,
        budget: int | None = None,
        keep: Any = None,
        drop: Any = None,
        feature_groups: Any = None,
        min_features: int | None = None,
        max_features: int | None = None,
        penalty: float = 0.0,
        costs: Any = None,
        max_cost: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        cache: Any = None,
        race: bool = True,
        error_score: float | str = math.nan,
        start: Any = None,
        timeout: float | None = None,
        callback: Any = None,
        apart: Any = None,
    ) -> None:
        self.estimator = estimator
        self.criterion = criterion
        self.config = config
        self.cv = cv
        self.scoring = scoring
        self.budget = budget
        self.keep = keep
        self.drop = drop
        self.feature_groups = feature_groups
        self.min_features = min_features
        self.max_features = max_features
        self.penalty = penalty
        self.costs = costs
        self.max_cost = max_cost
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.cache = cache
        self.race = race
        self.error_score = error_score
        self.start = start
        self.timeout = timeout
        self.callback = callback
        self.apart = apart

    @filters_kept()
    def fit(self, X: Any, y: Any = None, groups: Any = None, **params: Any) -> Self:
        """Search for the best features.

        Ctrl-C leaves the selector fitted to the best subset so far, which the `KeyboardInterrupt`
        also carries as its `result`.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            The features. They may hold text, dates and gaps.
        y : array of shape (n_rows,), optional
            The target. Only an estimator that needs none can do without.
        groups : array of shape (n_rows,), optional
            Rows with the same value stay in one fold.
        **params
            `sample_weight`, and the estimator's other fit parameters.

        Returns
        -------
        SearchSelector
            The selector itself, fitted.
        """
        weights = params.pop("sample_weight", None)
        if params and self.estimator is None:
            raise unknown("fit parameter", next(iter(params)), ["groups", "sample_weight"])
        if y is None and self.estimator is None:
            raise MetasearchError(
                "SearchSelector requires y to be passed, but the target y is None."
            )
        X = validate_input(self, X, reset=True)
        self._labels = list(X.columns) if isinstance(X, pd.DataFrame) else []
        seed = seed_of(self.random_state)
        objective = self._task(X, y, groups, weights, params, seed).objective()
        try:
            self._set_fitted(self._search(objective, seed))
        except KeyboardInterrupt as error:
            self._set_fitted(result_of(error))
            raise
        return self

    def _set_fitted(self, result: Result) -> None:
        self.result_, self.support_ = result, result.mask

    def _search(self, objective: Objective, seed: int) -> Result:
        return search(
            objective,
            self.config,
            budget=self.budget,
            seed=seed,
            start=self.start,
            timeout=self.timeout,
            callback=self.callback,
            jobs=self.n_jobs or 1,
            cache=self.cache,
            keep=self.keep,
            drop=self.drop,
            feature_groups=self.feature_groups,
            min_features=self.min_features,
            max_features=self.max_features,
            penalty=self.penalty,
            costs=self.costs,
            max_cost=self.max_cost,
            apart=self.apart,
        )

    @filters_kept()
    def transform(self, X: Any) -> Any:
        """Keep the chosen columns.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            The columns that `fit` was given, in the same order.

        Returns
        -------
        DataFrame, array or sparse matrix
            A DataFrame with text or dates stays a DataFrame; numbers follow `set_output`.
        """
        check_is_fitted(self)
        if isinstance(frame := as_pandas(X), pd.DataFrame):
            labels = list(frame.columns)
            # scikit-learn compares the names only if they are text.
            if labels != self._labels and set(labels) == set(self._labels):
                raise MetasearchError("The columns must be in the same order as they were in fit.")
            if any(kind.kind not in "biuf" for kind in frame.dtypes):
                chosen = validate_input(self, frame, reset=False).iloc[:, self.support_]
                foreign = frame is not X and hasattr(X, "select")
                return X.select(list(chosen.columns)) if foreign else chosen
        return super().transform(X)

    def _task(self, X: Any, y: Any, groups: Any, weights: Any, params: dict, seed: int) -> Task:
        estimator, criterion = self.estimator, self.criterion
        if criterion is not None and not (estimator is None and self.scoring is None):
            raise MetasearchError("Pass a criterion, or an estimator and its scoring, not both.")
        if isinstance(estimator, str):
            raise MetasearchError(
                f"estimator must be an object. Did you mean criterion={estimator!r}?"
            )
        if estimator is not None:
            check_estimator(estimator)
            classes = is_classifier(estimator)
        else:
            name = str(getattr(y, "name", ""))
            y = as_vector(
                pd.Series(np.ravel(np.asarray(y))).infer_objects(), X.shape[0], "The target y"
            )
            weights = as_weights(weights, len(y))
            classes = holds_classes(y if weights is None else y[weights > 0], criterion, name)
        # The default is a number of folds too, so no number asks for cross-validation.
        asks_for_folds = classes or estimator is not None or self.scoring is not None
        asks_for_folds |= criterion == "projection"
        task = choose_task(
            Observations(X, y, default_family(classes), weights=weights, groups=groups),
            seed,
            objective=criterion,
            model=estimator,
            cv=self.cv if asks_for_folds or not isinstance(self.cv, Integral) else None,
            scoring=self.scoring,
            race=self.race,
            arguments={"params": params, "error_score": self.error_score},
        )
        if not isinstance(task, CrossValidationTask) and str(self.error_score) != "nan":
            raise MetasearchError(f"error_score is for an estimator, not for {criterion or 'bic'}.")
        if isinstance(task, CriterionTask):
            is_default_cv = self.cv is None or (
                isinstance(self.cv, Integral) and self.cv == DEFAULT_FOLDS
            )
            given = {"cv": not is_default_cv, "groups": groups is not None}
            warn_caller(
                [
                    f"{name} has no effect, since {task.criterion} uses no folds. "
                    "To cross-validate, pass an estimator or scoring, and no criterion."
                    for name in given
                    if given[name]
                ]
            )
        return task

    def get_metadata_routing(self) -> Any:
        """Get the metadata that `fit` asks for, for scikit-learn's routing.

        Returns
        -------
        MetadataRequest
            Its own requests, and whatever else its estimator, scorer and splitter ask for.
        """
        routing = super().get_metadata_routing()
        for name in asked_for(self.estimator, self.scoring, self.cv):
            if routing.fit.requests.get(name) is None:
                routing.fit.add_request(param=name, alias=True)
        return routing

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "support_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        described = hasattr(self.estimator, "__sklearn_tags__")
        tags.target_tags.required = not described or get_tags(self.estimator).target_tags.required
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
