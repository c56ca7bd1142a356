"""How weights, groups and fit parameters get to the estimators that take them.

They are passed directly where that reaches every model, and otherwise by metadata routing, with
the requests that the user has not made filled in.
"""

import inspect
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any

import sklearn
from sklearn.ensemble import BaggingClassifier, BaggingRegressor
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from metasearch.learners.nesting import (
    children,
    final_step,
    grids,
    is_estimator,
    library_of,
    nested_estimators,
)
from metasearch.support.errors import MetasearchError, unknown

WEIGHTS, GROUPS = "sample_weight", "groups"
#: From scikit-learn 1.10, every step that takes weights requests them unless this setting is off.
_AUTOMATIC = "enable_metadata_auto_requests"


@dataclass(frozen=True)
class FitArguments:
    """How to pass weights, groups and fit parameters to an estimator's `fit`."""

    #: The arguments of `fit`, and for each the name under which the user gave it.
    names: dict[str, str]
    #: Whether `fit` must run with scikit-learn's metadata routing enabled.
    routed: bool = False
    #: Whether automatic requests count, as they do only if the user has turned routing on.
    automatic: bool = False

    def settings(self) -> AbstractContextManager[None]:
        """Set scikit-learn's routing as `fit` needs it."""
        return _routing_set_to(self.routed, self.automatic)


def _routing_set_to(enabled: bool, automatic: bool) -> AbstractContextManager[None]:
    if_known = {_AUTOMATIC: automatic} if _AUTOMATIC in sklearn.get_config() else {}
    return sklearn.config_context(enable_metadata_routing=enabled, **if_known)


def plan_fit_arguments(
    estimator: Any, given: Collection[str], for_scorer: Collection[str] = ()
) -> FitArguments:
    """Decide how the metadata named in `given` reach the estimator, or refuse those that cannot.

    `estimator` is our own copy, on which requests may be set. Those in `for_scorer` need not reach
    `fit`.
    """
    if not given:
        return FitArguments({})
    config = sklearn.get_config()
    enabled = config["enable_metadata_routing"]
    automatic = enabled and config.get(_AUTOMATIC, False)
    with _routing_set_to(enabled, automatic):
        return replace(_plan(estimator, given, for_scorer, enabled), automatic=automatic)


def _plan(
    estimator: Any, given: Collection[str], for_scorer: Collection[str], routing_enabled: bool
) -> FitArguments:
    extras = sorted(set(given) - {WEIGHTS, GROUPS})
    models = list(_weighted_models(estimator))
    routable = all(map(_can_route, models)) and not any("__" in name for name in extras)
    if routable and routing_enabled and (extras or _has_own_requests(estimator, given, models)):
        return _plan_routed(estimator, given, for_scorer, models)

    final = final_step(estimator)
    names = {
        name: name for name in extras if name not in for_scorer or has_fit_parameter(final, name)
    }
    for name in names:
        _check_taken(estimator, name)
    needs_routing = False
    if WEIGHTS in given:
        _check_weights_taken(models)
        needs_routing = not all(
            has_fit_parameter(model, WEIGHTS) for model in _weighted_models(final)
        )
    if GROUPS in given:
        splitters = (getattr(member, "cv", None) for member in nested_estimators(estimator))
        needs_routing |= any(map(_requests_groups, splitters))
    if needs_routing and routable and not names:
        return _plan_routed(estimator, given, for_scorer, models)
    if WEIGHTS in given:
        names.setdefault(_weight_key(estimator), WEIGHTS)
    if GROUPS in given:
        names = dict.fromkeys(_group_keys(estimator), GROUPS) | names
    return FitArguments(names)


def asked_for(estimator: Any, scoring: Any, cv: Any) -> set[str]:
    """Return the names under which any of these, or anything inside them, requests metadata."""
    parts = [(scoring, "score"), (cv, "split")]
    members = nested_estimators(estimator) if is_estimator(estimator) else ()
    for member in members:
        parts += [(member, "fit"), (member, "score")]
        parts += [
            (getattr(member, "scoring", None), "score"),
            (getattr(member, "cv", None), "split"),
        ]
    return {
        name if alias is True else alias
        for part, method in parts
        for name, alias in own_requests(part, method).items()
        if alias is True or (isinstance(alias, str) and alias.isidentifier())
    }


def own_requests(member: Any, method: str) -> dict[str, Any]:
    """Return the metadata that `method` requests for the member itself, not for those inside it.

    Each request is True, False, another name, or None if it has not been set.
    """
    routing = _routing_of(member)
    if isinstance(routing, MetadataRouter):
        routing = next((pair.router for name, pair in routing if name == "$self_request"), None)
    return {} if routing is None else dict(getattr(routing, method).requests)


def _routing_of(member: Any) -> Any:
    try:
        return get_routing_for_object(member) if hasattr(member, "get_metadata_routing") else None
    except NotImplementedError:
        return None


def _can_route(model: Any) -> bool:
    """Tell whether scikit-learn's metadata routing can get metadata to or through a model."""
    routing = _routing_of(model)
    return isinstance(routing, MetadataRouter) or not (routing is None or _weight_receivers(model))


def _weight_receivers(estimator: Any) -> list[Any]:
    """Return the estimators that it hands weights on to. Bagging draws rows by them instead."""
    if isinstance(estimator, Pipeline):
        return [estimator.steps[-1][1]]
    uses_them_itself = has_fit_parameter(estimator, WEIGHTS) and not isinstance(
        _routing_of(estimator), MetadataRouter
    )
    if uses_them_itself or isinstance(estimator, BaggingClassifier | BaggingRegressor):
        return []
    return [member for member in children(estimator) if hasattr(member, "predict")]


def _weighted_models(estimator: Any) -> Iterator[Any]:
    """Yield the estimators that weights are for: all but a pipeline's earlier steps."""
    yield estimator
    for member in _weight_receivers(estimator):
        yield from _weighted_models(member)


def _takes(estimator: Any, name: str) -> bool:
    """Tell whether `fit` accepts `name`. scikit-learn's own `**params` are only ever passed on."""
    parameters = inspect.signature(estimator.fit).parameters.values()
    takes_keywords = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    foreign = library_of(estimator) != "sklearn"
    return has_fit_parameter(estimator, name) or (
        takes_keywords and (foreign or bool(_weight_receivers(estimator)))
    )


def _check_weights_taken(models: list[Any]) -> None:
    for model in models:
        if not _weight_receivers(model) and not _takes(model, WEIGHTS):
            name = type(model).__name__
            raise MetasearchError(f"{name} takes no sample weights. Use another model.")


def _check_taken(estimator: Any, key: str) -> None:
    """Refuse a fit parameter that the estimator, or the step that it names, does not take."""
    if not isinstance(estimator, Pipeline):
        if not _takes(estimator, key):
            known = list(inspect.signature(estimator.fit).parameters)[2:]
            raise unknown("fit parameter", key, dict.fromkeys([GROUPS, WEIGHTS, *known]))
        return
    step, _, name = key.partition("__")
    if not name or step not in estimator.named_steps:
        raise MetasearchError(
            f"A pipeline's fit parameter begins with one of its steps, and {key!r} does not. "
            f"Write {estimator.steps[-1][0]}__{name or key}."
        )
    _check_taken(estimator[step], name)


def _weight_key(estimator: Any) -> str:
    """Return the argument that takes the weights without routing, such as "step__sample_weight"."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_key(last)}"
    inner = [] if has_fit_parameter(estimator, WEIGHTS) else _weight_receivers(estimator)
    return _weight_key(inner[0]) if inner else WEIGHTS


def _group_keys(estimator: Any) -> list[str]:
    """Return the arguments that take the groups without routing."""
    if isinstance(estimator, Pipeline):
        steps = ((name, step) for name, step in estimator.steps if hasattr(step, "fit"))
        return [f"{name}__{key}" for name, step in steps for key in _group_keys(step)]
    cv = getattr(estimator, "cv", None)
    own_splitter = hasattr(cv, "get_n_splits") and library_of(cv) != "sklearn"
    splits_by_them = _requests_groups(cv) or (own_splitter and grids(estimator))
    if splits_by_them or has_fit_parameter(estimator, GROUPS):
        return [GROUPS]
    inner = _weight_receivers(estimator)
    keys = _group_keys(inner[0]) if len(inner) == 1 else []
    return [key for key in keys if _takes(estimator, key)]


def _requests_groups(splitter: Any) -> bool:
    return bool(own_requests(splitter, "split").get(GROUPS))


def _has_own_requests(estimator: Any, given: Collection[str], models: list[Any]) -> bool:
    """Tell whether the user has set requests other than ours: weights for the models only."""
    return any(
        alias is not (name == WEIGHTS and any(member is model for model in models))
        for member in nested_estimators(estimator)
        for name, alias in own_requests(member, "fit").items()
        if alias is not None and (name in given or alias in given)
    )


def _plan_routed(
    estimator: Any, given: Collection[str], for_scorer: Collection[str], models: list[Any]
) -> FitArguments:
    """Fill in the requests that are unset, and return the arguments for routing."""
    with sklearn.config_context(enable_metadata_routing=True):
        for member in nested_estimators(estimator):
            weighted = any(member is model for model in models)
            for method in "fit", "score":
                _fill_requests(member, method, given, weighted)
            if WEIGHTS in given and getattr(member, "scoring", None) is not None:
                member.scoring = _scorers_requesting(member.scoring, given, weighted)
        routing = get_routing_for_object(estimator)
        taken = routing.consumes("fit", set(given))
    if untaken := set(given) - taken - {*for_scorer, WEIGHTS, GROUPS}:
        raise MetasearchError(
            f"No estimator or scorer takes the fit parameter {min(untaken)!r}. Check its spelling "
            "and the requests (set_fit_request)."
        )
    if isinstance(routing, MetadataRouter):
        return FitArguments({name: name for name in sorted(taken)}, routed=True)
    return FitArguments(requested(routing.fit.requests, given), routed=True)


def requested(requests: dict[str, Any], given: Collection[str]) -> dict[str, str]:
    """Map each requested argument to the name that it was `given` under. Unset means requested."""
    sources = {name: name if alias in (True, None) else alias for name, alias in requests.items()}
    return {name: source for name, source in sources.items() if source in given}


def _fill_requests(member: Any, method: str, given: Collection[str], weighted: bool) -> None:
    """Request the `given` metadata where that is unset; weights only if `weighted`."""
    requests = own_requests(member, method)
    unset = [name for name, alias in requests.items() if alias is None and name in given]
    if unset:
        already_set = {name: alias for name, alias in requests.items() if alias is not None}
        defaults = {name: weighted or name != WEIGHTS for name in unset}
        getattr(member, f"set_{method}_request")(**already_set, **defaults)


def _scorers_requesting(scoring: Any, given: Collection[str], weighted: bool) -> Any:
    """Turn an inner search's `scoring` into scorers that request the weights."""
    if isinstance(scoring, list | tuple | set | dict):
        by_name = scoring if isinstance(scoring, dict) else {name: name for name in scoring}
        return {
            name: _scorers_requesting(scorer, given, weighted) for name, scorer in by_name.items()
        }
    if isinstance(scoring, str) and scoring in get_scorer_names():
        scoring = get_scorer(scoring)
    _fill_requests(scoring, "score", given, weighted)
    return scoring
