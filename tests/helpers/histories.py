"""Seeded histories, through the public API alone. Run this file to record them again."""

import hashlib
import json
import tempfile
import warnings
from pathlib import Path

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import metasearch as ms

RECORDED = Path(__file__).with_name("histories.json")
WIDTH = 24
SEARCHERS = {
    "default": None,
    "anneal": ms.Anneal(),
    "anneal after forward": ms.Anneal(warm_start="forward"),
    "bayesian": ms.Bayesian(),
    "linkage": ms.Linkage(),
    "backward": ms.Backward(floating=True, patience=1),
    # With fewer samples than bits, the covariance has equal eigenvalues, which each BLAS orders
    # in its own way.
    "cma-es": ms.CMAES(population_size=60),
    "forward": ms.Forward(floating=True, patience=1),
    "genetic": ms.Genetic(),
    "genetic, one-point after rfe": ms.Genetic(crossover="one-point", warm_start="rfe"),
    "hill-climb": ms.HillClimb(),
    "hill-climb, restarting": ms.HillClimb(restart_after=20),
    "random": ms.RandomSearch(),
    "rfe": ms.RFE(),
    "textbook-ga": "textbook-ga",
    "textbook-hill-climb": "textbook-hill-climb",
}
CONSTRAINTS = {"keep": [0], "feature_groups": [[2, 3, 4]], "max_features": 9, "penalty": 0.5}


def rugged(log):
    """Whole numbers, so that no processor rounds them differently."""
    couplings = np.random.RandomState(0).randint(-9, 10, (WIDTH, WIDTH))
    return ms.Function(lambda mask: log.append(mask.tobytes()) or mask @ couplings @ mask, WIDTH)


def table():
    rng = np.random.RandomState(1)
    X = rng.normal(size=(150, 5)) @ rng.normal(size=(5, WIDTH)) + rng.normal(size=(150, WIDTH))
    return X, X[:, :8] @ rng.normal(size=8) + 3 * rng.normal(size=150)


def searches(searcher):
    X, y = table()
    log, found, budget = [], {}, 60 if searcher == ms.Bayesian() else 400
    problems = {
        "function": (rugged(log), {}),
        "function, constrained": (rugged(log), CONSTRAINTS),
        "OLS": (ms.OLS(X, y), {}),
        "OLS, constrained": (ms.OLS(X, y), CONSTRAINTS),
        "LDA": (ms.CrossValidated(LinearDiscriminantAnalysis(), X, y > 0), {}),
    }
    for name, (objective, constraints) in problems.items():
        if searcher == ms.RFE() and name.startswith("function"):
            continue
        log.clear()
        with warnings.catch_warnings(action="ignore"):
            result = ms.search(objective, searcher, budget=budget, seed=7, **constraints)
        trace = " ".join(f"{call}:{score:.6g}" for call, score in result.trace)
        del log[result.calls :]  # A function's winner is scored again, in case it is noisy.
        order = f", order {hashlib.sha256(b''.join(log)).hexdigest()[:12]}" if log else ""
        found[name] = (
            f"{result.calls} calls, {result.proposals} proposals, {result.stop_reason}{order}; "
            f"{' '.join(result.features)}; {trace}"
        )
    return found


def study():
    def spelled(settings):
        return " ".join(f"{x:.6g}" if isinstance(x, float) else str(x) for x in settings.values())

    with tempfile.TemporaryDirectory() as folder:
        done = ms.tune(rugged([]), budget=60, trials=24, seed=3, storage=f"{folder}/s.db")
    return {
        "name": done.name,
        "trials": [
            f"{t.searcher} {spelled(t.parameters)}: {t.value:.6g} in {len(t.case_values)} runs"
            for t in done.trials
        ],
        "comparison": [f"{row.name}: {row.median} in {row.runs} runs" for row in done.comparison],
        "config": spelled(done.config.to_dict()["parameters"]),
        "ablation": [f"{one.parameter} {one.gain.mean:.6g}" for one in done.outcome.ablation],
        "calls": done.outcome.cost.calls,
    }


if __name__ == "__main__":
    histories = {name: searches(searcher) for name, searcher in SEARCHERS.items()}
    RECORDED.write_text(json.dumps(histories | {"study": study()}, indent=1) + "\n")
