"""Logistic regression on the GLM kernel, stopping where the estimator's solver stops."""

import math

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from metasearch.kernels.glm import lbfgs, losses, newton
from metasearch.kernels.linalg.normal_equations import ERROR_BOUND
from metasearch.kernels.linalg.products import add_combination
from metasearch.objectives.absorbing import check_levels
from metasearch.objectives.cv import inspection
from metasearch.objectives.cv.shortcuts.base import (
    MOST_STORED_NUMBERS,
    CvSetup,
    FoldByFold,
    ScoreAndImportances,
)
from metasearch.support.arrays import Floats, Ints

#: At worst, rounding errors grow tenfold in so many steps of L-BFGS.
_STEPS_PER_DIGIT = 8
#: After more steps than this they grow erratically.
_STEADY_STEPS = 64
#: If that leaves a score in doubt, the errors are measured by a fit from a start this far off.
_NUDGE = 1e-15
#: The error bound is then so many times the difference between the two fits.
_CAUTION = 300
#: With a larger error bound, the estimator is fitted.
_LARGEST_ERROR = 1e-3
#: At this tolerance, the estimator's Newton solvers reach the optimum.
_TIGHT = 1e-8

#: A fold's training data, its test rows with a column in each row, and the columns' variances.
_LogisticFold = tuple[losses.GlmData, Floats, Floats]


class LogisticShortcut(FoldByFold):
    """The shortcut for `LogisticRegression`: the same L-BFGS steps, or Newton's to the optimum."""

    route = "compiled logistic regression"
    tolerance = 1e-5

    def __init__(self, setup: CvSetup) -> None:
        assert setup.classes is not None
        check_levels(setup.data.design.starts)
        self._read_settings(setup, len(setup.classes))
        setup.require_every_class()
        super().__init__(setup, decisions=True)
        self._n_classes = len(setup.classes)
        self._weights = [self._training_weights(train) for train, _ in setup.splits]
        self._folds: list[_LogisticFold] = []
        rows = sum(len(train) + len(test) for train, test in setup.splits)
        if rows * len(self._all_columns) <= MOST_STORED_NUMBERS:
            self._folds = [self._fold(k, self._all_columns) for k in range(len(setup.splits))]
        if not self._fit(0, self._all_columns[:30])[1] <= _LARGEST_ERROR:
            self.route += (
                "; but the estimator is fitted wherever rounding decides where its solver stops, "
                "as it does on these columns (scale them, or penalise more)"
            )

    def _read_settings(self, setup: CvSetup, n_classes: int) -> None:
        """Note the estimator's penalty, solver and stopping rule, or raise `Unsupported`."""
        model = setup.model
        setup.allow_only(
            *("C", "alpha", "class_weight", "fit_intercept", "max_iter", "n_jobs", "penalty"),
            *("random_state", "solver", "tol", "warm_start"),
        )
        penalty = getattr(model, "penalty", "l2")
        if penalty not in ("deprecated", "l2", None):
            raise setup.refusal("penalty")
        try:
            # From scikit-learn 1.10, `alpha` stands for 1 / C, and the solver "auto" is L-BFGS.
            strength = model.alpha if model.C == "deprecated" else 1 / float(model.C)
            self._strength = 0.0 if penalty is None else float(strength)
            self._limits = float(model.tol), int(model.max_iter)
        except (TypeError, ValueError, ZeroDivisionError):
            raise setup.refusal("C") from None
        self._to_optimum = model.solver in ("newton-cholesky", "newton-cg")
        converges = model.tol <= _TIGHT and model.max_iter >= 100 and self._strength > 0
        by_newton = self._to_optimum and converges and n_classes == 2
        if model.solver not in ("lbfgs", "auto") and not by_newton:
            raise setup.refusal("solver")
        if not model.max_iter:
            raise setup.refusal("max_iter")

    def _training_weights(self, train: Ints) -> Floats:
        """Return these rows' sample weights times their class weights."""
        setup = self._setup
        weights = setup.weights[train]
        if setup.model.class_weight is None or setup.classes is None:
            return weights
        try:
            by_class = compute_class_weight(
                setup.model.class_weight,
                classes=setup.classes,
                y=setup.classes[setup.y[train]],
                sample_weight=weights,
            )
        except ValueError:
            raise setup.refusal("class_weight") from None
        return weights * by_class[setup.y[train]]

    def _fold(self, index: int, columns: Ints) -> _LogisticFold:
        """Lay out a fold's training and test rows, in these columns, for the kernels."""
        X_train, X_test = self._setup.data.fold(index, columns)
        train = self._setup.splits[index][0]
        y, weights = self._setup.y[train], self._weights[index]
        family = losses.BINOMIAL if self._n_classes == 2 else losses.MULTINOMIAL
        test_table = np.ones((len(columns) + 1, len(X_test)))
        test_table[:-1] = X_test.T
        scale = 1.0 if self._to_optimum else weights.sum()
        data = losses.make_glm_data(family, X_train, y, weights / scale)
        return data, test_table, inspection.variances(X_train, self._setup.weights[train])

    def _fit(self, index: int, columns: Ints) -> tuple[float, float, Floats, Floats]:
        """Fit one fold. Return its score, error bound, coefficients and columns' variances."""
        count = len(columns)
        if self._folds:
            data, test_table, variances = self._folds[index]
        else:  # The folds were too large to keep, so only these columns are laid out.
            data, test_table, variances = self._fold(index, columns)
            columns = np.arange(count)
        used = np.empty(count + 1 if self._setup.model.fit_intercept else count, np.int64)
        used[:count], used[count:] = columns, len(test_table) - 1
        ridge = np.zeros((1 if self._n_classes == 2 else self._n_classes, len(used)))
        ridge[:, :count] = self._strength / (1 if self._to_optimum else self._weights[index].sum())
        coef, penalty = np.zeros(ridge.shape), ridge.ravel()
        steps, bound = self._minimise(data, used, penalty, coef.ravel())
        metric, decisions = self._metrics[index], self._decisions(test_table, used, coef)
        [score] = metric(decisions, np.array([bound]), test_table, used[:count])
        if math.isnan(score) and steps > 0 and bound != ERROR_BOUND:
            # The worst-case bound is too wide, so the growth of errors is measured.
            nudged = _NUDGE * np.abs(coef) * np.cos(np.arange(coef.size)).reshape(coef.shape)
            if lbfgs.minimise(data, used, penalty, nudged.ravel(), *self._limits) == steps:
                apart = np.abs(self._decisions(test_table, used, nudged) - decisions)
                bound = max(ERROR_BOUND, _CAUTION * float((apart / (1 + np.abs(decisions))).max()))
                if bound <= _LARGEST_ERROR:
                    [score] = metric(decisions, np.array([bound]), test_table, used[:count])
        return score, bound, coef[:, :count], variances[used[:count]]

    def _minimise(
        self, data: losses.GlmData, columns: Ints, ridge: Floats, coef: Floats
    ) -> tuple[int, float]:
        """Fit `coef` in place. Return the steps of L-BFGS, and a worst-case error bound or NaN."""
        if self._to_optimum:
            loss = newton.minimise(data, columns, ridge, coef, newton.COLD, 1e-18)
            return 0, 100 * _TIGHT if math.isfinite(loss) else math.nan
        steps = lbfgs.minimise(data, columns, ridge, coef, *self._limits)
        if not 0 <= steps <= _STEADY_STEPS:
            return steps, math.nan
        return steps, max(ERROR_BOUND, 10 ** (steps / _STEPS_PER_DIGIT - 14))

    def _decisions(self, test_table: Floats, columns: Ints, coef: Floats) -> Floats:
        """Compute the test rows' decision values, a row for each class."""
        decisions = np.zeros((self._n_classes, test_table.shape[1]))
        for k in range(1, len(coef) + 1):  # Of two classes, the first stays at 0.
            add_combination(test_table, columns, coef[-k], 0, decisions[-k])
        return decisions

    def score_fold(self, subset: int, index: int) -> float:
        return self._fit(index, self.columns(subset))[0]

    def fold_importances(self, subset: int, index: int) -> ScoreAndImportances:
        score, _, coef, variances = self._fit(index, self.columns(subset))
        return (None, None) if math.isnan(score) else (score, (coef**2).sum(axis=0) * variances)
