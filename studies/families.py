"""Generated problems to tune and experiment on, so that the public tables stay a test set."""

import numpy as np
from sklearn import datasets
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler, scale

import metasearch as ms


def _response(rng, X, n_true, signal_to_noise, decay=0.8):
    """A linear signal whose coefficients fall off, so that the last ones are borderline."""
    true = rng.choice(X.shape[1], n_true, replace=False)
    weights = rng.choice([-1, 1], n_true) * decay ** np.arange(n_true)
    signal = scale(scale(X[:, true]) @ weights)
    return signal + rng.normal(size=len(X)) / np.sqrt(signal_to_noise)


def _factors(rng, rows, columns, n_factors, noise):
    loadings = rng.normal(size=(n_factors, columns)) * 0.8 ** np.arange(n_factors)[:, None]
    return scale(rng.normal(size=(rows, n_factors)) @ loadings) + noise * rng.normal(
        size=(rows, columns)
    )


def correlated(seed):
    """Forty columns that are noisy mixtures of eight factors."""
    rng = np.random.default_rng(seed)
    X = _factors(rng, 800, 40, 8, 0.25)
    return X, _response(rng, X, 25, 6, decay=0.93)


def ordinary(seed):
    """Twenty such columns, and few rows."""
    rng = np.random.default_rng(seed)
    X = _factors(rng, 150, 20, 5, 0.3)
    return X, _response(rng, X, 8, 3, decay=0.9)


def interacting(seed):
    """Eight correlated columns with their squares and products, centred or not."""
    rng = np.random.default_rng(seed)
    base = _factors(rng, 250, 8, 4, 0.6)
    X = PolynomialFeatures(2, include_bias=False).fit_transform(base + 3 * (seed % 2))
    y = _response(rng, X, 10, 4) + 0.5 * np.tanh(base[:, 0] * 2) + 0.3 * np.abs(base[:, 1])
    return X, y


def redundant(seed):
    """About 150 columns: every level of some categories, measurements, and their totals."""
    rng = np.random.default_rng(seed)
    latent = _factors(rng, 1200, 50, 6, 0.8)
    measures = latent[:, :26]
    blocks = [measures, measures[:, :12].reshape(-1, 4, 3).sum(axis=2)]
    for column in latent[:, 26:].T:
        cuts = np.quantile(column, np.sort(rng.beta(0.6, 0.6, rng.integers(1, 8))))
        levels = np.digitize(column, cuts)
        blocks.append(levels[:, None] == np.unique(levels))
    X = np.hstack(blocks).astype(float)
    return X, np.exp(0.35 * _response(rng, X, 70, 10, decay=0.97))


def wide(seed):
    """Three hundred columns in chains of neighbours, few of which matter."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(400, 300))
    for column in range(1, 300):
        X[:, column] = 0.9 * X[:, column - 1] + 0.44 * X[:, column]
    return X, _response(rng, X, 20, 4, decay=0.92)


def spectra(seed, rows=170, channels=100):
    """Like near-infrared spectra: broad overlapping peaks, scatter, and hardly any noise."""
    rng = np.random.default_rng(seed)
    centres, widths = rng.random(24), rng.uniform(0.03, 0.25, 24)
    peaks = np.exp(-(((np.linspace(0, 1, channels) - centres[:, None]) / widths[:, None]) ** 2))
    amounts = rng.lognormal(sigma=0.3, size=(rows, 24)) * 0.7 ** np.arange(24)
    scatter = rng.normal(1, 0.05, size=(rows, 1))
    X = scatter * (amounts @ peaks) + rng.normal(size=(rows, 1))
    X += 1e-5 * rng.normal(size=X.shape)
    return X, scale(amounts[:, 3:9]).sum(axis=1) + 0.1 * rng.normal(size=rows)


def classes(seed, columns=60):
    return datasets.make_classification(
        300, columns, n_informative=10, n_redundant=0, flip_y=0.03, random_state=seed
    )


def correlated_classes(seed, rows, columns):
    """Two classes that depend on a quarter of many correlated columns."""
    rng = np.random.default_rng(seed)
    X = _factors(rng, rows, columns, columns // 7, 0.5)
    return X, _response(rng, X, columns // 4, 3, decay=0.93) > 0


def weak_classes(seed, columns=170):
    """Two classes that depend on many indicators, each a little."""
    rng = np.random.default_rng(seed)
    X = (rng.random((1500, columns)) < 0.25).astype(float)
    return X, _response(rng, X, columns // 4, 12, decay=0.9) > 0


def lda(X, y):
    return ms.CrossValidated(LinearDiscriminantAnalysis(), X, y)


def knn(X, y):
    return ms.CrossValidated(make_pipeline(StandardScaler(), KNeighborsClassifier()), X, y)


def blind(objective):
    """The same scores as a black box, without importances."""
    return _Blind(objective)


class _Blind(ms.Function):
    _cheap = True

    def __init__(self, objective):
        names = objective.feature_names
        super().__init__(objective, len(names), objective.direction, feature_names=names)
        self._score, self._resolution = objective._score, objective._resolution


def spin_glass(seed, width=60):
    """Sparse random couplings between pairs of bits: rugged, and nothing to do with tables."""
    rng = np.random.default_rng(seed)
    couplings = rng.normal(size=(width, width)) * (rng.random((width, width)) < 3 / width)
    return ms.Function(lambda mask: (mask - 0.5) @ couplings @ (mask - 0.5), width)


def max_cut(seed, nodes=100, density=0.1):
    edges = np.triu(np.random.default_rng(seed).random((nodes, nodes)) < density, 1)
    edges = (edges | edges.T).astype(float)
    return ms.Function(lambda side: side @ edges @ ~side, nodes, "maximize")


def traps(seed, blocks=10, size=4):
    """Scattered blocks, each of which rewards every step away from its one best pattern."""
    rng = np.random.default_rng(seed)
    order, best = rng.permutation(blocks * size), rng.random(blocks * size) < 0.5

    def score(mask):
        right = (mask == best)[order].reshape(blocks, size).sum(axis=1)
        return np.where(right == size, size, size - 1 - right).sum()

    return ms.Function(score, blocks * size, "maximize")
