"""The tuner beside irace, SMAC3, plain TPE and random configs, at equal numbers of searcher runs.

All tune the GA over the same space, minimise the same value of a run, and are given the same
settings to try first. Needs the smac package, and Rscript with irace on PATH.
The manual uses: metasearch irace tpe-5 tpe-10 --repeats 6; and smac --repeats 3.
"""

import logging
import os
import subprocess
import tempfile
from pathlib import Path
from statistics import fmean, stdev

import families
import optuna
from arena import Arena, ours
from common import arguments, header, row

import metasearch as ms
from metasearch.storage.parameters import distribution

BUDGET = 600


def with_optuna(sampler, runs_per_config):
    def tuner(arena, runs, seed):
        study = optuna.create_study(sampler=sampler(seed=seed))
        ranges = {name: distribution(span) for name, span in arena.space.spans.items()}
        for start in arena.starts:
            study.enqueue_trial({name: start[name] for name in ranges})
        for _ in range(runs // runs_per_config):
            searcher = arena.searcher((trial := study.ask(ranges)).params)
            seeds = range(100 * seed, 100 * seed + runs_per_config)
            study.tell(trial, fmean(arena.value(searcher, one) for one in seeds))
        return arena.searcher(study.best_params)

    return tuner


def smac(arena, runs, seed):
    import ConfigSpace as cs
    from smac import AlgorithmConfigurationFacade as Facade
    from smac import Scenario

    spans = arena.space.spans
    starts = [{n: str(s[n]) if spans[n].choices else s[n] for n in spans} for s in arena.starts]
    space = cs.ConfigurationSpace(seed=seed)
    for name, span in spans.items():
        if span.choices:
            space.add(cs.Categorical(name, list(map(str, span.choices)), default=starts[0][name]))
        else:
            kind, number = (cs.Integer, int) if span.whole else (cs.Float, float)
            ends = number(span.low), number(span.high)
            space.add(kind(name, ends, log=span.log, default=starts[0][name]))

    def target(config, seed=0):
        return arena.value(arena.searcher(dict(config)), seed)

    with tempfile.TemporaryDirectory() as folder:
        scenario = Scenario(space, n_trials=runs, seed=seed, output_directory=Path(folder))
        others = [cs.Configuration(space, start) for start in starts[1:]]
        design = Facade.get_initial_design(scenario, additional_configs=others)
        best = Facade(scenario, target, initial_design=design, logging_level=False).optimize()
    return arena.searcher(dict(best))


IRACE = """
suppressMessages(library(irace))
given <- commandArgs(TRUE)
answers <- file("stdin", "r")
tell <- function(word, seed, config) {
  cat(word, seed, paste0(names(config), "=", sapply(config, as.character)), "\\n"); flush(stdout())
}
parameters <- readParameters(text = given[1], digits = 6)
best <- irace(list(
  parameters = parameters, instances = 1, logFile = "",
  initConfigurations = read.table(text = given[4], header = TRUE, tryLogical = FALSE),
  maxExperiments = as.integer(given[2]), seed = as.integer(given[3]), quiet = TRUE,
  nbIterations = 3, minNbSurvival = 3,  # Its own choices need over 500 runs.
  targetRunner = function(experiment, scenario) {
    tell("RUN", experiment$seed, experiment$configuration)
    list(cost = as.numeric(readLines(answers, 1)))
  }))
tell("BEST", 0, best[1, ])
"""


def irace(arena, runs, seed):
    lines, spans = [], arena.space.spans
    for name, span in spans.items():
        choices = ", ".join(f'"{choice}"' for choice in span.choices)
        numbers = f"{'i' if span.whole else 'r'}{',log' * span.log}"
        numbers += f" ({round(span.low, 6):g}, {round(span.high, 6):g})"
        lines.append(f'{name} "" {f"c ({choices})" if choices else numbers}')
    starts = [spans, *([start[name] for name in spans] for start in arena.starts)]
    table = "\n".join(" ".join(map(str, start)) for start in starts)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "race.R").write_text(IRACE)
        command = ["Rscript", "race.R", "\n".join(lines), str(runs), str(seed + 1), table]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=folder, **pipes) as process:
            for line in process.stdout:
                if line.startswith(("RUN", "BEST")):
                    word, run_seed, *settings = line.split()
                    searcher = arena.searcher(dict(pair.split("=") for pair in settings))
                    if word == "BEST":
                        return searcher
                    print(arena.value(searcher, int(run_seed)), file=process.stdin, flush=True)
    raise RuntimeError("irace gave no answer")


TUNERS = {
    "metasearch": ours,
    "tpe-5": with_optuna(optuna.samplers.TPESampler, 5),
    "tpe-10": with_optuna(optuna.samplers.TPESampler, 10),
    "random": with_optuna(optuna.samplers.RandomSampler, 5),
    "irace": irace,
    "smac": smac,
}


def arenas(instance, only):
    """Our tuner's constants were chosen on instance 12, so the benchmark takes another."""
    objectives = {
        "OLS, redundant": ms.OLS(*families.redundant(instance)),
        "LDA": families.lda(*families.classes(instance, 40)),
        "spin glass": families.spin_glass(instance),
    }
    return {name: Arena(one, "genetic", BUDGET) for name, one in objectives.items() if only in name}


if __name__ == "__main__":
    given = arguments(__doc__, TUNERS, data=False, runs=300, repeats=8, instance=21, only="")
    optuna.logging.set_verbosity(logging.ERROR)
    logging.disable(logging.WARNING)
    places = arenas(given.instance, given.only)
    header("tuner", *places, "CPU seconds a study")
    first = [[one.judge(one.searcher(start)) for start in one.starts] for one in places.values()]
    row("`Genetic()`", *(f"{values[0]:.3f}" for values in first), "")
    row("the best of the starts", *(f"{min(values):.3f}" for values in first), "")
    for name in given.parts:
        cells, seconds = [], []
        for place in places.values():
            values = []
            for seed in range(given.repeats):
                began = sum(os.times()[:4])
                winner = TUNERS[name](place, given.runs, seed)
                seconds.append(sum(os.times()[:4]) - began)
                values.append(place.judge(winner))
            cells.append(f"{fmean(values):.3f} ± {stdev(values) / given.repeats**0.5:.3f}")
        row(name, *cells, f"{fmean(seconds):.1f}")
