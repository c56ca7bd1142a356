"""A scorer, with the weights, groups and other metadata that it takes."""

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


class Judge:
    """`given` names the metadata that there are."""

    def __init__(self, model: Any, scoring: Any, given: Collection[str], has_target: bool) -> None:
        if scoring is None and WEIGHTS in given:
            scoring = _weighable(final_step(model))
        try:
            self._scorer = scorer = check_scoring(model, scoring)
        except (TypeError, ValueError) as error:
            raise MetasearchError(f"Cannot score this estimator: {error}") from error
        #: It sees only a model's predictions and the target.
        self.by_metric = scoring is not None and library_of(scorer) == "sklearn"
        if self.by_metric and not has_target:
            raise MetasearchError(
                f"The scoring {scoring} needs a target. Pass y, or a function of the estimator "
                "and X."
            )
        owner = final_step(model) if scoring is None else scorer
        function = owner.score if scoring is None else scorer
        wishes = _wishes(owner, function, self.by_metric, WEIGHTS in given)
        #: The scorer's arguments, and for each the name under which the user gave it.
        self.names = requested(wishes, given)
        self.ignores_weights = WEIGHTS in given and WEIGHTS not in wishes
        self._routed = self.by_metric and bool(self.names.keys() - {WEIGHTS})
        # Without a target, scikit-learn leaves the argument out. Some scorers insist on it.
        self._takes_none = not has_target and not _binds(function, 1 + (scoring is not None))

    def __call__(self, model: Any, X: Any, y: Any, arguments: dict[str, Any]) -> float:
        target = [y] if y is not None or self._takes_none else []
        with sklearn.config_context(enable_metadata_routing=self._routed):
            return float(self._scorer(model, X, *target, **arguments))

    def of_a_constant(self, y_train: Any, y_test: Any, classes: bool, arguments: dict) -> float:
        """What a model without features scores. If that is NaN, so is every model's score."""
        dummy = (_Undecided if classes else DummyRegressor)().fit(y_train, y_train)
        try:
            return self(dummy, y_test, y_test, arguments)
        except ValueError:
            return math.nan
        except (AttributeError, TypeError):  # The scorer needs more than the dummy offers.
            return 0.0


class _Undecided(DummyClassifier):
    def decision_function(self, X: Any) -> Any:
        shares = self.predict_proba(X)
        return shares[:, 1] if shares.shape[1] == 2 else shares


def _weighable(model: Any) -> Any:
    """The scoring that `score` stands for, if `score` cannot be given weights without routing."""
    inner = getattr(model, "estimator", None)
    own = _parameters(getattr(model, "score", None))
    if inner is None or library_of(model) != "sklearn" or WEIGHTS in own:
        return None
    if grids(model) and (scoring := model.scoring) is not None:
        if isinstance(scoring, list | tuple | set):
            scoring = {name: name for name in scoring}
        return scoring.get(model.refit) if isinstance(scoring, dict) else scoring
    metric = inspection.metric_name(final_step(inner), None)
    return metric if metric in get_scorer_names() else _weighable(final_step(inner))


def _wishes(owner: Any, function: Any, by_metric: bool, weighted: bool) -> dict[str, Any]:
    """As scikit-learn's requests. The user's own count if metadata routing is on."""
    requests = own_requests(owner, "score")
    if by_metric:
        wishes = dict.fromkeys(requests)
        if weighted and WEIGHTS not in wishes and _metric_takes_weights(function):
            wishes[WEIGHTS] = None
    else:
        parameters = _parameters(function)
        wishes = dict.fromkeys(list(parameters)[2:])
        anything = any(one.kind is one.VAR_KEYWORD for one in parameters.values())
        if anything and library_of(owner) != "sklearn":
            wishes[WEIGHTS] = None
    return wishes | requests if sklearn.get_config()["enable_metadata_routing"] else wishes


def _metric_takes_weights(scorer: Any) -> bool:
    """A scorer does not show whether its metric has `**kwargs`, so it is tried."""
    y = np.arange(2)
    try:
        scorer(DummyClassifier().fit(y, y), y, y, sample_weight=np.ones(2))
    except Exception as error:
        return not (isinstance(error, TypeError) and WEIGHTS in str(error))
    return True


def _parameters(function: Any) -> dict[str, inspect.Parameter]:
    with suppress(TypeError, ValueError):
        return dict(inspect.signature(function).parameters)
    return {}


def _binds(function: Any, count: int) -> bool:
    later = list(_parameters(function).values())[count:]
    return not any(p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD for p in later)
