"""The configs that could be exported, beside their defaults and other methods, on fresh seeds."""

from collections.abc import Mapping, Sequence

from metasearch.records.outcome import DEFAULT, PRESET_ROWS, tuned_row
from metasearch.records.study import Study
from metasearch.records.study_state import problems_with_role
from metasearch.searchers import PRESETS, SEARCHERS, Searcher
from metasearch.tuning.cases import Case
from metasearch.tuning.runner import Runner
from metasearch.tuning.sizing import after_trials, seed_slots
from metasearch.tuning.spaces import untuned
from metasearch.tuning.summary import Table, table_of

#: The share of the limits that is spent when this stage ends.
_SHARE = 0.9


def candidates(
    study: Study, winners: Sequence[Searcher], runner: Runner, any_searcher: bool
) -> dict[str, Searcher]:
    """What may be exported, by row. If the user named searchers, that is only their winners."""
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
    return {DEFAULT: default} | cold | {row: one for row, one in warm.items() if one != default}


def compare(study: Study, exportable: Mapping[str, Searcher], runner: Runner) -> Table:
    sizes = after_trials(study.plan.economy, len(study.trials))
    tuning, held_out = problems_with_role(study, "tuning"), problems_with_role(study, "held-out")
    slots = seed_slots(tuning, sizes.report_seeds) + (
        seed_slots(held_out, sizes.report_seeds) if held_out else []
    )
    own = {row: one for row, one in exportable.items() if row != DEFAULT}
    own |= {one.name: untuned(study.plan, one.name) for one in own.values()}
    own[DEFAULT] = runner.default(study)
    others = {row: PRESETS[preset] for preset, row in PRESET_ROWS.items()}
    for name in ["random", "forward", "backward", *["rfe"] * runner.can_rank(tuning + held_out)]:
        if name not in study.plan.searchers:
            others[name] = SEARCHERS[name]()

    cases: dict[tuple[str, int, int], Case] = {}
    for problem, index in slots:
        for row, searcher in (own | others).items():
            case = runner.case(study, searcher, problem, "report", index, rescale=row in own)
            detailed = index == 0 and searcher.name == "genetic"
            cases[row, problem, index] = case._replace(detailed=detailed)
    # If a limit bites, the verdict needs its rows more than the others need a second seed.
    vital = {DEFAULT, *(row for row in own if row == tuned_row(own[row].name))}
    ordered = sorted(cases, key=lambda key: (key[0] not in vital, key[0] not in own and key[2] > 0))
    ran = runner.run("Comparing on fresh seeds", [cases[key] for key in ordered], _SHARE)
    return table_of(cases, ran)
