"""A searcher's settings as Optuna sees them."""

from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial

from metasearch.records.study import Plan, Trial
from metasearch.searchers import SEARCHERS


def distributions(name: str, width: int) -> dict[str, BaseDistribution]:
    """A searcher's tuning ranges, as its fields declare them."""
    kind = SEARCHERS[name]
    space: dict[str, BaseDistribution] = {}
    for field, tune in kind._tunable().items():
        if tune.choices:
            space[field] = CategoricalDistribution(tune.choices)
        elif tune.per_bit:  # Wide enough for the presets at any width.
            low, high = min(tune.low / width, 0.02), min(max(tune.high / width, 0.05), 0.5)
            space[field] = FloatDistribution(low, high, log=tune.log)
        elif kind.model_fields[field].annotation is int:
            space[field] = IntDistribution(int(tune.low), int(tune.high), log=tune.log)
        else:
            space[field] = FloatDistribution(tune.low, tune.high, log=tune.log)
    return space


def as_optuna_trial(trial: Trial, plan: Plan, **attributes: Any) -> FrozenTrial:
    space = distributions(trial.searcher, plan.width)
    return optuna.trial.create_trial(
        params={"searcher": trial.searcher} | {field: trial.parameters[field] for field in space},
        distributions={"searcher": CategoricalDistribution(plan.searchers), **space},
        value=trial.value,
        **attributes,
    )
