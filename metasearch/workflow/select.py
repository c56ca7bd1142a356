"""`select`: one search of a table or a function, with the checks that keep it honest."""

import dataclasses
import time
from collections.abc import Iterator

from metasearch.config import Config
from metasearch.engine.result import Result
from metasearch.engine.stopping import INTERRUPTED
from metasearch.records.selection import Selection
from metasearch.support.arrays import Flags
from metasearch.support.interrupts import interruption, result_of
from metasearch.support.progress import Progress
from metasearch.support.timeouts import deadline_after
from metasearch.workflow.method import choose_searcher
from metasearch.workflow.problem.subject import Subject
from metasearch.workflow.problem.table_subject import TableSubject
from metasearch.workflow.problem.task import Task
from metasearch.workflow.run_info import subject_info
from metasearch.workflow.search import SearchSettings, run_search
from metasearch.workflow.validation import estimate_search, selection_frequencies
from metasearch.workflow.watching import Watch


def select_features(
    subject: Subject,
    settings: SearchSettings,
    progress: Progress,
    timeout: float | None = None,
    resamples: int = 0,
) -> Selection:
    """Search the subject. For a table, also judge the search on held-out and resampled rows.

    Ctrl-C raises `KeyboardInterrupt` with the selection so far as its `result`.
    """
    repeats = subject.holdout.n_repeats + resamples if isinstance(subject, TableSubject) else 0
    watches = _sharing_the_time(1 + repeats, deadline_after(timeout), progress)

    # 1. Make the problem, and record what is asked of it.
    problem = subject.problem(progress)
    choice = choose_searcher(problem, settings.method, settings.budget)
    info = subject_info(subject, Config(choice.searcher, choice.budget))

    # 2. Search.
    try:
        result = run_search(problem, settings, next(watches))
    except KeyboardInterrupt as error:
        raise interruption(Selection(result_of(error), info)) from None

    def search_again(task: Task) -> Flags:
        again = dataclasses.replace(settings, top=None)
        return run_search(subject.problem_of(task.objective()), again, next(watches)).mask

    estimate = frequencies = None
    try:
        # The route was shown before the search, which may have added to it.
        if remarks := result.route.removeprefix(problem.objective.route).removeprefix("; "):
            progress.note(f"{remarks[0].upper()}{remarks[1:]}.")
        if isinstance(subject, TableSubject):
            # 3. Estimate the score on new rows.
            estimate = estimate_search(subject.task, subject.holdout, result.mask, search_again)
            # 4. See how much the choice depends on the rows.
            if resamples:
                shares = selection_frequencies(subject.training_task, resamples, search_again)
                frequencies = dict(zip(subject.features.columns, shares.tolist(), strict=True))
    except KeyboardInterrupt:
        raise interruption(Selection(_marked_unchecked(result), info, estimate)) from None
    return Selection(result, info, estimate, frequencies)


def _sharing_the_time(searches: int, deadline: float, progress: Progress) -> Iterator[Watch]:
    """Yield a watch for each search, which gives it an equal share of the time that is left."""
    for remaining in range(searches, 0, -1):
        now = time.monotonic()
        yield Watch(progress, now + (deadline - now) / remaining)


def _marked_unchecked(result: Result) -> Result:
    note = "The search had ended, but its checks on other rows were interrupted."
    return dataclasses.replace(result, stop_reason=INTERRUPTED, notes=[*result.notes, note])
