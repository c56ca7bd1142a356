"""The cross-validated score of a scikit-learn estimator."""

import math
import statistics
from collections.abc import Mapping, Sequence
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import sklearn
from sklearn.base import is_classifier

from metasearch.data.fingerprint import digest
from metasearch.data.inputs import as_table, as_vector, as_weights, names_of, take_rows
from metasearch.engine.bits import to_flags
from metasearch.engine.objective import Objective
from metasearch.engine.scorer import mean
from metasearch.learners.learner import Learner
from metasearch.learners.nesting import final_step, library_of, nested_estimators
from metasearch.learners.routing import GROUPS, WEIGHTS
from metasearch.objectives.cv import fold_data, folds, inspection, shortcuts, target
from metasearch.objectives.cv.fold_data import Prepared
from metasearch.objectives.cv.judge import Judge
from metasearch.objectives.cv.shortcuts.base import Shortcut, Unsupported
from metasearch.objectives.cv.shortcuts.verifying import first_subset, verify
from metasearch.support.arrays import Floats
from metasearch.support.errors import MetasearchError
from metasearch.support.warning_filters import filters_kept, silenced


class CrossValidated(Objective):
    """The mean score over folds, as `cross_val_score` gives it. Higher is better.

    Folds are drawn once, and unseeded splitters and estimators get `random_state`. A pipeline
    gets slices of `X` as they are. For a bare scikit-learn estimator, text columns are one-hot
    encoded and gaps get the median of each training fold. `route` says how scores are computed.
    With `race`, a search may stop scoring a costly subset after the folds that show it cannot win.

    What the estimator says about columns is meant for all of `X`, and follows each subset.
    `params` are further arguments of its `fit`. A fold on which it fails scores `error_score`,
    or with "raise" ends the search.

    >>> from sklearn.datasets import load_iris
    >>> from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    >>> X, y = load_iris(return_X_y=True)
    >>> round(CrossValidated(LinearDiscriminantAnalysis(), X, y, cv=5)([True] * 4), 2)
    0.98
    """

    direction = "maximize"
    _size_limits: tuple[int, int | None] = 1, None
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
        self._error_score = None if error_score == "raise" else float(error_score)
        self._X = X = as_table(X)
        self._classifier = is_classifier(estimator)
        self._y = target.checked(y, X.shape[0], estimator)
        given = _metadata(X.shape[0], params, sample_weight, groups)
        self._weights = given.get(WEIGHTS)
        self._splits = folds.freeze(
            cv, X, self._y, given.get(GROUPS), self._classifier, random_state
        )
        self._estimator, self._scoring = inspection.seeded(estimator, random_state), scoring
        self._judge = Judge(self._estimator, scoring, given, y is not None)
        self._learner = Learner(self._estimator, X, given, self._judge.names.values())
        # Users' own code may look inside the pipeline, or at the target's index.
        own_scorer = callable(scoring) and library_of(scoring) != "sklearn"
        own_code = own_scorer or any(
            library_of(one) != "sklearn" for one in nested_estimators(estimator)
        )
        self._target = target.as_given(y, self._y) if own_code and y is not None else self._y
        self._learner.check(self._target_of(self._splits[0][0]), self._splits[0][0])

        self._model, self._data = fold_data.arrange(
            self._estimator, X, self._splits, own_scorer, self._learner, self._always_encoded
        )
        if self._model is not self._estimator:
            self._learner = Learner(self._model, X, given, self._judge.names.values())
        final = final_step(self._model)
        self._metric = metric = inspection.metric_name(final, scoring)
        self.name = f"cross-validated {metric} of {type(final).__name__}"
        self.feature_names = names_of(X)
        self._n_parts = len(self._splits)
        alone = self._model is self._estimator or fold_data.is_plain_scaler(self._estimator[0])
        if alone and final is self._model and inspection.offers_importances(final):
            self._ranking = self._rank_by_fits
        errors_have_units = not self._classifier and metric != "r2"
        self._resolution = 0.0 if errors_have_units else 1e-12
        self._fitted_before = self._cheap = False
        self._shortcut: Shortcut | None = None
        try:
            if not self._plain or self._learner.remaps_columns:
                raise Unsupported("no kernel takes its settings for columns, or its metadata")
            shortcut = shortcuts.choose(
                final, metric, self._data, self._splits, self._y, self._weights
            )
            assert isinstance(self._data, Prepared)
            verify(shortcut, self._data.design.starts, partial(self._fit_and_rank, raising=True))
        except Unsupported as reason:
            self.route = f"the estimator is fitted on each fold, because {reason}"
        else:
            self._shortcut, self.route = shortcut, shortcut.route
            self._cheap = shortcut.cheap
        self._races = race and (self._shortcut is None or self._shortcut.costly)

    @property
    def _plain(self) -> bool:
        """Weights, if there are any, go to the fit and the scorer, and nothing else does."""
        usual = {} if self._weights is None else {WEIGHTS: WEIGHTS}
        return self._learner.plain and self._judge.names == usual

    def _check(self) -> None:
        if flaw := folds.weightless(self._splits, self._weights) or self._flaw():
            raise MetasearchError(f"No subset can be scored: {flaw.cause}. {flaw.cure}")

    def _flaw(self) -> folds.Flaw | None:
        """The first fold on which the metric is undefined, whatever the model."""
        splits, y = self._splits, self._y
        by_metric = self._judge.by_metric or self._metric != "score"
        if not by_metric or not target.is_vector(y) or self._metric == "accuracy":
            return None
        for index, flaw in folds.thin_folds(splits, y, self._classifier, self._weights):
            train, test = splits[index]
            arguments = self._learner.arguments_for(self._judge.names, test)
            with silenced():
                score = self._judge.of_a_constant(y[train], y[test], self._classifier, arguments)
            # Of one row, scikit-learn calls all variance explained.
            if math.isnan(score) or self._metric == "explained_variance":
                return flaw._replace(cause=f"{self._metric} is undefined on {flaw.cause}")
        return None

    def _warm_up(self) -> None:
        if self._shortcut is not None and isinstance(self._data, Prepared):
            subset = first_subset(self._data.design.starts)
            self._shortcut.part(subset, 0)
            self._shortcut.ranked(subset, 0)

    def _score(self, subset: int) -> float:
        return mean(self._parts(subset))

    def _parts(self, subset: int) -> list[float]:
        if self._shortcut is None or not subset:
            parts = [math.nan] * self._n_parts
            for index in range(self._n_parts):
                parts[index] = self._part(subset, index)
                if math.isnan(parts[index]):  # No other fold can make up for it.
                    break
            return parts
        parts = self._shortcut.parts(subset)
        if math.isnan(sum(parts)):  # The shortcut could not vouch for some folds.
            return [self._fit(subset, k)[0] if math.isnan(x) else x for k, x in enumerate(parts)]
        return parts

    def _part(self, subset: int, index: int) -> float:
        if self._shortcut is not None and subset:
            score = self._shortcut.part(subset, index)
            if not math.isnan(score):
                return score
        return self._fit(subset, index)[0]

    def _detours(self, subset: int) -> list[str]:
        if self._shortcut is None or self._shortcut.costly or not subset:
            return []
        count = sum(map(math.isnan, self._shortcut.parts(subset)))
        remark = (
            f"on the chosen subset, the estimator was fitted for {count} of {self._n_parts} folds, "
            "whose scores hang on rounding"
        )
        return [remark] if count else []

    def _fit(self, subset: int, index: int, raising: bool = False) -> tuple[float, Any, Any]:
        """One fold's score, the fitted model, and its training data."""
        if not subset:
            return math.nan, None, None
        columns = self._data.columns(to_flags(subset, self.n_features))
        X_train, X_test = self._data.fold(index, columns)
        train, test = self._splits[index]
        y_train, y_test = self._target_of(train), self._target_of(test)
        with filters_kept(), sklearn.config_context(skip_parameter_validation=self._fitted_before):
            try:
                model = self._learner.fit(X_train, y_train, train, self._data.owners(columns))
                arguments = self._learner.arguments_for(self._judge.names, test)
                score = self._judge(model, X_test, y_test, arguments)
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
        for index in range(self._n_parts):
            try:
                with silenced():
                    score, model, _ = self._fit(subset, index, raising=True)
            except Exception as error:
                return f"the model or its scorer raised {type(error).__name__}: {error}"
            if model is None:
                return "the model cannot fit constant columns"
            if not math.isfinite(score):
                return f"the scorer gave {score} on {self._spell_fold(index)}"
        return None

    def _spell_fold(self, index: int) -> str:
        if target.is_vector(self._y):
            thin = dict(folds.thin_folds(self._splits, self._y, self._classifier, self._weights))
            if index in thin:
                return ". ".join(thin[index])
        return f"fold {index + 1} of {self._n_parts}"

    def _has_no_spread(self, X: Any, rows: Any) -> bool:
        """Some models cannot fit constant columns. That is the subset's fault, not the user's."""
        if not isinstance(X, np.ndarray) or X.dtype.kind != "f":
            return False
        y = self._y[rows] if self._classifier and target.is_vector(self._y) else np.zeros(len(X))
        blocks = [X[y == label] for label in np.unique(y)]
        return all((block == block[0]).all() for block in blocks)

    def _fit_and_rank(
        self, subset: int, index: int, raising: bool = False
    ) -> tuple[float, Floats | None]:
        score, model, X_train = self._fit(subset, index, raising)
        ranks = model is not None and inspection.offers_importances(model)
        return score, inspection.importances(model, X_train) if ranks else None

    def _rank_by_fits(self, subset: int) -> tuple[list[float], Floats]:
        columns = self._data.columns(to_flags(subset, self.n_features))
        parts, importances = [], np.zeros(len(columns))
        unknown = [(None, None)] * self._n_parts
        quick = self._shortcut.ranking(subset) if self._shortcut and subset else unknown
        for index, (score, own) in enumerate(quick):
            if own is None or (score is not None and math.isnan(score)):
                score, own = self._fit_and_rank(subset, index)
            if score is not None:
                parts.append(score)
            if own is not None:
                importances += own
        by_feature = np.zeros(self.n_features)
        np.add.at(by_feature, self._data.owners(columns), importances)
        return parts if len(parts) == self._n_parts else self._parts(subset), by_feature

    def _fingerprint(self) -> str:
        settings: tuple = (
            inspection.described(self._estimator),
            inspection.described(self._scoring),
            sklearn.__version__,
        )
        # Only where they matter, so that the scores and studies of plainer problems stay valid.
        further = self._learner.identity()
        if not self._plain:
            further.append(
                self._learner.arguments_for(self._judge.names, np.arange(self._X.shape[0]))
            )
        if self._error_score is None or not math.isnan(self._error_score):
            further.append(["error_score", self._error_score])
        settings += tuple(map(inspection.described, further))
        rows = [rows for split in self._splits for rows in split]
        return digest("cv", settings, self._X, self._y, self._weights, *rows)

    def _margin(self, parts: Sequence[float]) -> tuple[float, str] | None:
        if len(parts) < 2:
            return None
        return statistics.stdev(parts) / math.sqrt(len(parts)), "one standard error"

    def _cautions(self, subset: int) -> list[str]:
        notes = []
        if self._judge.ignores_weights:
            notes.append(
                "The scorer takes no sample_weight, so the weights reach only the fits. Name a "
                "scoring, or give the scorer that parameter."
            )
        if not self._classifier or not target.is_vector(self._y):
            return notes
        notes += folds.rare_class_notes(self._y, self._splits)
        if self._metric == "accuracy":
            notes += folds.imbalance_notes(self._y, self._weights)
        return notes


class CrossValidatedOnNumbers(CrossValidated):
    """For a named model, which gets encoded numbers whichever library it is from."""

    _always_encoded = True


def _metadata(n_rows: int, params: Any, weights: Any, groups: Any) -> dict[str, Any]:
    """All that was given besides the table and the target, by name."""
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
