"""Logistic regression on the GLM kernel, stopping where the estimator's solver stops."""

import math
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from metasearch.kernels.glm import lbfgs, losses, newton
from metasearch.kernels.glm.folds import Folds
from metasearch.kernels.linalg.normal_equations import ERROR_BOUND
from metasearch.kernels.linalg.products import LINES_AT_ONCE, add_combination
from metasearch.objectives.absorbing import check_levels
from metasearch.objectives.cv.shortcuts import logistic_tables as tables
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

#: A fold's score, its error bound, and its columns' coefficients and variances.
_FittedFold = tuple[float, float, Floats, Floats]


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
        self._total_weights = np.array([weights.sum() for weights in self._weights])
        #: What is laid out once for all columns, unless the folds are too large to keep.
        self._tests: list[tables.HeldOutTable] = []
        self._training: list[Any] = []
        self._shared: Folds | None = None
        self._all_folds = folds = list(range(len(setup.splits)))
        rows = sum(len(train) + len(test) for train, test in setup.splits)
        if rows * len(every := self._all_columns) <= MOST_STORED_NUMBERS:
            self._tests = [tables.held_out_rows(setup, index, every) for index in folds]
            if not self._to_optimum and tables.can_share_a_table(setup):
                self._shared = tables.shared_table(setup, self._weights)
            else:
                self._training = [self._training_rows(index, every) for index in folds]
        if not self._fit([0], every[:30])[0][1] <= _LARGEST_ERROR:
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

    def _training_rows(self, index: int, columns: Ints) -> Folds | losses.GlmData:
        """Lay out one fold's training rows, in these columns, for its solver."""
        setup, weights = self._setup, self._weights[index]
        if not self._to_optimum:
            return tables.own_table(setup, index, columns, weights)
        train = setup.splits[index][0]
        X = setup.data.transform(index, columns, train)
        return losses.make_glm_data(losses.BINOMIAL, X, setup.y[train], weights)

    def _fit(self, indices: list[int], columns: Ints) -> list[_FittedFold]:
        """Fit and score these folds."""
        fits, used = [], np.append(columns, len(self._all_columns))
        if self._shared is not None:
            steps, coefs = self._minimise(self._shared, used, indices)
            for index in indices:
                fitted = self._tests[index], used, steps[index], coefs[index]
                fits.append(self._score(index, self._shared, *fitted))
            return fits
        for index in indices:
            if self._tests:
                data, test = self._training[index], self._tests[index]
            else:
                data = self._training_rows(index, columns)
                test = tables.held_out_rows(self._setup, index, columns)
                used = np.arange(len(columns) + 1)
            [steps], [coef] = self._minimise(data, used, [index])
            fits.append(self._score(index, data, test, used, steps, coef))
        return fits

    def _minimise(
        self, data: Any, columns: Ints, indices: list[int], start: Floats | float = 0.0
    ) -> tuple[Ints, Floats]:
        """Fit these folds. Return the steps and the coefficients of each fold that `data` has."""
        is_shared = data is self._shared
        totals = self._total_weights if is_shared else self._total_weights[indices]
        ridges = np.zeros(
            (len(totals), 1 if self._n_classes == 2 else self._n_classes, len(columns))
        )
        ridges[..., :-1] = self._strength / (1 if self._to_optimum else totals[:, None, None])
        coefs, steps = np.zeros(ridges.shape) + start, np.zeros(len(totals), np.int64)
        if self._to_optimum:
            free = slice(len(columns) if self._setup.model.fit_intercept else -1)
            arguments = columns[free], ridges[0, 0, free], coefs[0, 0, free], newton.COLD
            steps[0] = (
                0 if math.isfinite(newton.minimise(data, *arguments, 1e-18)) else lbfgs.FAILED
            )
            return steps, coefs
        places, flat = indices if is_shared else [0], (len(totals), -1)
        for first in range(0, len(places), LINES_AT_ONCE):
            steps[places[first : first + LINES_AT_ONCE]] = lbfgs.RUNNING
            lbfgs.minimise(
                data, columns, ridges.reshape(flat), coefs.reshape(flat), steps, *self._limits
            )
        return steps, coefs

    def _score(
        self,
        index: int,
        data: Any,
        test: tables.HeldOutTable,
        columns: Ints,
        steps: int,
        coef: Floats,
    ) -> _FittedFold:
        """Score a fitted fold, or give NaN if its rounding errors could show."""
        metric, decisions = self._metrics[index], self._decisions(test.table, columns, coef)
        bound = self._worst_error(steps)
        [score] = metric(decisions, np.array([bound]), test.table, columns[:-1])
        if math.isnan(score) and steps > 0 and bound != ERROR_BOUND:
            # The worst-case bound is too wide, so the growth of errors is measured.
            start = _NUDGE * np.abs(coef) * np.cos(np.arange(coef.size)).reshape(coef.shape)
            place = index if data is self._shared else 0
            again, nudged = (part[place] for part in self._minimise(data, columns, [index], start))
            if again == steps:
                apart = np.abs(self._decisions(test.table, columns, nudged) - decisions)
                bound = max(ERROR_BOUND, _CAUTION * float((apart / (1 + np.abs(decisions))).max()))
                if bound <= _LARGEST_ERROR:
                    [score] = metric(decisions, np.array([bound]), test.table, columns[:-1])
        return score, bound, coef[:, :-1], test.variances[columns[:-1]]

    def _worst_error(self, steps: int) -> float:
        """Return how far the outputs may be from the estimator's after so many steps, or NaN."""
        if not 0 <= steps <= _STEADY_STEPS:
            return math.nan
        if self._to_optimum:
            return 100 * _TIGHT
        return max(ERROR_BOUND, 10 ** (int(steps) / _STEPS_PER_DIGIT - 14))

    def _decisions(self, test_table: Floats, columns: Ints, coef: Floats) -> Floats:
        """Compute the test rows' decision values, a row for each class."""
        decisions = np.zeros((self._n_classes, test_table.shape[1]))
        for k in range(1, len(coef) + 1):  # Of two classes, the first stays at 0.
            add_combination(test_table, columns, coef[-k], 0, decisions[-k])
        return decisions

    def score_fold(self, subset: int, index: int) -> float:
        return self._fit([index], self.columns(subset))[0][0]

    def score_folds(self, subset: int) -> list[float]:
        return [fit[0] for fit in self._fit(self._all_folds, self.columns(subset))]

    def fold_importances(self, subset: int, index: int) -> ScoreAndImportances:
        return self._importances([index], subset)[0]

    def importances_by_fold(self, subset: int) -> list[ScoreAndImportances]:
        return self._importances(self._all_folds, subset)

    def _importances(self, indices: list[int], subset: int) -> list[ScoreAndImportances]:
        fits = self._fit(indices, self.columns(subset))
        return [
            (None, None) if math.isnan(score) else (score, (coef**2).sum(axis=0) * variances)
            for score, _, coef, variances in fits
        ]
