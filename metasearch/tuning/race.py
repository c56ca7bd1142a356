"""Racing: all trials run the same cases, and a trial stops once it is clearly behind."""

import math
from collections.abc import Generator, Sequence
from statistics import fmean

from metasearch.parallel.workers import Workers
from metasearch.records.study import Study, Trial
from metasearch.records.study_state import problems_with_role
from metasearch.searchers import Searcher
from metasearch.tuning.cases import WORST_VALUE, Case, CaseResult, case_value, curve_of, run_case
from metasearch.tuning.runner import Runner

#: The fewest cases that a trial runs before it can be raced out.
FIRST_ROUND = 2
#: A trial is raced out when it trails its searcher's best by this many standard errors.
RACING_MARGIN = 1.0

#: Yields each round's cases, is sent their results, and returns the trial.
TrialRace = Generator[list[Case], dict[Case, CaseResult], Trial]


def race(
    study: Study,
    runner: Runner,
    number: int,
    searcher: Searcher,
    label: str | None,
    best: Trial | None,
) -> TrialRace:
    """Run one trial in rounds that double, until it ends, fails, or clearly trails `best`."""
    plan = study.plan
    problems = problems_with_role(study, "stand-in") or problems_with_role(study, "tuning")
    cases = [
        runner.case(study, searcher, problems[k % len(problems)], "trial", k)
        for k in range(plan.cases)
    ]
    results: dict[Case, CaseResult] = {}
    count = max(FIRST_ROUND, len(cases) // 6) if best else len(cases)
    while True:
        if new := [case for case in dict.fromkeys(cases[:count]) if case not in results]:
            results |= yield new
        values = [case_value(study, case, results[case]) for case in cases[:count]]
        value = fmean(values)
        if error := next((run.error for run in results.values() if run.error), None):
            value = WORST_VALUE
            break
        if best is None or len(values) == len(cases):
            break
        behind, standard_error = lag_behind_best(values, best.case_values, len(problems))
        if behind > RACING_MARGIN * standard_error + 1e-9:
            # Unlike a partial mean, this allows for how hard these problems are, and a trial that
            # is dropped cannot beat the best.
            value = best.value + behind
            break
        count *= 2
    first = [run for case, run in results.items() if case.problem == problems[0]]
    return Trial(
        number=number,
        label=label,
        searcher=searcher.name,
        parameters=searcher.model_dump(mode="json"),
        value=value,
        case_values=values,
        raced_out=len(values) < len(cases) and not error,
        error=error,
        calls=sum(run.calls for run in results.values()),
        curve=curve_of(first, study.references[problems[0]].sign, plan.budget),
    )


def lag_behind_best(
    own: Sequence[float], best: Sequence[float], n_problems: int
) -> tuple[float, float]:
    """Return how far the values `own` are behind those of `best`, and the standard error.

    Cases go round the problems in turn. Two configs' runs from one seed soon part ways, so each is
    set against the best trial's mean on that problem, which is steadier than its one run from that
    seed.
    """
    usual = [fmean(best[problem::n_problems]) for problem in range(n_problems)]
    squares = sum((value - usual[k % n_problems]) ** 2 for k, value in enumerate(best))
    variance = squares / max(1, len(best) - n_problems)
    behind = fmean(value - usual[k % n_problems] for k, value in enumerate(own))
    return behind, math.sqrt(variance / len(own))


class RacesInFlight:
    """Drives several trials' races at once, handing each one's next round to the workers."""

    def __init__(self, workers: Workers, deadline: float) -> None:
        self._workers, self._deadline = workers, deadline
        self._rounds: dict[int, tuple[TrialRace, list[Case], dict[Case, CaseResult]]] = {}
        self._finished: dict[int, Trial] = {}
        self.timed_out = False

    def start(self, number: int, race: TrialRace) -> None:
        self._submit(number, race, next(race))

    def _submit(self, number: int, race: TrialRace, cases: list[Case]) -> None:
        self._rounds[number] = race, cases, {}
        for position, case in enumerate(cases):
            self._workers.submit((number, position), run_case, case, self._deadline)

    def finish(self, number: int) -> Trial | None:
        """Wait for this trial and return it; None if it was never started or ran out of time."""
        while number not in self._finished and self._rounds:
            (owner, position), result = self._workers.next_done()
            race, cases, results = self._rounds[owner]
            results[cases[position]] = result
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
