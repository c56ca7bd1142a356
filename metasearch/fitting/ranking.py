"""Ordering the bits of a space by how promising their features are."""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

from metasearch.engine.bits import from_flags, from_indices, to_flags, to_indices
from metasearch.engine.space import Space
from metasearch.fitting.estimator_trainer import EstimatorTrainer
from metasearch.learners.importances import has_feature_importances, own_importances
from metasearch.models.reference import ReferenceModel
from metasearch.support.arrays import Flags, Floats

_KEPT_PER_ELIMINATION = 0.7


def rank_bits(space: Space, strengths: Floats) -> list[int]:
    """Order the bits by their features' strengths per unit of cost, strongest first."""
    worth = np.log(_by_bit(space, strengths) / bit_costs(space) + 1e-300)
    return np.argsort(-worth.round(6), kind="stable").tolist()  # Near ties go to the earlier.


def bit_costs(space: Space) -> Floats:
    """Return each bit's cost, or without costs its number of features."""
    if space.costs is None:
        return np.array(space.weights, float)
    # A free feature still has to give something.
    return _by_bit(space, space.costs + 0.02 * (space.costs.mean() or 1))


def _by_bit(space: Space, by_feature: Floats) -> Floats:
    return np.array([by_feature[to_indices(unit)].sum() for unit in space.units])


def lasso_features(space: Space, reference: ReferenceModel) -> Flags:
    """Return the features of which the lasso uses any column, with the rest of their groups."""
    used = np.logical_or.reduceat(reference.in_lasso, reference.fold.table.design.starts[:-1])
    return used | to_flags(space.subset(space.mask(from_flags(used))) & ~space.kept, len(used))


def contributions(reference: ReferenceModel) -> Floats:
    """Return the variance that each feature alone gives the reference's linear predictors."""
    regression, coef = reference.fold.regression, reference.coefficients.coef
    starts = reference.fold.table.design.starts
    if coef.shape[1] > 1:  # Only the differences between the classes matter.
        coef = coef - coef.mean(axis=1, keepdims=True)
    variances = (coef[starts[:-1]] ** 2).sum(axis=1)
    for feature in np.flatnonzero(np.diff(starts) > 1):
        columns = slice(starts[feature], starts[feature + 1])
        effects = regression.X[:, columns] @ coef[columns]
        variances[feature] = (regression.shares @ effects**2).sum()
    return variances


def correlations(reference: ReferenceModel) -> Floats:
    """Return each feature's squared covariance with the reference's predictions.

    It is high also for a feature that could replace one which the reference uses.
    """
    regression = reference.fold.regression
    target = regression.screening_target(reference.linear_predictors())
    covariances = regression.X.T @ (regression.shares[:, None] * target)
    return np.add.reduceat((covariances**2).sum(axis=1), reference.fold.table.design.starts[:-1])


def rank_by_elimination(space: Space, trainer: EstimatorTrainer, seed: int) -> list[int]:
    """Order the bits by how long they survive removal by trees' importances, which see curves."""
    table, design = trainer.fold.table, trainer.fold.table.design
    if not has_feature_importances(trainer.estimator):
        kind = ExtraTreesClassifier if table.n_classes else ExtraTreesRegressor
        trees = kind(50, min_samples_leaf=3, max_features=0.5, random_state=seed)
        trainer = EstimatorTrainer(trainer.reference, trees)
    alive = list(range(space.n_bits))
    removed: list[int] = []
    while len(alive) > 1:
        flags = space.flags(from_indices(alive))
        by_column = np.zeros(design.starts[-1])
        by_column[design.columns(flags)] = own_importances(trainer.train(flags))
        ranked, living = (
            rank_bits(space, np.add.reduceat(by_column, design.starts[:-1])),
            set(alive),
        )
        alive = [bit for bit in ranked if bit in living]
        n_kept = int(_KEPT_PER_ELIMINATION * len(alive))
        alive, removed = alive[:n_kept], alive[n_kept:] + removed
    return alive + removed
