"""The trials. Each runs on the same cases, and stops once it is clearly behind the best.

Trial `n` knows exactly the trials up to `n - in_flight`, and trials are recorded in order. So
neither the number of workers nor an interruption changes what any trial does.
"""

import math
from collections.abc import Generator, Iterator
from datetime import datetime
from statistics import fmean, stdev

from metasearch.records.study import Study, Trial
from metasearch.searchers import Searcher
from metasearch.tuning.cases import Case, CaseResult, case_value, curve_of, run_case
from metasearch.tuning.runner import Runner
from metasearch.tuning.sampler import Sampler

#: The share of the limits that is spent when the trials end.
SHARE = 0.6
FIRST_ROUND = 2
#: A trial is raced out when it trails the best by this many standard errors.
DOUBT = 0.0

_Race = Generator[list[Case], dict[Case, CaseResult], Trial]


def run_trials(
    study: Study, total: int, in_flight: int, runner: Runner
) -> Iterator[tuple[Trial, datetime]]:
    """Each further trial and when it began, up to `total` or as far as the limits allow."""
    plan, trials = study.plan, list(study.trials)
    sampler, spending = Sampler(plan, runner.default(study)), runner.spending
    spending.calls = plan.baseline_calls + sum(trial.calls for trial in trials)
    spending.runs = sum(len(trial.case_values) for trial in trials)
    heats = _Heats(runner)
    learnt, started = 0, len(trials)
    best: Trial | None = None
    began: dict[int, datetime] = {}
    runner.progress.begin("Trials", total, len(trials))
    while True:
        while started < min(total, len(trials) + in_flight) and not heats.timed_out:
            at_worst = (started - len(trials) + 1) * plan.cases * plan.budget
            if spending.calls_left(SHARE) < at_worst:
                break
            for known in trials[learnt : max(0, started - in_flight + 1)]:
                sampler.learn(known)
                learnt += 1
                best = known if best is None or known.value < best.value else best
            began[started] = datetime.now()
            heats.start(started, _race(study, runner, started, *sampler.propose(started), best))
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


def _race(
    study: Study,
    runner: Runner,
    number: int,
    searcher: Searcher,
    label: str | None,
    best: Trial | None,
) -> _Race:
    plan = study.plan
    problems = study._having("stand-in") or study._having("tuning")
    cases = [
        runner.case(study, searcher, problems[k % len(problems)], "trial", k)
        for k in range(plan.cases)
    ]
    ran: dict[Case, CaseResult] = {}
    count = max(FIRST_ROUND, len(cases) // 6) if best else len(cases)
    while True:
        if new := [case for case in dict.fromkeys(cases[:count]) if case not in ran]:
            ran |= yield new
        values = [case_value(study, case, ran[case]) for case in cases[:count]]
        value = fmean(values)
        if best is None or len(values) == len(cases):
            break
        behind = [own - rival for own, rival in zip(values, best.case_values, strict=False)]
        if fmean(behind) > DOUBT * stdev(behind) / math.sqrt(count) + 1e-9:
            # Unlike a partial mean, this allows for how hard these cases are, and never leads.
            value = best.value + fmean(behind)
            break
        count *= 2
    first = [run for case, run in ran.items() if case.problem == problems[0]]
    return Trial(
        number=number,
        label=label,
        searcher=searcher.name,
        parameters=searcher.model_dump(),
        value=value,
        case_values=values,
        raced_out=len(values) < len(cases),
        calls=sum(run.calls for run in ran.values()),
        curve=curve_of(first, study.references[problems[0]].sign, plan.budget),
    )


class _Heats:
    """The races in flight, each waiting for a round of cases."""

    def __init__(self, runner: Runner) -> None:
        self._workers = runner.workers
        self._deadline = runner.spending.deadline(SHARE)
        self._rounds: dict[int, tuple[_Race, list[Case], dict[Case, CaseResult]]] = {}
        self._finished: dict[int, Trial] = {}
        self.timed_out = False

    def start(self, number: int, race: _Race) -> None:
        self._submit(number, race, next(race))

    def _submit(self, number: int, race: _Race, cases: list[Case]) -> None:
        self._rounds[number] = race, cases, {}
        for position, case in enumerate(cases):
            self._workers.submit((number, position), run_case, case, self._deadline)

    def finish(self, number: int) -> Trial | None:
        """Wait for this trial. None if it was never started or ran out of time."""
        while number not in self._finished and self._rounds:
            (owner, position), ran = self._workers.next_done()
            race, cases, results = self._rounds[owner]
            results[cases[position]] = ran
            if len(results) < len(cases):
                continue
            del self._rounds[owner]
            if any(run.timed_out for run in results.values()):
                self.timed_out = True
                continue
            try:
                self._submit(owner, race, race.send(results))
            except StopIteration as end:
                self._finished[owner] = end.value
        return self._finished.pop(number, None)
