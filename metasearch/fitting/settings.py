"""What a user may set about a fit."""

from dataclasses import dataclass
from typing import Any

from metasearch.workflow.method import Method
from metasearch.workflow.problem.observations import Observations
from metasearch.workflow.problem.scoring import check_model_suits_family, is_shrunk_linear_model


@dataclass(frozen=True, kw_only=True)
class FitSettings:
    """The settings of a fit, from the command's flags or an estimator's arguments."""

    #: The final model: an estimator, a model's name, or None for the family's shrunk regression.
    model: Any = None
    #: The scorer that chooses the size. By default it is the loss that the family is fitted by.
    scoring: str | None = None
    #: The folds, as `tuning_folds` takes them.
    cv: Any = None
    method: Method = None
    #: The searcher's calls in each fold.
    budget: int | None = None
    seed: int = 0
    jobs: int = 1


def final_estimator(observations: Observations, model: Any) -> Any:
    """Return the estimator that `model` stands for. None for the family's shrunk regression."""
    check_model_suits_family(observations, model)
    if is_shrunk_linear_model(observations, model):
        return None
    if not isinstance(model, str):
        return model
    from metasearch.learners.named_models import named_model

    return named_model(model, observations.family.has_classes)
