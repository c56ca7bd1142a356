"""Small tables whose every subset is scored by numpy or statsmodels, to hold proofs against."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from helpers.exact_oracle import objective_of, outcome, statsmodels_criterion, subsets

import metasearch as ms
from metasearch.engine.leaders import Bar, Leaders
from metasearch.engine.problem import Problem
from metasearch.exact.branch_and_bound import Proof
from metasearch.exact.nodes import Node
from metasearch.exact.tree import Tree

COSTS = {"x0": 3, "x1": 1, "x2": 0, "x3": 2.5, "x4": 1, "x5": 2, "x6": 0.5, "x7": 4}
CONSTRAINTS = {
    "none": {},
    "empty allowed": {"min_features": 0, "max_features": 2},
    "sizes": {"min_features": 3, "max_features": 4},
    "many": {"min_features": 5},
    "kept": {"keep": ["x1", "x4"], "drop": ["x2"]},
    "groups": {"feature_groups": [["x0", "x3"], ["x2", "x4", "x5"]], "max_features": 5},
    "groups and sizes": {"feature_groups": [["x1", "x2"]], "min_features": 3, "penalty": 0.5},
    "costs": {"costs": COSTS, "max_cost": 5.5},
    "costs of a few": {"costs": COSTS, "max_cost": 7, "max_features": 3, "keep": ["x4"]},
    "requires": {"requires": {"x0": ["x3"], "x3": ["x5"], "x2": ["x1", "x4"]}},
    "requires and sizes": {
        "requires": {"x5": ["x1"], "x4": ["x2"]},
        "min_features": 3,
        "max_features": 4,
    },
    "apart": {"apart": [["x0", "x1", "x5"], ["x1", "x3"], ["x2", "x4"]]},
    "penalty": {"penalty": 3},
    "all": {
        "apart": [["x0", "x4"], ["x3", "x5"]],
        "requires": {"x3": ["x1"]},
        "feature_groups": [["x1", "x2"]],
        "costs": COSTS,
        "max_cost": 8,
        "min_features": 2,
        "penalty": 0.25,
    },
}


def lstsq(design, y):
    """The residual as a share of the total, and the rank, of a fit with an intercept."""
    design, y = design - design.mean(axis=0), y - y.mean()
    weights, _, rank, _ = np.linalg.lstsq(design, y, rcond=1e-11)
    return np.sum((y - design @ weights) ** 2) / (y @ y), rank


def least_squares_criterion(design, y, criterion="bic", n_columns=0):
    (share, rank), rows = lstsq(design, y), len(y)
    if criterion == "ebic":
        return statsmodels_criterion("gaussian", design, y, None, criterion, n_columns)
    if criterion == "adj-r2":
        return 1 - share * (rows - 1) / (rows - 1 - rank)
    charge = 2 if criterion == "aic" else np.log(rows)
    return rows * (np.log(2 * np.pi * share * y.var()) + 1) + charge * (rank + 1)


@dataclass(frozen=True, eq=False)
class Table:
    objective: object
    #: From a tuple of names.
    score: object
    #: Losses this close are a tie.
    tie: float = 2e-8


def table_of(family, X, y, event=None, criterion="bic", weights=None):
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).add_prefix("x")
    rows = np.repeat(range(len(y)), 1 if weights is None else weights)
    blocks = {
        name: pd.get_dummies(frame[[name]], drop_first=True).to_numpy(float)[rows] for name in frame
    }
    width = sum(block.shape[1] for block in blocks.values())

    @cache
    def score(subset):
        design = np.hstack([np.empty((len(rows), 0)), *(blocks[name] for name in subset)])
        if family == "gaussian":
            return least_squares_criterion(design, y[rows], criterion, width)
        events = None if event is None else event[rows]
        return statsmodels_criterion(family, design, y[rows], events, criterion, width)

    objective = objective_of(family, frame, y, event, criterion, weights)
    return Table(objective, score, 2e-12 if criterion == "adj-r2" else 2e-8)


def scored_by_itself(objective):
    """For what no other library fits."""
    names = objective.feature_names
    score = cache(lambda subset: objective([name in subset for name in names]))
    return Table(objective, score, 2e-8 if objective.direction == "minimize" else 2e-12)


@cache
def table(family, columns="plain", criterion="bic"):
    """Correlated features of middling use: eight for least squares, and otherwise six."""
    rng, width = np.random.default_rng(1), 8 if family in ("gaussian", "projection") else 6
    X = rng.normal(size=(80, 2)) @ rng.normal(size=(2, width)) / 2 + rng.normal(size=(80, width))
    linear = X @ np.array([0.7, -0.5, 0.1, 0.4, 0, -0.3, 0.25, 0.15])[:width]
    frame = pd.DataFrame(X).add_prefix("x")
    if columns != "plain":
        frame["x0"] = pd.qcut(frame["x0"], 4, labels=list("abcd"))
        frame["x3"] = pd.qcut(frame["x3"], 3, labels=list("abc"))
    if columns == "dependent":  # A copy, part of a category, and a sum.
        frame["x5"], frame["x4"] = frame["x1"], 1.0 * (frame["x0"] == "d")
        if width > 6:
            frame["x7"] = frame["x2"] + frame["x6"]
    if family == "projection":
        return scored_by_itself(ms.Projection(frame, outcome("multinomial", linear, rng)[0], 3))
    return table_of(family, frame, *outcome(family, linear, rng), criterion)


class Enumeration:
    """Every valid subset of a table, best first."""

    def __init__(self, table, **constraints):
        names = list(table.objective.feature_names)
        if "costs" in constraints:
            constraints["costs"] = {name: constraints["costs"][name] for name in names}
        constraints.setdefault("max_features", len(names))
        self.objective, self.constraints, self.tie = table.objective, constraints, table.tie
        self.problem = Problem(table.objective, **constraints)
        self.sign = 1 if table.objective.direction == "minimize" else -1
        losses = {
            subset: self.sign * table.score(subset) + constraints.get("penalty", 0) * len(subset)
            for subset in subsets(names, constraints)
            if all(len(set(rivals) & set(subset)) < 2 for rivals in constraints.get("apart", ()))
        }
        ranked = sorted(
            (subset for subset in losses if np.isfinite(losses[subset])), key=losses.get
        )
        self.loss_of = {subset: losses[subset] for subset in ranked}
        self.losses = np.array([losses[subset] for subset in ranked])
        self.sizes = np.array([len(subset) for subset in ranked])
        flags = (sum(1 << names.index(name) for name in subset) for subset in ranked)
        self.masks = np.array([self.problem.space.mask(own) for own in flags])
        # The tree may leave out a subset that has a feature which adds nothing to its fit.
        scores = dict(zip(self.masks.tolist(), map(table.score, ranked), strict=True))
        self.padded = np.array(
            [
                any(
                    abs(scores.get(mask ^ 1 << bit, np.inf) - score) < table.tie
                    for bit in range(len(names))
                    if mask >> bit & 1
                )
                for mask, score in scores.items()
            ]
        )

    def under(self, node):
        """Which subsets are completions of the node."""
        return self.masks & ~node.free == node.taken

    def tree(self, single=False):
        return Tree(self.problem, Leaders(self.problem, 1 if single else 2))

    def proof_from(self, places, count=1):
        """A proof, and its leaders, that knows only the subsets in these places of the ranking."""
        leaders = Leaders(self.problem, count)
        for mask in self.masks[places].tolist():
            leaders.consider(mask, self.problem.score(mask))
        return Proof(self.problem, leaders), leaders


@cache
def enumeration(table, constraints="none"):
    return Enumeration(table, **CONSTRAINTS[constraints])


def root_bound(objective, **constraints):
    problem = Problem(objective, **constraints)
    return Tree(problem, Leaders(problem)).root().bound


def follow(every, tree, node, place, allowance, bar=None):
    """Expand the nodes that hold one subset until it is a candidate, and check each on the way.

    Unless a bar is given, the subset beats it only by being smaller, which is the narrowest way.
    """
    mask, loss = int(every.masks[place]), every.losses[place]
    beating = (every.losses < loss - 10 * every.tie) & ~every.padded & (bar is None)
    bar = bar or Bar(loss - every.tie, every.sizes[place] + 1)
    beating[place] = True
    for _ in range(100):
        assert tree.may_improve(node, bar)
        result = tree.expand(node, bar, np.array([allowance]))
        covered = np.isin(every.masks, result.candidates)
        # A branch that broke a constraint comes back with an infinite bound, and covers nothing.
        children = [child for child in result.children if child.bound < np.inf]
        for child in children:
            assert child.bound <= every.losses[every.under(child)].min(initial=np.inf) + every.tie
            covered |= every.under(child) & tree.may_improve(child, bar)
        assert covered[every.under(node) & beating].all()
        if mask in result.candidates:
            return
        node = next(child for child in children if every.under(child)[place])
    raise AssertionError("The subset is never reached.")


def assert_that_the_tree_loses_no_subset(every, n_subsets=6):
    """The best and some others, from the root and from a node above each, slowly and at once."""
    rng, tree = np.random.default_rng(0), every.tree()
    root, places = tree.root(), np.flatnonzero(~every.padded)
    assert root.bound <= every.losses[0] + every.tie
    fullest = places[every.sizes[places].argmax()]
    for place in dict.fromkeys([*places[:2], fullest, *rng.permutation(places)[:n_subsets]]):
        mask, part = int(every.masks[place]), every.masks & ~every.masks[place] == 0
        taken = int(rng.choice(every.masks[part]))
        above = Node(-np.inf, taken, (mask | int(rng.integers(root.free + 1))) & ~taken)
        for node, allowance in (root, 1), (root, 10**9), (above, 1):
            follow(every, tree, node, place, allowance)


def assert_that_the_tree_finds_the_best_past_any_bar(every):
    """If only the best is wanted, a kernel may raise the bar by itself."""
    tree = every.tree(single=True)
    for allowance in 1, 10**9:
        best = np.flatnonzero(~every.padded)[0]
        follow(every, tree, tree.root(), best, allowance, bar=Bar(every.losses[-1] + 1, 0))
