"""Decision trees: grown by the presorted kernel, or else fitted without scikit-learn's checks."""

import copy
import math
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import sklearn

from metasearch.engine.bits import from_flags
from metasearch.kernels.trees import splits
from metasearch.kernels.trees.tree import grow
from metasearch.objectives.cv.shortcuts.base import (
    NO_ERROR,
    CvSetup,
    FoldByFold,
    Shortcut,
    Unsupported,
)
from metasearch.objectives.cv.shortcuts.compiled_metric import OF_LABELS
from metasearch.objectives.cv.shortcuts.restricted import Restricted
from metasearch.objectives.cv.shortcuts.tree_probes import CRITERIA, rounds_as_kernel, tie_tolerance
from metasearch.support.arrays import Floats

#: Sums and their squares must be exact in double precision.
_HEAVIEST, _LARGEST_SQUARES = 2**25, 2**53
#: From so many cells, a fold on the kernel takes milliseconds.
_COSTLY_CELLS = 1_000_000


def tree_shortcut(setup: CvSetup) -> Shortcut:
    """Build the shortcut for `DecisionTreeClassifier` or `DecisionTreeRegressor`."""
    if not isinstance(setup.model.random_state, Integral):
        raise Unsupported("random_state is not a number")
    if setup.metric not in OF_LABELS or getattr(setup.model, "class_weight", None):
        setup.require_every_class()
    try:
        shortcut: Shortcut = PresortedTree(setup)
    except Unsupported as reason:
        if setup.data.has_gaps:
            raise
        shortcut = UncheckedTree(setup, str(reason))
    if doubtful := from_flags(setup.data.scaled_by_layout()):
        which = "subsets with a column whose scaled values hang on rounding"
        return Restricted(setup, shortcut, partial(_overlap, doubtful), which)
    return shortcut


def _overlap(one: int, other: int) -> bool:
    return bool(one & other)


class PresortedTree(FoldByFold):
    """The shortcut that grows the estimator's very tree, from columns that are sorted once."""

    route = "compiled tree on presorted columns"
    tolerance, exact = 1e-12, True

    def __init__(self, setup: CvSetup) -> None:
        setup.allow_only(
            *("class_weight", "criterion", "max_depth", "max_features", "min_impurity_decrease"),
            *("min_samples_leaf", "min_samples_split", "min_weight_fraction_leaf", "random_state"),
        )
        if setup.model.criterion not in CRITERIA:
            raise setup.refusal("criterion")
        if not rounds_as_kernel(setup.model.criterion):
            raise Unsupported(
                "this build of scikit-learn rounds ties between splits in its own way"
            )
        if any(len(np.unique(train)) < len(train) for train, _ in setup.splits):
            raise Unsupported("a training fold repeats rows")
        super().__init__(setup, decisions=False)
        self._rows = _integer_rows(setup)
        self._n_outputs = 1 if setup.classes is None else len(setup.classes)
        entropy = CRITERIA[setup.model.criterion] == splits.ENTROPY
        counts = np.arange(self._rows[:, 2].sum() + 1 if entropy else 0)
        self._entropies = counts * np.log2(np.maximum(counts, 1))
        self._settings = [self._settings_for(train) for train, _ in setup.splits]
        self._sort()
        self.costly = self._order.size >= _COSTLY_CELLS

    def _sort(self) -> None:
        """Sort each column's rows for the kernel, and convert the values to single precision."""
        matrix, y = self._setup.data.design.matrix, self._setup.y
        odd = (y.astype(np.int64) & 1).astype(np.uint32)
        # A run of one class among equal values would look like a split worth a closer look.
        shuffled = np.random.default_rng(0).permutation(len(y))
        self._order = np.empty(matrix.shape[::-1], np.uint32)
        for column, entries in enumerate(self._order):
            rows = shuffled[matrix[shuffled, column].argsort()]
            entries[:] = 2 * rows + odd[rows]
        with np.errstate(over="ignore"):
            self._values = np.ascontiguousarray(matrix.T, np.float32)
        if np.isinf(self._values).any():
            raise Unsupported("a value is too large for single precision")

    def _settings_for(self, train: np.ndarray) -> splits.TreeSettings:
        """Resolve the estimator's settings for one training fold. `_grow` sets `max_features`."""
        model, weights = self._setup.model, self._rows[train, 2]

        def count_rows(setting: Any) -> int:
            return (
                int(setting) if isinstance(setting, Integral) else math.ceil(setting * len(train))
            )

        criterion, lightest = CRITERIA[model.criterion], model.min_weight_fraction_leaf
        binary_gini = criterion == splits.GINI and self._n_outputs == 2 and weights.max() == 1
        return splits.TreeSettings(
            criterion=criterion,
            binary_gini=bool(binary_gini and not lightest),
            max_depth=int(model.max_depth or len(train)),
            max_features=0,
            min_samples_split=max(
                2, count_rows(model.min_samples_split), 2 * count_rows(model.min_samples_leaf)
            ),
            min_samples_leaf=max(1, count_rows(model.min_samples_leaf)),
            min_weight_leaf=float(lightest * weights.sum()),
            min_impurity_decrease=float(model.min_impurity_decrease),
            tie_tolerance=tie_tolerance(),
            seed=int(np.random.RandomState(model.random_state).randint(0, 2**31 - 1)),
        )

    def score_fold(self, subset: int, index: int) -> float:
        return self._grow(subset, index)[0]

    def fold_importances(self, subset: int, index: int) -> tuple[float, Floats]:
        score, gains = self._grow(subset, index)
        return score, gains / gains.sum() if gains.sum() > 0 else gains

    def _grow(self, subset: int, index: int) -> tuple[float, Floats]:
        """Grow one fold's tree, and return its score and each column's decrease in impurity."""
        columns, (train, test) = self.columns(subset), self._setup.splits[index]
        values, order = self._values, self._order
        if self._setup.data.scales:  # That keeps the order, but not which values round to the same.
            values = np.ascontiguousarray(self._setup.data.transform(index, columns).T, np.float32)
            order, columns = order[columns], np.arange(len(columns))
        rows = self._rows.copy()
        rows[:, 2] = 0
        rows[train, 2] = self._rows[train, 2]
        max_features = _count_max_features(self._setup.model.max_features, len(columns))
        settings = self._settings[index]._replace(max_features=max_features)
        outputs = np.empty((self._n_outputs, len(test)))
        gains = grow(values, order, columns, rows, test, self._entropies, settings, outputs)
        return self._metrics[index](outputs, NO_ERROR)[0], gains


def _integer_rows(setup: CvSetup) -> np.ndarray:
    """Build the kernel's `rows`, which needs whole numbers as weights and target.

    Sums of fractions depend on the order of the estimator's own sort, and decide its ties.
    """
    weights, by_class = setup.weights, getattr(setup.model, "class_weight", None)
    if by_class is not None and setup.classes is not None:
        if not isinstance(by_class, dict):
            raise setup.refusal("class_weight")
        weights = weights * np.array([by_class.get(k, 1) for k in setup.classes.tolist()])[setup.y]
    if (weights % 1).any() or weights.sum() > _HEAVIEST:
        raise Unsupported("the kernel needs weights that are small whole numbers")
    if weights.min() < 0 or not all(weights[train].any() for train, _ in setup.splits):
        raise setup.refusal("class_weight")
    if setup.classes is not None:
        return np.column_stack([setup.y, weights, weights, setup.y]).astype(np.int64)
    if (setup.y % 1).any() or weights @ setup.y**2 >= _LARGEST_SQUARES:
        raise Unsupported("the kernel needs a target of whole numbers that are not huge")
    return np.column_stack([0 * setup.y, weights * setup.y, weights, setup.y]).astype(np.int64)


def _count_max_features(setting: Any, count: int) -> int:
    """Resolve `max_features` for a subset of `count` columns, as scikit-learn does."""
    if setting is None or isinstance(setting, Integral):
        return int(setting or count)
    if isinstance(setting, str):
        return max(1, int(math.sqrt(count) if setting == "sqrt" else math.log2(count)))
    return max(1, int(setting * count))


class UncheckedTree(FoldByFold):
    """The shortcut for trees that the kernel cannot grow: the estimator, less its overhead.

    It skips cloning, validation and the scorer, which are most of the time of a small tree.
    """

    costly = True

    def __init__(self, setup: CvSetup, reason: str) -> None:
        super().__init__(setup, decisions=False)
        self.route = f"the estimator is fitted, without its input checks, because {reason}"
        self._labels = setup.y if setup.classes is None else setup.classes[setup.y]
        self._weighted = bool((setup.weights != 1).any())
        #: The folds whose target has passed the estimator's checks.
        self._checked: set[int] = set()
        self._generators: list[np.random.RandomState] = []

    def score_fold(self, subset: int, index: int) -> float:
        return self._try_fit(subset, index)[0]

    def fold_importances(self, subset: int, index: int) -> tuple[float, Floats]:
        score, model = self._try_fit(subset, index)
        if model is None:
            return score, np.zeros(len(self.columns(subset)))
        return score, model.feature_importances_

    def _try_fit(self, subset: int, index: int) -> tuple[float, Any]:
        """Answer NaN on a failure, so that the usual fit reports it or gives `error_score`."""
        try:
            with np.errstate(over="raise"):
                X_train, X_test = (
                    X.astype(np.float32) for X in self._setup.data.fold(index, self.columns(subset))
                )
            return self._fit(X_train, X_test, index)
        except (ValueError, FloatingPointError):
            return math.nan, None

    def _fit(self, X_train: Any, X_test: Any, index: int) -> tuple[float, Any]:
        setup, model, checked = self._setup, copy.copy(self._setup.model), index in self._checked
        train = setup.splits[index][0]
        weights = setup.weights[train] if self._weighted else None
        # Seeding a generator is much quicker than making one. A thread takes one for itself.
        generator = self._generators.pop() if self._generators else np.random.RandomState(0)
        generator.seed(model.random_state)
        model.random_state = generator
        with sklearn.config_context(skip_parameter_validation=checked, assume_finite=True):
            model.fit(X_train, self._labels[train], weights, check_input=not checked)
            if setup.classes is None:
                outputs = model.predict(X_test, check_input=False)[None]
            else:
                outputs = np.zeros((len(setup.classes), len(X_test)))
                learnt = np.searchsorted(setup.classes, model.classes_)
                outputs[learnt] = model.predict_proba(X_test, check_input=False).T
        self._checked.add(index)
        self._generators.append(generator)
        return self._metrics[index](outputs, NO_ERROR)[0], model
