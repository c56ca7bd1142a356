"""Logistic regression on the GLM kernel, stopping where the estimator's solver stops."""

import math

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from metasearch.kernels.glm import lbfgs, losses, newton
from metasearch.kernels.linalg.normal_equations import ERROR_BOUND
from metasearch.kernels.linalg.products import add_combination
from metasearch.objectives.absorbing import check_levels
from metasearch.objectives.cv.shortcuts.base import MOST_STORED_NUMBERS, FoldByFold, Job, Ranked
from metasearch.support.arrays import Floats, Ints

#: Rounding errors grow tenfold in so many steps of L-BFGS, at worst; past the second, erratically.
_STEPS_PER_DIGIT, _STEADY_STEPS = 8, 64
#: If that leaves a score in doubt, they are measured: by a fit from a start that is off by this,
_NUDGE = 1e-15
#: and the doubt is then so many times the difference, if that is small.
_CAUTION, _MOST_DOUBT = 300, 1e-3
#: At this tolerance, the estimator's Newton solvers reach the optimum.
_TIGHT = 1e-8

#: A fold's training model, its test rows with a column in each row, and the columns' variances.
_Fold = tuple[losses.GlmData, Floats, Floats]


class LogisticFits(FoldByFold):
    route = "compiled logistic regression"
    tolerance = 1e-5

    def __init__(self, job: Job) -> None:
        model = job.model
        assert job.classes is not None
        check_levels(job.data.design.starts)
        job.allow_only(
            *("C", "alpha", "class_weight", "fit_intercept", "max_iter", "n_jobs", "penalty"),
            *("random_state", "solver", "tol", "warm_start"),
        )
        penalty = getattr(model, "penalty", "l2")
        if penalty not in ("deprecated", "l2", None):
            raise job.refusal("penalty")
        try:
            # From scikit-learn 1.10, `alpha` stands for 1 / C, and the solver "auto" is L-BFGS.
            strength = model.alpha if model.C == "deprecated" else 1 / float(model.C)
            self._strength = 0.0 if penalty is None else float(strength)
            self._limits = float(model.tol), int(model.max_iter)
        except (TypeError, ValueError, ZeroDivisionError):
            raise job.refusal("C") from None
        self._to_optimum = model.solver in ("newton-cholesky", "newton-cg")
        reaches = model.tol <= _TIGHT and model.max_iter >= 100 and self._strength > 0
        by_newton = self._to_optimum and reaches and len(job.classes) == 2
        if model.solver not in ("lbfgs", "auto") and not by_newton:
            raise job.refusal("solver")
        if not model.max_iter:
            raise job.refusal("max_iter")
        job.need_every_class()
        super().__init__(job, decisions=True)
        self._n_classes = len(job.classes)
        self._weights = [self._training_weights(train) for train, _ in job.splits]
        self._folds: list[_Fold] = []
        rows = sum(len(train) + len(test) for train, test in job.splits)
        if rows * len(self._everything) <= MOST_STORED_NUMBERS:
            self._folds = [self._fold(k, self._everything) for k in range(len(job.splits))]
        if not self._fit(0, self._everything[:30])[1] <= _MOST_DOUBT:
            self.route += (
                "; but the estimator is fitted wherever rounding decides where its solver stops, "
                "as it does on these columns (scale them, or penalise more)"
            )

    def _training_weights(self, train: Ints) -> Floats:
        job = self._job
        weights = job.weights[train]
        if job.model.class_weight is None or job.classes is None:
            return weights
        try:
            by_class = compute_class_weight(
                job.model.class_weight,
                classes=job.classes,
                y=job.classes[job.y[train]],
                sample_weight=weights,
            )
        except ValueError:
            raise job.refusal("class_weight") from None
        return weights * by_class[job.y[train]]

    def _fold(self, index: int, columns: Ints) -> _Fold:
        X_train, X_test = self._job.data.fold(index, columns)
        y, weights = self._job.y[self._job.splits[index][0]], self._weights[index]
        family = losses.BINOMIAL if self._n_classes == 2 else losses.MULTINOMIAL
        tests = np.ones((len(columns) + 1, len(X_test)))
        tests[:-1] = X_test.T
        scale = 1.0 if self._to_optimum else weights.sum()
        return losses.make_glm_data(family, X_train, y, weights / scale), tests, X_train.var(axis=0)

    def _fit(self, index: int, columns: Ints) -> tuple[float, float, Floats, Floats]:
        """The score, its doubt, the coefficients and their columns' variances."""
        model, tests, variances = self._folds[index] if self._folds else self._fold(index, columns)
        count = len(columns)
        used = np.empty(count + bool(self._job.model.fit_intercept), np.int64)
        used[:count], used[count:] = columns if self._folds else np.arange(count), len(tests) - 1
        ridge = np.zeros((1 if self._n_classes == 2 else self._n_classes, len(used)))
        ridge[:, :count] = self._strength / (1 if self._to_optimum else self._weights[index].sum())
        point, penalty = np.zeros(ridge.shape), ridge.ravel()
        if self._to_optimum:
            loss = newton.minimise(model, used, penalty, point.ravel(), newton.COLD, 1e-18)
            steps, doubt = 0, 100 * _TIGHT if math.isfinite(loss) else math.nan
        else:
            steps = lbfgs.minimise(model, used, penalty, point.ravel(), *self._limits)
            steady = 0 <= steps <= _STEADY_STEPS
            doubt = max(ERROR_BOUND, 10 ** (steps / _STEPS_PER_DIGIT - 14)) if steady else math.nan
        decisions = self._decisions(tests, used, point)
        [score] = self._scores[index](decisions, np.array([doubt]), tests, used)
        if math.isnan(score) and steps > 0 and doubt != ERROR_BOUND:
            other = _NUDGE * np.abs(point) * np.cos(np.arange(point.size)).reshape(point.shape)
            if lbfgs.minimise(model, used, penalty, other.ravel(), *self._limits) == steps:
                apart = np.abs(self._decisions(tests, used, other) - decisions)
                doubt = max(ERROR_BOUND, _CAUTION * float((apart / (1 + np.abs(decisions))).max()))
                if doubt <= _MOST_DOUBT:
                    [score] = self._scores[index](decisions, np.array([doubt]), tests, used)
        return score, doubt, point[:, :count], variances[used[:count]]

    def _decisions(self, tests: Floats, columns: Ints, point: Floats) -> Floats:
        decisions = np.zeros((self._n_classes, tests.shape[1]))
        for k in range(1, len(point) + 1):  # Of two classes, the first stays at 0.
            add_combination(tests, columns, point[-k], 0, decisions[-k])
        return decisions

    def part(self, subset: int, index: int) -> float:
        return self._fit(index, self.columns(subset))[0]

    def ranked(self, subset: int, index: int) -> Ranked:
        score, _, point, variances = self._fit(index, self.columns(subset))
        return (None, None) if math.isnan(score) else (score, (point**2).sum(axis=0) * variances)
