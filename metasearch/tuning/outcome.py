"""From the trials to the outcome: which config is exported, and the evidence for it."""

import time

from metasearch.config import Config, TunedOn
from metasearch.records.study import TUNED, Change, Cost, Outcome, Study
from metasearch.searchers import Searcher
from metasearch.support.progress import Progress
from metasearch.tuning import summary
from metasearch.tuning.runner import Runner
from metasearch.tuning.sampler import importances
from metasearch.tuning.summary import Table


def conclude(
    study: Study, finalist: Searcher | None, runs: Table, ablation: list[Change], runner: Runner
) -> Outcome:
    plan, trials = study.plan, study.trials
    tuning = {index: study.references[index] for index in study._having("tuning")}
    gain = summary.gain(runs, tuning, plan.budget)
    winner = finalist if gain and gain.value.low > 0 else None
    table = summary.with_tuned_row(runs, improved=winner is not None)
    found = [
        summary.findings(
            table,
            index,
            reference,
            plan.budget,
            summary.gain(runs, {index: reference}, plan.budget),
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
    best_trial = Config(finalist, plan.budget, tuned_on) if finalist else None
    config = Config(winner or runner.default(study), plan.budget, tuned_on)
    notes = []
    for problem, one in zip(runner.problems, found, strict=False):
        notes += problem.cautions(problem.space.locate(one.baseline.features))
    tuned = [ran for by_seed in table[TUNED].values() for ran in by_seed.values()]
    if failed := sum(ran.failed_calls for ran in tuned):
        notes.append(
            f"{failed:,} of the tuned runs' {sum(ran.calls for ran in tuned):,} calls gave no "
            "finite score."
        )
    return Outcome(
        config=config.to_dict(),
        best_trial=best_trial.to_dict() if best_trial else None,
        improved=winner is not None,
        gain=gain,
        comparison=summary.overall(
            [one for one in found if not one.held_out], list(tuning.values())
        ),
        findings=found,
        importances=importances(trials, plan),
        ablation=ablation,
        cost=Cost(
            trials=len(trials),
            raced_out=sum(trial.raced_out for trial in trials),
            runs=runner.spending.runs,
            calls=runner.spending.calls,
            seconds=time.time() - runner.spending.began,
        ),
        cut_short=runner.spending.cut_short,
        notes=list(dict.fromkeys(notes)),
    )


def is_final(study: Study, total: int) -> bool:
    outcome = study.outcome
    return (
        outcome is not None
        and not outcome.cut_short
        and outcome.cost.trials == len(study.trials) >= total
    )


def better_founded(new: Outcome, earlier: Outcome | None, progress: Progress) -> Outcome:
    """A result is never replaced by a cut-short one with fewer runs behind it."""
    if new.cut_short and earlier and _evidence(earlier) > _evidence(new):
        progress.note("A limit cut this run short, so the earlier result stands.")
        return earlier
    return new


def _evidence(outcome: Outcome) -> int:
    return sum(row.runs for row in outcome.comparison)
