"""Which config is exported: the best in the comparison, unless it is ahead only by luck."""

from collections.abc import Mapping
from statistics import fmean
from typing import NamedTuple

from metasearch.records.outcome import DEFAULT, Gain
from metasearch.records.study import Study
from metasearch.records.study_state import problems_with_role
from metasearch.searchers import Searcher
from metasearch.support.errors import MetasearchError
from metasearch.tuning import failures, summary
from metasearch.tuning.cases import value_of
from metasearch.tuning.runner import Runner
from metasearch.tuning.sizing import after_trials, seed_slots
from metasearch.tuning.spaces import untuned
from metasearch.tuning.summary import Table

#: The share of the limits that is spent when this stage ends.
_SHARE = 0.94


class Recommendation(NamedTuple):
    #: The exported config, and its row in the comparison.
    searcher: Searcher
    row: str
    #: The rows of the tuned configs, best first.
    ranking: list[str]
    #: The best tuned config's row, and its gain on the default.
    challenger: str | None
    gain: Gain | None


def recommend(
    study: Study, exportable: Mapping[str, Searcher], table: Table, runner: Runner
) -> Recommendation:
    ranked = _ranked(study, exportable, table)
    tuned = [row for row in ranked if row != DEFAULT]
    if not tuned:
        searcher = exportable.get(DEFAULT) or _untried(study, runner)
        return Recommendation(searcher, DEFAULT if ranked else searcher.name, [], None, None)
    gains = {tuned[0]: summary.gain(study, table, tuned[0], DEFAULT)}
    if DEFAULT not in exportable:
        return Recommendation(exportable[tuned[0]], tuned[0], tuned, tuned[0], gains[tuned[0]])
    # The best of several rows is partly a lucky one, so it meets the default again.
    for row in ranked[: ranked.index(DEFAULT)]:
        again = _rematch(study, {one: exportable[one] for one in (row, DEFAULT)}, runner)
        gains[row] = gain = summary.gain(study, summary.joined(again, table), row, DEFAULT)
        if gain and gain.is_clear:
            return Recommendation(exportable[row], row, tuned, row, gain)
    return Recommendation(exportable[DEFAULT], DEFAULT, tuned, tuned[0], gains[tuned[0]])


def _ranked(study: Study, exportable: Mapping[str, Searcher], table: Table) -> list[str]:
    """In the order that the comparison shows. A tie goes to the earlier candidate."""
    rows = {row.name: row for row in summary.overall(study, summary.findings(study, table))}

    def mean_value(row: str) -> float:
        values = [
            value_of(ran, study.references[problem], study.plan.budget)
            for problem in problems_with_role(study, "tuning")
            for ran in table[row][problem].values()
        ]
        return fmean(values or [0.0])

    return sorted(exportable, key=lambda row: (rows[row].place, mean_value(row)))


def _rematch(study: Study, rivals: Mapping[str, Searcher], runner: Runner) -> Table:
    """Runs on the seeds that follow the comparison's."""
    sizes, problems = (
        after_trials(study.plan.economy, len(study.trials)),
        problems_with_role(study, "tuning"),
    )
    used = len(seed_slots(problems, sizes.report_seeds)) // len(problems)
    cases = {
        (row, problem, used + index): runner.case(study, searcher, problem, "report", used + index)
        for problem, index in seed_slots(problems, sizes.rematch_seeds)
        for row, searcher in rivals.items()
    }
    ran = runner.run("Checking the best against the default", list(cases.values()), _SHARE)
    return summary.table_of(cases, ran)


def _untried(study: Study, runner: Runner) -> Searcher:
    """A study that a limit ends early still gives a config, but never one that failed."""
    tried = {trial.searcher for trial in study.trials}
    if untried := [name for name in study.plan.searchers if name not in tried]:
        return untuned(study.plan, untried[0])
    raise MetasearchError(
        f"There is no config to export. {' '.join(failures.notes(study, runner))} Mend the "
        "searcher, or narrow its ranges."
    )
