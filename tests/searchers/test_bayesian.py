"""The model against scikit-learn's, and the searcher against what it is for."""

import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

import metasearch as ms
from metasearch.searchers.gaussian_process import GaussianProcess


def fitted(seed, fits=1):
    rng = np.random.default_rng(seed)
    points = (rng.random((60, 12)) < 0.5).astype(float)
    values = 3 * points[:, 0] - 2 * points[:, 1] * points[:, 2] + 0.05 * rng.normal(size=60)
    model = GaussianProcess(12, 1.5)
    for _ in range(fits):
        model.fit(points[:50], values[:50])
    return model, points, values


@pytest.mark.parametrize("seed", range(3))
def test_predictions_are_those_of_scikit_learns_process(seed):
    model, points, values = fitted(seed)
    for point in points[50:55]:
        model.add_point(point)
    denoised = model.observe(values[:55])
    # On bits, a weighted count of differences is a squared distance.
    kernel = kernels.RBF(np.sqrt(0.5 / model.weights)) + kernels.ConstantKernel(1)
    oracle = GaussianProcessRegressor(kernel, alpha=model.noises, optimizer=None)
    expected, doubt = oracle.fit(points[:55], values[:55]).predict(points[55:], return_std=True)
    own = model.predict(points[55:])
    assert own[0] == pytest.approx(expected) and own[1] == pytest.approx(
        doubt * model.variance**0.5
    )
    assert denoised == pytest.approx(oracle.predict(points[:55]))
    flips = np.abs(points[57] - np.eye(12))
    assert np.allclose(model.predict_flips(points[57], np.arange(12)), model.predict(flips))


def test_the_bits_that_matter_get_the_weight():
    weights = fitted(0, fits=10)[0].weights
    assert weights[:3].min() > 3 * weights[3:].max()


def sparse_gains(width, seed):
    rng = np.random.default_rng(seed)
    return rng.exponential(size=width) * rng.choice([1, -1, -1], width)


@pytest.mark.parametrize("seed", range(3))
def test_fewer_calls_than_features_get_most_of_the_gain(seed):
    gains = sparse_gains(100, seed)
    objective = ms.Function(lambda mask: gains @ mask, 100, "maximize")
    found, annealed = (ms.search(objective, one, budget=90, seed=seed) for one in (None, "anneal"))
    assert found.score > max(0.7 * gains.clip(0).sum(), annealed.score)


@pytest.mark.parametrize(("width", "budget"), [(300, 2), (300, 60), (300, 1100), (3, 100)])
def test_the_default_is_never_worse_than_all_features(width, budget):
    only_all = ms.Function(lambda mask: 1.0 if mask.all() else -mask.mean(), width, "maximize")
    assert ms.search(only_all, budget=budget).mask.all()


def test_importances_lead_it_to_a_few_features_among_many():
    X = np.random.default_rng(0).normal(size=(400, 201))
    objective = ms.OLS(X[:, 1:], X[:, 1:6].sum(axis=1) + X[:, 0] / 2, "ebic")
    led, blind = (
        ms.search(objective, ms.Bayesian(importance_weight=weight), budget=50)
        for weight in (0.3, 0)
    )
    assert led.mask[:5].all() and led.mask.sum() < 10 and led.score < blind.score


def test_it_leans_to_the_features_that_are_ranked_high():
    class Flat(ms.Function):
        """Every subset scores alike, so only the importances tell the features apart."""

        def _ranking(self, subset):
            return [0.0], np.arange(40.0)

    scored = []
    objective = Flat(lambda mask: scored.append(mask) or 0.0, 40)
    ms.search(objective, ms.Bayesian(importance_weight=50), budget=60)
    shares = np.mean(scored[10:], axis=0)
    assert shares[-10:].mean() > shares[:10].mean() + 0.3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("penalty", [1e9, np.finfo(float).max])
def test_a_huge_penalty_does_not_drown_the_scores(penalty):
    gains = np.random.default_rng(0).normal(size=12)
    objective = ms.Function(lambda mask: gains @ mask if mask.sum() < 5 else penalty, 12)
    assert ms.search(objective, "bayesian", budget=100).score < 0.8 * np.sort(gains)[:4].sum()


def test_it_proposes_batches_and_workers_change_nothing():
    gains, sizes = sparse_gains(30, 0), []
    batched = ms.Function(lambda masks: sizes.append(len(masks)) or masks @ gains, 30, batch=True)
    alone = ms.search(batched, ms.Bayesian(batch_size=4), budget=40)
    assert sizes == [8, *[4] * 8]
    spread = ms.search(batched, ms.Bayesian(batch_size=4), budget=40, jobs=2)
    assert (spread.features, spread.calls) == (alone.features, alone.calls)
    assert [call for call, _ in spread.trace] == [call for call, _ in alone.trace]


def test_a_first_stage_that_finds_nothing_feasible_leaves_the_whole_budget():
    objective = ms.Function(lambda mask: mask @ np.arange(-3, 9) if mask.sum() > 2 else np.nan, 12)
    with pytest.warns(match="no finite score"):
        assert ms.search(objective, ms.Bayesian(warm_start="forward"), budget=40).calls == 40
