"""What a study is called, how large it will be, and whether a stored one is the same."""

import hashlib
import json
import math
import re
from collections.abc import Sequence
from statistics import fmean, median_low

from metasearch.engine.capabilities import BlackBox
from metasearch.records.study import Plan, Study
from metasearch.searchers import SEARCHERS
from metasearch.storage.database import Database
from metasearch.storage.studies import StoredStudy
from metasearch.support.errors import MetasearchError
from metasearch.support.spelling import spell_seconds
from metasearch.tuning import sizing
from metasearch.tuning.baseline import Probe
from metasearch.tuning.request import DEFAULT_SEARCHERS, Request

_IN_FLIGHT = 4
#: Trials are recorded in order, so a cluster needs spare ones while the oldest runs its course.
_IN_FLIGHT_PER_SLOT = 2


def find_study(
    database: Database, request: Request, probes: Sequence[Probe]
) -> tuple[StoredStudy, Study | None]:
    """Lock the study's name, and load what can be resumed under it."""
    identity = _identify(request, probes)
    stored = StoredStudy(database, request.study or _default_name(request, identity))
    database.lock(stored.name)
    if (study := stored.load()) is None:
        return stored, None
    _check_resumable(study, request, identity)
    if study.outcome and not study.trials:
        stored.delete()  # A limit ended it before any trial; its sizes and baseline would bind.
        return stored, None
    request.progress.note(
        f"Resuming the study {study.name}: {len(study.trials)} of {total_trials(request, study)} "
        f"trials done, at a budget of {study.plan.budget:,} calls."
    )
    return stored, study


def total_trials(request: Request, study: Study) -> int:
    return request.trials or max(study.plan.trials, len(study.trials))


def _identify(request: Request, probes: Sequence[Probe]) -> str:
    """A function's data cannot be hashed, so its scores of a few subsets stand for them."""
    described = [
        [entry.role, entry.problem.identity()]
        + (
            [f"{score:.9g}" for score in probe.scores.values()]
            if isinstance(entry.problem.objective, BlackBox)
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


def make_plan(request: Request, name: str, probes: Sequence[Probe], slots: int) -> Plan:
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
    plan = Plan(
        identity=_identify(request, probes),
        searchers=list(request.searchers or DEFAULT_SEARCHERS),
        seed=request.seed,
        budget=budget,
        width=width,
        trials=trials,
        cases=math.ceil(cases / len(spaces)) * len(spaces),
        economy=economy,
        in_flight=request.in_flight or max(_IN_FLIGHT, _IN_FLIGHT_PER_SLOT * slots * on_cluster),
    )
    _announce(request, name, plan, probes, slots)
    return plan


def _seconds_per_call(request: Request, probes: Sequence[Probe]) -> float:
    """About half of a study's calls are in its trials, which a stand-in takes over."""
    pairs = list(zip(request.entries, probes, strict=True))
    real = fmean(probe.seconds_per_call for entry, probe in pairs if entry.role != "stand-in")
    stand_ins = [probe.seconds_per_call for entry, probe in pairs if entry.role == "stand-in"]
    width = max(entry.problem.space.n_bits for entry in request.entries)
    own = fmean(
        SEARCHERS[name]._own_seconds(width) for name in request.searchers or DEFAULT_SEARCHERS
    )
    return own / 2 + ((real + fmean(stand_ins)) / 2 if stand_ins else real)


def _announce(request: Request, name: str, plan: Plan, probes: Sequence[Probe], slots: int) -> None:
    runs = sizing.after_trials(plan.economy, plan.trials).expected_runs(plan.trials, plan.cases)
    subsets = sum(entry.problem.space.n_subsets for entry in request.entries)
    calls = min(runs * plan.budget, request.max_calls or math.inf)
    per_call = _seconds_per_call(request, probes)
    seconds = min(min(calls, subsets) * per_call / slots, request.timeout or math.inf)
    request.progress.note(
        f"Study {name}: {plan.trials} trials at a budget of {plan.budget:,} calls (--trials, "
        f"--budget). A call takes about {spell_seconds(per_call)}, so expect some {calls:,.0f} "
        f"calls and {spell_seconds(max(seconds, 1))} on {slots} worker{'s' * (slots > 1)}, plus "
        "start-up."
    )
