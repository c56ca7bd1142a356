"""Choosing among the best trials, on fresh seeds."""

from statistics import fmean

from metasearch.records.study import Study
from metasearch.searchers import SEARCHERS, Searcher
from metasearch.tuning.cases import case_value
from metasearch.tuning.runner import Runner
from metasearch.tuning.sizing import after_trials, seed_slots

#: The share of the limits that is spent when this stage ends.
_SHARE = 0.7


def confirm(study: Study, runner: Runner) -> Searcher | None:
    """The best trial is a lucky one, so the few best meet again on fresh seeds."""
    sizes = after_trials(study.plan.economy, len(study.trials))
    ranked = sorted(study.trials, key=lambda trial: (trial.raced_out, trial.value))
    distinct = dict.fromkeys(SEARCHERS[trial.searcher](**trial.parameters) for trial in ranked)
    distinct.pop(runner.default(study), None)
    finalists = list(distinct)[: sizes.finalists]
    if len(finalists) < 2:
        return next(iter(finalists), None)
    rounds = [
        [runner.case(study, finalist, problem, "confirm", index) for finalist in finalists]
        for problem, index in seed_slots(study._having("tuning"), sizes.confirmation_seeds)
    ]
    ran = runner.run("Confirming finalists", [case for cases in rounds for case in cases], _SHARE)
    values = [
        [case_value(study, case, ran[case]) for case in cases]
        for cases in rounds
        if ran.keys() >= set(cases)
    ]
    means = [fmean(column) for column in zip(*values, strict=True)] or [0.0]
    return finalists[means.index(min(means))]
