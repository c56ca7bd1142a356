"""Whether the config that a study exports is worth having, and how often `check` is right."""

import tempfile
from statistics import fmean, stdev

import families
from common import FRESH, arguments, header, row, table

import metasearch as ms

BUDGET, JUDGING_SEEDS, CHECKS = 600, 60, 100


def problems(folder, instance):
    yield "tecator, BIC", ms.OLS(*table(folder, "tecator"))
    for name in "spectra", "correlated", "interacting", "redundant", "wide":
        yield f"{name}, BIC", ms.OLS(*getattr(families, name)(instance))
    yield "classes, LDA", families.lda(*families.classes(instance))
    yield "spin glass", families.spin_glass(instance)
    for name in "hitters", "ozone44", "sdm_growth67", "house_prices_213":
        yield f"{name}, BIC", ms.OLS(*table(folder, name))
    yield "sonar, LDA", families.lda(*table(folder, "sonar"))


def gain(objective, config):
    """On the default, in the score's own units: the mean and its standard error."""
    sign = 1 if objective.direction == "minimize" else -1
    gains = [
        sign * ms.search(objective, budget=BUDGET, seed=seed).score
        - sign * ms.search(objective, config, seed=seed).score
        for seed in range(FRESH, FRESH + JUDGING_SEEDS)
    ]
    return f"{fmean(gains):+.3g} ± {stdev(gains) / len(gains) ** 0.5:.2g}" if any(gains) else "0"


def exports(given):
    header(
        "problem", "exported", "its gain", "gain of the best tuned searcher", "check", "its cost"
    )
    for name, objective in problems(given.data, given.instance):
        with tempfile.TemporaryDirectory() as folder:
            study = ms.tune(objective, budget=BUDGET, jobs=given.jobs, storage=f"{folder}/s.db")
        checked = ms.check(study.config, objective)
        row(
            name,
            study.outcome.exported_row,
            gain(objective, study.config),
            gain(objective, study.best_trial_config),
            checked.verdict,
            f"{checked.calls / study.outcome.cost.calls:.1%}",
        )


def checks(given):
    """The first config is the default with other random draws, so each "retune" is an error."""
    header("config", "problem", "gain on the default", f"retune, in {CHECKS} checks")
    configs = {
        "the default, with other luck": ms.Anneal(warm_start="rfe", focus=2.499, regrow_size=21),
        "`Anneal()`": ms.Anneal(),
        "`HillClimb()`": ms.HillClimb(),
    }
    for label, searcher in configs.items():
        for name in "redundant", "wide":
            objective = ms.OLS(*getattr(families, name)(given.instance))
            config = ms.Config(searcher, BUDGET)
            verdicts = [ms.check(config, objective, seed=seed).verdict for seed in range(CHECKS)]
            row(label, name, gain(objective, config), verdicts.count("retune"))


PARTS = {"exports": exports, "checks": checks}

if __name__ == "__main__":
    given = arguments(__doc__, PARTS, instance=31, jobs=2)
    for part in given.parts:
        PARTS[part](given)
