"""From a study's runs to its outcome: the exported config, and the evidence for it."""

from collections.abc import Mapping, Sequence

from metasearch.config import Config, TunedOn
from metasearch.records.outcome import (
    DEFAULT,
    TUNED,
    ComparisonRow,
    Cost,
    Findings,
    Outcome,
    SettingChange,
    Winner,
    tuned_row,
)
from metasearch.records.study import Study
from metasearch.records.study_state import (
    outcome_is_current,
    outcome_of,
    problems_with_role,
    untried_searchers,
)
from metasearch.searchers import Searcher
from metasearch.support.progress import Progress
from metasearch.tuning import failures, summary
from metasearch.tuning.recommend import Recommendation
from metasearch.tuning.runner import Runner
from metasearch.tuning.spaces import searcher_of
from metasearch.tuning.summary import RunsBySeed, RunTable


def conclude(
    study: Study,
    winners: Sequence[Searcher],
    runs: RunTable,
    chosen: Recommendation,
    ablations: Mapping[str, list[SettingChange]],
    runner: Runner,
) -> Outcome:
    """Assemble the outcome from the results of the stages after the trials."""
    unmeasured: dict[int, RunsBySeed] = {problem: {} for problem in runs[DEFAULT]}
    table = {TUNED: runs.get(chosen.row, unmeasured), **runs}
    findings = summary.problem_findings(study, table, chosen.challenger)
    comparison = summary.overall_comparison(study, findings)
    rows = {row.name: row for row in comparison}
    ranked = sorted(winners, key=lambda winner: chosen.ranking.index(tuned_row(winner.name)))
    tuned = [
        _winner_record(study, winner, table, rows, ablations[winner.name]) for winner in ranked
    ]
    best = ranked[0] if ranked else chosen.searcher
    return Outcome(
        config=_config_dict(study, chosen.searcher),
        best_trial=None if best == chosen.searcher else _config_dict(study, best),
        winners=tuned + _untried_winners(study),
        exported_row=chosen.row,
        better_rows=_better_rows(study, table, rows, chosen),
        improved=chosen.gain is not None and chosen.gain.is_clear and chosen.row != DEFAULT,
        gain=chosen.gain,
        comparison=comparison,
        findings=findings,
        ablation=_ablation_with_default(study, table, tuned[0], runner) if tuned else [],
        cost=Cost(
            trials=len(study.trials),
            raced_out=sum(trial.raced_out for trial in study.trials),
            runs=runner.spending.runs,
            calls=runner.spending.calls,
            seconds=runner.spending.seconds,
        ),
        cut_short=runner.spending.cut_short,
        notes=_notes(study, table, findings, runner),
    )


def _config_dict(study: Study, searcher: Searcher) -> dict:
    """Return the searcher's config as it is stored, with what it was tuned on."""
    references = [study.references[index] for index in problems_with_role(study, "tuning")]
    tuned_on = TunedOn(
        study=study.name,
        problems=tuple(reference.name for reference in references),
        objectives=tuple(dict.fromkeys(reference.objective for reference in references)),
        width=study.plan.width,
    )
    return Config(searcher, study.plan.budget, tuned_on).to_dict()


def _winner_record(
    study: Study,
    searcher: Searcher,
    table: RunTable,
    rows: Mapping[str, ComparisonRow],
    ablation: list[SettingChange],
) -> Winner:
    name = searcher.name
    its_trials = (
        trial.number
        for trial in study.trials
        if searcher_of(trial.searcher, trial.parameters) == searcher
    )
    return Winner(
        searcher=name,
        parameters=searcher.model_dump(mode="json"),
        trial=next(its_trials),
        median=rows[tuned_row(name)].median,
        untuned_median=rows[name].median,
        gain=summary.paired_gain(study, table, tuned_row(name), name),
        ablation=ablation,
    )


def _untried_winners(study: Study) -> list[Winner]:
    """List each searcher that had no trial with its defaults, and with no measurement."""
    nothing = dict.fromkeys(["trial", "median", "untuned_median", "gain"])
    return [
        Winner(searcher=name, parameters=study.plan.space(name).defaults, ablation=[], **nothing)
        for name in untried_searchers(study)
    ]


def _better_rows(
    study: Study, table: RunTable, rows: Mapping[str, ComparisonRow], chosen: Recommendation
) -> list[str]:
    """Return the rows that clearly beat the exported config, other than the tuned candidates."""
    ahead = [row for row in table if rows[row].sort_key < rows[TUNED].sort_key]
    gains = {row: summary.paired_gain(study, table, row, TUNED) for row in ahead}
    return [
        row for row, gain in gains.items() if gain and gain.is_clear and row not in chosen.ranking
    ]


def _ablation_with_default(
    study: Study, table: RunTable, best: Winner, runner: Runner
) -> list[SettingChange]:
    """Return the best searcher's ablation, with its gain on the default as one more change."""
    changes, default = list(best.ablation or []), runner.default(study).name
    gain = summary.paired_gain(study, table, tuned_row(best.searcher), DEFAULT)
    if gain and default != best.searcher:
        changes.append(
            SettingChange(
                parameter="searcher", before=default, after=best.searcher, gain=gain.value
            )
        )
    return sorted(changes, key=lambda change: -change.gain.mean)


def _notes(
    study: Study, table: RunTable, all_findings: Sequence[Findings], runner: Runner
) -> list[str]:
    """Collect the study's warnings, each once."""
    notes = failures.notes(study, runner)
    for problem, reference, findings in zip(
        runner.problems, study.references, all_findings, strict=False
    ):
        notes += reference.notes
        if reference.baseline.given and not findings.baseline.given:
            notes.append(
                f"A run scored {findings.baseline.score:.10g} on {findings.problem}, which is "
                f"better than the given optimum of {reference.baseline.score:.10g}. Runs stop "
                "there; check it."
            )
        notes += problem.cautions(problem.space.locate(findings.baseline.features))
    exported = [run for by_seed in table[TUNED].values() for run in by_seed.values()]
    if failed := sum(run.failed_calls for run in exported):
        calls = sum(run.calls for run in exported)
        notes.append(f"{failed:,} of the exported config's {calls:,} calls gave no finite score.")
    return list(dict.fromkeys(notes))


def is_final(study: Study, total: int) -> bool:
    """Whether the study has all its trials and a complete outcome, so nothing is left to run."""
    return (
        outcome_is_current(study) and not outcome_of(study).cut_short and len(study.trials) >= total
    )


def better_supported(new: Outcome, earlier: Outcome | None, progress: Progress) -> Outcome:
    """Return the new outcome, unless a limit cut it short and the earlier one has more runs."""
    if new.cut_short and earlier and _comparison_runs(earlier) > _comparison_runs(new):
        progress.note("A limit cut this run short, so the earlier result stands.")
        return earlier
    return new


def _comparison_runs(outcome: Outcome) -> int:
    return sum(row.runs for row in outcome.comparison)
