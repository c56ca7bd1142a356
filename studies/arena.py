"""One problem on which any tuner can run a searcher, and our tuner under a limit on runs."""

import math
from statistics import fmean

from common import FRESH

from metasearch.engine.problem import Problem
from metasearch.records.study import Study
from metasearch.searchers import kind_named
from metasearch.searchers.base import first_tries
from metasearch.tuning import baseline, cases, plan, sizing
from metasearch.tuning.confirm import confirm
from metasearch.tuning.request import ProblemEntry, Request
from metasearch.tuning.runner import Runner
from metasearch.tuning.spaces import searcher_of
from metasearch.tuning.trials import run_trials

JUDGING_SEEDS = 100


class Arena:
    def __init__(self, objective, searcher, budget):
        self.problem, self.budget = Problem(objective), budget
        entries = [ProblemEntry("", "tuning", self.problem)]
        self.request = Request(entries, "", searchers=[searcher], budget=budget, trials=60)
        runner = Runner(self.request)
        probes = baseline.probe_problems(runner)
        self.plan = plan.make_plan(self.request, "", probes, 1)
        [self.reference] = baseline.measure_baselines(self.request, self.plan, probes, runner)
        [self.space] = self.plan.spaces
        #: The settings that our tuner tries first. The peers are given them too.
        self.starts = [self.space.nearest(s) for s in ({}, *first_tries(kind_named(searcher)))]

    def searcher(self, settings):
        """From a peer's settings, in which choices may be text."""
        read = {
            name: next(one for one in span.choices if str(one) == str(settings[name]))
            if span.choices
            else float(settings[name])
            for name, span in self.space.spans.items()
            if name in settings
        }
        return searcher_of(self.space.searcher, self.space.nearest(read))

    def value(self, searcher, seed):
        """What every tuner minimises."""
        proven = self.reference.baseline.proven
        stop = cases.target_loss(self.reference) if proven else -math.inf
        case = cases.Case(searcher, 0, seed, self.budget, stop)
        ran = cases.run_case([self.problem], case, math.inf)
        return cases.run_value(ran, self.reference, self.budget)

    def judge(self, searcher):
        return fmean(self.value(searcher, FRESH + k) for k in range(JUDGING_SEEDS))


def ours(arena, runs, seed):
    """The trials and the confirmation of a study, with `runs` runs between them."""
    seeded = arena.plan.model_copy(update={"seed": seed})
    study = Study(name="", plan=seeded, references=[arena.reference], trials=[], outcome=None)
    runner = Runner(arena.request)
    trials = []
    for trial, _ in run_trials(study, runs, seeded.in_flight, runner):
        runs -= len(trial.case_values)
        if runs < sizing.sizes_after_trials(seeded.economy, len(trials) + 1).confirmation_runs:
            break
        trials.append(trial)
    winners = confirm(study.model_copy(update={"trials": trials}), Runner(arena.request))
    return winners[0]
