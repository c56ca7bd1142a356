"""The cross-validated score of a scikit-learn estimator."""

import math
import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np
import sklearn
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.utils.validation import has_fit_parameter

from metasearch.data import encoding
from metasearch.data.encoding import Floats
from metasearch.engine.bits import to_flags
from metasearch.engine.objective import Objective
from metasearch.engine.scorer import mean
from metasearch.objectives.cv import fold_data, folds, inspection, shortcuts
from metasearch.objectives.cv.fold_data import Prepared
from metasearch.support.errors import MetasearchError


class CrossValidated(Objective):
    """The mean score over folds, as `cross_val_score` gives it. Higher is better.

    Folds are drawn once, and unseeded splitters and estimators get `random_state`. A pipeline
    gets slices of `X` as they are. For a bare scikit-learn estimator, text columns are one-hot
    encoded and gaps get the median of each training fold.

    >>> from sklearn.datasets import load_iris
    >>> from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    >>> X, y = load_iris(return_X_y=True)
    >>> round(CrossValidated(LinearDiscriminantAnalysis(), X, y, cv=5)([True] * 4), 2)
    0.98
    """

    direction = "maximize"
    _size_limits: tuple[int, int | None] = 1, None
    _always_encoded = False

    def __init__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        cv: Any = 5,
        scoring: Any = None,
        *,
        groups: Any = None,
        sample_weight: Any = None,
        random_state: int = 0,
    ) -> None:
        if not hasattr(estimator, "fit") or isinstance(estimator, type):
            raise MetasearchError(f"Expected an estimator, such as Ridge(), not {estimator!r}.")
        inspection.check_scoring_name(scoring)
        self._X = X = encoding.as_table(X)
        self._classifier = is_classifier(estimator)
        self._y = y = _as_target(y, X.shape[0], self._classifier)
        self._weights = encoding.as_weights(sample_weight, len(y))
        groups = None if groups is None else encoding.as_vector(groups, len(y), "The group")
        self._splits = folds.freeze(cv, X, y, groups, self._classifier, random_state)
        self._estimator = inspection.seeded(estimator, random_state)
        self._model, self._data = fold_data.arrange(
            self._estimator, X, self._splits, scoring, self._always_encoded
        )
        self._scoring = scoring
        try:
            self._scorer = check_scoring(self._model, scoring)
        except (TypeError, ValueError) as error:
            raise MetasearchError(f"Cannot score this estimator: {error}") from error
        final, self._weight_parameter = inspection.final_step(self._model)
        if self._weights is not None and not has_fit_parameter(final, "sample_weight"):
            raise MetasearchError(
                f"{type(final).__name__} takes no sample weights. Use another model."
            )

        self._metric = metric = inspection.metric_name(final, scoring)
        self.name = f"cross-validated {metric} of {type(final).__name__}"
        self.feature_names = encoding.names_of(X)
        self._n_parts = len(self._splits)
        if final is self._model and inspection.offers_importances(final):
            self._ranking = self._rank_by_fits
        errors_have_units = not self._classifier and metric != "r2"
        self._resolution = 0.0 if errors_have_units else 1e-12
        self._shortcut = None
        if isinstance(self._data, Prepared):
            self._shortcut = shortcuts.choose(
                final, metric, self._data, self._splits, y, self._weights
            )
        self._cheap = self._shortcut is not None and self._shortcut.cheap
        self._fitted_before = False

    def _score(self, subset: int) -> float:
        return mean(self._parts(subset))

    def _parts(self, subset: int) -> list[float]:
        if self._shortcut is None or not subset:
            return [self._part(subset, index) for index in range(self._n_parts)]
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

    def _fit(self, subset: int, index: int) -> tuple[float, Any, Any]:
        """One fold's score, the fitted model, and its training data."""
        if not subset:
            return math.nan, None, None
        columns = self._data.columns(to_flags(subset, self.n_features))
        X_train, X_test = self._data.fold(index, columns)
        train, test = self._splits[index]
        fitting: dict[str, Any] = {}
        scoring: dict[str, Any] = {}
        if self._weights is not None:
            fitting[self._weight_parameter] = self._weights[train]
            scoring["sample_weight"] = self._weights[test]
        with sklearn.config_context(
            skip_parameter_validation=self._fitted_before, enable_metadata_routing=False
        ):
            try:
                model = clone(self._model).fit(X_train, self._y[train], **fitting)
                score = float(self._scorer(model, X_test, self._y[test], **scoring))
            except Exception as error:
                if self._has_no_spread(X_train, self._y[train]):
                    return math.nan, None, None
                if self._cheap:  # Cheap objectives are called without the scorer's explanations.
                    raise MetasearchError(
                        f"The model failed: {type(error).__name__}: {error}"
                    ) from error
                raise
        self._fitted_before = True
        return score, model, X_train

    def _has_no_spread(self, X: Any, y: Any) -> bool:
        """Some models cannot fit constant columns. That is the subset's fault, not the user's."""
        if not isinstance(X, np.ndarray) or X.dtype.kind != "f":
            return False
        blocks = [X[y == label] for label in np.unique(y)] if self._classifier else [X]
        return all((block == block[0]).all() for block in blocks)

    def _rank_by_fits(self, subset: int) -> tuple[list[float], Floats]:
        columns = self._data.columns(to_flags(subset, self.n_features))
        parts, importances = [], np.zeros(len(columns))
        for index in range(self._n_parts):
            quick = self._shortcut.importances(subset, index) if self._shortcut else None
            if quick is not None:
                importances += quick
                continue
            score, model, X_train = self._fit(subset, index)
            parts.append(score)
            if model is not None:
                importances += inspection.importances(model, X_train)
        by_feature = np.zeros(self.n_features)
        np.add.at(by_feature, self._data.owners(columns), importances)
        return parts if len(parts) == self._n_parts else self._parts(subset), by_feature

    def _fingerprint(self) -> str:
        settings = (
            inspection.described(self._estimator),
            inspection.described(self._scoring),
            sklearn.__version__,
        )
        rows = [rows for split in self._splits for rows in split]
        return encoding.digest("cv", settings, self._X, self._y, self._weights, *rows)

    def _margin(self, parts: Sequence[float]) -> tuple[float, str] | None:
        if len(parts) < 2:
            return None
        return statistics.stdev(parts) / math.sqrt(len(parts)), "one standard error"

    def _cautions(self, subset: int) -> list[str]:
        if not self._classifier or self._y.ndim > 1:
            return []
        notes = folds.rare_class_notes(self._y, self._splits)
        if self._metric == "accuracy":
            notes += folds.imbalance_notes(self._y, self._weights)
        return notes


class CrossValidatedOnNumbers(CrossValidated):
    """For a named model, which gets encoded numbers whichever library it is from."""

    _always_encoded = True


def _as_target(y: Any, n_rows: int, classifier: bool) -> np.ndarray:
    y = np.asarray(y)
    if y.ndim == 2 and len(y) == n_rows and y.shape[1] > 1:
        return y
    y = encoding.as_vector(y, n_rows, "The target", numeric=not classifier)
    if classifier and y.dtype.kind == "f" and (y % 1).any():
        raise MetasearchError("Unknown label type: the target is continuous. Use a regressor.")
    if (y == y[0]).all():
        raise MetasearchError(
            "The target has one value (one class) in every sample: nothing to predict."
        )
    # Fixed-width text sorts and compares many times faster than Python objects.
    return np.array(y.tolist()) if y.dtype == object else y
