"""Which config each trial tries: defaults and presets first, then TPE's choices."""

import warnings
from typing import Any

import optuna
from optuna.distributions import (
    CategoricalDistribution,
    IntDistribution,
)

from metasearch.records.study import DEFAULT, PRESET_ROWS, Plan, Trial
from metasearch.searchers import PRESETS, SEARCHERS, Searcher
from metasearch.storage.parameters import as_optuna_trial, distributions
from metasearch.tuning.cases import seed_for

TPE_SETTINGS: dict[str, Any] = {"group": True, "constant_liar": False, "n_startup_trials": 10}


class Sampler:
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
