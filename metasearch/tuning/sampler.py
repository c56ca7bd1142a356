"""Which settings one searcher's trials try: known starts first, then mostly TPE's choices."""

from collections.abc import Iterator, Sequence
from itertools import product
from statistics import median_low, stdev
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution
from pydantic import ValidationError

from metasearch.records.settings import SettingSpace
from metasearch.records.study import Trial
from metasearch.searchers import Searcher, kind_named
from metasearch.storage.parameters import distribution
from metasearch.tuning.cases import seed_for
from metasearch.tuning.spaces import searcher_of

#: TPE models the settings once it knows this many trials. Until then they are drawn at random.
STARTUP = 4
#: Every so often, a trial takes the middle of the best few, whose errors partly cancel there.
CONSENSUS_EVERY, CONSENSUS_OF = 4, 5
_TPE_DRAWS, _RANDOM_DRAWS = 5, 100
_Settings = dict[str, Any]


class Sampler:
    """A proposal depends only on the study's seed, and on the trials tried and learnt so far."""

    def __init__(self, space: SettingSpace, seed: int) -> None:
        self.space, self._seed = space, seed
        self.tried: list[Searcher] = []
        self.learnt: list[Trial] = []
        self._memory = optuna.create_study(direction="minimize")
        # Choices go by position, as Optuna takes only plain values.
        self._distributions: dict[str, BaseDistribution] = {
            name: CategoricalDistribution(range(len(s.choices))) if s.choices else distribution(s)
            for name, s in space.spans.items()
        }

    def learn(self, trial: Trial) -> None:
        self.learnt.append(trial)
        settings = self._settings_of(trial)
        drawn = {
            name: span.choices.index(settings[name]) if span.choices else settings[name]
            for name, span in self.space.spans.items()
        }
        self._memory.add_trial(
            optuna.trial.create_trial(
                params=drawn, distributions=self._distributions, value=trial.value
            )
        )

    def propose(self) -> tuple[Searcher, str | None] | None:
        """New settings and their label; None once every one has been tried."""
        tried = set(self.tried)
        for settings in self._candidates():
            try:
                searcher = searcher_of(self.space.searcher, settings)
            except ValidationError:  # A user's searcher may rule out some combinations.
                continue
            if searcher not in tried:
                self.tried.append(searcher)
                return searcher, self._label(settings)
        return None

    def _candidates(self) -> Iterator[_Settings]:
        space = self.space
        yield from map(space.nearest, [{}, *kind_named(space.searcher)._first_tries])
        if len(self.learnt) > CONSENSUS_OF and len(self.tried) % CONSENSUS_EVERY == 0:
            yield self._consensus()
        if len(self.tried) < space.size:
            yield from self._draws()
        if space.size < float("inf"):
            for values in product(*(span.values or () for span in space.spans.values())):
                yield space.defaults | dict(zip(space.spans, values, strict=True))

    def _draws(self) -> Iterator[_Settings]:
        seed = seed_for(self._seed, f"sampler {self.space.searcher}", len(self.tried))
        blank = optuna.trial.create_trial(value=0)
        if len(self.learnt) >= STARTUP:
            tpe = optuna.samplers.TPESampler(seed=seed, n_startup_trials=0, constant_liar=False)
            for _ in range(_TPE_DRAWS):
                yield self._read(tpe.sample_relative(self._memory, blank, self._distributions))
        draw = optuna.samplers.RandomSampler(seed).sample_independent
        for _ in range(_RANDOM_DRAWS):
            yield self._read(
                {
                    name: draw(self._memory, blank, name, d)
                    for name, d in self._distributions.items()
                }
            )

    def _read(self, drawn: _Settings) -> _Settings:
        """Rounded to the digits that are shown, so that settings can be typed again."""
        settings = {}
        for name, span in self.space.spans.items():
            value = drawn[name] if span.whole else float(f"{drawn[name]:.3g}")
            settings[name] = span.choices[drawn[name]] if span.choices else value
        return self.space.nearest(settings)

    def _consensus(self) -> _Settings:
        best = [self._settings_of(trial) for trial in ranked(self.learnt)[:CONSENSUS_OF]]
        middle = {}
        for name, span in self.space.spans.items():
            values = [settings[name] for settings in best]
            middle[name] = max(values, key=values.count) if span.choices else median_low(values)
        return self.space.nearest(middle)

    def _settings_of(self, trial: Trial) -> _Settings:
        return self.space.nearest(trial.parameters)

    def _label(self, settings: _Settings) -> str | None:
        return self.space.searcher if settings == self.space.defaults else None


def ranked(trials: Sequence[Trial]) -> list[Trial]:
    """The best first, allowing for the luck that a trial of few runs can have."""
    longest = max(trials, key=lambda t: (len(t.case_values), -t.value), default=None)
    noise = stdev(longest.case_values) if longest and len(longest.case_values) > 1 else 0.0
    return sorted(trials, key=lambda trial: trial.value + noise / len(trial.case_values) ** 0.5)
