from random import Random
from statistics import fmean

import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

import metasearch as ms
from metasearch.records.outcome import Curve
from metasearch.records.settings import Span
from metasearch.records.study import Trial
from metasearch.tuning import sampler
from metasearch.tuning.spaces import space_of
from metasearch.tuning.surrogate import Surrogate, rank_trials

NO_CURVE = Curve(calls=[], lower=[], median=[], upper=[])
FIXED = {"p_mutate": 0.1, "restart_after": None, "initial_density": 0.5, "focus": 1}


def trial(searcher, values):
    return Trial(
        number=0,
        label=None,
        searcher=searcher.name,
        parameters=searcher.model_dump(mode="json"),
        value=fmean(values),
        case_values=values,
        raced_out=False,
        calls=0,
        curve=NO_CURVE,
    )


def bowl(one):
    return abs(one.balance - 0.9) + abs(one.initial_density - 0.7) + (not one.unique) / 2


def values_tried(seed, count=40):
    drawing = sampler.Sampler(space_of(ms.HillClimb, {"p_mutate": 0.1}, {}, 50), seed)
    for _ in range(count):
        searcher, _ = drawing.propose()
        drawing.learn(trial(searcher, [bowl(searcher)] * 2))
    assert len(set(drawing.tried)) == count
    return [bowl(one) for one in drawing.tried]


def test_each_model_by_itself_goes_downhill(monkeypatch):
    def late(**constants):
        with monkeypatch.context() as patch:
            for name, value in constants.items():
                patch.setattr(sampler, name, value)
            return fmean(fmean(values_tried(seed)[20:]) for seed in range(3))

    blind = late(STARTUP=99, SURROGATE_STARTUP=99)
    assert late(SURROGATE_STARTUP=99) < 0.75 * blind
    assert late(STARTUP=99, TPE_EVERY=99) < 0.75 * blind


def test_tpe_chooses_trials_from_the_start_to_the_end(monkeypatch):
    turns, ask = [], sampler.Sampler._from_tpe
    monkeypatch.setattr(
        sampler.Sampler, "_from_tpe", lambda me, seed: turns.append(len(me.tried)) or ask(me, seed)
    )
    assert values_tried(0, 20) != values_tried(1, 20)
    assert turns == 2 * [4, 5, 6, 7, 9, 12, 15, 18]


def test_a_proposal_is_the_same_after_an_interruption():
    """So every model has seen every trial, and not only those before its first turn."""
    space = space_of(ms.HillClimb, {}, {}, 50)
    steady = sampler.Sampler(space, 0)
    for _ in range(16):
        resumed = sampler.Sampler(space, 0)
        resumed.tried += steady.tried
        for earlier in steady.learnt:
            resumed.learn(earlier)
        searcher, _ = steady.propose()
        assert resumed.propose()[0] == searcher
        steady.learn(trial(searcher, [bowl(searcher)] * 2))


def test_a_small_space_is_tried_once_through():
    space = space_of(ms.HillClimb, FIXED | {"balance": 0}, {}, 50)
    drawing = sampler.Sampler(space, 0)
    assert [one and (one[0].unique, one[1]) for one in (drawing.propose() for _ in range(3))] == [
        (False, "hill-climb"),
        (True, None),
        None,
    ]


def test_the_surrogate_is_scikit_learns_gaussian_process():
    space = space_of(ms.HillClimb, FIXED | {"unique": False}, {}, 50)
    rng = np.random.default_rng(0)
    x, runs = rng.random(12), rng.normal(size=(12, 2))
    trials = [trial(ms.HillClimb(balance=b), list(r)) for b, r in zip(x, runs, strict=True)]
    y = runs.mean(axis=1)
    noise = np.diff(runs[y.argsort()[:6]]).var() / 2
    prior = 3 * y.var()
    kernel = 0.8 * prior * RBF(0.4) + 0.2 * prior * RBF(1.5)
    peer = GaussianProcessRegressor(kernel, alpha=noise / 2 + 0.006 * prior, optimizer=None)
    grid = np.linspace(0, 1, 7)
    mean, error = peer.fit(x[:, None], y - y.mean()).predict(grid[:, None], return_std=True)
    ours = Surrogate(space, trials).expect([{"balance": b} for b in grid])
    assert ours[0] == pytest.approx(mean + y.mean()) and ours[1] == pytest.approx(error)


def test_a_lucky_trial_among_poor_neighbours_is_not_ranked_first():
    space, rng = space_of(ms.HillClimb, FIXED | {"unique": False}, {}, 50), Random(0)
    trials = [
        trial(ms.HillClimb(balance=b), [b + rng.gauss(0, 0.3) for _ in range(2)])
        for b in np.linspace(0, 1, 30)
    ]
    lucky = trial(ms.HillClimb(balance=0.95), [-0.6, -0.6])
    assert lucky.value < min(one.value for one in trials)
    assert rank_trials(space, [lucky, *trials])[0].parameters["balance"] < 0.3


@pytest.mark.parametrize(
    "span",
    [
        Span(low=-3, high=2),
        Span(low=1e-6, high=1, log=True),
        Span(low=1000.1, high=1000.2),
        Span(low=6, high=3000, log=True, whole=True),
    ],
)
def test_a_position_and_its_value_agree(span):
    for position in np.linspace(0, 1, 11):
        assert span.position(span.at(position)) == pytest.approx(position, abs=0.02)
    assert (span.at(-1), span.at(2)) == (span.low, span.high)
