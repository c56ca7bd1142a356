"""Which settings one searcher's trials try: known starts, random ones, then two models in turn."""

from collections.abc import Iterator
from itertools import product
from random import Random
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.samplers import TPESampler

from metasearch.records.settings import SettingSpace
from metasearch.records.study import Trial
from metasearch.searchers import Searcher, kind_named
from metasearch.searchers.base import first_tries
from metasearch.storage.parameters import distribution
from metasearch.tuning.cases import seed_for
from metasearch.tuning.spaces import searcher_if_valid
from metasearch.tuning.surrogate import Surrogate

#: The models need so many trials. Until then, settings are drawn at random.
STARTUP = 4
#: TPE, which ranges widely, chooses every so many trials, and all before the surrogate knows
#: enough. The surrogate chooses the rest, from changes to the best few.
TPE_EVERY, SURROGATE_STARTUP = 3, 8
_TPE_DRAWS, _RANDOM_DRAWS = 5, 100
_PARENTS, _CHANGES = 3, 100
#: The chance that a change moves a setting, and the usual move as a share of its range.
_MOVED, _STEP = 0.4, 0.35
#: Settings are tried for what they might be worth: so many standard errors better than expected.
_OPTIMISM = 2.5
_Settings = dict[str, Any]


class Sampler:
    """Proposes the settings of one searcher's trials.

    A proposal depends only on the study's seed, and on the trials tried and learnt so far.
    """

    def __init__(self, space: SettingSpace, seed: int) -> None:
        self.space, self._seed = space, seed
        self.tried: list[Searcher] = []
        self.learnt: list[Trial] = []
        self._optuna_study = optuna.create_study(direction="minimize")
        # Choices go by position, as Optuna takes only plain values.
        self._distributions: dict[str, BaseDistribution] = {
            name: CategoricalDistribution(range(len(span.choices)))
            if span.choices
            else distribution(span)
            for name, span in space.spans.items()
        }

    def learn(self, trial: Trial) -> None:
        """Take account of a finished trial."""
        self.learnt.append(trial)
        settings = self._settings_of(trial)
        drawn = {
            name: span.choices.index(settings[name]) if span.choices else settings[name]
            for name, span in self.space.spans.items()
        }
        self._optuna_study.add_trial(
            optuna.trial.create_trial(
                params=drawn, distributions=self._distributions, value=trial.value
            )
        )

    def propose(self) -> tuple[Searcher, str | None] | None:
        """Return untried settings and their label, or None once all have been tried."""
        tried = set(self.tried)
        for settings in self._candidates():
            searcher = searcher_if_valid(self.space.searcher, settings)
            if searcher is not None and searcher not in tried:
                self.tried.append(searcher)
                return searcher, self._label(settings)
        return None

    def _candidates(self) -> Iterator[_Settings]:
        """Yield settings by preference: known starts, draws, and then all of a finite space."""
        space = self.space
        yield from map(space.nearest, [{}, *first_tries(kind_named(space.searcher))])
        if len(self.tried) < space.size:
            yield from self._draws()
        if space.size < float("inf"):
            for values in product(*(span.values or () for span in space.spans.values())):
                yield space.defaults | dict(zip(space.spans, values, strict=True))

    def _draws(self) -> Iterator[_Settings]:
        """Yield the draws of the model whose turn it is, and then random ones to fall back on."""
        seed = seed_for(self._seed, f"sampler {self.space.searcher}", len(self.tried))
        rng = Random(seed)
        if len(self.learnt) >= SURROGATE_STARTUP and len(self.tried) % TPE_EVERY:
            yield from self._most_promising(rng)
        if len(self.learnt) >= STARTUP:
            yield from self._from_tpe(seed)
        for _ in range(_RANDOM_DRAWS):
            yield self.space.nearest(
                {name: span.at(rng.random()) for name, span in self.space.spans.items()}
            )

    def _from_tpe(self, seed: int) -> Iterator[_Settings]:
        self._optuna_study.sampler = TPESampler(seed=seed, n_startup_trials=0, constant_liar=False)
        for _ in range(_TPE_DRAWS):
            # It is never told the result, as only `learn` knows whether the draw became a trial.
            drawn = self._optuna_study.ask(self._distributions).params
            yield self.space.defaults | {
                name: span.choices[drawn[name]]
                if span.choices
                else span.at(span.position(drawn[name]))
                for name, span in self.space.spans.items()
            }

    def _most_promising(self, rng: Random) -> list[_Settings]:
        """Return mutations of the best settings, ordered by the surrogate's lower bound on them."""
        surrogate = Surrogate(self.space, self.learnt)
        known = [self._settings_of(trial) for trial in self.learnt]
        parents = _sorted_by(known, surrogate.expect(known)[0])[:_PARENTS]
        changes = [self._mutated(rng.choice(parents), rng) for _ in range(_CHANGES)]
        expected, error = surrogate.expect(changes)
        return _sorted_by(changes, expected - _OPTIMISM * error)

    def _mutated(self, settings: _Settings, rng: Random) -> _Settings:
        return settings | {
            name: span.at(
                rng.random() if span.choices else rng.gauss(span.position(settings[name]), _STEP)
            )
            for name, span in self.space.spans.items()
            if rng.random() < _MOVED
        }

    def _settings_of(self, trial: Trial) -> _Settings:
        return self.space.nearest(trial.parameters)

    def _label(self, settings: _Settings) -> str | None:
        return self.space.searcher if settings == self.space.defaults else None


def _sorted_by(settings: list[_Settings], values: np.ndarray) -> list[_Settings]:
    """Sort the settings by their values, the least first.

    Rounding keeps ties, which the last bits of a sum would break differently by machine.
    """
    return [settings[k] for k in values.round(9).argsort(kind="stable")]
