"""A task is a table's rows with a way of scoring subsets. There is a class for each way."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from metasearch.data.inputs import names_of
from metasearch.engine.objective import Objective
from metasearch.objectives.criteria.glm import GLM
from metasearch.objectives.criteria.logistic import Logistic
from metasearch.objectives.criteria.ols import OLS
from metasearch.objectives.projection import make_projection
from metasearch.support.arrays import Rows, Split
from metasearch.workflow.problem.observations import Observations
from metasearch.workflow.problem.splitting import k_folds, tuning_folds, without_weightless_rows

if TYPE_CHECKING:
    from metasearch.objectives.cv.cross_validated import CrossValidated

DEFAULT_FOLDS = 5


@dataclass(frozen=True, kw_only=True)
class Task(ABC):
    """Unlike an objective, a task can be moved to other rows, as a held-out estimate needs."""

    observations: Observations
    #: A scikit-learn scorer. Unless the task cross-validates, only held-out rows are scored by it.
    scoring: Any = None
    seed: int = 0

    def on(self, rows: Rows) -> Self:
        """Return the same task on these rows alone."""
        return dataclasses.replace(self, observations=self.observations.take(rows))

    @abstractmethod
    def objective(self) -> Objective: ...

    @abstractmethod
    def describe_model(self) -> str:
        """Name the model whose features are chosen, as in "linear regression"."""

    @abstractmethod
    def held_out_task(self) -> "CrossValidationTask | None":
        """Return the task whose estimator scores a subset on held-out rows.

        None if scikit-learn has no estimator for the model, as for any with an offset.
        """


@dataclass(frozen=True, kw_only=True)
class CriterionTask(Task):
    """Scores a subset by an information criterion of the family's regression."""

    criterion: str

    def objective(self) -> Objective:
        rows, family = self.observations, self.observations.family
        X, offset = rows.X, rows.offsets
        weights = {"freq_weights" if rows.family_is_named else "sample_weight": rows.weights}
        if family.is_least_squares:
            return OLS(X, rows.y if offset is None else rows.y - offset, self.criterion, **weights)
        if not rows.family_is_named:
            return Logistic(X, rows.y, self.criterion, offset=offset, **weights)
        y, event, strata = family.decode_target(rows.y)
        return GLM(
            X, y, family.name, self.criterion, event=event, offset=offset, strata=strata, **weights
        )

    def describe_model(self) -> str:
        return f"{self.observations.family.regression_name} regression"

    def held_out_task(self) -> "CrossValidationTask | None":
        family = self.observations.family
        estimator = family.unpenalised_estimator()
        if estimator is None or self.observations.offsets is not None:
            return None
        return CrossValidationTask(
            observations=self.observations,
            scoring=self.scoring,
            seed=self.seed,
            estimator=estimator,
            model_name=family.estimator_name,
        )


@dataclass(frozen=True, kw_only=True)
class ProjectionTask(Task):
    """Scores a subset by how closely it can follow a regularised model of all features."""

    #: The folds that tune that model, as `tuning_folds` takes them.
    cv: Any = None

    def objective(self) -> Objective:
        rows, cv = without_weightless_rows(self.observations, self.cv, self.seed)
        return make_projection(rows.encoded(), names_of(rows.X), tuning_folds(rows, cv, self.seed))

    def describe_model(self) -> str:
        return describe_shrunk_model(self.observations)

    def held_out_task(self) -> None:
        return None


def describe_shrunk_model(observations: Observations) -> str:
    return f"shrunk {observations.family.regression_name} regression"


@dataclass(frozen=True, kw_only=True)
class CrossValidationTask(Task):
    """Scores a subset by cross-validating an estimator."""

    estimator: Any
    #: If the estimator is a named model, or a family's.
    model_name: str | None = None
    cv: Any = DEFAULT_FOLDS
    shuffle: bool = False
    #: Further arguments of `CrossValidated`.
    arguments: Mapping[str, Any] = field(default_factory=dict)

    def objective(self) -> Objective:
        cv = self.cv
        if self.shuffle or self.observations.times is not None:
            cv = k_folds(self.observations, cv, self.shuffle, self.seed)
        return self._cross_validated(cv, self.arguments)

    def objective_on(self, splits: list[Split]) -> "CrossValidated":
        """Return an objective for these splits, to which a failure of the estimator is an error."""
        return self._cross_validated(splits, {**self.arguments, "error_score": "raise"})

    def describe_model(self) -> str:
        return self.model_name or type(self.estimator).__name__

    def held_out_task(self) -> Self:
        return self

    def _cross_validated(self, cv: Any, arguments: Mapping[str, Any]) -> "CrossValidated":
        # scikit-learn takes a second to import, and the criteria do without it.
        from metasearch.learners.named_models import NEEDING_NUMBERS
        from metasearch.objectives.cv.cross_validated import CrossValidated, CrossValidatedOnNumbers

        rows = self.observations
        kind = CrossValidatedOnNumbers if self.model_name in NEEDING_NUMBERS else CrossValidated
        return kind(
            self.estimator,
            rows.X,
            rows.y,
            cv,
            self.scoring,
            groups=rows.groups,
            sample_weight=rows.weights,
            random_state=self.seed,
            **arguments,
        )
