"""The cross-validated score of a scikit-learn estimator."""

import math
import statistics
from collections.abc import Mapping, Sequence
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np
import sklearn
from sklearn.base import is_classifier
from sklearn.utils import check_random_state

from metasearch.data.fingerprint import digest
from metasearch.data.inputs import as_table, as_vector, as_weights, names_of, take_rows
from metasearch.engine.bits import to_flags
from metasearch.engine.objective import Objective
from metasearch.engine.scorer import mean
from metasearch.learners.learner import Learner
from metasearch.learners.named_models import weight_notes
from metasearch.learners.nesting import final_step, library_of, nested_estimators
from metasearch.learners.routing import GROUPS, WEIGHTS
from metasearch.objectives.cv import fold_data, folds, inspection, revisions, shortcuts, target
from metasearch.objectives.cv.fold_data import EncodedFoldData
from metasearch.objectives.cv.fold_scorer import FoldScorer
from metasearch.objectives.cv.shortcuts.base import Shortcut, Unsupported
from metasearch.objectives.cv.shortcuts.verifying import first_subset, verify
from metasearch.support.arrays import Floats
from metasearch.support.errors import MetasearchError
from metasearch.support.warning_filters import filters_kept, silenced


class CrossValidated(Objective):
    """An objective that scores a feature subset by cross-validating a scikit-learn estimator.

    A subset's score is the mean over the folds, as `cross_val_score` gives it, so higher is better.
    The folds are drawn once, and a subset always has the same score. Pass the objective to
    `search`, `exhaustive` or `tune`, or call it with one boolean for each feature.

    Parameters
    ----------
    estimator : estimator instance
        Anything that follows scikit-learn's conventions, such as a pipeline, a grid search or
        LightGBM. It is copied, not changed. Build it as for the whole of `X`: settings that name
        columns, such as a `ColumnTransformer`'s, are restated for each subset.
    X : DataFrame, array-like or sparse matrix of shape (n_samples, n_features)
        The table, in which each column is one feature. A scikit-learn estimator, alone or after a
        plain `StandardScaler`, gets numbers: a column for each level of a text column, and in gaps
        the training fold's median, unless it accepts NaN. Any other pipeline, or another library's
        estimator, gets slices of `X` with their names and dtypes; polars arrives as pandas. A
        sparse matrix stays sparse for an estimator that accepts it. Histogram boosting keeps
        categories, and text that its `categorical_features` lists in full.
    y : array-like of shape (n_samples,) or (n_samples, n_targets), default=None
        The target, which may also be survival records. Leave it out only if the estimator needs
        none.
    cv : int, splitter or iterable of (train, test) indices, default=5
        The folds, as in `cross_val_score`. A number means unshuffled folds, stratified for a
        classifier, which keep each of `groups` together.
    scoring : str or callable, default=None
        The name of one scikit-learn scorer, or a function `scoring(estimator, X, y)` for which
        higher is better. By default it is the estimator's own `score`.
    groups : array-like of shape (n_samples,), default=None
        Each row's group. Folds that divide a group are refused. The groups also reach inner
        splitters, and any `fit` or scorer with that parameter.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights of the rows, for the fit, the scorer and the medians that fill gaps.
        An estimator that takes no weights is refused.
    params : dict, default=None
        Further arguments of the estimator's `fit`, or of a scorer that names them. One with a
        value for each row is cut to the fold, and an evaluation set to the subset's columns.
    error_score : float or "raise", default=nan
        The score of a fold on which the estimator or the scorer raises an error. With NaN, that
        subset never wins. With "raise", the error ends the search, as it does if every subset
        fails.
    random_state : int, default=0
        The seed for a shuffling splitter and for any estimator whose own `random_state` is None.
    race : bool, default=True
        Whether a search may stop scoring a subset after the folds that show it cannot win. That
        happens only where folds are costly, and now and then loses a narrow winner. Every reported
        score is still the mean of all folds.

    Attributes
    ----------
    name : str
        The metric and the model, such as "cross-validated r2 of Ridge".
    feature_names : tuple of str
        The columns of `X`, or "x0", "x1" and so on if it has no names.
    n_features : int
        The number of features, which is the length of a mask.
    direction : str
        Always "maximize".
    route : str
        How scores are computed. Common settings of linear, ridge and logistic regression, LDA,
        decision trees and nearest neighbours take a compiled route to the same score. If the
        estimator itself has to be fitted, this says why.

    Notes
    -----
    **Fast paths.** Each may follow a `StandardScaler` or, on numbers without gaps, a
    `MinMaxScaler`, `MaxAbsScaler` or `RobustScaler`. These settings may differ from the defaults,
    and the score then equals the estimator's to the stated tolerance:

    - `LinearRegression` (1e-8): `tol`.
    - `Ridge`, `RidgeClassifier` (1e-8): `alpha` above 0; `solver` "cholesky" or "svd".
    - `LinearDiscriminantAnalysis` (1e-7): `store_covariance`.
    - `LogisticRegression` (1e-6): `C` or `alpha`, `class_weight`, `fit_intercept`, `max_iter`,
      `tol`; for two classes, a Newton `solver` with a `tol` of 1e-8 or less.
    - Decision trees (the same tree): Gini, entropy or squared error, `max_depth`, `max_features`,
      the `min_` settings, and `class_weight` as a dict.
    - Nearest neighbours (1e-8): `n_neighbors`.

    The scorer must be the default or be named: accuracy, balanced_accuracy, matthews_corrcoef; f1,
    precision, recall and jaccard, also _macro or _weighted, and the first three _micro; except for
    neighbours, neg_log_loss, neg_brier_score, roc_auc, roc_auc_ovr, roc_auc_ovr_weighted and
    average_precision; r2, and the negated mean squared, root mean squared, mean absolute and mean
    absolute percentage errors.

    The estimator is still fitted for a fold whose score hangs on rounding; for a tree whose weights
    or target are not whole numbers, or whose build fuses multiplications with additions, as on
    Apple's processors; for float32 or float16 (except by a tree without a scaler), sparse matrices
    that it accepts, several targets, and a training fold that lacks a class; for neighbours past
    about 5,000 rows; and for least squares and LDA past about 3,000 columns.

    **Settings that name columns** follow each subset, also inside pipelines, ensembles and grids,
    and as fit parameters:

    - scikit-learn: a `ColumnTransformer`'s selections; `categorical_features`, `monotonic_cst`,
      `interaction_cst`; lists of `categories`, `drop`, `n_bins`, `min_categories`, `min_value`,
      `max_value` and `length_scale`; arrays of `knots`, starting centres and `coef_init`; a
      distance's weights in `metric_params`; naive Bayes's `alpha`.
    - LightGBM: `categorical_feature`, `feature_name`, `monotone_constraints`, `feature_contri`,
      `max_bin_by_feature`, the `cegb_penalty_feature_` lists, and `interaction_constraints`. It
      uses no column outside the last, so a subset of only such columns has no score.
    - CatBoost: `cat_features`, `text_features`, `embedding_features`, `ignored_features`,
      `monotone_constraints`, and the weights, penalties and quantization by feature.
    - XGBoost: `monotone_constraints`, `interaction_constraints`, `feature_types`,
      `feature_weights`.
    - Any library: `columns`, `cols`, `variables`, `penalty_factor`.

    A column that a dict or a short list leaves out gets its library's neutral value. In a later
    step of a pipeline, the settings mean the columns that the earlier steps make of the whole
    table. Those steps are then fitted twice, and need `get_feature_names_out` if they change the
    columns. Settings that cannot follow are refused: a matrix in `metric_params`, `precompute`,
    `precisions_init`, `covariance_prior`, `dict_init` or `V_init`; a model to start from; files of
    forced splits, bins, borders or column descriptions; and CatBoost's `fixed_binary_splits` and
    its `text_processing` for single columns.

    **Metadata.** Weights reach a pipeline's last step, the models in a search or an ensemble, and
    their scorers; a scaler gets them only if it requests them. With metadata routing on, your
    requests and aliases are obeyed, as are scikit-learn's automatic ones, and the others are filled
    in. With it off, a pipeline's parameters begin with the step, as in `model__eval_set`.

    Examples
    --------
    >>> import metasearch as ms
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    >>> X, y = load_iris(return_X_y=True)
    >>> objective = ms.CrossValidated(LinearDiscriminantAnalysis(), X, y, cv=5)
    >>> objective.name
    'cross-validated accuracy of LinearDiscriminantAnalysis'
    >>> round(objective([True, True, True, True]), 2)
    0.98
    >>> best = ms.search(objective, max_features=1)
    >>> best.features, round(best.score, 2)
    (['x3'], 0.96)
    """

    direction = "maximize"
    _size_limits: tuple[int, int | None] = 1, None
    #: Whether even another library's estimator gets encoded numbers, not the user's table.
    _always_encoded = False

    @filters_kept()
    def __init__(
        self,
        estimator: Any,
        X: Any,
        y: Any = None,
        cv: Any = 5,
        scoring: Any = None,
        *,
        groups: Any = None,
        sample_weight: Any = None,
        params: Mapping[str, Any] | None = None,
        error_score: float | str = math.nan,
        random_state: int = 0,
        race: bool = True,
    ) -> None:
        inspection.check_estimator(estimator)
        inspection.check_scoring_name(scoring)
        if not (isinstance(error_score, Real) or error_score == "raise"):
            raise MetasearchError(f'error_score is a number or "raise", not {error_score!r}.')
        if not isinstance(random_state, Integral):  # Drawn once, so that a subset has one score.
            random_state = int(check_random_state(random_state).randint(2**31 - 1))
        self._error_score = None if error_score == "raise" else float(error_score)
        self._X = X = as_table(X)
        self._classifier = is_classifier(estimator)
        self._y = target.validate_target(y, X.shape[0], estimator)
        given = _metadata(X.shape[0], params, sample_weight, groups)
        self._weights = given.get(WEIGHTS)
        self._splits = folds.freeze(
            cv, X, self._y, given.get(GROUPS), self._classifier, random_state
        )
        self._estimator, self._scoring = inspection.seeded(estimator, random_state), scoring
        self._fold_scorer = FoldScorer(self._estimator, scoring, given, y is not None)
        self._learner = Learner(self._estimator, X, given, self._fold_scorer.names.values())
        # Users' own code may look inside the pipeline, or at the target's index.
        own_scorer = callable(scoring) and library_of(scoring) != "sklearn"
        own_code = own_scorer or any(
            library_of(part) != "sklearn" for part in nested_estimators(estimator)
        )
        self._target = self._y
        if own_code and y is not None:
            self._target = target.with_original_type(y, self._y)
        self._learner.check(self._target_of(self._splits[0][0]), self._splits[0][0])

        self._model, self._data = fold_data.make_fold_data(
            self._estimator,
            X,
            self._splits,
            own_scorer,
            self._learner,
            self._always_encoded,
            self._weights,
        )
        if self._model is not self._estimator:
            self._learner = Learner(self._model, X, given, self._fold_scorer.names.values())
        final = final_step(self._model)
        self._metric = inspection.infer_metric(final, scoring)
        self.name = f"cross-validated {self._metric} of {type(final).__name__}"
        self.feature_names = names_of(X)
        self._n_parts = len(self._splits)
        if self._can_rank_features(final):
            self._ranking = self._rank_by_fits
        errors_have_units = not self._classifier and self._metric != "r2"
        self._resolution = 0.0 if errors_have_units else 1e-12
        self._fitted_before = self._cheap = False
        self._shortcut: Shortcut | None = None
        try:
            self._shortcut = self._verified_shortcut(final)
        except Unsupported as reason:
            self.route = f"the estimator is fitted on each fold, because {reason}"
        else:
            self.route, self._cheap = self._shortcut.route, self._shortcut.cheap
        self._races = race and (self._shortcut is None or self._shortcut.costly)

    def _can_rank_features(self, final: Any) -> bool:
        """Tell whether the final step has importances, and at most a plain scaler before it."""
        alone = self._model is self._estimator or fold_data.is_plain_scaler(self._estimator[0])
        return alone and final is self._model and inspection.offers_importances(final)

    def _verified_shortcut(self, final: Any) -> Shortcut:
        """Build a fast path that agrees with the estimator on a trial, or raise `Unsupported`."""
        if not self._has_plain_metadata or self._learner.remaps_columns:
            raise Unsupported("no kernel takes its settings for columns, or its metadata")
        shortcut = shortcuts.choose(
            final, self._metric, self._data, self._splits, self._y, self._weights
        )
        assert isinstance(self._data, EncodedFoldData)
        verify(shortcut, self._data.design.starts, partial(self._fit_and_rank, raising=True))
        return shortcut

    @property
    def _has_plain_metadata(self) -> bool:
        """Whether the only metadata are weights, if any, that go to both the fit and the scorer."""
        usual = {} if self._weights is None else {WEIGHTS: WEIGHTS}
        return self._learner.plain and self._fold_scorer.names == usual

    def _check(self) -> None:
        """Refuse folds on which no subset can be scored."""
        if defect := folds.weightless(self._splits, self._weights) or self._undefined_metric():
            raise MetasearchError(f"No subset can be scored: {defect.cause}. {defect.cure}")

    def _undefined_metric(self) -> folds.FoldDefect | None:
        """Find the first fold on which the metric is undefined, whatever the model."""
        splits, y = self._splits, self._y
        by_metric = self._fold_scorer.by_metric or self._metric != "score"
        if not by_metric or not target.is_vector(y) or self._metric == "accuracy":
            return None
        for index, defect in folds.thin_folds(splits, y, self._classifier, self._weights):
            train, test = splits[index]
            arguments = self._learner.arguments_for(self._fold_scorer.names, test)
            with silenced():
                score = self._fold_scorer.score_constant_model(
                    y[train], y[test], self._classifier, arguments
                )
            # Of one row, scikit-learn calls all variance explained.
            if math.isnan(score) or self._metric == "explained_variance":
                return defect._replace(cause=f"{self._metric} is undefined on {defect.cause}")
        return None

    def _warm_up(self) -> None:
        if self._shortcut is not None and isinstance(self._data, EncodedFoldData):
            subset = first_subset(self._data.design.starts)
            self._shortcut.score_fold(subset, 0)
            self._shortcut.fold_importances(subset, 0)

    def _score(self, subset: int) -> float:
        return mean(self._parts(subset))

    def _parts(self, subset: int) -> list[float]:
        """Score every fold: by the shortcut where it can, and otherwise by a fit."""
        if self._shortcut is None or not subset:
            parts = [math.nan] * self._n_parts
            for index in range(self._n_parts):
                parts[index] = self._part(subset, index)
                if math.isnan(parts[index]):  # No other fold can make up for it.
                    break
            return parts
        parts = self._shortcut.score_folds(subset)
        if math.isnan(sum(parts)):  # The shortcut could not vouch for some folds.
            return [self._fit(subset, k)[0] if math.isnan(x) else x for k, x in enumerate(parts)]
        return parts

    def _part(self, subset: int, index: int) -> float:
        if self._shortcut is not None and subset:
            score = self._shortcut.score_fold(subset, index)
            if not math.isnan(score):
                return score
        return self._fit(subset, index)[0]

    def _fallback_notes(self, subset: int) -> list[str]:
        """Say on how many folds of this subset the shortcut fell back to the estimator."""
        if self._shortcut is None or self._shortcut.costly or not subset:
            return []
        count = sum(map(math.isnan, self._shortcut.score_folds(subset)))
        remark = (
            f"on the chosen subset, the estimator was fitted for {count} of {self._n_parts} folds, "
            "whose scores hang on rounding"
        )
        return [remark] if count else []

    def _fit(self, subset: int, index: int, raising: bool = False) -> tuple[float, Any, Any]:
        """Fit the estimator on one fold, and return the score, the model and its training data.

        If it fails there is no model, and the score is `error_score`. With `raising`, the error is
        raised instead, unless constant columns explain it.
        """
        if not subset:
            return math.nan, None, None
        columns = self._data.columns(to_flags(subset, self.n_features))
        X_train, X_test = self._data.for_estimator(index, columns)
        train, test = self._splits[index]
        y_train, y_test = self._target_of(train), self._target_of(test)
        with filters_kept(), sklearn.config_context(skip_parameter_validation=self._fitted_before):
            try:
                model = self._learner.fit(X_train, y_train, train, self._data.owners(columns))
                arguments = self._learner.arguments_for(self._fold_scorer.names, test)
                score = self._fold_scorer(model, X_test, y_test, arguments)
            except MemoryError:  # It depends on the moment, and a score must not.
                raise
            except Exception as error:
                if self._error_score is not None and not raising:
                    return self._error_score, None, None
                if self._has_no_spread(X_train, train):
                    return math.nan, None, None
                if self._cheap and not raising:  # It is called without the scorer's explanations.
                    raise MetasearchError(
                        f"The model failed: {type(error).__name__}: {error}"
                    ) from error
                raise
        self._fitted_before = True
        return score, model, X_train

    def _target_of(self, rows: Any) -> Any:
        return None if self._target is None else take_rows(self._target, rows)

    def _failure(self, subset: int) -> str | None:
        """Fit a subset again to say why it has no score, or return None if it has one."""
        for index in range(self._n_parts):
            try:
                with silenced():
                    score, model, _ = self._fit(subset, index, raising=True)
            except Exception as error:
                return f"the model or its scorer raised {type(error).__name__}: {error}"
            if model is None:
                return "the model cannot fit constant columns"
            if not math.isfinite(score):
                return f"the scorer gave {score} on {self._describe_fold(index)}"
        return None

    def _describe_fold(self, index: int) -> str:
        """Name a fold for a message, with its defect and the cure if it has one."""
        if target.is_vector(self._y):
            thin = dict(folds.thin_folds(self._splits, self._y, self._classifier, self._weights))
            if index in thin:
                return ". ".join(thin[index])
        return f"fold {index + 1} of {self._n_parts}"

    def _has_no_spread(self, X: Any, rows: Any) -> bool:
        """Tell whether every column is constant, for a classifier within each class.

        Some models cannot fit such columns. That is the subset's fault, not the user's.
        """
        if not isinstance(X, np.ndarray) or X.dtype.kind not in "biuf":
            return False
        y = self._y[rows] if self._classifier and target.is_vector(self._y) else np.zeros(len(X))
        blocks = [X[y == label] for label in np.unique(y)]
        return all((block == block[0]).all() for block in blocks)

    def _fit_and_rank(
        self, subset: int, index: int, raising: bool = False
    ) -> tuple[float, Floats | None]:
        """Fit one fold, and return its score and the model's importances, if it has any."""
        score, model, X_train = self._fit(subset, index, raising)
        ranks = model is not None and inspection.offers_importances(model)
        weights = None if self._weights is None else self._weights[self._splits[index][0]]
        return score, inspection.importances(model, X_train, weights) if ranks else None

    def _rank_by_fits(self, subset: int) -> tuple[list[float], Floats]:
        """Return the fold scores, and each feature's importance summed over the folds."""
        columns = self._data.columns(to_flags(subset, self.n_features))
        parts, importances = [], np.zeros(len(columns))
        unknown = [(None, None)] * self._n_parts
        quick = self._shortcut.importances_by_fold(subset) if self._shortcut and subset else unknown
        for index, (score, of_fold) in enumerate(quick):
            if of_fold is None or (score is not None and math.isnan(score)):
                score, of_fold = self._fit_and_rank(subset, index)
            if score is not None:
                parts.append(score)
            if of_fold is not None:
                importances += of_fold
        by_feature = np.zeros(self.n_features)
        np.add.at(by_feature, self._data.owners(columns), importances)
        return parts if len(parts) == self._n_parts else self._parts(subset), by_feature

    def _fingerprint(self) -> str:
        """Hash the data, folds and settings. Users' stored scores and studies are found by it."""
        settings: tuple = (
            inspection.describe_settings(self._estimator),
            inspection.describe_settings(self._scoring),
            sklearn.__version__,
        )
        # Only where they matter, so that the scores and studies of plainer problems stay valid.
        further = self._learner.identity()
        if not self._has_plain_metadata:
            further.append(
                self._learner.arguments_for(self._fold_scorer.names, np.arange(self._X.shape[0]))
            )
        if self._error_score is None or not math.isnan(self._error_score):
            further.append(["error_score", self._error_score])
        if isinstance(self._data, EncodedFoldData) and self._data.learns_by_weight:
            further.append("weighted medians and scales")
        settings += tuple(map(inspection.describe_settings, further))
        rows = [rows for split in self._splits for rows in split]
        return digest("cv", settings, self._X, self._y, self._weights, *rows)

    def _cache_key(self) -> str:
        marks = revisions.marks(self._model, self._metric, self._data, self._cheap)
        marks += revisions.orders_of_levels(self._X, self._data)
        return digest(self._fingerprint(), marks) if marks else self._fingerprint()

    def _margin(self, parts: Sequence[float]) -> tuple[float, str] | None:
        if len(parts) < 2:
            return None
        return statistics.stdev(parts) / math.sqrt(len(parts)), "one standard error"

    def _cautions(self, subset: int) -> list[str]:
        notes = []
        if self._fold_scorer.ignores_weights:
            notes.append(
                "The scorer takes no sample_weight, so the weights reach only the fits. Name a "
                "scoring, or give the scorer that parameter."
            )
        if self._weights is not None and isinstance(self._data, EncodedFoldData):
            notes += weight_notes(self._estimator, self._data.has_gaps)
        if not self._classifier or not target.is_vector(self._y):
            return notes
        notes += folds.rare_class_notes(self._y, self._splits)
        if self._metric == "accuracy":
            notes += folds.imbalance_notes(self._y, self._weights)
        return notes


class CrossValidatedOnNumbers(CrossValidated):
    """`CrossValidated` for a named model, which gets encoded numbers whatever its library."""

    _always_encoded = True


def unscorable_folds(objective: CrossValidated) -> folds.FoldDefect | None:
    """Describe the first fold on which the metric is undefined for any model, if there is one."""
    return objective._undefined_metric()


def metric_name(objective: CrossValidated) -> str:
    """Return the scikit-learn name of the objective's metric, or "score" if it has none."""
    return objective._metric


def _metadata(n_rows: int, params: Any, weights: Any, groups: Any) -> dict[str, Any]:
    """Gather the fit parameters, weights and groups into one checked dict, by name."""
    if not isinstance(params, Mapping | None):
        raise MetasearchError(f"params is a dict of fit parameters, not {type(params).__name__}.")
    given = {name: value for name, value in (params or {}).items() if value is not None}
    for name, value in (WEIGHTS, weights), (GROUPS, groups):
        if value is not None and given.setdefault(name, value) is not value:
            raise MetasearchError(f"Pass {name} as an argument or in params, not both.")
    if WEIGHTS in given:
        given[WEIGHTS] = as_weights(given[WEIGHTS], n_rows)
    if GROUPS in given:
        given[GROUPS] = as_vector(given[GROUPS], n_rows, "The group")
    return given
