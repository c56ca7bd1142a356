"""From a study's runs to its outcome: the exported config, and the evidence for it."""

from collections.abc import Mapping, Sequence

from metasearch.config import Config, TunedOn
from metasearch.records.outcome import (
    DEFAULT,
    TUNED,
    Change,
    Cost,
    Findings,
    Outcome,
    Row,
    Winner,
    tuned_row,
)
from metasearch.records.study import Study
from metasearch.records.study_state import outcome_is_current, outcome_of, problems_with_role
from metasearch.searchers import Searcher
from metasearch.support.progress import Progress
from metasearch.tuning import failures, summary
from metasearch.tuning.recommend import Recommendation
from metasearch.tuning.runner import Runner
from metasearch.tuning.spaces import searcher_of
from metasearch.tuning.summary import Runs, Table


def conclude(
    study: Study,
    winners: Sequence[Searcher],
    runs: Table,
    chosen: Recommendation,
    ablations: Mapping[str, list[Change]],
    runner: Runner,
) -> Outcome:
    unmeasured: dict[int, Runs] = {problem: {} for problem in runs[DEFAULT]}
    table = {TUNED: runs.get(chosen.row, unmeasured), **runs}
    found = summary.findings(study, table, chosen.challenger)
    comparison = summary.overall(study, found)
    rows = {row.name: row for row in comparison}
    ranked = sorted(winners, key=lambda one: chosen.ranking.index(tuned_row(one.name)))
    tuned = [_winner(study, one, table, rows, ablations[one.name]) for one in ranked]
    best = ranked[0] if ranked else chosen.searcher
    return Outcome(
        config=_config(study, chosen.searcher),
        best_trial=None if best == chosen.searcher else _config(study, best),
        winners=tuned + _untried(study),
        exported_row=chosen.row,
        better_rows=_better_rows(study, table, rows, chosen),
        improved=chosen.gain is not None and chosen.gain.is_clear and chosen.row != DEFAULT,
        gain=chosen.gain,
        comparison=comparison,
        findings=found,
        ablation=_with_the_default(study, table, tuned[0], runner) if tuned else [],
        cost=Cost(
            trials=len(study.trials),
            raced_out=sum(trial.raced_out for trial in study.trials),
            runs=runner.spending.runs,
            calls=runner.spending.calls,
            seconds=runner.spending.seconds,
        ),
        cut_short=runner.spending.cut_short,
        notes=_notes(study, table, found, runner),
    )


def _config(study: Study, searcher: Searcher) -> dict:
    references = [study.references[index] for index in problems_with_role(study, "tuning")]
    tuned_on = TunedOn(
        study=study.name,
        problems=tuple(reference.name for reference in references),
        objectives=tuple(dict.fromkeys(reference.objective for reference in references)),
        width=study.plan.width,
    )
    return Config(searcher, study.plan.budget, tuned_on).to_dict()


def _winner(
    study: Study, searcher: Searcher, table: Table, rows: Mapping[str, Row], ablation: list[Change]
) -> Winner:
    name = searcher.name
    same = (t.number for t in study.trials if searcher_of(t.searcher, t.parameters) == searcher)
    return Winner(
        searcher=name,
        parameters=searcher.model_dump(mode="json"),
        trial=next(same),
        median=rows[tuned_row(name)].median,
        untuned_median=rows[name].median,
        gain=summary.gain(study, table, tuned_row(name), name),
        ablation=ablation,
    )


def _untried(study: Study) -> list[Winner]:
    """A searcher without a trial is listed with its defaults, and with no measurement."""
    tried = {trial.searcher for trial in study.trials}
    nothing = dict.fromkeys(["trial", "median", "untuned_median", "gain"])
    return [
        Winner(searcher=space.searcher, parameters=space.defaults, ablation=[], **nothing)
        for space in study.plan.spaces
        if space.searcher not in tried
    ]


def _better_rows(
    study: Study, table: Table, rows: Mapping[str, Row], chosen: Recommendation
) -> list[str]:
    ahead = [row for row in table if rows[row].place < rows[TUNED].place]
    gains = {row: summary.gain(study, table, row, TUNED) for row in ahead}
    return [
        row for row, gain in gains.items() if gain and gain.is_clear and row not in chosen.ranking
    ]


def _with_the_default(study: Study, table: Table, best: Winner, runner: Runner) -> list[Change]:
    """The best searcher's ablation, and its gain on the default as one more change."""
    changes, default = list(best.ablation or []), runner.default(study).name
    gain = summary.gain(study, table, tuned_row(best.searcher), DEFAULT)
    if gain and default != best.searcher:
        changes.append(
            Change(parameter="searcher", before=default, after=best.searcher, gain=gain.value)
        )
    return sorted(changes, key=lambda change: -change.gain.mean)


def _notes(study: Study, table: Table, found: Sequence[Findings], runner: Runner) -> list[str]:
    notes = failures.notes(study, runner)
    for problem, reference, one in zip(runner.problems, study.references, found, strict=False):
        notes += reference.notes
        if reference.baseline.given and not one.baseline.given:
            notes.append(
                f"A run scored {one.baseline.score:.10g} on {one.problem}, which is better than "
                f"the given optimum of {reference.baseline.score:.10g}. Runs stop there; check it."
            )
        notes += problem.cautions(problem.space.locate(one.baseline.features))
    exported = [ran for by_seed in table[TUNED].values() for ran in by_seed.values()]
    if failed := sum(ran.failed_calls for ran in exported):
        calls = sum(ran.calls for ran in exported)
        notes.append(f"{failed:,} of the exported config's {calls:,} calls gave no finite score.")
    return list(dict.fromkeys(notes))


def is_final(study: Study, total: int) -> bool:
    return (
        outcome_is_current(study) and not outcome_of(study).cut_short and len(study.trials) >= total
    )


def better_founded(new: Outcome, earlier: Outcome | None, progress: Progress) -> Outcome:
    """A result is never replaced by a cut-short one with fewer runs behind it."""
    if new.cut_short and earlier and _evidence(earlier) > _evidence(new):
        progress.note("A limit cut this run short, so the earlier result stands.")
        return earlier
    return new


def _evidence(outcome: Outcome) -> int:
    return sum(row.runs for row in outcome.comparison)
