"""The ways in which `fit` proposes subsets on one fold, from a mere ranking to a full search."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

from metasearch.config import Config
from metasearch.engine.bits import from_flags, from_indices, to_indices
from metasearch.engine.front import Front, front_of
from metasearch.engine.problem import Problem
from metasearch.engine.space import Space
from metasearch.engine.stopping import Limits
from metasearch.models.training import Trainer
from metasearch.objectives.projection import Projection
from metasearch.searchers import Forward
from metasearch.searchers.staging import run_searcher
from metasearch.support.arrays import Flags, Floats
from metasearch.workflow.front import traced
from metasearch.workflow.search import Method, resolve

#: Sizes go to so many times the lasso's, and at least to the number after it.
_PAST_THE_LASSO, _LEAST_LARGEST = 1.5, 20
#: A search is given the most promising features only: so many, or twice the largest size.
_SCREENED = 300
_CALLS_PER_BIT, _LEAST_CALLS = 10, 300
_FRONT_CALLS = 8_000
_KEPT_PER_ELIMINATION = 0.7


@dataclass(frozen=True)
class Recipes:
    """Each recipe gives masks of `space`, cheapest first, of which a dearer one fits better."""

    space: Space
    method: Method
    budget: int | None
    seed: int

    def on(self, trainer: Trainer) -> dict[str, list[int]]:
        strengths = self._by_bit(_contributions(trainer))
        problem, bits = self.screened(trainer)
        searcher, budget, _ = resolve(problem, self.method, self.calls(problem))
        every_step = Limits(problem.space.n_bits * problem.space.max_features + 1000)
        forward = run_searcher(problem, Forward(patience=2), every_step, self.seed)
        search = run_searcher(problem, searcher, Limits(budget), self.seed)
        calls = _FRONT_CALLS * (1 if self.space.costs is None else 2)
        polished = traced([forward, search], calls, problem.space.max_features)

        def widened(masks: Sequence[int]) -> list[int]:
            return [from_indices(bits[to_indices(mask)]) for mask in masks]

        found = {"search": widened(front_of(polished.context, 0).items)}
        if trainer.estimator is not None:
            return found | {"elimination": self._prefixes(self._eliminated(trainer), math.inf)}
        ranked = self._prefixes(self._ranked(strengths), problem.space.max_features)
        return {"ranking": ranked, "forward": widened(front_of(forward.context, 0).items)} | found

    def calls(self, problem: Problem) -> int | None:
        """The search's budget, or None for a config's own."""
        if self.budget is not None or isinstance(self.method, Config):
            return self.budget
        return max(_CALLS_PER_BIT * problem.space.n_bits, _LEAST_CALLS)

    def screened(self, trainer: Trainer) -> tuple[Problem, np.ndarray]:
        """The projection onto the most promising bits of the space, and those bits."""
        space, lasso = self.space, in_lasso(trainer)
        wanted = max(_PAST_THE_LASSO * lasso.sum(), _LEAST_LARGEST) + space.n_kept
        largest = min(max(int(wanted), space.valid_sizes()[0]), space.max_features)
        bits = np.arange(space.n_bits)
        if space.n_bits > (count := max(_SCREENED, 2 * largest)):
            places = [
                np.argsort(self._ranked(self._by_bit(measure(trainer))))
                for measure in (_contributions, _correlations)
            ]
            bits = np.argsort(np.min(places, axis=0), kind="stable")[:count]
            bits = np.union1d(bits, to_indices(space.repair(0, Random(0)))).astype(int)
            if space.heredity:
                bits = np.array(to_indices(space.heredity.completed(from_indices(bits))))
        flags = space.flags(from_indices(bits))
        names = space.features(from_flags(flags))
        problem = Problem(
            Projection._onto(trainer.fold, trainer.reference, space.names, flags),
            keep=space.features(space.kept),
            feature_groups=[space.features(space.units[b]) for b in bits if space.weights[b] > 1],
            min_features=space.min_features,
            max_features=largest,
            costs=None
            if space.costs is None
            else dict(zip(names, space.costs[flags], strict=True)),
            max_cost=space.max_cost,
            requires={
                space.features(space.units[bit])[0]: space.features(space.subset(self._needs(bit)))
                for bit in (bits.tolist() if space.heredity else ())
            },
            apart=[
                [space.features(space.units[bit])[0] for bit in rivals]
                for group in (space.conflicts.groups if space.conflicts else ())
                if len(rivals := np.intersect1d(to_indices(group), bits)) > 1
            ],
        )
        owners = {space.features(unit)[0]: bit for bit, unit in enumerate(space.units)}
        own = [owners[problem.space.features(unit)[0]] for unit in problem.space.units]
        return problem, np.array(own, int)

    def _needs(self, bit: int) -> int:
        return self.space.heredity.needs[bit] if self.space.heredity else 1 << bit

    def _by_bit(self, by_feature: Floats) -> Floats:
        return np.array([by_feature[to_indices(unit)].sum() for unit in self.space.units])

    def _ranked(self, strengths: Floats) -> list[int]:
        """The bits by what they give for their cost. Rounding leaves ties to the earlier."""
        space, costs = self.space, np.array(self.space.weights, float)
        if space.costs is not None:
            costs = self._by_bit(space.costs + 0.02 * (space.costs.mean() or 1))
        worth = np.log(strengths / costs + 1e-300).round(6)
        return np.argsort(-worth, kind="stable").tolist()

    def _prefixes(self, order: Sequence[int], largest: float) -> list[int]:
        """The valid masks on the way through `order`, passing over bits that do not fit."""
        space, mask, front = self.space, 0, Front()
        for step, bit in enumerate([None, *order]):
            larger = mask if bit is None else mask | self._needs(bit)
            if space.size(larger) <= min(largest, space.max_features):
                mask = larger
                if space.allows(mask):
                    front.offer(mask, space.cost(mask), -step)
        return front.items

    def _eliminated(self, trainer: Trainer) -> list[int]:
        """The bits, last to go first, as trees' importances remove them. Trees also see curves."""
        space, sample = self.space, trainer.fold.sample
        if not hasattr(type(trainer.estimator), "feature_importances_"):
            kind = ExtraTreesClassifier if sample.n_classes else ExtraTreesRegressor
            trees = kind(50, min_samples_leaf=3, max_features=0.5, random_state=self.seed)
            trainer = Trainer(trainer.fold, trainer.reference, trees)
        alive = list(range(space.n_bits))
        gone: list[int] = []
        while len(alive) > 1:
            flags = space.flags(from_indices(alive))
            by_column = np.zeros(sample.design.starts[-1])
            by_column[sample.design.columns(flags)] = trainer.trained(flags).feature_importances_
            strengths = self._by_bit(np.add.reduceat(by_column, sample.design.starts[:-1]))
            living = set(alive)
            alive = [bit for bit in self._ranked(strengths) if bit in living]
            kept = int(_KEPT_PER_ELIMINATION * len(alive))
            alive, gone = alive[:kept], alive[kept:] + gone
        return alive + gone


def in_lasso(trainer: Trainer) -> Flags:
    starts = trainer.fold.sample.design.starts
    return np.logical_or.reduceat(trainer.reference.in_lasso, starts[:-1])


def _contributions(trainer: Trainer) -> Floats:
    """The variance that each feature alone gives the reference's predictors."""
    rows, coef = trainer.fold.regression, trainer.reference.line.coef
    starts = trainer.fold.sample.design.starts
    if coef.shape[1] > 1:  # Only the differences between the classes matter.
        coef = coef - coef.mean(axis=1, keepdims=True)
    variances = (coef[starts[:-1]] ** 2).sum(axis=1)
    for feature in np.flatnonzero(np.diff(starts) > 1):
        own = slice(starts[feature], starts[feature + 1])
        variances[feature] = (rows.shares @ (rows.X[:, own] @ coef[own]) ** 2).sum()
    return variances


def _correlations(trainer: Trainer) -> Floats:
    """Squared, with the reference's predictions. A stand-in for a used feature is high here."""
    rows = trainer.fold.regression
    along = rows.X.T @ (rows.shares[:, None] * trainer.reference.expected(rows))
    return np.add.reduceat((along**2).sum(axis=1), trainer.fold.sample.design.starts[:-1])
