"""Studies of a searcher whose worth is known exactly, so that each stage can be checked."""

from collections import defaultdict
from itertools import combinations
from statistics import fmean
from typing import Annotated

import numpy as np
import pytest
from scipy import stats

import metasearch as ms
from metasearch.records.outcome import Interval, SettingChange
from metasearch.report.drawing import BLUE
from metasearch.report.study.winners import settings_cards
from metasearch.tuning import cases, runner, sizing
from metasearch.tuning.race import lag_behind_best
from metasearch.tuning.trials import trials_known_to

WIDTH = 400
SIZE = ms.Function(lambda mask: mask.sum(), WIDTH)


class Dart(ms.Searcher):
    """Proposes one subset, whose size is its distance from (0.7, 0.2), give or take its luck."""

    x: Annotated[float, ms.Tune(0, 1)] = 0.1
    y: Annotated[float, ms.Tune(0, 1)] = 0.9
    idle: Annotated[float, ms.Tune(0, 1)] = 0.5
    luck: int = 0

    @property
    def distance(self):
        return abs(self.x - 0.7) + abs(self.y - 0.2)

    def propose(self, run):
        size = 20 + 150 * self.distance + self.luck * run.rng.random()
        yield [(1 << round(size)) - 1]


class Blunt(Dart):
    @property
    def distance(self):
        return 0.5 + super().distance


def tuned(storage, searchers, trials, **settings):
    return ms.tune(SIZE, searchers=searchers, budget=5, trials=trials, storage=storage, **settings)


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """A study, and the cases that each of its stages asked for."""
    asked, make = defaultdict(list), runner.Runner.case

    def noting(self, study, searcher, problem, stage, index, **keywords):
        asked[stage].append(make(self, study, searcher, problem, stage, index, **keywords))
        return asked[stage][-1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner.Runner, "case", noting)
        storage = tmp_path_factory.mktemp("stages") / "studies.db"
        return tuned(storage, [Blunt(luck=8), Dart(luck=8)], 70), asked


def test_each_searcher_is_tuned_to_near_its_best_and_the_better_is_exported(watched):
    study = watched[0]
    assert list(study.configs) == ["dart", "blunt"]
    assert study.config.searcher.distance < 0.1
    assert study.configs["blunt"].searcher.distance < 0.65
    for winner in study.outcome.winners:
        gained = winner.untuned_median - winner.median
        assert winner.gain.score.mean == pytest.approx(gained, abs=1) and gained > 150
        assert winner.gain.value.low > 0


def test_the_best_finalist_wins(watched):
    study, asked = watched
    finalists = {case.searcher for case in asked["confirm"] if case.searcher.name == "dart"}
    assert len(finalists) > 2 and Dart(luck=8) in finalists
    assert study.config.searcher.distance < min(one.distance for one in finalists) + 1 / 150


def test_no_stage_sees_a_seed_of_another(watched):
    seeds = [{c.seed for c in asked if c.searcher.stochastic} for asked in watched[1].values()]
    assert len(seeds) == 3 and all(len(one) > 3 for one in seeds)
    assert not any(one & other for one, other in combinations(seeds, 2))
    assert cases.seed_for(0, "trial", 0) != cases.seed_for(1, "trial", 0)


def test_the_ablation_finds_the_settings_that_matter(watched):
    outcome = watched[0].outcome
    gains = {change.parameter: change.gain.mean for change in outcome.ablation}
    assert gains["y"] > gains["x"] > gains["idle"] == 0
    assert outcome.importances.keys() == {"dart.y", "dart.x", "blunt.y", "blunt.x"}
    for winner in outcome.winners:
        assert [one.parameter for one in winner.ablation if one.stands_out] == ["y", "x"]
    assert sum(outcome.importances.values()) == pytest.approx(1)


def test_text_and_figures_agree_on_which_settings_stand_out(watched):
    study = watched[0]
    drawn = ms.figures(study)
    [points], labels = drawn["ablation"].data, drawn["ablation"].layout.yaxis.ticktext
    coloured = zip(labels, points.marker.color, strict=True)
    blue = {label.partition("<br>")[0] for label, colour in coloured if colour == BLUE}
    assert blue == set(drawn["importances"].data[0].y) == set(study.outcome.importances)
    assert [card.what_matters for card in settings_cards(study)] == ["What matters most: y, x."] * 2


def test_a_gain_whose_interval_includes_zero_is_no_finding():
    change = SettingChange(
        parameter="x", before=0, after=1, gain=Interval(mean=5, low=-0.1, high=10.1)
    )
    assert not change.stands_out


def test_poor_trials_are_raced_out_and_close_ones_are_not(watched):
    study, best = watched[0], np.inf
    own = [trial for trial in study.trials if trial.searcher == "dart"]
    records = np.minimum.accumulate([Dart(**trial.parameters).distance for trial in own])
    for number, trial in enumerate(own):
        distance = Dart(**trial.parameters).distance
        if distance <= records[number]:
            assert trial.value < best + 0.1
        elif number > 4 and distance > records[number - 4] + 0.15:
            assert trial.raced_out and len(trial.case_values) == 2
        if not trial.raced_out:
            assert len(trial.case_values) == study.plan.cases
            assert trial.value == fmean(trial.case_values)
        best = min(best, trial.value)
    assert sum(trial.raced_out for trial in own) > len(own) / 3


def test_the_cost_counts_every_trial(watched):
    study, cost = watched[0], watched[0].outcome.cost
    assert [trial.calls for trial in study.trials] == [len(t.case_values) for t in study.trials]
    assert (cost.trials, cost.raced_out) == (70, sum(t.raced_out for t in study.trials))
    later = {case for stage in ("confirm", "report") for case in watched[1][stage]}
    assert cost.runs >= sum(trial.calls for trial in study.trials) + len(later)


def test_defaults_that_are_best_win(storage):
    class Perfect(Dart):
        x: Annotated[float, ms.Tune(0, 1)] = 0.7
        y: Annotated[float, ms.Tune(0, 1)] = 0.2

    study = tuned(storage, [Perfect], 10)
    assert study.config.searcher == Perfect() and study.outcome.winners[0].trial == 0


def test_a_trial_trails_by_its_mean_gap_with_the_best_trials_standard_error():
    best = np.random.default_rng(0).normal(size=(5, 2)) + np.array([0, 100])
    behind, error = lag_behind_best([1.0, 102.0, 3.0, 104.0], best.ravel().tolist(), 2)
    assert behind == pytest.approx(52.5 - best.mean())
    assert error == pytest.approx(np.sqrt(best.var(axis=0, ddof=1).mean() / 4))
    assert lag_behind_best([0.0] * 5, best[:, 0].tolist(), 1)[1] == pytest.approx(
        stats.sem(best[:, 0])
    )


@pytest.mark.parametrize("in_flight", [1, 4, 64, 1000])
def test_however_many_run_at_once_trials_learn_from_earlier_ones(in_flight):
    known = [trials_known_to(number, in_flight) for number in range(300)]
    assert known == sorted(known)
    assert all(0 <= number - count < in_flight for number, count in enumerate(known))
    assert all(known[number] >= number // 2 for number in range(16, 300))


@pytest.mark.parametrize("affordable", [3e3, 1e5, 1e6, 1e9])
def test_a_study_is_sized_to_what_is_affordable(affordable):
    budget, trials, economy = sizing.choose_study_size(40, 2**40, 2, None, None, affordable)
    tier = sizing.TIERS[economy]
    calls = budget * tier.expected_runs(trials, tier.cases, 2)
    assert calls <= affordable and (calls > affordable / 3 or (budget, economy) == (2000, 0))
    assert sizing.choose_study_size(40, 2**40, 2, 77, 9, affordable)[:2] == (77, 9)
