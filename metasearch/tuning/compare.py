"""The winners beside their defaults and other methods, on seeds that chose nothing."""

from collections.abc import Sequence

from metasearch.records.study import DEFAULT, PRESET_ROWS, Study, tuned_row
from metasearch.searchers import PRESETS, SEARCHERS, Searcher
from metasearch.tuning.cases import Case
from metasearch.tuning.runner import Runner
from metasearch.tuning.sizing import after_trials, seed_slots
from metasearch.tuning.spaces import untuned
from metasearch.tuning.summary import Runs, Table

#: The share of the limits that is spent when this stage ends.
_SHARE = 0.95


def compare(study: Study, winners: Sequence[Searcher], runner: Runner) -> Table:
    sizes = after_trials(study.plan.economy, len(study.trials))
    tuning, held_out = study._having("tuning"), study._having("held-out")
    slots = seed_slots(tuning, sizes.report_seeds) + (
        seed_slots(held_out, sizes.report_seeds) if held_out else []
    )
    own = {tuned_row(winner.name): winner for winner in winners}
    own |= {winner.name: untuned(study.plan, winner.name) for winner in winners}
    own[DEFAULT] = runner.default(study)
    others = {row: PRESETS[preset] for preset, row in PRESET_ROWS.items()}
    for name in ["random", "forward", "backward", *["rfe"] * runner.can_rank(tuning + held_out)]:
        if name not in own:
            others[name] = SEARCHERS[name]()

    best = winners[0].name
    cases: dict[tuple[str, int, int], Case] = {}
    for problem, index in slots:
        for row, searcher in (own | others).items():
            case = runner.case(study, searcher, problem, "report", index, rescale=row in own)
            detailed = searcher == winners[0] or (index == 0 and searcher.name == "genetic")
            cases[row, problem, index] = case._replace(detailed=detailed)
    # If a limit bites, the verdict needs its rows more than the others need a second seed.
    vital = tuned_row(best), best, DEFAULT
    ordered = sorted(cases, key=lambda key: key[0] not in vital and key[2] > 0)
    ran = runner.run("Comparing on fresh seeds", [cases[key] for key in ordered], _SHARE)
    runs: dict[str, dict[int, Runs]] = {}
    for (row, problem, index), case in cases.items():
        by_seed = runs.setdefault(row, {}).setdefault(problem, {})
        if case in ran:
            by_seed[index] = ran[case]
    return runs
