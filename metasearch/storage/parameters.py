"""A searcher's settings as Optuna sees them."""

from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
    check_distribution_compatibility,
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


def parameters(trial: Trial, plan: Plan, taken: Distributions) -> tuple[dict, Distributions]:
    """Optuna lets a name have one kind of distribution, so a second kind gets the full name."""
    values: dict[str, Any] = {"searcher": trial.searcher}
    ranges: Distributions = {"searcher": CategoricalDistribution(plan.searchers)}
    for field, span in plan.space(trial.searcher).spans.items():
        own, name = distribution(span), field
        try:
            check_distribution_compatibility((taken | ranges).get(field, own), own)
        except ValueError:
            name = f"{trial.searcher}.{field}"
        values[name], ranges[name] = _plain(trial.parameters[field]), own
    return values, ranges


def _plain(value: Any) -> Any:
    return str(value) if isinstance(value, list | dict) else value
