"""A quick stand-in for a flexible model: a ridge regression on lines, curves and products.

Unlike trees' importances, it can tell what a feature adds to all the others.
"""

from dataclasses import dataclass

import numpy as np

from metasearch.models.folds import Fold
from metasearch.support.arrays import Floats, Ints

#: In standard deviations. Trees make little of how far out a value lies.
_FARTHEST = 3
#: The spread of a column's square and cube, beside its line's 1. A narrower term is shrunk more.
_CURVE_SCALES = {2: 0.2, 3: 0.12}
#: The weight, in rows, of the pull towards zero.
_SHRINKAGE = 10
#: Only so many columns get curves and products, and none of a category with more levels than this.
_MOST_BENT_COLUMNS, _MOST_LEVELS = 64, 5
_MOST_PRODUCTS = 32
#: The squared z score that admits a product. Noise reaches it about once in 2,000 products.
_EVIDENCE = 12


@dataclass(frozen=True)
class Terms:
    """The normal equations of the regression."""

    #: The terms' inner products, with the ridge penalty.
    gram: Floats
    #: Their inner products with the target, which has a column for each linear predictor.
    with_target: Floats
    #: The two features that each term needs. They are the same, except for a product.
    features: Ints


def fit_terms(fold: Fold, features: Ints) -> Terms:
    """Make the terms of these features, of which the most promising come first."""
    shares = fold.regression.shares
    starts, n_rows = fold.table.design.starts, fold.table.effective_rows(fold.train)
    widths = np.diff(starts)
    owners = np.repeat(features, widths[features])
    X = fold.regression.X[:, np.concatenate([np.arange(*starts[f : f + 2]) for f in features])]
    bent = np.flatnonzero(widths[owners] <= _MOST_LEVELS)[:_MOST_BENT_COLUMNS]

    lines = _centred(X.clip(-_FARTHEST, _FARTHEST), shares)
    ranks = _centred_ranks(X[:, bent], shares)
    values = np.hstack([lines, *_curves(ranks, lines[:, bent], shares)])
    needs = [(owner, owner) for owner in [*owners, *np.tile(owners[bent], len(_CURVE_SCALES))]]
    target, ridge = _centred(fold.regression.Y, shares), _SHRINKAGE / n_rows
    gram = values.T @ (shares[:, None] * values) + ridge * np.eye(len(needs))

    untried = np.triu(owners[bent, None] != owners[bent])
    weighted_target = shares[:, None] * target
    for _ in range(min(_MOST_PRODUCTS, untried.sum())):
        residuals = target - values @ np.linalg.solve(gram, values.T @ weighted_target)
        evidence = n_rows * _evidence_per_row(ranks, residuals, shares) * untried
        if evidence.max() < _EVIDENCE:
            break
        first, second = np.unravel_index(evidence.argmax(), evidence.shape)
        untried[first, second] = False
        product = _standardised(_centred(ranks[:, [first]] * ranks[:, [second]], shares), shares)
        overlaps = values.T @ (shares[:, None] * product)
        gram = np.block([[gram, overlaps], [overlaps.T, shares @ product**2 + ridge]])
        values = np.hstack([values, product])
        needs.append((owners[bent[first]], owners[bent[second]]))
    return Terms(gram, values.T @ weighted_target, np.array(needs))


def _centred_ranks(X: Floats, shares: Floats) -> Floats:
    """Replace each value by the share of the rows below it, less the share above it."""
    ranks = np.empty_like(X)
    for column, values in enumerate(X.T):
        places = np.unique(values, return_inverse=True)[1]
        tied = np.bincount(places, shares)
        ranks[:, column] = (2 * tied.cumsum() - tied - 1)[places] if len(tied) > 1 else 0
    return ranks


def _curves(ranks: Floats, lines: Floats, shares: Floats) -> list[Floats]:
    """Return each power of the ranks, less what the column's line and lower powers explain."""
    curves: list[Floats] = []
    for power, scale in _CURVE_SCALES.items():
        curve = _centred(ranks**power, shares)
        for lower in lines, *curves:
            curve -= lower * (shares @ (lower * curve)) / (shares @ lower**2 + 1e-12)
        curves.append(scale * _standardised(curve, shares))
    return curves


def _evidence_per_row(ranks: Floats, residuals: Floats, shares: Floats) -> Floats:
    """Return the score test of each product of two columns, for the predictor that it helps most.

    The variance is taken from the rows themselves, as a class's residuals are far from equal.
    """
    evidence, squares = np.zeros((ranks.shape[1],) * 2), ranks**2
    for residual in residuals.T:
        covariances = (ranks.T * (shares * residual)) @ ranks
        variances = (squares.T * (shares * residual**2)) @ squares
        evidence = np.maximum(evidence, covariances**2 / (variances + 1e-30))
    return evidence


def _centred(X: Floats, shares: Floats) -> Floats:
    return X - shares @ X


def _standardised(centred: Floats, shares: Floats) -> Floats:
    """Scale the columns to about 1, but not the mere rounding that is a 0/1 column's curve."""
    return centred / (np.sqrt(shares @ centred**2) + 1e-3)
