"""Ordering a shortlist of bits by what each adds to the others, in curves and products too."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np

from metasearch.engine.bits import to_indices
from metasearch.engine.space import Space
from metasearch.fitting.ranking import bit_costs
from metasearch.fitting.terms import fit_terms
from metasearch.models.folds import Fold

_SHORTLIST = 32


def shortlist(*orders: Sequence[int]) -> list[int]:
    """Return the bits that come early in any of the orders, by the sum of reciprocal ranks."""
    votes: Counter[int] = Counter()
    for order in orders:
        votes.update({bit: 1 / place for place, bit in enumerate(order, start=2)})
    return [bit for bit, _ in votes.most_common(_SHORTLIST)]


def rank_by_pruning(space: Space, fold: Fold, bits: Sequence[int]) -> list[int]:
    """Remove, one at a time, the bit whose terms are missed least. The last one left comes first.

    Trees share a feature's importance among its copies, and favour columns of many values. Here a
    copy is worth nothing while its original is in, and a 0/1 column is worth what it explains.
    """
    if len(bits) < 2:
        return list(bits)
    features_of = {bit: to_indices(space.units[bit]) for bit in bits}
    features = [*to_indices(space.kept), *chain.from_iterable(features_of.values())]
    terms = fit_terms(fold, np.array(features))
    needed_by = {bit: np.isin(terms.features, own).any(axis=1) for bit, own in features_of.items()}
    inverse, costs = np.linalg.inv(terms.gram), bit_costs(space)
    alive, removed = np.ones(len(inverse), bool), []
    while needed_by:
        coef = inverse @ terms.with_target
        missed = {}
        for bit, needing in needed_by.items():
            own = np.flatnonzero(needing & alive)
            rise = np.vdot(coef[own], np.linalg.solve(inverse[np.ix_(own, own)], coef[own]))
            missed[bit] = round(rise / costs[bit], 12)
        weakest = min(reversed(missed), key=missed.__getitem__)  # Ties keep the earlier.
        own = np.flatnonzero(needed_by.pop(weakest) & alive)
        # This leaves the inverse for the other terms, and zeros for these.
        inverse -= inverse[:, own] @ np.linalg.solve(inverse[np.ix_(own, own)], inverse[own])
        alive[own] = False
        removed.append(weakest)
    return removed[::-1]
