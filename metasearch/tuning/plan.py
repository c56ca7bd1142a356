"""What a study is called, how large it will be, and whether a stored one is the same."""

import hashlib
import json
import math
import re
from collections.abc import Sequence
from statistics import fmean

from metasearch.config import default_searcher
from metasearch.engine.capabilities import BlackBox
from metasearch.records.settings import SettingSpace
from metasearch.records.study import Plan, Study
from metasearch.searchers import kind_named
from metasearch.searchers.base import seconds_per_call, tunable_settings
from metasearch.storage.database import Database
from metasearch.storage.studies import StoredStudy, current_name, refuse_a_former_name
from metasearch.support.errors import MetasearchError
from metasearch.support.formatting import counted, spell_seconds
from metasearch.tuning import sizing
from metasearch.tuning.baseline import Probe
from metasearch.tuning.request import Request
from metasearch.tuning.steering import DEFAULT_SEARCHERS, steered_spaces

_IN_FLIGHT = 4
#: Trials are recorded in order, so a cluster needs spare ones while the oldest runs its course.
_IN_FLIGHT_PER_SLOT = 2


def find_study(
    database: Database, request: Request, probes: Sequence[Probe]
) -> tuple[StoredStudy, Study | None]:
    """Lock the study's name. Return its place in the storage, and the study if it can resume."""
    identity = _identify(request, probes)
    if name := request.study:
        refuse_a_former_name(database, name)
    else:
        name = _default_name(request, identity)
    stored = StoredStudy(database, current_name(database, name) or name)
    database.lock(stored.name)
    if (study := stored.load()) is None:
        return stored, None
    _check_resumable(study, request, identity)
    if study.outcome and not study.trials:
        stored.delete()  # A limit ended it before any trial; its sizes and baseline would bind.
        return stored, None
    total = max(total_trials(request, study), len(study.trials))
    request.progress.note(
        f"Resuming the study {study.name}: {len(study.trials)} of "
        f"{counted(total, 'trial')} done, at a budget of "
        f"{counted(study.plan.budget, 'call')}."
    )
    return stored, study


def total_trials(request: Request, study: Study) -> int:
    """Return the number of trials that the study should end with."""
    wanted = request.trials or max(study.plan.trials, len(study.trials))
    return _cap_trials(wanted, study.plan.spaces)


def allows_any_searcher(request: Request, plan: Plan) -> bool:
    """Whether no searchers are named now, and the study tunes the usual ones."""
    return request.searchers is None and plan.searchers == sorted(DEFAULT_SEARCHERS)


def _cap_trials(trials: int, spaces: Sequence[SettingSpace]) -> int:
    """Limit the trials to the number of different settings, as no trial repeats another."""
    return int(min(trials, sum(space.size for space in spaces) or trials))


def revised_plan(plan: Plan, request: Request) -> Plan:
    """Return the stored plan with the tables' current paths.

    A study of format 1 also gets spaces, in which it goes on tuning warm starts as it began.
    """
    spaces = plan.spaces
    if not spaces:
        warm = any("warm_start" in tunable_settings(kind_named(name)) for name in plan.searchers)
        spaces = steered_spaces(plan.searchers, {}, {}, warm, plan.width, request.can_rank)
    return plan.model_copy(update={"spaces": spaces, "usage": request.usage})


def _identify(request: Request, probes: Sequence[Probe]) -> str:
    """Return a digest of the study's problems, their roles and any given optima."""
    described = []
    for entry, probe in zip(request.entries, probes, strict=True):
        parts: list[object] = [entry.role, entry.problem.identity()]
        if entry.optimum is not None:
            parts.append(float(entry.optimum))
        if isinstance(entry.problem.objective, BlackBox):
            # A function's data cannot be hashed, so its scores of a few subsets stand for them.
            parts += [f"{score:.9g}" for score in probe.scores.values()]
        described.append(parts)
    return hashlib.sha256(json.dumps(described).encode()).hexdigest()[:32]


def _default_name(request: Request, identity: str) -> str:
    """Name a study after its first problem and a digest of what was asked.

    The same command finds its study again, and a changed one starts another.
    """
    chosen = [identity, request.budget, _named_searchers(request), request.seed]
    if steering := _spell_steering(request.spaces):
        chosen.append(steering)
    settings = json.dumps(chosen, default=int)
    stem = re.sub(r"[^\w]+", "-", request.entries[0].name).strip("-")[:40]
    return f"{stem or 'study'}-{hashlib.sha256(settings.encode()).hexdigest()[:6]}"


def _named_searchers(request: Request) -> list[str] | None:
    return None if request.searchers is None else request.names


def _spell_steering(spaces: Sequence[SettingSpace]) -> str:
    return " ".join(f"{name}={how}" for space in spaces for name, how in space.steering().items())


def _check_resumable(study: Study, request: Request, identity: str) -> None:
    """Raise if the request's problems, budget, searchers, settings or seed are not the study's."""
    plan = revised_plan(study.plan, request) if identity == study.plan.identity else study.plan
    settings = {
        "a budget of": (plan.budget, request.budget),
        "the searchers": (plan.searchers, _named_searchers(request)),
        "the settings": (
            _spell_steering(plan.spaces) or "all free",
            _spell_steering(request.spaces) or None,
        ),
        "the seed": (plan.seed, request.seed),
    }
    differences = [
        f"{what} {old}, not {new}"
        for what, (old, new) in settings.items()
        if new not in (None, old)
    ]
    if identity != plan.identity:
        differences.insert(0, "other data, another objective or optimum, or other constraints")
    if differences:
        raise MetasearchError(
            f"The study {study.name!r} was started with {differences[0]}, so it cannot be resumed. "
            "Choose another name with --study."
        )


def make_plan(request: Request, name: str, probes: Sequence[Probe], slots: int) -> Plan:
    """Size a new study for `slots` workers, and tell the user what it will cost."""
    spaces = [entry.problem.space for entry in request.entries if entry.role == "tuning"]
    width, n_searchers = request.width, len(request.spaces)
    affordable = _affordable_calls(request, probes, slots)
    most_subsets = max(space.n_subsets for space in spaces)
    budget, trials, economy = sizing.choose_study_size(
        width, most_subsets, n_searchers, request.budget, request.trials, affordable
    )
    n_problems = sum(entry.role == "stand-in" for entry in request.entries) or len(spaces)
    cases = max(sizing.TIERS[economy].cases, n_problems * (1 if economy else 2))
    in_flight = _IN_FLIGHT
    if request.scheduler is not None:
        in_flight = max(_IN_FLIGHT, _IN_FLIGHT_PER_SLOT * slots)
    plan = Plan(
        identity=_identify(request, probes),
        searchers=request.names,
        spaces=request.spaces,
        usage=request.usage,
        seed=request.seed,
        budget=budget,
        width=width,
        trials=_cap_trials(trials, request.spaces),
        cases=math.ceil(cases / n_problems) * n_problems,
        economy=economy,
        in_flight=request.in_flight or in_flight,
    )
    _announce(request, name, plan, probes, slots)
    return plan


def _affordable_calls(request: Request, probes: Sequence[Probe], slots: int) -> float:
    """Estimate how many calls fit into the study's limits, or into its target time."""
    open_ended = request.budget is None or request.trials is None
    seconds = request.timeout or (sizing.TARGET_SECONDS if open_ended else math.inf)
    overhead = (request.trials or sizing.TIERS[0].trials) * sizing.SECONDS_PER_TRIAL
    seconds = max(seconds - overhead, seconds / 2)
    return min(seconds * slots / _seconds_per_call(request, probes), request.max_calls or math.inf)


def _seconds_per_call(request: Request, probes: Sequence[Probe]) -> float:
    """Estimate the mean time of a call over the whole study, with the searchers' own work.

    About half of a study's calls are in its trials, which a stand-in takes over.
    """
    pairs = list(zip(request.entries, probes, strict=True))
    real = fmean(probe.seconds_per_call for entry, probe in pairs if entry.role != "stand-in")
    stand_ins = [probe.seconds_per_call for entry, probe in pairs if entry.role == "stand-in"]
    width = max(entry.problem.space.n_bits for entry in request.entries)
    searcher_seconds = fmean(seconds_per_call(kind_named(name), width) for name in request.names)
    return searcher_seconds / 2 + ((real + fmean(stand_ins)) / 2 if stand_ins else real)


def _announce(request: Request, name: str, plan: Plan, probes: Sequence[Probe], slots: int) -> None:
    """Tell the user the study's size, and the calls and time to expect."""
    sizes = sizing.sizes_after_trials(plan.economy, plan.trials)
    runs = sizes.expected_runs(plan.trials, plan.cases, len(plan.spaces))
    subsets = sum(entry.problem.space.n_subsets for entry in request.entries)
    calls = min(runs * plan.budget, request.max_calls or math.inf)
    per_call = _seconds_per_call(request, probes)
    scoring = min(calls, subsets) * per_call + runs * sizing.SECONDS_PER_RUN
    default = default_searcher([entry.problem for entry in request.entries], plan.budget)
    scoring += (
        seconds_per_call(type(default), plan.width)
        * plan.budget
        * (sizes.report_seeds + sizes.rematch_seeds)
    )
    seconds = scoring / slots + plan.trials * sizing.SECONDS_PER_TRIAL
    seconds = min(seconds, request.timeout or math.inf)
    request.progress.note(
        f"Study {name}: {counted(plan.trials, 'trial')} at a budget of "
        f"{counted(plan.budget, 'call')} (--trials, --budget). A call takes about "
        f"{spell_seconds(per_call)}, so expect some {calls:,.0f} calls and "
        f"{spell_seconds(max(seconds, 1))} on {counted(slots, 'worker')}, plus start-up."
    )
