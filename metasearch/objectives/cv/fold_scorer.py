"""A scikit-learn scorer, together with the weights, groups and other metadata that it takes."""

import inspect
import math
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np
import sklearn
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import check_scoring, get_scorer_names

from metasearch.learners.nesting import final_step, grids, library_of
from metasearch.learners.routing import WEIGHTS, own_requests, requested
from metasearch.objectives.cv import inspection
from metasearch.support.errors import MetasearchError


class FoldScorer:
    """Scores a fitted model on test rows. `given` names the metadata that the user gave."""

    def __init__(self, model: Any, scoring: Any, given: Collection[str], has_target: bool) -> None:
        if scoring is None and WEIGHTS in given:
            scoring = _weighted_scoring(final_step(model))
        try:
            self._scorer = scorer = check_scoring(model, scoring)
        except (TypeError, ValueError) as error:
            raise MetasearchError(f"Cannot score this estimator: {error}") from error
        #: Whether the scorer is scikit-learn's, which sees only predictions and the target.
        self.by_metric = scoring is not None and library_of(scorer) == "sklearn"
        if self.by_metric and not has_target:
            raise MetasearchError(
                f"The scoring {scoring} needs a target. Pass y, or a function of the estimator "
                "and X."
            )
        owner = final_step(model) if scoring is None else scorer
        function = owner.score if scoring is None else scorer
        accepted = _metadata_requests(owner, function, self.by_metric, WEIGHTS in given)
        #: The scorer's arguments, and for each the name under which the user gave it.
        self.names = requested(accepted, given)
        self.ignores_weights = WEIGHTS in given and WEIGHTS not in accepted
        self._routed = self.by_metric and bool(self.names.keys() - {WEIGHTS})
        # Without a target, scikit-learn leaves the argument out. Some scorers insist on it.
        n_arguments = 1 if scoring is None else 2
        self._takes_none = not has_target and not _needs_at_most(function, n_arguments)

    def __call__(self, model: Any, X: Any, y: Any, arguments: dict[str, Any]) -> float:
        target = [y] if y is not None or self._takes_none else []
        with sklearn.config_context(enable_metadata_routing=self._routed):
            return float(self._scorer(model, X, *target, **arguments))

    def score_constant_model(
        self, y_train: Any, y_test: Any, classes: bool, arguments: dict
    ) -> float:
        """Score a model without features. If its score is NaN, so is every model's."""
        dummy = (_DummyWithDecisions if classes else DummyRegressor)().fit(y_train, y_train)
        try:
            return self(dummy, y_test, y_test, arguments)
        except ValueError:
            return math.nan
        except (AttributeError, TypeError):  # The scorer needs more than the dummy offers.
            return 0.0


class _DummyWithDecisions(DummyClassifier):
    """A dummy classifier that also serves the scorers which ask for `decision_function`."""

    def decision_function(self, X: Any) -> Any:
        probabilities = self.predict_proba(X)
        return probabilities[:, 1] if probabilities.shape[1] == 2 else probabilities


def _weighted_scoring(model: Any) -> Any:
    """Return the scoring that a meta-estimator's `score` stands for, or None if none is needed.

    One is needed where `score` cannot be given weights without metadata routing.
    """
    inner = getattr(model, "estimator", None)
    parameters = _parameters(getattr(model, "score", None))
    if inner is None or library_of(model) != "sklearn" or WEIGHTS in parameters:
        return None
    if grids(model) and (scoring := model.scoring) is not None:
        if isinstance(scoring, list | tuple | set):
            scoring = {name: name for name in scoring}
        return scoring.get(model.refit) if isinstance(scoring, dict) else scoring
    metric = inspection.infer_metric(final_step(inner), None)
    return metric if metric in get_scorer_names() else _weighted_scoring(final_step(inner))


def _metadata_requests(
    owner: Any, function: Any, by_metric: bool, weighted: bool
) -> dict[str, Any]:
    """List the metadata that a scorer takes, in the form of scikit-learn's requests.

    The user's own requests count if metadata routing is on.
    """
    requests = own_requests(owner, "score")
    if by_metric:
        accepted = dict.fromkeys(requests)
        if weighted and WEIGHTS not in accepted and _metric_takes_weights(function):
            accepted[WEIGHTS] = None
    else:
        parameters = _parameters(function)
        accepted = dict.fromkeys(list(parameters)[2:])
        takes_any_keyword = any(
            parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()
        )
        if takes_any_keyword and library_of(owner) != "sklearn":
            accepted[WEIGHTS] = None
    return accepted | requests if sklearn.get_config()["enable_metadata_routing"] else accepted


def _metric_takes_weights(scorer: Any) -> bool:
    """Find out by a trial call whether a scorer's metric takes `sample_weight`.

    A scorer does not show whether its metric has `**kwargs`.
    """
    y = np.arange(2)
    try:
        scorer(DummyClassifier().fit(y, y), y, y, sample_weight=np.ones(2))
    except Exception as error:
        return not (isinstance(error, TypeError) and WEIGHTS in str(error))
    return True


def _parameters(function: Any) -> dict[str, inspect.Parameter]:
    """Return a function's parameters, or none if it has no signature."""
    with suppress(TypeError, ValueError):
        return dict(inspect.signature(function).parameters)
    return {}


def _needs_at_most(function: Any, count: int) -> bool:
    """Tell whether a function can be called with only `count` positional arguments."""
    later = list(_parameters(function).values())[count:]
    return not any(p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD for p in later)
