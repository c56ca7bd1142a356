"""A study from start to end: plan, baseline, trials, confirmation. Each step can be resumed."""

import hashlib
import json
import math
import re
import time
from collections.abc import Sequence
from contextlib import ExitStack
from statistics import fmean, median_low

from metasearch.config import Config, TunedOn
from metasearch.engine.errors import MetasearchError
from metasearch.engine.wording import spell_seconds
from metasearch.engine.workers import open_workers
from metasearch.report.dashboard import publish
from metasearch.study import Cost, Outcome, Plan, Study, Trial
from metasearch.tuning import references, sizing, summary
from metasearch.tuning.bench import Allowance, Bench
from metasearch.tuning.confirmation import confirm
from metasearch.tuning.database import opened
from metasearch.tuning.location import Location
from metasearch.tuning.proposer import importances
from metasearch.tuning.racing import run_trials
from metasearch.tuning.references import Probe
from metasearch.tuning.request import DEFAULT_SEARCHERS, Request
from metasearch.tuning.storage import StoredStudy

_IN_FLIGHT = 4
#: Trials are recorded in order, so a cluster needs spare ones while the oldest runs its course.
_IN_FLIGHT_PER_SLOT = 2
_SECONDS_BETWEEN_PUBLISHING = 10


def conduct(request: Request) -> Study:
    allowance = Allowance(request.timeout or math.inf, request.max_calls or math.inf)
    problems = [entry.problem for entry in request.entries]
    with opened(Location.parse(request.storage), create=True) as database, ExitStack() as running:
        probes = [references.probe(problem) for problem in problems]
        allowance.calls += sum(len(probe.scores) for probe in probes)
        identity = _identity(request, probes)
        stored = StoredStudy(database, request.study or _default_name(request, identity))
        database.lock(stored.name)
        study = stored.load()
        if study:
            _check_resumable(study, request, identity)
            total = request.trials or max(study.plan.trials, len(study.trials))
            request.progress.note(
                f"Resuming the study {study.name}: {len(study.trials)} of {total} trials done."
            )
            if _is_complete(study, total):
                _publish(stored, study)
                return study
            for problem, scores in zip(problems, stored.tables(), strict=True):
                problem.table = (
                    dict(zip(problem.space.masks(), scores, strict=True)) if scores else None
                )

        workers = running.enter_context(open_workers(problems, request.jobs, request.scheduler))
        plan = study.plan if study else _plan(request, identity, probes, workers.slots)
        bench = Bench(
            problems, workers, allowance, request.progress, plan.budget, plan.width, plan.seed
        )
        if study is None:
            total = plan.trials
            _announce(request, stored.name, plan, probes, workers.slots)
            study = _begin(request, stored, plan, bench, probes)
            if any(problem.table for problem in problems):  # The workers need the tables.
                running.close()
                bench.workers = running.enter_context(
                    open_workers(problems, request.jobs, request.scheduler)
                )
        bench.references = study.references
        trials = _run_trials(request, stored, study, bench, total)
        study = study.model_copy(update={"trials": trials})
        outcome = _conclude(request, study, bench)
        stored.conclude(outcome)
        study = study.model_copy(update={"outcome": outcome})
        _publish(stored, study)
        return study


def _identity(request: Request, probes: Sequence[Probe]) -> str:
    """A function's data cannot be hashed, so its scores of a few subsets stand for them."""
    described = [
        [entry.role, entry.problem.identity()]
        + (
            [f"{score:.9g}" for score in probe.scores.values()]
            if entry.problem.objective._opaque
            else []
        )
        for entry, probe in zip(request.entries, probes, strict=True)
    ]
    return hashlib.sha256(json.dumps(described).encode()).hexdigest()[:32]


def _default_name(request: Request, identity: str) -> str:
    """The same command finds its study again, and a changed one starts another."""
    settings = json.dumps([identity, request.budget, request.searchers, request.seed], default=int)
    stem = re.sub(r"[^\w]+", "-", request.entries[0].name).strip("-")[:40]
    return f"{stem or 'study'}-{hashlib.sha256(settings.encode()).hexdigest()[:6]}"


def _check_resumable(study: Study, request: Request, identity: str) -> None:
    plan = study.plan
    settings = {
        "a budget of": (plan.budget, request.budget),
        "the searchers": (plan.searchers, request.searchers),
        "the seed": (plan.seed, request.seed),
    }
    differences = [
        f"{what} {old}, not {new}"
        for what, (old, new) in settings.items()
        if new not in (None, old)
    ]
    if identity != plan.identity:
        differences.insert(0, "other data, another objective or other constraints")
    if differences:
        raise MetasearchError(
            f"The study {study.name!r} was started with {differences[0]}, so it cannot be resumed. "
            "Choose another name with --study."
        )


def _is_complete(study: Study, total: int) -> bool:
    outcome = study.outcome
    return (
        outcome is not None
        and not outcome.cut_short
        and outcome.cost.trials == len(study.trials) >= total
    )


def _plan(request: Request, identity: str, probes: Sequence[Probe], slots: int) -> Plan:
    spaces = [entry.problem.space for entry in request.entries if entry.role == "tuning"]
    width = median_low(space.n_bits for space in spaces)
    open_ended = request.budget is None or request.trials is None
    seconds = request.timeout or (sizing.TARGET_SECONDS if open_ended else math.inf)
    affordable = min(
        seconds * slots / _seconds_per_call(request, probes), request.max_calls or math.inf
    )
    most = max(space.n_subsets for space in spaces)
    budget, trials, economy = sizing.choose(width, most, request.budget, request.trials, affordable)
    cases = max(sizing.TIERS[economy].cases, len(spaces) * (1 if economy else 2))
    on_cluster = request.scheduler is not None
    return Plan(
        identity=identity,
        searchers=list(request.searchers or DEFAULT_SEARCHERS),
        seed=request.seed,
        budget=budget,
        width=width,
        trials=trials,
        cases=math.ceil(cases / len(spaces)) * len(spaces),
        economy=economy,
        in_flight=request.in_flight or max(_IN_FLIGHT, _IN_FLIGHT_PER_SLOT * slots * on_cluster),
    )


def _seconds_per_call(request: Request, probes: Sequence[Probe]) -> float:
    """About half of a study's calls are in its trials, which a stand-in takes over."""
    pairs = list(zip(request.entries, probes, strict=True))
    real = fmean(probe.seconds_per_call for entry, probe in pairs if entry.role != "stand-in")
    stand_ins = [probe.seconds_per_call for entry, probe in pairs if entry.role == "stand-in"]
    return (real + fmean(stand_ins)) / 2 if stand_ins else real


def _announce(request: Request, name: str, plan: Plan, probes: Sequence[Probe], slots: int) -> None:
    runs = sizing.after_trials(plan.economy, plan.trials).expected_runs(plan.trials, plan.cases)
    subsets = sum(entry.problem.space.n_subsets for entry in request.entries)
    calls = min(runs * plan.budget, request.max_calls or math.inf)
    per_call = _seconds_per_call(request, probes)
    seconds = min(min(calls, subsets) * per_call / slots, request.timeout or math.inf)
    request.progress.note(
        f"Study {name}: {plan.trials} trials at a budget of {plan.budget:,} calls (--trials, "
        "--budget). "
        f"A call takes about {spell_seconds(per_call)}, so expect about {calls:,.0f} calls and "
        "about "
        f"{spell_seconds(max(seconds, 1))} on {slots} worker{'s' * (slots > 1)}, plus start-up."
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

    def record(trial: Trial) -> None:
        nonlocal published
        stored.add(trial, study.plan)
        if time.monotonic() - published > _SECONDS_BETWEEN_PUBLISHING:
            _publish(stored, study.model_copy(update={"trials": trials, "outcome": None}))
            published = time.monotonic()

    run_trials(bench, study.plan, trials, total, request.in_flight or study.plan.in_flight, record)
    return trials


def _publish(stored: StoredStudy, study: Study) -> None:
    database = stored.database
    database.attempt(lambda: publish(stored.optuna_study(), study, database.location.shown))


def _conclude(request: Request, study: Study, bench: Bench) -> Outcome:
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
    first, best = bench.problems[0], found[0].baseline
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
        estimate=request.assess(config, best) if request.assess else None,
        cost=Cost(
            trials=len(trials),
            raced_out=sum(trial.raced_out for trial in trials),
            runs=bench.allowance.runs,
            calls=bench.allowance.calls,
            seconds=time.time() - bench.allowance.began,
        ),
        cut_short=bench.allowance.cut_short,
        notes=first.notes + first.objective._cautions(first.space.locate(best.features)),
    )
