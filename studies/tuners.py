"""The tuner beside irace, SMAC3, plain TPE and random configs, at equal numbers of searcher runs.

All search the same space, minimise the same value of a run, and start with no known config.
`variants` compares our own racing and sampler settings, on other problems.
Needs the smac package, and Rscript with irace on PATH.
"""

import logging
import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from statistics import fmean, stdev

import families
import optuna
from common import FRESH, arguments, header, row
from optuna.distributions import CategoricalDistribution, IntDistribution

import metasearch as ms
from metasearch.engine.problem import Problem
from metasearch.support.progress import Progress
from metasearch.parallel.workers import Workers
from metasearch.searchers import SEARCHERS
from metasearch.records.study import Plan
from metasearch.tuning import cases, confirmation, proposer, racing, references, sizing
from metasearch.tuning.runner import Allowance, Bench
from metasearch.tuning.request import DEFAULT_SEARCHERS

BUDGET = 600
RUNS_PER_CONFIG = 5
JUDGING_SEEDS = 60


class Spent(Exception):
    pass


class Counted(Workers):
    left = float("inf")

    def next_done(self):
        self.left -= 1
        if self.left < 0:
            raise Spent
        return super().next_done()


class Arena:
    def __init__(self, objective):
        self.problem = problem = Problem(objective)
        self.width = problem.space.n_bits
        bench = self.bench(0)
        self.reference = references.measure(
            bench, 0, "", "tuning", references.probe(problem), sizing.TIERS[0], 1
        )
        self.ranges = {name: proposer.distributions(name, self.width) for name in DEFAULT_SEARCHERS}
        self.spans = {field: span for own in self.ranges.values() for field, span in own.items()}

    def bench(self, seed):
        return Bench(
            [self.problem],
            Counted([self.problem]),
            Allowance(),
            Progress(),
            BUDGET,
            self.width,
            seed,
        )

    def run(self, searcher, seed):
        proven = self.reference.baseline.proven
        stop = cases.target_loss(self.reference) if proven else -float("inf")
        return cases.run_case(
            [self.problem], cases.Case(searcher, 0, seed, BUDGET, stop), float("inf")
        )

    def value(self, searcher, seed):
        return cases.value_of(self.run(searcher, seed), self.reference, BUDGET)

    def judge(self, searcher):
        """The mean gap to the baseline on fresh seeds."""
        losses = [self.run(searcher, FRESH + k).loss for k in range(JUDGING_SEEDS)]
        return fmean(losses) - self.reference.sign * self.reference.baseline.score

    def users_of(self, field):
        return [name for name, own in self.ranges.items() if field in own]

    def from_text(self, settings):
        """A searcher from a peer's settings, in which choices are text."""
        name = str(settings["searcher"])
        return SEARCHERS[name](
            **{
                field: next(c for c in span.choices if str(c) == str(settings[field]))
                if isinstance(span, CategoricalDistribution)
                else float(settings[field])
                for field, span in self.ranges[name].items()
            }
        )


class Unprompted(proposer.Proposer):
    def __init__(self, *given):
        super().__init__(*given)
        self._enqueued = []


def ours(arena, runs, seed, n_cases=None, in_flight=4):
    sizes = sizing.TIERS[0 if runs >= 300 else 1]
    bench = arena.bench(seed)
    bench.references = [arena.reference]
    plan = Plan(
        identity="",
        searchers=list(DEFAULT_SEARCHERS),
        seed=seed,
        budget=BUDGET,
        width=arena.width,
        trials=runs,
        cases=n_cases or sizes.cases,
        economy=0,
        in_flight=in_flight,
    )
    trials = []
    racing.Proposer = Unprompted
    bench.workers.left = runs - sizes.finalists * sizes.confirmation_seeds
    with suppress(Spent):
        racing.run_trials(bench, plan, trials, runs, in_flight, lambda *_: None)
    bench.workers = Workers([arena.problem])
    return confirmation.choose(bench, trials, sizes)


def with_optuna(sampler):
    def tuner(arena, runs, seed):
        def objective(trial):
            name = trial.suggest_categorical("searcher", DEFAULT_SEARCHERS)
            settings = {
                f: proposer._suggest(trial, f, span) for f, span in arena.ranges[name].items()
            }
            searcher = SEARCHERS[name](**settings)
            return fmean(arena.value(searcher, 100 * seed + k) for k in range(RUNS_PER_CONFIG))

        study = optuna.create_study(sampler=sampler(seed=seed))
        study.optimize(objective, n_trials=runs // RUNS_PER_CONFIG)
        return arena.from_text(study.best_params)

    return tuner


def smac(arena, runs, seed):
    import ConfigSpace as cs
    from smac import AlgorithmConfigurationFacade, Scenario

    space = cs.ConfigurationSpace(seed=seed)
    choice = cs.Categorical("searcher", DEFAULT_SEARCHERS)
    space.add(choice)
    for field, span in arena.spans.items():
        if isinstance(span, CategoricalDistribution):
            parameter = cs.Categorical(field, list(map(str, span.choices)))
        else:
            kind = cs.Integer if isinstance(span, IntDistribution) else cs.Float
            parameter = kind(field, (span.low, span.high), log=span.log)
        space.add(parameter, cs.InCondition(parameter, choice, arena.users_of(field)))

    def target(config, seed=0):
        return arena.value(arena.from_text(dict(config)), seed)

    with tempfile.TemporaryDirectory() as folder:
        scenario = Scenario(space, n_trials=runs, seed=seed, output_directory=Path(folder))
        best = AlgorithmConfigurationFacade(scenario, target, logging_level=False).optimize()
    return arena.from_text(dict(best))


IRACE = """
suppressMessages(library(irace))
given <- commandArgs(TRUE)
answers <- file("stdin", "r")
tell <- function(word, seed, config) {
  cat(word, seed, paste0(names(config), "=", sapply(config, as.character)), "\\n"); flush(stdout())
}
best <- irace(list(
  parameters = readParameters(text = given[1], digits = 6), instances = 1, logFile = "",
  maxExperiments = as.integer(given[2]), seed = as.integer(given[3]), quiet = TRUE,
  nbIterations = 3, minNbSurvival = 3,  # Its own choices need over 500 runs.
  targetRunner = function(experiment, scenario) {
    tell("RUN", experiment$seed, experiment$configuration)
    list(cost = as.numeric(readLines(answers, 1)))
  }))
tell("BEST", 0, best[1, ])
"""


def irace(arena, runs, seed):
    def listed(values):
        return ", ".join(f'"{value}"' for value in values)

    lines = [f'searcher "" c ({listed(DEFAULT_SEARCHERS)})']
    for field, span in arena.spans.items():
        if isinstance(span, CategoricalDistribution):
            domain = f"c ({listed(span.choices)})"
        else:
            kind = "i" if isinstance(span, IntDistribution) else "r"
            domain = f"{kind}{',log' * span.log} ({round(span.low, 6)}, {span.high:.6g})"
        lines.append(f'{field} "" {domain} | searcher %in% c({listed(arena.users_of(field))})')
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "race.R").write_text(IRACE)
        command = ["Rscript", "race.R", "\n".join(lines), str(runs), str(seed + 1)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=folder, **pipes) as process:
            for line in process.stdout:
                if line.startswith(("RUN", "BEST")):
                    word, run_seed, *settings = line.split()
                    searcher = arena.from_text(dict(pair.split("=") for pair in settings))
                    if word == "BEST":
                        return searcher
                    print(arena.value(searcher, int(run_seed)), file=process.stdin, flush=True)
    raise RuntimeError("irace gave no answer")


def variant(n_cases=None, in_flight=4, speed=cases.SPEED_WEIGHT, unit=cases.GAP_UNIT, **changes):
    def tuner(arena, runs, seed):
        before = (
            racing.DOUBT,
            racing.FIRST_ROUND,
            proposer.TPE_SETTINGS,
            cases.SPEED_WEIGHT,
            cases.GAP_UNIT,
        )
        racing.DOUBT = changes.get("doubt", racing.DOUBT)
        racing.FIRST_ROUND = changes.get("first", racing.FIRST_ROUND)
        proposer.TPE_SETTINGS = proposer.TPE_SETTINGS | changes.get("tpe", {})
        cases.SPEED_WEIGHT, cases.GAP_UNIT = speed, unit
        try:
            return ours(arena, runs, seed, n_cases, in_flight)
        finally:
            (
                racing.DOUBT,
                racing.FIRST_ROUND,
                proposer.TPE_SETTINGS,
                cases.SPEED_WEIGHT,
                cases.GAP_UNIT,
            ) = before

    return tuner


def compare(tuners, family_seed, repeats):
    arenas = {
        "OLS, redundant": Arena(ms.OLS(*families.redundant(10 + family_seed))),
        "LDA as a black box": Arena(
            families.blind(families.lda(*families.classes(10 + family_seed, 40)))
        ),
        "spin glass": Arena(families.spin_glass(family_seed)),
    }
    header("tuner", "runs", *arenas, "CPU seconds a study")
    for name, tuner, runs in tuners:
        cells, seconds = [], []
        for arena in arenas.values():
            gaps = []
            for seed in range(repeats):
                began = sum(os.times()[:4])
                winner = tuner(arena, runs, seed)
                seconds.append(sum(os.times()[:4]) - began)
                gaps.append(arena.judge(winner))
            cells.append(f"{fmean(gaps):.3g} ± {stdev(gaps) / repeats**0.5:.2g}")
        row(name, runs, *cells, f"{fmean(seconds):.1f}")


if __name__ == "__main__":
    given = arguments(__doc__, ("peers", "variants"), data=False, runs=300, repeats=5)
    optuna.logging.set_verbosity(logging.ERROR)
    logging.disable(logging.WARNING)
    runs = given.runs
    if "peers" in given.parts:
        peers = [
            ("metasearch", ours, runs),
            ("metasearch", ours, runs // 2),
            ("irace", irace, runs),
            ("plain TPE", with_optuna(optuna.samplers.TPESampler), runs),
            ("random configs", with_optuna(optuna.samplers.RandomSampler), runs),
            ("SMAC3", smac, runs),
        ]
        compare(peers, 2, given.repeats)
    if "variants" in given.parts:
        variants = {
            "as shipped": variant(),
            "race out at 1 standard error": variant(doubt=1.0),
            "first round of 4": variant(first=4),
            "4 cases": variant(n_cases=4),
            "1 trial in flight": variant(in_flight=1),
            "5 random trials first": variant(tpe={"n_startup_trials": 5}),
            "independent TPE": variant(tpe={"group": False, "multivariate": False}),
            "gaps linear": variant(unit=0.1, speed=0.015),
        }
        compare([(name, tuner, runs // 2) for name, tuner in variants.items()], 1, given.repeats)
