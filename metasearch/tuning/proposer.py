"""Which config each trial tries: defaults and presets first, then TPE's choices."""

import warnings
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial

from metasearch.searchers import PRESETS, SEARCHERS, Searcher
from metasearch.study import DEFAULT, PRESET_ROWS, Plan, Trial
from metasearch.tuning.cases import seed_for

TPE_SETTINGS: dict[str, Any] = {"group": True, "constant_liar": False, "n_startup_trials": 10}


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


class Proposer:
    """A proposal depends only on the study's seed, its number and the trials learnt so far."""

    def __init__(self, plan: Plan, default: Searcher) -> None:
        self._plan = plan
        self._memory = optuna.create_study(direction="minimize")
        known: dict[Searcher, str | None] = {default: DEFAULT}
        for name in plan.searchers:
            known.setdefault(SEARCHERS[name]()._rescaled(None, plan.width), None)
        known |= {PRESETS[preset]: row for preset, row in PRESET_ROWS.items()}
        self._enqueued = [item for item in known.items() if item[0].name in plan.searchers]

    def learn(self, trial: Trial) -> None:
        self._memory.add_trial(as_optuna_trial(trial, self._plan))

    def propose(self, number: int) -> tuple[Searcher, str | None]:
        if number < len(self._enqueued):
            return self._enqueued[number]
        with warnings.catch_warnings(
            action="ignore", category=optuna.exceptions.ExperimentalWarning
        ):
            seed = seed_for(self._plan.seed, "sampler", number)
            self._memory.sampler = optuna.samplers.TPESampler(seed=seed, **TPE_SETTINGS)
        trial = self._memory.ask()
        name = trial.suggest_categorical("searcher", self._plan.searchers)
        ranges = distributions(name, self._plan.width).items()
        return SEARCHERS[name](
            **{field: _suggest(trial, field, span) for field, span in ranges}
        ), None


def _suggest(trial: optuna.Trial, field: str, span: Any) -> Any:
    if isinstance(span, CategoricalDistribution):
        return trial.suggest_categorical(field, span.choices)
    suggest = trial.suggest_int if isinstance(span, IntDistribution) else trial.suggest_float
    return suggest(field, span.low, span.high, log=span.log)


def importances(trials: list[Trial], plan: Plan) -> dict[str, float]:
    """How much each setting separates the best trials from the rest (PED-ANOVA); they sum to 1."""
    if len(trials) < 10 or len({trial.value for trial in trials}) < 3:
        return {}
    memory = optuna.create_study(direction="minimize")
    memory.add_trials([as_optuna_trial(trial, plan) for trial in trials])
    with warnings.catch_warnings(action="ignore"):
        evaluator = optuna.importance.PedAnovaImportanceEvaluator()
        found = optuna.importance.get_param_importances(memory, evaluator=evaluator)
    return {name: float(share) for name, share in found.items() if share > 0}
