"""A table with its target and way of scoring, from which objectives on any rows are made."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from metasearch.data.inputs import names_of, take_rows
from metasearch.engine.objective import Objective
from metasearch.models import rates
from metasearch.models.standardised import Sample
from metasearch.objectives.criteria.glm import GLM
from metasearch.objectives.criteria.logistic import Logistic
from metasearch.objectives.criteria.ols import OLS
from metasearch.objectives.projection import Projection
from metasearch.support.arrays import Rows
from metasearch.support.errors import MetasearchError

#: With more folds, each is more like the whole table. Past some size five are as good.
_FOLDS_BY_SIZE, _MANY_ROWS = (8, 5), 2000
_FAMILY_MODELS = {"gaussian": "linear", "binomial": "logistic", "multinomial": "logistic"}


@dataclass(frozen=True)
class Task:
    """Scored by `criterion` if there is one, otherwise by cross-validating `estimator`."""

    X: Any
    y: NDArray
    classes: bool
    criterion: str | None = None
    estimator: Any = None
    cv: Any = 5
    scoring: Any = None
    shuffle: bool = False
    groups: NDArray | None = None
    times: NDArray | None = None
    weights: NDArray | None = None
    seed: int = 0
    #: Further arguments of `CrossValidated`.
    validating: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    race: bool = True
    #: If the estimator is one of the named models.
    model_name: str | None = None
    #: The classes' names, if `y` holds their numbers.
    labels: NDArray | None = None
    #: If one was named. The weights are then frequencies, and for "cox" `y` holds outcomes.
    family: str | None = None

    @property
    def rate_family(self) -> str | None:
        return self.family if self.family in rates.FAMILIES else None

    def sample(self) -> Sample:
        return Sample.of(self.X, self.y, self.classes, self.weights, self.rate_family)

    def objective(self) -> Objective:
        if self.criterion == "projection":
            return Projection._of(self.sample(), names_of(self.X), self.tuning_folds())
        if self.criterion and self.family == "gaussian":
            return OLS(self.X, self.y, self.criterion, freq_weights=self.weights)
        if self.criterion and self.family:
            y, event = (abs(self.y), self.y > 0) if self.family == "cox" else (self.y, None)
            return GLM(
                self.X, y, self.family, self.criterion, event=event, freq_weights=self.weights
            )
        if self.criterion:
            kind = Logistic if self.classes else OLS
            return kind(self.X, self.y, self.criterion, sample_weight=self.weights)
        own_folds = self.shuffle or self.times is not None
        return self._validated(
            self.estimator, self.folds(self.cv, self.shuffle) if own_folds else self.cv
        )

    def tester(self, splits: list[tuple[Rows, Rows]]) -> Any:
        """An objective that fits on these splits' training rows and scores their test rows."""
        task = dataclasses.replace(self, validating={**self.validating, "error_score": "raise"})
        if not self.criterion:
            return task._validated(self.estimator, splits)
        from metasearch.objectives.cv.models import unpenalised_model

        return task._validated(unpenalised_model(self.classes), splits)

    def _validated(self, estimator: Any, cv: Any) -> Objective:
        # scikit-learn takes a second to import, and the criteria do without it.
        from metasearch.objectives.cv.cross_validated import CrossValidated, CrossValidatedOnNumbers
        from metasearch.objectives.cv.models import FOREIGN

        return (CrossValidatedOnNumbers if self.model_name in FOREIGN else CrossValidated)(
            estimator,
            self.X,
            self.y,
            cv,
            self.scoring,
            groups=self.groups,
            sample_weight=self.weights,
            random_state=self.seed,
            race=self.race,
            **self.validating,
        )

    def on(self, rows: Rows) -> Self:
        by_row = {name: getattr(self, name) for name in ("X", "y", "groups", "times", "weights")}
        chosen: dict[str, Any] = {
            name: take_rows(v, rows) for name, v in by_row.items() if v is not None
        }
        return dataclasses.replace(self, **chosen)

    def folds(self, count: int, shuffle: bool) -> list[tuple[Rows, Rows]]:
        """No group, and no row from the test period or after it, is ever in training."""
        from sklearn import model_selection

        from metasearch.objectives.cv.folds import FLAGS, freeze

        if count < 2:
            raise MetasearchError(f"Cross-validation needs at least 2 folds, not {count}.")
        if self.times is not None:
            moments, order = np.unique(self.times, return_inverse=True)
            if len(moments) <= count:
                raise MetasearchError(
                    f"Cannot split {len(moments)} different times into {count} folds: each fold "
                    f"tests a time of its own, after an earlier one. Use fewer folds {FLAGS}."
                )
            periods = freeze(
                model_selection.TimeSeriesSplit(count), moments, moments, None, False, 0
            )
            return [
                (np.flatnonzero(np.isin(order, past)), np.flatnonzero(np.isin(order, ahead)))
                for past, ahead in periods
            ]
        name = "Stratified" * self.classes + "Group" * (self.groups is not None) + "KFold"
        splitter = getattr(model_selection, name)(count, shuffle=shuffle)
        return freeze(splitter, self.y, self.y, self.groups, self.classes, self.seed)

    def tuning_folds(self) -> list[tuple[Rows, Rows]]:
        """Shuffled folds for choosing a model's settings. By default as many as suit the rows."""
        from metasearch.objectives.cv.folds import shuffled

        cv = self.cv
        if cv is None:
            most = [_FOLDS_BY_SIZE[len(self.y) > _MANY_ROWS], len(self.y)]
            if self.classes:
                most.append(np.unique(self.y, return_counts=True)[1].max())
            if self.groups is not None:
                most.append(len(np.unique(self.groups)))
            if self.times is not None:
                most.append(len(np.unique(self.times)) - 1)
            cv = max(int(min(most)), 2)
        if self.times is not None:
            return self.folds(cv, shuffle=False)
        return shuffled(cv, self.y, self.groups, self.classes, self.seed)

    def split(self, test_share: float, seed: int) -> tuple[Rows, Rows]:
        """Set rows aside: the latest ones, or whole groups, or a share of each class."""
        if not 0 < test_share < 1:
            raise MetasearchError(
                f"The share to set aside must be between 0 and 1, not {test_share}."
            )
        rng = np.random.default_rng(seed)
        aside = np.zeros(len(self.y), bool)
        if self.times is not None:
            aside = (
                self.times > np.sort(self.times)[max(0, round((1 - test_share) * len(aside)) - 1)]
            )
        elif self.groups is not None:
            groups = rng.permutation(np.unique(self.groups))
            aside = np.isin(self.groups, groups[: max(1, round(test_share * len(groups)))])
        else:
            strata = (
                np.unique(self.y, return_inverse=True)[1] if self.classes else aside.astype(int)
            )
            for stratum in range(strata.max() + 1):
                rows = rng.permutation(np.flatnonzero(strata == stratum))
                aside[rows[: min(round(test_share * len(rows)), len(rows) - 1)]] = True
        if min(aside.sum(), (~aside).sum()) < 2:
            raise MetasearchError(
                f"Setting aside {test_share:g} of the rows leaves too few rows on one side."
            )
        return np.flatnonzero(~aside), np.flatnonzero(aside)


def choose_task(
    X: Any,
    y: NDArray,
    classes: bool,
    *,
    objective: str | None = None,
    model: Any = None,
    cv: Any = None,
    scoring: Any = None,
    **rest: Any,
) -> Task:
    """How subsets are scored, decided here for every front end.

    `objective` is a criterion, "projection" or "cv", and `model` an estimator or a model's name.
    Classes, and anything said about a model, scorer or folds, mean cross-validation; otherwise it
    is BIC. A `family` is its own model, and means BIC for classes too.
    """
    task = Task(X, y, classes, cv=5 if cv is None else cv, scoring=scoring, **rest)
    if objective is None:
        described = any(given is not None for given in (model, scoring, cv))
        objective = "cv" if described or (classes and not task.family) else "bic"
    if task.family and model is not None:
        if model != _FAMILY_MODELS.get(task.family):
            raise MetasearchError(
                f"The {task.family} family is a model of its own. Leave out --family or --model."
            )
        model = None
    if task.family and objective == "cv":
        return _family_by_folds(task)
    if objective != "cv" and not task.race:
        raise MetasearchError(
            f"Only a search by cross-validation races over folds, and this one is by {objective}. "
            "Leave out --no-race (race=False)."
        )
    if objective == "projection":  # The model is then the one that `fit` ends with.
        task = dataclasses.replace(task, criterion=objective, cv=cv)
        if model in (None, "ridge", "logistic" if classes else "linear"):  # Its own is all these.
            return task
    elif objective != "cv":
        return dataclasses.replace(task, criterion=objective)
    if model is not None and not isinstance(model, str):
        return dataclasses.replace(task, estimator=model)
    from metasearch.objectives.cv.models import default_model, named_model

    name = model or default_model(classes, task.weights is not None)
    return dataclasses.replace(task, estimator=named_model(name, classes), model_name=name)


def _family_by_folds(task: Task) -> Task:
    from metasearch.objectives.cv.models import named_model, poisson_model

    if task.family == "cox":
        raise MetasearchError(
            "A Cox model is scored by bic, aic, ebic or projection. Leave out --cv and --objective "
            "cv; for an estimate on other rows, pass --outer-folds."
        )
    if task.family == "poisson":
        scoring = task.scoring or "neg_mean_poisson_deviance"
        return dataclasses.replace(
            task, estimator=poisson_model(), model_name="poisson", scoring=scoring
        )
    name = _FAMILY_MODELS[str(task.family)]
    return dataclasses.replace(task, estimator=named_model(name, task.classes), model_name=name)
