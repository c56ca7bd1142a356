"""Which config is exported: the best in the comparison, unless it is ahead only by luck."""

from collections.abc import Mapping
from statistics import fmean
from typing import NamedTuple

from metasearch.records.outcome import DEFAULT, Gain
from metasearch.records.study import Study
from metasearch.records.study_state import problems_with_role, untried_searchers
from metasearch.searchers import Searcher
from metasearch.support.errors import MetasearchError
from metasearch.tuning import failures, summary
from metasearch.tuning.cases import run_value
from metasearch.tuning.runner import Runner
from metasearch.tuning.sizing import seed_slots, sizes_after_trials
from metasearch.tuning.spaces import untuned_searcher
from metasearch.tuning.summary import RunTable

#: This stage ends once the study has spent this share of its limits on time and calls.
_LIMIT_SHARE = 0.94


class Recommendation(NamedTuple):
    """The config to export, and how the tuned configs fared against the default."""

    #: The exported config, and its row in the comparison.
    searcher: Searcher
    row: str
    #: The rows of the tuned configs, best first.
    ranking: list[str]
    #: The best tuned config's row, and its gain on the default.
    challenger: str | None
    gain: Gain | None


def recommend(
    study: Study, exportable: Mapping[str, Searcher], table: RunTable, runner: Runner
) -> Recommendation:
    """Choose the config to export. Where the default is a candidate, it must be clearly beaten."""
    ranked = _rank_rows(study, exportable, table)
    tuned = [row for row in ranked if row != DEFAULT]
    if not tuned:
        searcher = exportable.get(DEFAULT) or _fallback_searcher(study, runner)
        return Recommendation(searcher, DEFAULT if ranked else searcher.name, [], None, None)
    gains = {tuned[0]: summary.paired_gain(study, table, tuned[0], DEFAULT)}
    if DEFAULT not in exportable:
        return Recommendation(exportable[tuned[0]], tuned[0], tuned, tuned[0], gains[tuned[0]])
    # The best of several rows is partly a lucky one, so it meets the default again.
    for row in ranked[: ranked.index(DEFAULT)]:
        rematch = _rematch(study, {name: exportable[name] for name in (row, DEFAULT)}, runner)
        gains[row] = gain = summary.paired_gain(
            study, summary.merge_tables(rematch, table), row, DEFAULT
        )
        if gain and gain.is_clear:
            return Recommendation(exportable[row], row, tuned, row, gain)
    return Recommendation(exportable[DEFAULT], DEFAULT, tuned, tuned[0], gains[tuned[0]])


def _rank_rows(study: Study, exportable: Mapping[str, Searcher], table: RunTable) -> list[str]:
    """Order the exportable rows as the comparison does. A tie goes to the earlier candidate."""
    rows = {
        row.name: row
        for row in summary.overall_comparison(study, summary.problem_findings(study, table))
    }

    def mean_value(row: str) -> float:
        values = [
            run_value(run, study.references[problem], study.plan.budget)
            for problem in problems_with_role(study, "tuning")
            for run in table[row][problem].values()
        ]
        return fmean(values or [0.0])

    return sorted(exportable, key=lambda row: (rows[row].sort_key, mean_value(row)))


def _rematch(study: Study, rivals: Mapping[str, Searcher], runner: Runner) -> RunTable:
    """Run the rivals on the seeds that follow the comparison's."""
    sizes = sizes_after_trials(study.plan.economy, len(study.trials))
    problems = problems_with_role(study, "tuning")
    used = len(seed_slots(problems, sizes.report_seeds)) // len(problems)
    cases = {
        (row, problem, used + index): runner.case(study, searcher, problem, "report", used + index)
        for problem, index in seed_slots(problems, sizes.rematch_seeds)
        for row, searcher in rivals.items()
    }
    results = runner.run(
        "Checking the best against the default", list(cases.values()), _LIMIT_SHARE
    )
    return summary.tabulate_runs(cases, results)


def _fallback_searcher(study: Study, runner: Runner) -> Searcher:
    """Return an untried searcher's defaults, for a study that has no winner.

    A study that a limit ends early still gives a config, but never one that failed.
    """
    if untried := untried_searchers(study):
        return untuned_searcher(study.plan, untried[0])
    raise MetasearchError(
        f"There is no config to export. {' '.join(failures.notes(study, runner))} Mend the "
        "searcher, or narrow its ranges."
    )
