"""The trials: whose turn it is, and what each may know.

Trials are recorded in order, and each knows a set number of those before it. So neither the number
of workers nor an interruption changes what any trial does.
"""

from collections.abc import Iterator
from datetime import UTC, datetime

from metasearch.records.study import Study, Trial
from metasearch.searchers import Searcher
from metasearch.tuning.race import Heats, race
from metasearch.tuning.runner import Runner
from metasearch.tuning.sampler import Sampler
from metasearch.tuning.spaces import searcher_of

#: The share of the limits that is spent when the trials end.
_SHARE = 0.5
_FIRST_WAVE = 8


def run_trials(
    study: Study, total: int, in_flight: int, runner: Runner
) -> Iterator[tuple[Trial, datetime]]:
    """Each further trial and when it began, up to `total` or as far as the limits allow."""
    plan, trials, spending = study.plan, list(study.trials), runner.spending
    samplers = {space.searcher: Sampler(space, plan.seed) for space in plan.spaces}
    for earlier in trials:
        samplers[earlier.searcher].tried.append(searcher_of(earlier.searcher, earlier.parameters))
    spending.calls = plan.baseline_calls + sum(trial.calls for trial in trials)
    spending.runs = sum(len(trial.case_values) for trial in trials)
    heats = Heats(runner.workers, spending.deadline(_SHARE))
    learnt, started = 0, len(trials)
    began: dict[int, datetime] = {}
    runner.progress.begin("Trials", total, len(trials))
    while True:
        while started < total and (known := known_to(started, in_flight)) <= len(trials):
            at_worst = (started - len(trials) + 1) * plan.cases * plan.budget
            if heats.timed_out or spending.calls_left(_SHARE) < at_worst:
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
            heats.start(started, race(study, runner, started, searcher, label, best))
            started += 1
        trial = heats.finish(len(trials))
        if trial is None:
            break
        trials.append(trial)
        spending.calls += trial.calls
        spending.runs += len(trial.case_values)
        yield trial, began.pop(trial.number)
        runner.progress.advance()
    spending.cut_short |= len(trials) < total


def known_to(number: int, in_flight: int) -> int:
    """How many trials this one waits for. However large the cluster, TPE gets results to use."""
    return max(0, number + 1 - min(in_flight, max(_FIRST_WAVE, number // 2 + 1)))


def _next_in_turn(samplers: list[Sampler]) -> tuple[Searcher, str | None] | None:
    """Searchers share the trials in proportion to their numbers of settings."""
    in_turn = sorted(samplers, key=lambda one: len(one.tried) / (len(one.space.spans) + 2))
    return next(filter(None, (sampler.propose() for sampler in in_turn)), None)
