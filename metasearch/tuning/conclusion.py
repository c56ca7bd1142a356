"""From the trials to the outcome: which config is exported, and the evidence for it."""

import time

from metasearch.config import Config, TunedOn
from metasearch.study import TUNED, Cost, Outcome, Study
from metasearch.tuning import sizing, summary
from metasearch.tuning.bench import Bench
from metasearch.tuning.confirmation import confirm
from metasearch.tuning.proposer import importances
from metasearch.tuning.request import Request


def conclude(request: Request, study: Study, bench: Bench) -> Outcome:
    plan, trials = study.plan, study.trials
    confirmed = confirm(bench, plan, trials, sizing.after_trials(plan.economy, len(trials)))
    tuning = {index: study.references[index] for index in bench.having("tuning")}
    gain = summary.gain(confirmed.runs, tuning, plan.budget)
    winner = confirmed.winner if gain and gain.value.low > 0 else None
    table = summary.with_tuned_row(confirmed.runs, improved=winner is not None)
    found = [
        summary.findings(
            table,
            index,
            reference,
            plan.budget,
            summary.gain(confirmed.runs, {index: reference}, plan.budget),
        )
        for index, reference in enumerate(study.references)
        if reference.role != "stand-in"
    ]
    tuned_on = TunedOn(
        study=study.name,
        problems=tuple(reference.name for reference in tuning.values()),
        objectives=tuple(dict.fromkeys(reference.objective for reference in tuning.values())),
        width=plan.width,
    )
    finalist = Config(confirmed.winner, plan.budget, tuned_on) if confirmed.winner else None
    config = Config(winner or bench.default, plan.budget, tuned_on)
    notes = []
    for problem, one in zip(bench.problems, found, strict=False):
        notes += problem.notes + problem.objective._cautions(
            problem.space.locate(one.baseline.features)
        )
    runs = [ran for by_seed in table[TUNED].values() for ran in by_seed.values()]
    if failed := sum(ran.failed_calls for ran in runs):
        notes.append(
            f"{failed:,} of the tuned runs' {sum(ran.calls for ran in runs):,} calls gave no "
            "finite score."
        )
    return Outcome(
        config=config.to_dict(),
        best_trial=finalist.to_dict() if finalist else None,
        improved=winner is not None,
        gain=gain,
        comparison=summary.overall(
            [one for one in found if not one.held_out], list(tuning.values())
        ),
        findings=found,
        importances=importances(trials, plan),
        ablation=confirmed.ablation,
        estimate=request.assess(config, found[0].baseline) if request.assess else None,
        cost=Cost(
            trials=len(trials),
            raced_out=sum(trial.raced_out for trial in trials),
            runs=bench.allowance.runs,
            calls=bench.allowance.calls,
            seconds=time.time() - bench.allowance.began,
        ),
        cut_short=bench.allowance.cut_short,
        notes=list(dict.fromkeys(notes)),
    )
