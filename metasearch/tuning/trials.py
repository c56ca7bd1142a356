"""Running the trials: which searcher goes next, and which results each trial sees.

Trials are recorded in order, and each knows a set number of those before it. So neither the number
of workers nor an interruption changes what any trial does.
"""

from collections.abc import Iterator
from datetime import UTC, datetime

from metasearch.records.study import Study, Trial
from metasearch.searchers import Searcher
from metasearch.tuning.race import RacesInFlight, race
from metasearch.tuning.runner import Runner
from metasearch.tuning.sampler import Sampler
from metasearch.tuning.spaces import searcher_of

#: The trials end once the study has spent this share of its limits on time and calls.
_LIMIT_SHARE = 0.5
#: Up to this many trials may start before any result is known.
_FIRST_WAVE = 8


def run_trials(
    study: Study, total: int, in_flight: int, runner: Runner
) -> Iterator[tuple[Trial, datetime]]:
    """Yield each further trial and when it began, up to `total` or as far as the limits allow."""
    plan, trials, spending = study.plan, list(study.trials), runner.spending
    samplers = {space.searcher: Sampler(space, plan.seed) for space in plan.spaces}
    for earlier in trials:
        samplers[earlier.searcher].tried.append(searcher_of(earlier.searcher, earlier.parameters))
    spending.calls = plan.baseline_calls + sum(trial.calls for trial in trials)
    spending.runs = sum(len(trial.case_values) for trial in trials)
    races = RacesInFlight(runner.workers, spending.deadline(_LIMIT_SHARE))
    learnt, started = 0, len(trials)
    began: dict[int, datetime] = {}
    runner.progress.begin("Trials", total, len(trials))
    while True:
        while started < total and (known := trials_known_to(started, in_flight)) <= len(trials):
            at_worst = (started - len(trials) + 1) * plan.cases * plan.budget
            if races.timed_out or spending.calls_left(_LIMIT_SHARE) < at_worst:
                break
            for earlier in trials[learnt:known]:
                samplers[earlier.searcher].learn(earlier)
            learnt = known
            if (proposal := _next_in_turn(list(samplers.values()))) is None:
                total = started
                break
            searcher, label = proposal
            rivals = [trial for trial in samplers[searcher.name].learnt if not trial.error]
            best = min(rivals, key=lambda trial: (trial.raced_out, trial.value), default=None)
            began[started] = datetime.now(UTC)
            races.start(started, race(study, runner, started, searcher, label, best))
            started += 1
        trial = races.finish(len(trials))
        if trial is None:
            break
        trials.append(trial)
        spending.calls += trial.calls
        spending.runs += len(trial.case_values)
        yield trial, began.pop(trial.number)
        runner.progress.advance()
    spending.cut_short |= len(trials) < total


def trials_known_to(number: int, in_flight: int) -> int:
    """Return how many trials must finish before this one starts.

    However large the cluster, TPE gets results to use.
    """
    return max(0, number + 1 - min(in_flight, max(_FIRST_WAVE, number // 2 + 1)))


def _next_in_turn(samplers: list[Sampler]) -> tuple[Searcher, str | None] | None:
    """Return the proposal of the searcher whose turn it is, or None if none has settings left.

    Searchers share the trials in proportion to their numbers of settings.
    """
    in_turn = sorted(
        samplers, key=lambda sampler: len(sampler.tried) / (len(sampler.space.spans) + 2)
    )
    return next(filter(None, (sampler.propose() for sampler in in_turn)), None)
