"""How weights, groups and fit parameters get to the estimators that take them.

They are passed directly where that reaches every model, and otherwise by metadata routing, with
the requests that the user has not made filled in.
"""

import inspect
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import sklearn
from sklearn.ensemble import BaggingClassifier, BaggingRegressor
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from metasearch.learners.nesting import family, final_step, grids, inside, is_estimator, library_of
from metasearch.support.errors import MetasearchError, unknown

WEIGHTS, GROUPS = "sample_weight", "groups"


@dataclass(frozen=True)
class Delivery:
    #: The arguments of `fit`, and for each the name under which the user gave it.
    names: dict[str, str]
    routed: bool = False


def deliver(estimator: Any, given: Collection[str], for_scorer: Collection[str] = ()) -> Delivery:
    """`estimator` is our own copy, which may get requests. `for_scorer` need not reach `fit`."""
    if not given:
        return Delivery({})
    extras = sorted(set(given) - {WEIGHTS, GROUPS})
    asked = sklearn.get_config()["enable_metadata_routing"]
    models = list(_models(estimator))
    routable = all(map(_can_route, models)) and not any("__" in name for name in extras)
    if routable and asked and (extras or _has_own_requests(estimator, given, models)):
        return _routed(estimator, given, for_scorer, models)

    final = final_step(estimator)
    names = {
        name: name for name in extras if name not in for_scorer or has_fit_parameter(final, name)
    }
    for name in names:
        _check_taken(estimator, name)
    needs_routing = False
    if WEIGHTS in given:
        for model in models:
            if not _passes_to(model) and not _takes(model, WEIGHTS):
                name = type(model).__name__
                raise MetasearchError(f"{name} takes no sample weights. Use another model.")
        needs_routing = not all(has_fit_parameter(one, WEIGHTS) for one in _models(final))
    if GROUPS in given:
        needs_routing |= any(_requests_groups(getattr(m, "cv", None)) for m in family(estimator))
    if needs_routing and routable and not names:
        return _routed(estimator, given, for_scorer, models)
    if WEIGHTS in given:
        names.setdefault(_weight_key(estimator), WEIGHTS)
    if GROUPS in given:
        names = dict.fromkeys(_group_keys(estimator), GROUPS) | names
    return Delivery(names)


def asked_for(estimator: Any, scoring: Any, cv: Any) -> set[str]:
    """The names under which any of these, or anything inside them, has requested metadata."""
    parts = [(scoring, "score"), (cv, "split")]
    for member in family(estimator) if is_estimator(estimator) else ():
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
    """What it asks for itself: True, False, another name, or None if nobody has said."""
    routing = _routing(member)
    if isinstance(routing, MetadataRouter):
        routing = next((pair.router for name, pair in routing if name == "$self_request"), None)
    return {} if routing is None else dict(getattr(routing, method).requests)


def _routing(member: Any) -> Any:
    try:
        return get_routing_for_object(member) if hasattr(member, "get_metadata_routing") else None
    except NotImplementedError:
        return None


def _can_route(model: Any) -> bool:
    routing = _routing(model)
    return isinstance(routing, MetadataRouter) or not (routing is None or _passes_to(model))


def _passes_to(estimator: Any) -> list[Any]:
    """The estimators that it hands weights on to. Bagging draws rows by them instead."""
    if isinstance(estimator, Pipeline):
        return [estimator.steps[-1][1]]
    own = has_fit_parameter(estimator, WEIGHTS) and not isinstance(
        _routing(estimator), MetadataRouter
    )
    if own or isinstance(estimator, BaggingClassifier | BaggingRegressor):
        return []
    return [member for member in inside(estimator) if hasattr(member, "predict")]


def _models(estimator: Any) -> Iterator[Any]:
    """Those that weights are for: all but a pipeline's earlier steps."""
    yield estimator
    for member in _passes_to(estimator):
        yield from _models(member)


def _takes(estimator: Any, name: str) -> bool:
    """scikit-learn's own `**params` are only ever passed on."""
    parameters = inspect.signature(estimator.fit).parameters.values()
    anything = any(one.kind is one.VAR_KEYWORD for one in parameters)
    foreign = library_of(estimator) != "sklearn"
    return has_fit_parameter(estimator, name) or (
        anything and (foreign or bool(_passes_to(estimator)))
    )


def _check_taken(estimator: Any, key: str) -> None:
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
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_key(last)}"
    inner = [] if has_fit_parameter(estimator, WEIGHTS) else _passes_to(estimator)
    return _weight_key(inner[0]) if inner else WEIGHTS


def _group_keys(estimator: Any) -> list[str]:
    if isinstance(estimator, Pipeline):
        steps = ((name, step) for name, step in estimator.steps if hasattr(step, "fit"))
        return [f"{name}__{key}" for name, step in steps for key in _group_keys(step)]
    cv = getattr(estimator, "cv", None)
    own_splitter = hasattr(cv, "get_n_splits") and library_of(cv) != "sklearn"
    splits_by_them = _requests_groups(cv) or (own_splitter and grids(estimator))
    if splits_by_them or has_fit_parameter(estimator, GROUPS):
        return [GROUPS]
    inner = _passes_to(estimator)
    keys = _group_keys(inner[0]) if len(inner) == 1 else []
    return [key for key in keys if _takes(estimator, key)]


def _requests_groups(splitter: Any) -> bool:
    return bool(own_requests(splitter, "split").get(GROUPS))


def _has_own_requests(estimator: Any, given: Collection[str], models: list[Any]) -> bool:
    """The user has asked for something else than weights for the models and for nothing more."""
    return any(
        alias is not (name == WEIGHTS and any(member is model for model in models))
        for member in family(estimator)
        for name, alias in own_requests(member, "fit").items()
        if alias is not None and (name in given or alias in given)
    )


def _routed(
    estimator: Any, given: Collection[str], for_scorer: Collection[str], models: list[Any]
) -> Delivery:
    with sklearn.config_context(enable_metadata_routing=True):
        for member in family(estimator):
            weighted = any(member is model for model in models)
            for method in "fit", "score":
                _request(member, method, given, weighted)
            if WEIGHTS in given and getattr(member, "scoring", None) is not None:
                member.scoring = _requesting(member.scoring, given, weighted)
        routing = get_routing_for_object(estimator)
        taken = routing.consumes("fit", set(given))
    for name in sorted(set(given) - taken - {*for_scorer, WEIGHTS, GROUPS}):
        raise MetasearchError(
            f"No estimator or scorer takes the fit parameter {name!r}. Check its spelling and "
            "the requests (set_fit_request)."
        )
    if isinstance(routing, MetadataRouter):
        return Delivery({name: name for name in sorted(taken)}, routed=True)
    return Delivery(requested(routing.fit.requests, given), routed=True)


def requested(requests: dict[str, Any], given: Collection[str]) -> dict[str, str]:
    """Arguments with the names that they were given under. Saying nothing counts as asking."""
    sources = {name: name if alias in (True, None) else alias for name, alias in requests.items()}
    return {name: source for name, source in sources.items() if source in given}


def _request(member: Any, method: str, given: Collection[str], weighted: bool) -> None:
    requests = own_requests(member, method)
    unsaid = [name for name, alias in requests.items() if alias is None and name in given]
    if unsaid:
        said = {name: alias for name, alias in requests.items() if alias is not None}
        wishes = {name: weighted or name != WEIGHTS for name in unsaid}
        getattr(member, f"set_{method}_request")(**said, **wishes)


def _requesting(scoring: Any, given: Collection[str], weighted: bool) -> Any:
    """An inner search's scoring, as scorers that ask for the weights."""
    if isinstance(scoring, list | tuple | set | dict):
        by_name = scoring if isinstance(scoring, dict) else {name: name for name in scoring}
        return {name: _requesting(one, given, weighted) for name, one in by_name.items()}
    if isinstance(scoring, str) and scoring in get_scorer_names():
        scoring = get_scorer(scoring)
    _request(scoring, "score", given, weighted)
    return scoring
