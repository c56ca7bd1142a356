"""From the trials to the outcome: which config is exported, and the evidence for it."""

import time
from collections.abc import Mapping, Sequence

from metasearch.config import Config, TunedOn
from metasearch.records.study import (
    DEFAULT,
    TUNED,
    Change,
    Cost,
    Gain,
    Outcome,
    Study,
    Winner,
    tuned_row,
)
from metasearch.searchers import Searcher
from metasearch.support.progress import Progress
from metasearch.tuning import summary
from metasearch.tuning.runner import Runner
from metasearch.tuning.spaces import searcher_of
from metasearch.tuning.summary import Table


def conclude(
    study: Study, winners: Sequence[Searcher], runs: Table, ablation: list[Change], runner: Runner
) -> Outcome:
    plan, trials = study.plan, study.trials
    tuning = {index: study.references[index] for index in study._having("tuning")}
    table = {TUNED: runs[tuned_row(winners[0].name)], **runs}
    gain = summary.gain(table, TUNED, DEFAULT, tuning, plan.budget)
    found = [
        summary.findings(
            table,
            index,
            reference,
            plan.budget,
            summary.gain(table, TUNED, DEFAULT, {index: reference}, plan.budget),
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
    comparison = summary.overall([one for one in found if not one.held_out], list(tuning.values()))
    medians = {row.name: row.median for row in comparison}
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
        config=Config(winners[0], plan.budget, tuned_on).to_dict(),
        winners=[
            _winner(
                study,
                one,
                medians,
                summary.gain(table, tuned_row(one.name), one.name, tuning, plan.budget),
            )
            for one in winners
        ],
        improved=gain is not None and gain.value.low > 0,
        gain=gain,
        comparison=comparison,
        findings=found,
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


def _winner(
    study: Study, searcher: Searcher, medians: Mapping[str, float | None], gain: Gain | None
) -> Winner:
    same = (t.number for t in study.trials if searcher_of(t.searcher, t.parameters) == searcher)
    return Winner(
        searcher=searcher.name,
        parameters=searcher.model_dump(mode="json"),
        trial=next(same, None),
        median=medians[tuned_row(searcher.name)],
        untuned_median=medians[searcher.name],
        gain=gain,
    )


def is_final(study: Study, total: int) -> bool:
    return study._settled and not study._finished().cut_short and len(study.trials) >= total


def better_founded(new: Outcome, earlier: Outcome | None, progress: Progress) -> Outcome:
    """A result is never replaced by a cut-short one with fewer runs behind it."""
    if new.cut_short and earlier and _evidence(earlier) > _evidence(new):
        progress.note("A limit cut this run short, so the earlier result stands.")
        return earlier
    return new


def _evidence(outcome: Outcome) -> int:
    return sum(row.runs for row in outcome.comparison)
