"""Plain versions of well-known optimisers of bit strings, to compare with.

Each takes a loss of a boolean array, its width and a generator, and goes on until the loss raises.
"""

import itertools
from contextlib import suppress

import numpy as np
from scipy.cluster import hierarchy
from scipy.special import entr


def heavy_tailed(loss, width, rng):
    """The fast (1+1) EA of Doerr and others (2017): a power law with exponent 1.5 sets its rate."""
    strengths = np.arange(1, width // 2 + 1)
    shares = np.cumsum(strengths**-1.5) / np.sum(strengths**-1.5)
    here = rng.random(width) < 0.5
    least = loss(here)
    while True:
        there = here.copy()
        there[rng.permutation(width)[: strengths[shares.searchsorted(rng.random())]]] ^= True
        if (reached := loss(there)) <= least:
            here, least = there, reached


def _local_optimum(loss, width, rng, take_ties):
    here = rng.random(width) < 0.5
    least, before = loss(here), np.inf
    while least < before:
        before = least
        for bit in rng.permutation(width):
            there = here ^ (np.arange(width) == bit)
            if (reached := loss(there)) < least or (take_ties and reached == least):
                here, least = there, reached
    return here, least


def local_search(loss, width, rng):
    """First improvement with restarts. It takes ties, which is far better on a max-cut."""
    while True:
        _local_optimum(loss, width, rng, take_ties=True)


def _clusters(members, rng):
    """Of a linkage tree over the columns, smallest first, without those that add nothing."""
    order = rng.permutation(members.shape[1])
    sides = members[:, order].astype(float), 1.0 - members[:, order]
    joint = sum(entr(a.T @ b / len(members)) for a, b in itertools.product(sides, repeat=2))
    shared = np.add.outer(joint.diagonal(), joint.diagonal())
    distances = np.where(joint > 1e-12, 2 - shared / np.maximum(joint, 1e-12), 0).round(9).clip(0)
    root = hierarchy.to_tree(hierarchy.average(distances[np.triu_indices(len(order), 1)]))
    clusters, waiting = [], [root]
    while waiting:
        node = waiting.pop()
        if node is not root:
            clusters.append(order[node.pre_order()])
        if node.dist > 0:
            waiting += [node.left, node.right]
    return sorted(clusters, key=len)


def pyramid(loss, width, rng):
    """The parameter-less population pyramid of Goldman and Punch (2015)."""
    levels, trees, stored = {}, {}, set()

    def store(height, solution):
        if solution.tobytes() not in stored:
            stored.add(solution.tobytes())
            levels[height] = np.vstack([*levels.get(height, []), solution])
            trees[height] = _clusters(levels[height], rng)

    while True:
        here, least = _local_optimum(loss, width, rng, take_ties=False)
        store(0, here)
        for height in itertools.takewhile(levels.__contains__, itertools.count()):
            before, members = least, levels[height]
            for cluster in trees[height]:
                donors = np.flatnonzero((members[:, cluster] != here[cluster]).any(axis=1))
                if len(donors):
                    there = here.copy()
                    there[cluster] = members[rng.choice(donors), cluster]
                    if (reached := loss(there)) <= least:
                        here, least = there, reached
            if least < before:
                store(height + 1, here)


def nevergrad_optimiser(name, budget):
    def optimise(loss, width, rng):
        import nevergrad

        bits = nevergrad.p.TransitionChoice([False, True], repetitions=width)
        bits.random_state.seed(rng.integers(2**31))
        optimiser = nevergrad.optimizers.registry[name](bits, budget=budget)
        for _ in range(3 * budget):  # Its repeats are free, but take time.
            candidate = optimiser.ask()
            optimiser.tell(candidate, loss(np.array(candidate.value)))

    return optimise


class _BudgetSpentError(Exception):
    pass


def best_score(peer, objective, budget, seed):
    """On the terms of our searchers: a subset that was scored before is free."""
    sign, losses, asked = 1 if objective.direction == "minimize" else -1, {}, itertools.count()

    def loss(mask):
        if len(losses) == budget or next(asked) > 30 * budget:
            raise _BudgetSpentError
        if (key := mask.tobytes()) not in losses:
            losses[key] = sign * objective(mask)
        return losses[key]

    with suppress(_BudgetSpentError):
        peer(loss, objective.n_features, np.random.default_rng(seed))
    return sign * min(losses.values())
