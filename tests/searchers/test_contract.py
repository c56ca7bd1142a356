"""What every searcher promises. A new entry in the registry is tested here without more ado."""

import math
import random

import numpy as np
import pydantic
import pytest

import metasearch as ms
from metasearch.searchers import PRESETS, SEARCHERS
from metasearch.searchers.base import rescaled
from metasearch.tuning.spaces import space_of

VARIANTS = {name: kind() for name, kind in SEARCHERS.items()} | dict(PRESETS)
VARIANTS |= {
    "floating forward": ms.Forward(floating=True, patience=2),
    "floating backward": ms.Backward(floating=True, patience=2),
    "one-point": ms.Genetic(crossover="one-point", population_size=7, elitism=9),
    "restarting": ms.HillClimb(restart_after=5),
    "after forward": ms.Anneal(warm_start="forward"),
    "steady-state": ms.Genetic(replacement="steady-state", balance=0.5, focus=3, unique=True),
    "steered climb": ms.HillClimb(balance=1, focus=3, unique=True),
    "after rfe": ms.Genetic(warm_start="rfe"),
}
each_searcher = pytest.mark.parametrize("searcher", VARIANTS.values(), ids=list(VARIANTS))
each_stochastic = pytest.mark.parametrize(
    "kind", [kind for kind in SEARCHERS.values() if kind.stochastic]
)


class Recorded(ms.Function):
    """Additive gains with importances. It notes the masks that it scores and ranks."""

    def __init__(self, width=14, direction="maximize", scale=1.0):
        self.gains = np.random.default_rng(width).normal(size=width) * scale
        self.scored, self.ranked = [], []
        super().__init__(self.record, width, direction)

    def record(self, mask):
        self.scored.append(tuple(mask))
        return self.gains @ mask

    def _ranking(self, subset):
        self.ranked.append(subset)
        mask = [subset >> bit & 1 for bit in range(self.n_features)]
        return [self.gains @ mask], self.gains * (1 if self.direction == "maximize" else -1)


@each_searcher
@pytest.mark.parametrize("budget", [1, 2, 7, 150])
def test_the_budget_is_hard_and_no_subset_is_paid_for_twice(searcher, budget):
    objective = Recorded()
    result = ms.search(objective, searcher, budget=budget)
    assert len(objective.scored) + len(objective.ranked) == result.calls <= budget
    assert len(set(objective.scored)) == len(objective.scored)
    assert result.proposals >= result.calls
    assert (result.stop_reason == "budget") == (result.calls == budget)
    assert result.score == objective.gains @ result.mask == result.trace[-1][1]
    assert all(result.score >= objective.gains @ mask for mask in objective.scored)


@each_searcher
def test_a_seed_fixes_the_history_and_leaves_global_generators_alone(searcher):
    histories = []
    for disturbance in 1, 2:
        random.seed(disturbance)
        np.random.seed(disturbance)
        before = random.getstate(), np.random.get_state()[1].tolist()
        objective = Recorded()
        ms.search(objective, searcher, budget=400, seed=3)
        histories.append(objective.scored)
        assert (random.getstate(), np.random.get_state()[1].tolist()) == before
    other = Recorded()
    ms.search(other, searcher, budget=400, seed=4)
    assert histories[0] == histories[1]
    assert (other.scored != histories[0]) == searcher.stochastic


@each_searcher
@pytest.mark.parametrize(("least", "most"), [(1, 4), (5, 5), (6, 9)])
@pytest.mark.parametrize("groups", [[], [[2, 3, 4], [5, 6]]])
def test_no_call_is_spent_on_an_invalid_subset(searcher, least, most, groups):
    objective = Recorded()
    result = ms.search(
        objective,
        searcher,
        budget=80,
        keep=[0],
        drop=["x1"],
        feature_groups=groups,
        min_features=least,
        max_features=most,
    )
    for mask in np.array([*objective.scored, result.mask]):
        assert mask[0] and not mask[1] and least <= mask.sum() <= most
        assert all(len(set(mask[group])) == 1 for group in groups)


@each_searcher
def test_direction_and_units_do_not_change_the_path(searcher):
    plain, flipped = Recorded(), Recorded(direction="minimize", scale=-1024)
    first, second = (ms.search(one, searcher, budget=200) for one in (plain, flipped))
    assert plain.scored == flipped.scored
    assert second.score == -1024 * first.score


@each_searcher
@pytest.mark.parametrize("width", [1, 2, 3])
def test_tiny_spaces_end_by_themselves(searcher, width):
    result = ms.search(Recorded(width), searcher, budget=1000)
    assert result.calls < 2**width
    assert result.stop_reason in ("exhausted", "finished", "stalled")


@each_searcher
def test_an_additive_optimum_is_found(searcher):
    objective = Recorded(10)
    result = ms.search(objective, searcher, budget=1023)
    best = objective.gains.clip(0).sum()
    assert result.score == pytest.approx(best, rel=0.1 if searcher.name == "rfe" else 1e-9)


@pytest.mark.parametrize("name", [name for name in SEARCHERS if name != "rfe"])
def test_nan_never_wins_and_a_flat_objective_ends(name):
    holed = ms.Function(lambda mask: math.nan if mask[0] else mask.sum(), 6, "maximize")
    with pytest.warns(UserWarning, match="no finite score"):
        result = ms.search(holed, name, budget=63)
    assert not result.mask[0] and result.failed_calls > 0
    flat = ms.search(ms.Function(lambda mask: 1.0, 8), name, budget=100)
    assert len(flat.features) == min(flat.by_size)
    with pytest.raises(ms.MetasearchError, match="NaN"):
        ms.search(ms.Function(lambda mask: math.nan, 6), name, budget=30)


@each_stochastic
def test_a_start_is_scored_first(kind):
    start = np.arange(14) % 3 == 0
    for spelling in (
        start,
        start.astype(int).tolist(),
        [0, 3, 6, 9, 12],
        ["x0", "x3", "x6", "x9", "x12"],
    ):
        objective = Recorded()
        ms.search(objective, kind(), budget=20, start=spelling)
        assert objective.scored[0] == tuple(start)


@each_stochastic
def test_another_method_runs_first_within_one_budget(kind):
    alone, chained = Recorded(), Recorded()
    forward = ms.search(alone, ms.Forward(), budget=1000)
    result = ms.search(chained, kind(), budget=2 * forward.calls + 9, start=ms.Forward())
    assert chained.scored[: forward.calls] == alone.scored
    assert len(chained.scored) + len(chained.ranked) == result.calls
    assert forward.calls < result.calls <= 2 * forward.calls + 9
    assert result.score >= forward.score


@pytest.mark.parametrize("kind", SEARCHERS.values())
@pytest.mark.parametrize("width", [2, 60, 5000])
def test_settings_are_frozen_validated_and_tunable_around_the_defaults(kind, width):
    with pytest.raises(pydantic.ValidationError):
        kind(no_such_setting=1)
    known = [rescaled(kind(), None, width), *(p for p in PRESETS.values() if type(p) is kind)]
    for field, span in space_of(kind, {}, {}, width).spans.items():
        with pytest.raises(pydantic.ValidationError):
            setattr(known[0], field, None)
        assert all(span.nearest(getattr(one, field)) == getattr(one, field) for one in known)
        for extreme in span.choices or (span.at(0), span.at(1)):
            assert getattr(kind(**{field: extreme}), field) == extreme
