"""A searcher's settings as Optuna sees them."""

from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from metasearch.records.settings import Span
from metasearch.records.study import Plan, Trial

Distributions = dict[str, BaseDistribution]


def distribution(span: Span) -> BaseDistribution:
    """Return Optuna's distribution for the range of a setting."""
    if span.choices:
        return CategoricalDistribution(list(map(_as_choice, span.choices)))
    if span.whole:
        return IntDistribution(int(span.low), int(span.high), log=span.log)
    return FloatDistribution(span.low, span.high, log=span.log)


def optuna_parameters(trial: Trial, plan: Plan) -> tuple[dict, Distributions]:
    """Return a trial's settings and their distributions, under their names in Optuna.

    Among several searchers, each setting has its searcher's name, or plots would pool them.
    """
    space = plan.space(trial.searcher)
    plain_names = len(plan.spaces) == 1 and "searcher" not in space.spans
    values: dict[str, Any] = {"searcher": trial.searcher}
    ranges: Distributions = {"searcher": CategoricalDistribution(plan.searchers)}
    for field, span in space.spans.items():
        name = field if plain_names else f"{trial.searcher}.{field}"
        # A trial of format 1 lacks the newer settings, and may lie outside today's range.
        value = (space.defaults | trial.parameters)[field]
        if span.choices:
            value = span.nearest(value)
        else:
            ends = {"low": min(span.low, value), "high": max(span.high, value)}
            span = span.model_copy(update=ends)
        values[name], ranges[name] = _as_choice(value), distribution(span)
    return values, ranges


def _as_choice(value: Any) -> Any:
    """Turn a list or dict into text, since Optuna's choices must be scalars."""
    return str(value) if isinstance(value, list | dict) else value
