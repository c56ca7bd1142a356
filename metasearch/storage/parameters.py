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
    if span.choices:
        return CategoricalDistribution(list(map(_plain, span.choices)))
    if span.whole:
        return IntDistribution(int(span.low), int(span.high), log=span.log)
    return FloatDistribution(span.low, span.high, log=span.log)


def parameters(trial: Trial, plan: Plan) -> tuple[dict, Distributions]:
    """Among several searchers, each setting has its searcher's name, or plots would pool them."""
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
        values[name], ranges[name] = _plain(value), distribution(span)
    return values, ranges


def _plain(value: Any) -> Any:
    return str(value) if isinstance(value, list | dict) else value
