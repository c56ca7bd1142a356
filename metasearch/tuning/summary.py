"""From runs on fresh seeds to the rows and intervals that a study reports."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from statistics import fmean, median, median_high, stdev

import numpy as np
from scipy.special import stdtrit

from metasearch.engine.bits import to_flags, to_indices
from metasearch.records.outcome import (
    ALL_FEATURES,
    BEST_KNOWN,
    DEFAULT,
    GIVEN_OPTIMUM,
    OPTIMUM,
    TUNED,
    BestSubset,
    ComparisonRow,
    Findings,
    Gain,
    Interval,
)
from metasearch.records.study import Reference, Study
from metasearch.records.study_state import problems_with_role
from metasearch.tuning.cases import Case, CaseResult, curve_of, run_value, target_loss

#: One row's runs on one problem, by seed index.
RunsBySeed = dict[int, CaseResult]
#: Runs by the comparison's row, then by problem, then by seed index.
RunTable = Mapping[str, Mapping[int, RunsBySeed]]
_LEAST_PAIRS = 3


def tabulate_runs(
    cases: Mapping[tuple[str, int, int], Case], results: Mapping[Case, CaseResult]
) -> RunTable:
    """Arrange the finished cases' results by row, problem and seed index."""
    table: dict[str, dict[int, RunsBySeed]] = {}
    for (row, problem, index), case in cases.items():
        by_seed = table.setdefault(row, {}).setdefault(problem, {})
        if case in results:
            by_seed[index] = results[case]
    return table


def merge_tables(table: RunTable, more: RunTable) -> RunTable:
    """Return the rows and problems of `table`, with the runs of both tables."""
    return {
        row: {problem: more[row][problem] | runs for problem, runs in by_problem.items()}
        for row, by_problem in table.items()
    }


def confidence_interval(differences: Sequence[float], together: int = 1) -> Interval:
    """Return Student's 95% interval of the mean, widened for so many that must hold `together`."""
    centre, count = fmean(differences), len(differences)
    half = float(stdtrit(count - 1, 1 - 0.025 / together)) * stdev(differences) / math.sqrt(count)
    return Interval(mean=centre, low=centre - half, high=centre + half)


def paired_gain(
    study: Study, table: RunTable, row: str, against: str, problems: Sequence[int] | None = None
) -> Gain | None:
    """Return one row's gain on another, seed by seed; None if they share too few seeds.

    By default it is measured on the problems that were tuned on.
    """
    values, scores, calls, budget = [], [], [], study.plan.budget
    references = {
        index: study.references[index] for index in problems or problems_with_role(study, "tuning")
    }
    for problem, reference in references.items():
        target = target_loss(reference)
        for index, run in table[row][problem].items():
            if rival := table[against][problem].get(index):
                values.append(
                    run_value(rival, reference, budget) - run_value(run, reference, budget)
                )
                scores.append(
                    0.0 if abs(rival.loss - run.loss) <= reference.tie else rival.loss - run.loss
                )
                calls.append((rival.calls_to(target) or budget) - (run.calls_to(target) or budget))
    if len(values) < _LEAST_PAIRS:
        return None
    comparable = len(references) == 1 and all(map(math.isfinite, scores))
    return Gain(
        pairs=len(values),
        value=confidence_interval(values),
        score=confidence_interval(scores) if comparable else None,
        calls=confidence_interval(calls),
    )


def problem_findings(
    study: Study, table: RunTable, challenger: str | None = None
) -> list[Findings]:
    """Summarise the runs on each problem but stand-ins, with `challenger`'s gain on the default."""
    return [
        _findings_on(study, table, problem, challenger)
        for problem, reference in enumerate(study.references)
        if reference.role != "stand-in"
    ]


def _findings_on(study: Study, table: RunTable, problem: int, challenger: str | None) -> Findings:
    runs = {row: list(by_problem[problem].values()) for row, by_problem in table.items()}
    reference = study.references[problem]
    baseline = _updated_baseline(reference, chain.from_iterable(runs.values()))
    reference = reference.model_copy(update={"baseline": baseline})
    rows = [
        _summarise_runs(name, its_runs, reference, study.plan.budget)
        for name, its_runs in runs.items()
    ]
    exported = runs.get(TUNED, [])
    answers = [to_flags(run.subset, len(reference.feature_names)) for run in exported]
    ga_row = next(
        (name for name in runs if name != TUNED and runs[name] and runs[name][0].has_generations),
        None,
    )
    return Findings(
        problem=reference.name,
        held_out=reference.role == "held-out",
        baseline=baseline,
        comparison=rows + _reference_rows(reference),
        gain=paired_gain(study, table, challenger, DEFAULT, [problem]) if challenger else None,
        by_size=_best_by_size(exported, reference.sign),
        frequencies=np.mean(answers, axis=0).tolist() if answers else [],
        shares=runs[ga_row][0].shares if ga_row else {},
        shares_of=ga_row,
    )


def _updated_baseline(reference: Reference, runs: Iterable[CaseResult]) -> BestSubset:
    """Return the baseline, or a run's subset that beats it. A given optimum gains its features."""
    baseline, sign = reference.baseline, reference.sign
    for run in runs:
        if run.loss < sign * baseline.score - reference.tie:
            baseline = BestSubset(score=sign * run.loss, features=_features(run, reference))
        elif baseline.given and not baseline.features and run.loss <= target_loss(reference):
            baseline = baseline.model_copy(update={"features": _features(run, reference)})
    return baseline


def _reference_rows(reference: Reference) -> list[ComparisonRow]:
    """Return the comparison's last two rows: all features, and the baseline."""
    full_score, baseline = reference.all_features, reference.baseline
    gap = None if full_score is None else _gap(full_score, reference)
    name = GIVEN_OPTIMUM if baseline.given else OPTIMUM if baseline.proven else BEST_KNOWN
    return [
        ComparisonRow(name=ALL_FEATURES, median=full_score, gap=gap),
        ComparisonRow(name=name, median=baseline.score, gap=0),
    ]


def _best_by_size(runs: Iterable[CaseResult], sign: float) -> dict[int, float]:
    """Return the best score that any of the runs saw at each subset size."""
    losses: dict[int, float] = {}
    for run in runs:
        losses |= {size: min(loss, losses.get(size, loss)) for size, loss in run.by_size.items()}
    return {size: sign * losses[size] for size in sorted(losses)}


def _features(run: CaseResult, reference: Reference) -> list[str]:
    return [reference.feature_names[position] for position in to_indices(run.subset)]


def _gap(score: float, reference: Reference) -> float:
    gap = reference.sign * (score - reference.baseline.score)
    return 0.0 if abs(gap) <= reference.tie else gap


def _summarise_runs(
    name: str, runs: list[CaseResult], reference: Reference, budget: int
) -> ComparisonRow:
    if not runs:
        return ComparisonRow(name=name, median=None, gap=None)
    score = reference.sign * median(run.loss for run in runs)
    needed = [run.calls_to(target_loss(reference)) or math.inf for run in runs]
    typical = median_high(needed)
    return ComparisonRow(
        name=name,
        median=score if math.isfinite(score) else None,
        gap=_gap(score, reference) if math.isfinite(score) else None,
        runs=len(runs),
        hit_share=fmean(calls < math.inf for calls in needed),
        calls_needed=int(typical) if typical < math.inf else None,
        curve=curve_of(runs, reference.sign, budget),
    )


def overall_comparison(study: Study, findings: Sequence[Findings]) -> list[ComparisonRow]:
    """Return the comparison over all the problems that were tuned on.

    Across problems, a row's median is that of its gaps as shares of each problem's spread.
    """
    tuned_on = [problem for problem in findings if not problem.held_out]
    references = [study.references[index] for index in problems_with_role(study, "tuning")]
    if len(tuned_on) == 1:
        return tuned_on[0].comparison
    rows = []
    for method_rows in zip(*(problem.comparison for problem in tuned_on), strict=True):
        pairs = zip(method_rows, references, strict=True)
        gaps = [row.gap / reference.spread for row, reference in pairs if row.gap is not None]
        hits = [row.hit_share for row in method_rows if row.hit_share is not None]
        typical = median(gaps) if len(gaps) == len(method_rows) else None
        rows.append(
            ComparisonRow(
                name=method_rows[0].name
                if len({row.name for row in method_rows}) == 1
                else BEST_KNOWN,
                median=typical,
                gap=typical,
                runs=sum(row.runs for row in method_rows),
                hit_share=fmean(hits) if hits else None,
            )
        )
    return rows
