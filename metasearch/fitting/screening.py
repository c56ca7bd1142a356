"""The problem that `fit` searches: following the reference model with its likeliest features."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from metasearch.engine.bits import from_flags, from_indices, to_indices
from metasearch.engine.problem import Constraints, Problem
from metasearch.engine.space import Space
from metasearch.fitting.ranking import contributions, correlations, lasso_features, rank_bits
from metasearch.models.reference import ReferenceModel
from metasearch.objectives.projection import ReferenceProjection
from metasearch.support.arrays import Ints

#: Sizes go up to so many times the lasso's, and at least to `_LOWEST_SIZE_CAP`.
_TIMES_THE_LASSOS_SIZE, _LOWEST_SIZE_CAP = 1.5, 20
#: A search is given only so many features, or twice the largest size if that is more.
_MOST_SCREENED_FEATURES = 300
#: Of the projection's usual charge. It is low, so that a search also passes the larger sizes.
_SHARE_OF_CHARGE = 0.25


@dataclass(frozen=True)
class ScreenedProblem:
    """A problem on some of a space's bits, and the way back to that space."""

    problem: Problem
    #: For each bit of the problem's space, the same bit of the whole space.
    whole_bits: Ints

    def in_whole_space(self, masks: Sequence[int]) -> list[int]:
        return [from_indices(self.whole_bits[to_indices(mask)]) for mask in masks]


def screen(space: Space, reference: ReferenceModel) -> ScreenedProblem:
    """Make the problem of projecting the reference onto the most promising bits of the space."""
    wanted = (
        max(_TIMES_THE_LASSOS_SIZE * lasso_features(space, reference).sum(), _LOWEST_SIZE_CAP)
        + space.n_kept
    )
    largest = min(max(int(wanted), space.valid_sizes()[0]), space.max_features)
    bits = _most_promising(space, reference, max(_MOST_SCREENED_FEATURES, 2 * largest))
    offered = space.flags(from_indices(bits))
    objective = ReferenceProjection(
        reference, space.names, offered=offered, share_of_charge=_SHARE_OF_CHARGE
    )
    problem = Problem(objective, **_constraints_on(space, bits, largest))
    bit_of = {space.features(unit)[0]: bit for bit, unit in enumerate(space.units)}
    whole_bits = [bit_of[problem.space.features(unit)[0]] for unit in problem.space.units]
    return ScreenedProblem(problem, np.array(whole_bits, int))


def _most_promising(space: Space, reference: ReferenceModel, count: int) -> Ints:
    """Return about `count` bits, among which some subset meets the constraints."""
    if space.n_bits <= count:
        return np.arange(space.n_bits)
    places = [
        np.argsort(rank_bits(space, measure(reference)))
        for measure in (contributions, correlations)
    ]
    bits = np.argsort(np.min(places, axis=0), kind="stable")[:count]
    bits = np.union1d(bits, to_indices(space.repair(0, Random(0)))).astype(int)
    if space.heredity:
        return np.array(to_indices(space.heredity.completed(from_indices(bits))))
    return bits


def _constraints_on(space: Space, bits: Ints, largest: int) -> Constraints:
    """Restate the space's constraints for these bits alone."""

    def features_of(bit: int) -> list[str]:
        return space.features(space.units[bit])

    constraints = Constraints(
        keep=space.features(space.kept),
        feature_groups=[features_of(bit) for bit in bits if space.weights[bit] > 1],
        min_features=space.min_features,
        max_features=largest,
        max_cost=space.max_cost,
    )
    if space.costs is not None:
        flags = space.flags(from_indices(bits))
        names = space.features(from_flags(flags))
        constraints["costs"] = dict(zip(names, space.costs[flags], strict=True))
    if space.heredity:
        constraints["requires"] = {
            features_of(bit)[0]: space.features(space.subset(space.heredity.needs[bit]))
            for bit in bits.tolist()
        }
    if space.conflicts:
        groups = (np.intersect1d(to_indices(group), bits) for group in space.conflicts.groups)
        constraints["apart"] = [
            [features_of(bit)[0] for bit in rivals] for rivals in groups if len(rivals) > 1
        ]
    return constraints
