"""The comparison: the exportable configs, their defaults and other methods, on fresh seeds."""

from collections.abc import Mapping, Sequence

from metasearch.records.outcome import DEFAULT, PRESET_ROWS, tuned_row
from metasearch.records.study import Study
from metasearch.records.study_state import problems_with_role
from metasearch.searchers import PRESETS, SEARCHERS, Searcher
from metasearch.tuning.cases import Case
from metasearch.tuning.runner import Runner
from metasearch.tuning.sizing import seed_slots, sizes_after_trials
from metasearch.tuning.spaces import untuned_searcher
from metasearch.tuning.summary import RunTable, tabulate_runs

#: This stage ends once the study has spent this share of its limits on time and calls.
_LIMIT_SHARE = 0.9


def export_candidates(
    study: Study, winners: Sequence[Searcher], runner: Runner, any_searcher: bool
) -> dict[str, Searcher]:
    """Return the configs that may be exported, by row.

    These are the winners and, with `any_searcher`, also the default and the winners after a warm
    start.
    """
    cold = {tuned_row(winner.name): winner for winner in winners}
    if not any_searcher:
        return cold
    default, can_rank = runner.default(study), runner.can_rank(problems_with_role(study, "tuning"))
    warm = {
        tuned_row(winner.name, method): winner.model_copy(update={"warm_start": method})
        for winner in winners
        if "warm_start" not in study.plan.space(winner.name).steered
        for method in (["rfe", "forward"] if can_rank else ["forward"])
    }
    warm = {row: searcher for row, searcher in warm.items() if searcher != default}
    return {DEFAULT: default} | cold | warm


def compare(study: Study, exportable: Mapping[str, Searcher], runner: Runner) -> RunTable:
    """Run every row of the comparison on the same fresh seeds, on each problem but stand-ins."""
    sizes = sizes_after_trials(study.plan.economy, len(study.trials))
    tuning, held_out = problems_with_role(study, "tuning"), problems_with_role(study, "held-out")
    slots = seed_slots(tuning, sizes.report_seeds)
    if held_out:
        slots += seed_slots(held_out, sizes.report_seeds)
    ours = {row: searcher for row, searcher in exportable.items() if row != DEFAULT}
    ours |= {
        searcher.name: untuned_searcher(study.plan, searcher.name) for searcher in ours.values()
    }
    ours[DEFAULT] = runner.default(study)
    others = _other_methods(study, runner.can_rank(tuning + held_out))

    cases: dict[tuple[str, int, int], Case] = {}
    for problem, index in slots:
        for row, searcher in (ours | others).items():
            case = runner.case(study, searcher, problem, "report", index, rescale=row in ours)
            detailed = index == 0 and searcher.name == "genetic"
            cases[row, problem, index] = case._replace(detailed=detailed)
    # If a limit bites, the verdict needs its rows more than the others need a second seed.
    vital = {DEFAULT, *(row for row in ours if row == tuned_row(ours[row].name))}

    def priority(key: tuple[str, int, int]) -> tuple[bool, bool]:
        row, _, index = key
        return row not in vital, row not in ours and index > 0

    ordered = sorted(cases, key=priority)
    results = runner.run("Comparing on fresh seeds", [cases[key] for key in ordered], _LIMIT_SHARE)
    return tabulate_runs(cases, results)


def _other_methods(study: Study, can_rank: bool) -> dict[str, Searcher]:
    """Return the presets and the simple methods that the study did not tune, by row."""
    names = ["random", "forward", "backward"]
    if can_rank:
        names.append("rfe")
    presets = {row: PRESETS[preset] for preset, row in PRESET_ROWS.items()}
    return presets | {name: SEARCHERS[name]() for name in names if name not in study.plan.searchers}
