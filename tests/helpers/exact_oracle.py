"""Seeded small problems of every kind, and their answers from statsmodels and plain loops."""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from random import Random

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.special import comb, softmax

import metasearch as ms

FAMILIES = ("gaussian", "binomial", "poisson", "multinomial", "cox")


def outcome(family, linear, rng):
    """A target, and the events if it is a time. Times are coarse, so that many tie."""
    rows = len(linear)
    if family == "gaussian":
        return linear + rng.normal(size=rows), None
    if family == "binomial":
        return 1 * (linear + rng.logistic(size=rows) > 0), None
    if family == "poisson":
        return rng.poisson(np.exp(linear.clip(-6, 6) / 2)), None
    if family == "multinomial":
        chances = softmax(np.outer(linear, [0, 1, -0.5]), axis=1)
        return (chances.cumsum(axis=1) < rng.random((rows, 1))).sum(axis=1), None
    return np.ceil(20 * rng.exponential(np.exp(-linear.clip(-8, 8)))), 1 * (rng.random(rows) < 0.7)


def objective_of(family, X, y, event=None, criterion="bic", weights=None):
    if family == "gaussian":
        return ms.OLS(X, y, criterion, freq_weights=weights)
    return ms.GLM(X, y, family, criterion, event=event, freq_weights=weights)


class _MNLogit(sm.MNLogit):
    def cdf(self, X):
        """Its own overflows under separation."""
        return softmax(np.column_stack([np.zeros(len(X)), X]), axis=1).clip(1e-300)


def _converged(model):
    """Newton's method can diverge."""
    for method in {}, {"method": "bfgs", "gtol": 1e-9}:
        with suppress(np.linalg.LinAlgError):
            fit = model.fit(disp=0, **method, maxiter=2000 if method else 30)
            if np.isfinite(fit.llf) and np.abs(model.score(np.ravel(fit.params, "F"))).max() < 1e-4:
                return fit
    raise AssertionError("statsmodels cannot fit this")


def statsmodels_criterion(family, design, y, event, criterion="bic", n_columns=0):
    """`design` has no intercept, and its dependent columns are not counted."""
    basis, lengths, _ = np.linalg.svd(design - design.mean(axis=0), full_matrices=False)
    basis = basis[:, lengths > 1e-9] * np.sqrt(len(y))
    rank, rows, regressors = basis.shape[1], len(y), np.column_stack([np.ones(len(y)), basis])
    with warnings.catch_warnings(action="ignore"):
        if family == "gaussian":
            fit = sm.OLS(y, regressors).fit()
        elif family == "cox":
            fit, rows = _converged(sm.PHReg(y, basis, event, ties="breslow")), event.sum()
        elif family == "multinomial":
            fit = _converged(_MNLogit(y, regressors))
        else:
            kind = sm.families.Binomial if family == "binomial" else sm.families.Poisson
            fit = sm.GLM(y, regressors, kind()).fit(tol=1e-11)
        score = -2 * fit.llf + fit.params.size * (2 if criterion == "aic" else np.log(rows))
    return score + 2 * np.log(comb(n_columns, rank)) if criterion == "ebic" else score


def obeys(subset, constraints):
    """The constraints as the manual words them."""
    given, chosen = constraints.get, set(subset)
    return (
        given("min_features", 1) <= len(chosen) <= given("max_features", np.inf)
        and chosen >= set(given("keep", ()))
        and not chosen & set(given("drop", ()))
        and all(len(chosen & set(own)) in (0, len(own)) for own in given("feature_groups", ()))
        and all(chosen >= set(given("requires", {}).get(name, ())) for name in chosen)
        and (
            "costs" not in constraints or sum(map(given("costs").get, chosen)) <= given("max_cost")
        )
    )


def subsets(names, constraints):
    every = (own for size in range(len(names) + 1) for own in combinations(names, size))
    return [subset for subset in every if obeys(subset, constraints)]


def some_constraints(names, pick, share=0.25):
    last, most = len(names) - 1, len(names) // 2 + 1
    costs = {name: pick.choice([0, 1, 1.5]) for name in names}
    choices = [
        {"keep": [names[1]]},
        {"drop": [names[last]]},
        {"feature_groups": [[names[2], names[last - 1]]]},
        {"min_features": pick.choice([2, most - 1])},
        {"max_features": most},
        {"penalty": pick.choice([0.02, 2])},
        {"costs": costs, "max_cost": 4},
    ]
    return {key: own[key] for own in choices if pick.random() < share for key in own}


@dataclass
class Case:
    objective: object
    constraints: dict
    #: Each valid subset's score by statsmodels.
    scores: dict


def statsmodels_case(seed):
    """Weights are checked by repeating rows, and interactions by plain products of columns."""
    rng, pick, family = np.random.default_rng(seed), Random(seed), FAMILIES[seed % 5]
    interacting, rows = seed // 5 % 3 == 2, pick.choice([70, 120])
    X = rng.normal(size=(rows, 1)) / 2 + rng.normal(size=(rows, 4 if interacting else 6))
    frame = pd.DataFrame(X + 1).add_prefix("x")
    if pick.random() < 0.6:
        frame["x0"] = pd.qcut(frame["x0"], 3, labels=list("abc"))
    if not interacting and pick.random() < 0.3:
        frame["x5"] = frame["x3"] + frame["x4"]
    effects = rng.normal(size=X.shape[1]) * (rng.random(X.shape[1]) < 0.6) * 0.6
    y, event = outcome(family, X @ effects + interacting * X[:, 0] * X[:, 1] / 2, rng)
    blocks = {
        name: pd.get_dummies(frame[[name]], drop_first=True).to_numpy(float) for name in frame
    }
    constraints = some_constraints(list(frame), pick) if not interacting else {}
    if interacting:
        pairs = {f"{a}:{b}": (a, b) for a, b in combinations(frame, 2)}
        for name, (a, b) in pairs.items():
            blocks[name] = (blocks[a][:, :, None] * blocks[b][:, None]).reshape(rows, -1)
        frame, requires = ms.with_interactions(frame)
        assert requires == pairs
        constraints = {"requires": pairs, "max_features": pick.choice([4, 5, 10])}
    weights = rng.integers(0, 4, rows) if pick.random() < 0.4 else None
    criterion = pick.choice(["bic", "bic", "aic", "ebic"])
    repeated = np.repeat(range(rows), 1 if weights is None else weights)
    target = y[repeated], None if event is None else event[repeated]
    width = sum(block.shape[1] for block in blocks.values())
    scores = {
        subset: statsmodels_criterion(
            family,
            np.hstack([blocks[name] for name in subset])[repeated],
            *target,
            criterion,
            width,
        )
        for subset in subsets(list(frame), constraints)
    }
    return Case(objective_of(family, frame, y, event, criterion, weights), constraints, scores)


def awkward_problem(seed):
    """Too odd for statsmodels: dependent columns, outliers, exact fits and separation."""
    rng, pick = np.random.default_rng(seed), Random(seed)
    family = pick.choice(["gaussian", "gaussian", "binomial", *FAMILIES])
    rows = pick.choice([9, 25, 200, 200] if family == "gaussian" else [14, 40, 120, 120])
    width = 12 if family == "gaussian" else 9
    X = rng.normal(size=(rows, 4)) @ rng.normal(size=(4, width)) / 2
    X += rng.normal(size=X.shape) / 2
    kinds = ["sum", "twin", "constant", "near", "exact", "words", "nested", "outlier", "rare"]
    flaws = pick.sample(kinds, pick.randint(0, 3))
    if "sum" in flaws:
        X[:, 0] = X[:, 1] + X[:, 2]
    if "twin" in flaws:
        X[:, 3] = X[:, 4]
    if "constant" in flaws:
        X[:, 5] = 7
    if "near" in flaws:
        X[:, 6] = X[:, 7] + pick.choice([1e-7, 1e-4, 1e-2]) * rng.normal(size=rows)
    linear = X @ (rng.normal(size=width) * (rng.random(width) < 0.5)) + X[:, 1]
    linear = (linear - linear.mean()) / linear.std() * pick.choice([0.5, 2, 2, 20])
    y, event = outcome(family, linear, rng)
    if "exact" in flaws and family in ("gaussian", "binomial"):
        y = linear if family == "gaussian" else linear > 0
    if "outlier" in flaws:
        X[rng.integers(rows, size=pick.randint(1, 2)), 1:3] = pick.choice([1e2, 1e4, 1e6])
    if "rare" in flaws:
        X[:, 7] = (y == y.min()) & (rng.random(rows) < 0.3)
    frame = pd.DataFrame(X).add_prefix("x")
    if "words" in flaws or "nested" in flaws:
        frame["x8"] = pd.qcut(frame["x8"], 4, labels=list("abcd"))
    if "nested" in flaws:
        frame["x4"] = np.where(frame["x8"] == "a", "a", np.resize(list("pq"), rows))
    constraints = some_constraints(list(frame), pick)
    if pick.random() < 0.3:
        constraints["requires"] = {"x5": ["x0"], "x6": ["x0", "x3"], "x4": ["x6"], "x3": ["x2"]}
    criterion = pick.choice(["bic", "aic", "ebic", *["adj-r2"] * (family == "gaussian")])
    weights = rng.integers(1, 4, rows) * pick.choice([1, 1000]) if pick.random() < 0.2 else None
    return objective_of(family, frame, y, event, criterion, weights), constraints
