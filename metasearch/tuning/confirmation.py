"""After the trials: choose among the finalists on fresh seeds, then compare on a third set."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from metasearch.searchers import PRESETS, SEARCHERS, Searcher
from metasearch.study import BEST_TRIAL, DEFAULT, PRESET_ROWS, Change, Plan, Trial
from metasearch.tuning.bench import Bench
from metasearch.tuning.cases import Case, Ran
from metasearch.tuning.sizing import Sizes
from metasearch.tuning.summary import Runs, interval

#: The shares of the limits that are spent when each stage ends.
_CHOOSING, _COMPARING, _ABLATING = 0.7, 0.95, 0.98
_LEAST_SEEDS_PER_PROBLEM = 3


@dataclass(frozen=True)
class Confirmed:
    winner: Searcher | None
    #: Each row's runs, by problem.
    runs: dict[str, dict[int, Runs]]
    ablation: list[Change]


def confirm(bench: Bench, plan: Plan, trials: Sequence[Trial], sizes: Sizes) -> Confirmed:
    winner = choose(bench, trials, sizes)
    runs = _compare(bench, plan, winner, sizes)
    ablation = _ablate(bench, plan, winner, runs[BEST_TRIAL], sizes) if winner else []
    return Confirmed(winner, runs, ablation)


def _slots(problems: Sequence[int], seeds: int) -> list[tuple[int, int]]:
    """About `seeds` (problem, seed index) pairs, spread evenly. A prefix is spread evenly too."""
    each = max(math.ceil(seeds / len(problems)), min(seeds, _LEAST_SEEDS_PER_PROBLEM))
    return [(problem, index) for index in range(each) for problem in problems]


def choose(bench: Bench, trials: Sequence[Trial], sizes: Sizes) -> Searcher | None:
    """The best trial is a lucky one, so the few best meet again on fresh seeds."""
    ranked = sorted(trials, key=lambda trial: (trial.raced_out, trial.value))
    distinct = dict.fromkeys(SEARCHERS[trial.searcher](**trial.parameters) for trial in ranked)
    distinct.pop(bench.default, None)
    finalists = list(distinct)[: sizes.finalists]
    if len(finalists) < 2:
        return next(iter(finalists), None)
    rounds = [
        [bench.case(finalist, problem, "confirm", index) for finalist in finalists]
        for problem, index in _slots(bench.having("tuning"), sizes.confirmation_seeds)
    ]
    ran = bench.run("Confirming finalists", [case for cases in rounds for case in cases], _CHOOSING)
    values = [
        [bench.value(case, ran[case]) for case in cases]
        for cases in rounds
        if ran.keys() >= set(cases)
    ]
    means = [fmean(column) for column in zip(*values, strict=True)] or [0.0]
    return finalists[means.index(min(means))]


def _compare(
    bench: Bench, plan: Plan, winner: Searcher | None, sizes: Sizes
) -> dict[str, dict[int, Runs]]:
    tuning, held_out = bench.having("tuning"), bench.having("held-out")
    slots = _slots(tuning, sizes.report_seeds) + (
        _slots(held_out, sizes.report_seeds) if held_out else []
    )
    can_rank = bench.can_rank("tuning") and bench.can_rank("held-out")
    others = {row: PRESETS[preset] for preset, row in PRESET_ROWS.items()}
    for name in ["random", "forward", "backward", *["rfe"] * can_rank, *plan.searchers]:
        if name not in ("anneal", "genetic", "hill-climb"):  # The rows above stand for these.
            others[name] = SEARCHERS[name]()

    cases: dict[tuple[str, int, int], Case] = {}
    for problem, index in slots:
        rows = ({BEST_TRIAL: winner} if winner else {}) | {DEFAULT: bench.default} | others
        for row, searcher in rows.items():
            exportable = row in (BEST_TRIAL, DEFAULT)
            case = bench.case(searcher, problem, "report", index, rescale=exportable)
            detailed = exportable or (index == 0 and searcher.name == "genetic")
            cases[row, problem, index] = case._replace(detailed=detailed)
    # If a limit bites, the verdict needs its two rows more than the others need a second seed.
    ordered = sorted(cases, key=lambda key: key[0] not in (BEST_TRIAL, DEFAULT) and key[2] > 0)
    ran = bench.run("Comparing on fresh seeds", [cases[key] for key in ordered], _COMPARING)
    runs: dict[str, dict[int, Runs]] = {}
    for (row, problem, index), case in cases.items():
        by_seed = runs.setdefault(row, {}).setdefault(problem, {})
        if case in ran:
            by_seed[index] = ran[case]
    return runs


def _ablate(
    bench: Bench, plan: Plan, winner: Searcher, runs: dict[int, Runs], sizes: Sizes
) -> list[Change]:
    """Put each changed setting back by itself: to the default's, or to its own searcher's."""
    default = bench.default
    same_kind = default.name == winner.name
    origin = default if same_kind else type(winner)()._rescaled(None, plan.width)
    variants = {
        field: (
            getattr(origin, field),
            value,
            winner.model_copy(update={field: getattr(origin, field)}),
        )
        for field, value in winner
        if value != getattr(origin, field)
    }
    if not same_kind:
        variants["searcher"] = default.name, winner.name, default
    slots = _slots(bench.having("tuning"), sizes.ablation_seeds)
    cases = {
        (field, problem, index): bench.case(variant, problem, "report", index)
        for problem, index in slots
        if index in runs[problem]
        for field, (_, _, variant) in variants.items()
    }
    ran: dict[Case, Ran] = bench.run("Ablation", list(cases.values()), _ABLATING) if cases else {}
    changes = []
    for field, (before, after, _) in variants.items():
        lost = [
            bench.value(case, ran[case]) - bench.value(case, runs[problem][index])
            for (changed, problem, index), case in cases.items()
            if changed == field and case in ran
        ]
        if len(lost) > 1:
            changes.append(Change(parameter=field, before=before, after=after, gain=interval(lost)))
    return sorted(changes, key=lambda change: -change.gain.mean)
