"""A study from start to end: plan, baseline, trials, confirmation. Each step can be resumed."""

import math
import time
from collections.abc import Sequence
from contextlib import ExitStack
from datetime import datetime

from metasearch.engine.workers import open_workers
from metasearch.report.dashboard import publish
from metasearch.study import Outcome, Plan, Study, Trial
from metasearch.tuning import planning, references, sizing
from metasearch.tuning.bench import Allowance, Bench
from metasearch.tuning.conclusion import conclude
from metasearch.tuning.database import opened
from metasearch.tuning.location import Location
from metasearch.tuning.racing import run_trials
from metasearch.tuning.references import Probe
from metasearch.tuning.request import Request
from metasearch.tuning.storage import StoredStudy

_SECONDS_BETWEEN_PUBLISHING = 10


def conduct(request: Request) -> Study:
    allowance = Allowance(request.timeout or math.inf, request.max_calls or math.inf)
    problems = [entry.problem for entry in request.entries]
    with opened(Location.parse(request.storage), create=True) as database, ExitStack() as running:
        probes = [references.probe(problem) for problem in problems]
        allowance.calls += sum(len(probe.scores) for probe in probes)
        identity = planning.identify(request, probes)
        stored = StoredStudy(database, request.study or planning.default_name(request, identity))
        database.lock(stored.name)
        study = stored.load()
        if study:
            planning.check_resumable(study, request, identity)
        if study and study.outcome and not study.trials:
            stored.delete()  # A limit ended it before any trial; its sizes and baseline would bind.
            study = None
        if study:
            total = request.trials or max(study.plan.trials, len(study.trials))
            request.progress.note(
                f"Resuming the study {study.name}: {len(study.trials)} of {total} trials done, "
                f"at a budget of {study.plan.budget:,} calls."
            )
            if _is_complete(study, total):
                return _finish(stored, study, _reassessed(request, study))
            for problem, scores in zip(problems, stored.tables(), strict=True):
                problem.table = (
                    dict(zip(problem.space.masks(), scores, strict=True)) if scores else None
                )

        workers = running.enter_context(open_workers(problems, request.jobs, request.scheduler))
        plan = study.plan if study else planning.make_plan(request, identity, probes, workers.slots)
        bench = Bench(
            problems, workers, allowance, request.progress, plan.budget, plan.width, plan.seed
        )
        if study is None:
            total = plan.trials
            planning.announce(request, stored.name, plan, probes, workers.slots)
            study = _begin(request, stored, plan, bench, probes)
            if any(problem.table for problem in problems):  # The workers need the tables.
                running.close()
                bench.workers = running.enter_context(
                    open_workers(problems, request.jobs, request.scheduler)
                )
        bench.references = study.references
        trials = _run_trials(request, stored, study, bench, total)
        study = study.model_copy(update={"trials": trials})
        outcome = conclude(request, study, bench)
        if outcome.cut_short and study.outcome and _evidence(study.outcome) > _evidence(outcome):
            request.progress.note("A limit cut this run short, so the earlier result stands.")
            outcome = study.outcome
        return _finish(stored, study, outcome)


def _evidence(outcome: Outcome) -> int:
    return sum(row.runs for row in outcome.comparison)


def _reassessed(request: Request, study: Study) -> Outcome:
    """A finished study can still be asked for a held-out estimate."""
    estimate = request.assess(study.config, study.baseline) if request.assess else None
    return study._finished().model_copy(update={"estimate": estimate} if estimate else {})


def _finish(stored: StoredStudy, study: Study, outcome: Outcome) -> Study:
    if outcome != study.outcome:
        stored.conclude(outcome)
    study = study.model_copy(update={"outcome": outcome})
    _publish(stored, study)
    return study


def _is_complete(study: Study, total: int) -> bool:
    outcome = study.outcome
    return (
        outcome is not None
        and not outcome.cut_short
        and outcome.cost.trials == len(study.trials) >= total
    )


def _begin(
    request: Request, stored: StoredStudy, plan: Plan, bench: Bench, probes: Sequence[Probe]
) -> Study:
    sizes = sizing.TIERS[plan.economy]
    measured = [
        references.measure(bench, index, entry.name, entry.role, probes[index], sizes, request.jobs)
        for index, entry in enumerate(request.entries)
    ]
    # A cheap objective's table is not worth its room in the storage.
    tables = [
        list(p.table.values()) if p.table and not p.objective._cheap else None
        for p in bench.problems
    ]
    plan = plan.model_copy(update={"baseline_calls": bench.allowance.calls})
    stored.create(plan, measured, tables)
    return Study(name=stored.name, plan=plan, references=measured, trials=[], outcome=None)


def _run_trials(
    request: Request, stored: StoredStudy, study: Study, bench: Bench, total: int
) -> list[Trial]:
    trials = list(study.trials)
    bench.allowance.calls = study.plan.baseline_calls + sum(trial.calls for trial in trials)
    bench.allowance.runs = sum(len(trial.case_values) for trial in trials)
    published = time.monotonic()

    def record(trial: Trial, began: datetime) -> None:
        nonlocal published
        stored.add(trial, study.plan, began)
        if time.monotonic() - published > _SECONDS_BETWEEN_PUBLISHING:
            _publish(stored, study.model_copy(update={"trials": trials, "outcome": None}))
            published = time.monotonic()

    run_trials(bench, study.plan, trials, total, request.in_flight or study.plan.in_flight, record)
    return trials


def _publish(stored: StoredStudy, study: Study) -> None:
    database = stored.database
    database.attempt(lambda: publish(stored.optuna_study(), study, database.location.shown))
