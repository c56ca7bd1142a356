"""Decision trees: on the presorted kernel, or else fitted without the checks of every fold."""

import copy
import math
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np
import sklearn
from sklearn.tree import DecisionTreeClassifier

from metasearch.kernels.trees import splits
from metasearch.kernels.trees.tree import grow
from metasearch.objectives.cv.shortcuts.base import EXACT, FoldByFold, Job, Shortcut, Unsupported
from metasearch.objectives.cv.shortcuts.scores import OF_LABELS
from metasearch.support.arrays import Floats

_CRITERIA = {
    "gini": splits.GINI,
    "entropy": splits.ENTROPY,
    "log_loss": splits.ENTROPY,
    "squared_error": splits.SQUARED_ERROR,
}
#: Sums and their squares must be exact in double precision.
_HEAVIEST, _LARGEST_SQUARES = 2**25, 2**53
#: From so many cells, a fold on the kernel takes milliseconds.
_COSTLY_CELLS = 1_000_000


def tree(job: Job) -> Shortcut:
    if not isinstance(job.model.random_state, Integral):
        raise Unsupported("random_state is not a number")
    if job.metric not in OF_LABELS:
        job.need_every_class()
    try:
        return Presorted(job)
    except Unsupported as reason:
        if job.data.has_gaps:
            raise
        return Unchecked(job, str(reason))


class Presorted(FoldByFold):
    route = "compiled tree on presorted columns"
    tolerance, exact = 1e-12, True

    def __init__(self, job: Job) -> None:
        job.allow_only(
            *("class_weight", "criterion", "max_depth", "max_features", "min_impurity_decrease"),
            *("min_samples_leaf", "min_samples_split", "min_weight_fraction_leaf", "random_state"),
        )
        if job.model.criterion not in _CRITERIA:
            raise job.refusal("criterion")
        if any(len(np.unique(train)) < len(train) for train, _ in job.splits):
            raise Unsupported("a training fold repeats rows")
        super().__init__(job, decisions=False)
        self._rows = _whole_rows(job)
        self._n_outputs = 1 if job.classes is None else len(job.classes)
        entropy = _CRITERIA[job.model.criterion] == splits.ENTROPY
        counts = np.arange(self._rows[:, 2].sum() + 1 if entropy else 0)
        self._entropies = counts * np.log2(np.maximum(counts, 1))
        try:
            self._rules = [self._rules_for(train) for train, _ in job.splits]
        except (TypeError, ValueError) as error:
            raise Unsupported("a setting is not valid") from error
        self._sort()
        self.costly = self._order.size >= _COSTLY_CELLS

    def _sort(self) -> None:
        matrix, y = self._job.data.design.matrix, self._job.y
        odd = (y.astype(np.int64) & 1).astype(np.uint32)
        # A run of one class among equal values would look like a split worth a closer look.
        mixed = np.random.default_rng(0).permutation(len(y))
        self._order = np.empty(matrix.shape[::-1], np.uint32)
        for column, entries in enumerate(self._order):
            rows = mixed[matrix[mixed, column].argsort()]
            entries[:] = 2 * rows + odd[rows]
        with np.errstate(over="ignore"):
            self._values = np.ascontiguousarray(matrix.T, np.float32)
        if np.isinf(self._values).any():
            raise Unsupported("a value is too large for single precision")

    def _rules_for(self, train: np.ndarray) -> splits.TreeSettings:
        model, weights = self._job.model, self._rows[train, 2]

        def rows(setting: Any) -> int:
            return (
                int(setting) if isinstance(setting, Integral) else math.ceil(setting * len(train))
            )

        criterion, lightest = _CRITERIA[model.criterion], model.min_weight_fraction_leaf
        plain = criterion == splits.GINI and self._n_outputs == 2 and weights.max() == 1
        return splits.TreeSettings(
            criterion=criterion,
            binary_gini=bool(plain and not lightest),
            max_depth=int(model.max_depth or len(train)),
            max_features=0,
            min_samples_split=max(
                2, rows(model.min_samples_split), 2 * rows(model.min_samples_leaf)
            ),
            min_samples_leaf=max(1, rows(model.min_samples_leaf)),
            min_weight_leaf=float(lightest * weights.sum()),
            min_impurity_decrease=float(model.min_impurity_decrease),
            tie_tolerance=_tie(),
            seed=int(np.random.RandomState(model.random_state).randint(0, 2**31 - 1)),
        )

    def part(self, subset: int, index: int) -> float:
        return self._grow(subset, index)[0]

    def ranked(self, subset: int, index: int) -> tuple[float, Floats]:
        score, gains = self._grow(subset, index)
        return score, gains / gains.sum() if gains.sum() > 0 else gains

    def _grow(self, subset: int, index: int) -> tuple[float, Floats]:
        columns, (train, test) = self.columns(subset), self._job.splits[index]
        values, order = self._values, self._order
        if self._job.data.scales:  # That keeps the order, but not which values round to the same.
            values = np.ascontiguousarray(self._job.data.as_in(index, columns).T, np.float32)
            order, columns = order[columns], np.arange(len(columns))
        rows = self._rows.copy()
        rows[:, 2] = 0
        rows[train, 2] = self._rows[train, 2]
        most = _most_columns(self._job.model.max_features, len(columns))
        rules = self._rules[index]._replace(max_features=most)
        outputs = np.empty((self._n_outputs, len(test)))
        gains = grow(values, order, columns, rows, test, self._entropies, rules, outputs)
        return self._scores[index](outputs, EXACT)[0], gains


def _whole_rows(job: Job) -> np.ndarray:
    """Sums of fractions depend on the order of the estimator's own sort, and decide its ties."""
    weights, by_class = job.weights, getattr(job.model, "class_weight", None)
    if by_class is not None and job.classes is not None:
        if not isinstance(by_class, dict):
            raise job.refusal("class_weight")
        weights = weights * np.array([by_class.get(k, 1) for k in job.classes.tolist()])[job.y]
    if (weights % 1).any() or weights.sum() > _HEAVIEST:
        raise Unsupported("the kernel needs weights that are small whole numbers")
    if weights.min() < 0 or not all(weights[train].any() for train, _ in job.splits):
        raise job.refusal("class_weight")
    if job.classes is not None:
        return np.column_stack([job.y, weights, weights, job.y]).astype(np.int64)
    if (job.y % 1).any() or weights @ job.y**2 >= _LARGEST_SQUARES:
        raise Unsupported("the kernel needs a target of whole numbers that are not huge")
    return np.column_stack([0 * job.y, weights * job.y, weights, job.y]).astype(np.int64)


def _most_columns(setting: Any, count: int) -> int:
    if setting is None or isinstance(setting, Integral):
        return int(setting or count)
    if isinstance(setting, str):
        return max(1, int(math.sqrt(count) if setting == "sqrt" else math.log2(count)))
    return max(1, int(setting * count))


@cache
def _tie() -> np.float32:
    """Releases of scikit-learn differ in whether values a ten-millionth apart are equal."""
    tells_apart = DecisionTreeClassifier(random_state=0).fit([[0], [5e-8]], [0, 1]).get_depth()
    return np.float32(0 if tells_apart else 1e-7)


class Unchecked(FoldByFold):
    costly = True

    def __init__(self, job: Job, reason: str) -> None:
        super().__init__(job, decisions=False)
        self.route = f"the estimator is fitted, without its input checks, because {reason}"
        self._labels = job.y if job.classes is None else job.classes[job.y]
        self._weighted = bool((job.weights != 1).any())
        self._checked = False
        self._generators: list[np.random.RandomState] = []

    def part(self, subset: int, index: int) -> float:
        return self._fit(subset, index)[0]

    def ranked(self, subset: int, index: int) -> tuple[float, Floats]:
        score, model = self._fit(subset, index)
        return score, model.feature_importances_

    def _fit(self, subset: int, index: int) -> tuple[float, Any]:
        job, model = self._job, copy.copy(self._job.model)
        X_train, X_test = (X.astype(np.float32) for X in job.data.fold(index, self.columns(subset)))
        train = job.splits[index][0]
        weights = job.weights[train] if self._weighted else None
        # Seeding a generator is much quicker than making one. A thread takes one for itself.
        generator = self._generators.pop() if self._generators else np.random.RandomState(0)
        generator.seed(model.random_state)
        model.random_state = generator
        with sklearn.config_context(skip_parameter_validation=self._checked, assume_finite=True):
            model.fit(X_train, self._labels[train], weights, check_input=not self._checked)
            if job.classes is None:
                outputs = model.predict(X_test, check_input=False)[None]
            else:
                outputs = np.zeros((len(job.classes), len(X_test)))
                learnt = np.searchsorted(job.classes, model.classes_)
                outputs[learnt] = model.predict_proba(X_test, check_input=False).T
        self._checked = True
        self._generators.append(generator)
        return self._scores[index](outputs, EXACT)[0], model
