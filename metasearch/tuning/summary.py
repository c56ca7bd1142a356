"""From runs on fresh seeds to the rows and intervals that a study reports."""

import math
from collections.abc import Mapping, Sequence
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
    Best,
    Findings,
    Gain,
    Interval,
    Row,
)
from metasearch.records.study import Reference, Study
from metasearch.records.study_state import problems_with_role
from metasearch.tuning.cases import Case, CaseResult, curve_of, target_loss, value_of

#: Runs by seed index.
Runs = dict[int, CaseResult]
#: Each row's runs, by problem.
Table = Mapping[str, Mapping[int, Runs]]
_LEAST_PAIRS = 3


def table_of(cases: Mapping[tuple[str, int, int], Case], ran: Mapping[Case, CaseResult]) -> Table:
    """From cases by row, problem and seed index, and the runs of those that finished."""
    table: dict[str, dict[int, Runs]] = {}
    for (row, problem, index), case in cases.items():
        by_seed = table.setdefault(row, {}).setdefault(problem, {})
        if case in ran:
            by_seed[index] = ran[case]
    return table


def joined(table: Table, more: Table) -> Table:
    """The rows and problems of `table`, with the runs of both."""
    return {
        row: {problem: more[row][problem] | runs for problem, runs in by_problem.items()}
        for row, by_problem in table.items()
    }


def interval(differences: Sequence[float], together: int = 1) -> Interval:
    """Student's, at 95%; wider if it is one of several that must hold `together`."""
    centre, count = fmean(differences), len(differences)
    half = float(stdtrit(count - 1, 1 - 0.025 / together)) * stdev(differences) / math.sqrt(count)
    return Interval(mean=centre, low=centre - half, high=centre + half)


def gain(
    study: Study, table: Table, row: str, against: str, problems: Sequence[int] | None = None
) -> Gain | None:
    """One row against another, seed by seed; by default on the problems that were tuned on."""
    values, scores, calls, budget = [], [], [], study.plan.budget
    references = {
        index: study.references[index] for index in problems or problems_with_role(study, "tuning")
    }
    for problem, reference in references.items():
        target = target_loss(reference)
        for index, own in table[row][problem].items():
            if rival := table[against][problem].get(index):
                values.append(value_of(rival, reference, budget) - value_of(own, reference, budget))
                scores.append(
                    0.0 if abs(rival.loss - own.loss) <= reference.tie else rival.loss - own.loss
                )
                calls.append((rival.calls_to(target) or budget) - (own.calls_to(target) or budget))
    if len(values) < _LEAST_PAIRS:
        return None
    comparable = len(references) == 1 and all(map(math.isfinite, scores))
    return Gain(
        pairs=len(values),
        value=interval(values),
        score=interval(scores) if comparable else None,
        calls=interval(calls),
    )


def findings(study: Study, table: Table, challenger: str | None = None) -> list[Findings]:
    """Of each problem that is no stand-in. The gains are those of `challenger` on the default."""
    return [
        _findings(study, table, problem, challenger)
        for problem, reference in enumerate(study.references)
        if reference.role != "stand-in"
    ]


def _findings(study: Study, table: Table, problem: int, challenger: str | None) -> Findings:
    reference, budget = study.references[problem], study.plan.budget
    runs = {row: list(by_problem[problem].values()) for row, by_problem in table.items()}
    baseline, sign = reference.baseline, reference.sign
    for ran in (ran for row in runs.values() for ran in row):
        if ran.loss < sign * baseline.score - reference.tie:
            baseline = Best(score=sign * ran.loss, features=_features(ran, reference))
        elif baseline.given and not baseline.features and ran.loss <= target_loss(reference):
            baseline = baseline.model_copy(update={"features": _features(ran, reference)})
    reference = reference.model_copy(update={"baseline": baseline})

    rows = [_row(name, row, reference, budget) for name, row in runs.items()]
    whole = reference.all_features
    rows.append(
        Row(name=ALL_FEATURES, median=whole, gap=None if whole is None else _gap(whole, reference))
    )
    name = GIVEN_OPTIMUM if baseline.given else OPTIMUM if baseline.proven else BEST_KNOWN
    rows.append(Row(name=name, median=baseline.score, gap=0))
    by_size: dict[int, float] = {}
    exported = runs.get(TUNED, [])
    for ran in exported:
        by_size |= {size: min(loss, by_size.get(size, loss)) for size, loss in ran.by_size.items()}
    answers = [to_flags(ran.subset, len(reference.feature_names)) for ran in exported]
    bred = next((name for name, row in runs.items() if name != TUNED and row and row[0].bred), None)
    return Findings(
        problem=reference.name,
        held_out=reference.role == "held-out",
        baseline=baseline,
        comparison=rows,
        gain=gain(study, table, challenger, DEFAULT, [problem]) if challenger else None,
        by_size={size: sign * by_size[size] for size in sorted(by_size)},
        frequencies=np.mean(answers, axis=0).tolist() if answers else [],
        shares=runs[bred][0].shares if bred else {},
        shares_of=bred,
    )


def _features(ran: CaseResult, reference: Reference) -> list[str]:
    return [reference.feature_names[position] for position in to_indices(ran.subset)]


def _gap(score: float, reference: Reference) -> float:
    gap = reference.sign * (score - reference.baseline.score)
    return 0.0 if abs(gap) <= reference.tie else gap


def _row(name: str, runs: list[CaseResult], reference: Reference, budget: int) -> Row:
    if not runs:
        return Row(name=name, median=None, gap=None)
    score = reference.sign * median(ran.loss for ran in runs)
    needed = [ran.calls_to(target_loss(reference)) or math.inf for ran in runs]
    typical = median_high(needed)
    return Row(
        name=name,
        median=score if math.isfinite(score) else None,
        gap=_gap(score, reference) if math.isfinite(score) else None,
        runs=len(runs),
        hit_share=fmean(calls < math.inf for calls in needed),
        calls_needed=int(typical) if typical < math.inf else None,
        curve=curve_of(runs, reference.sign, budget),
    )


def overall(study: Study, every: Sequence[Findings]) -> list[Row]:
    """Across problems, a row's median is that of its gaps as shares of each problem's spread."""
    found = [one for one in every if not one.held_out]
    references = [study.references[index] for index in problems_with_role(study, "tuning")]
    if len(found) == 1:
        return found[0].comparison
    rows = []
    for same in zip(*(problem.comparison for problem in found), strict=True):
        pairs = zip(same, references, strict=True)
        gaps = [row.gap / reference.spread for row, reference in pairs if row.gap is not None]
        hits = [row.hit_share for row in same if row.hit_share is not None]
        typical = median(gaps) if len(gaps) == len(same) else None
        rows.append(
            Row(
                name=same[0].name if len({row.name for row in same}) == 1 else BEST_KNOWN,
                median=typical,
                gap=typical,
                runs=sum(row.runs for row in same),
                hit_share=fmean(hits) if hits else None,
            )
        )
    return rows
