"""The winner beside the default and other methods, on seeds that chose nothing."""

from metasearch.records.study import BEST_TRIAL, DEFAULT, PRESET_ROWS, Study
from metasearch.searchers import PRESETS, SEARCHERS, Searcher
from metasearch.tuning.cases import Case
from metasearch.tuning.runner import Runner
from metasearch.tuning.sizing import after_trials, seed_slots
from metasearch.tuning.summary import Runs, Table

#: The share of the limits that is spent when this stage ends.
_SHARE = 0.95


def compare(study: Study, winner: Searcher | None, runner: Runner) -> Table:
    sizes = after_trials(study.plan.economy, len(study.trials))
    tuning, held_out = study._having("tuning"), study._having("held-out")
    slots = seed_slots(tuning, sizes.report_seeds) + (
        seed_slots(held_out, sizes.report_seeds) if held_out else []
    )
    can_rank = runner.can_rank(tuning + held_out)
    others = {row: PRESETS[preset] for preset, row in PRESET_ROWS.items()}
    for name in ["random", "forward", "backward", *["rfe"] * can_rank, *study.plan.searchers]:
        if name not in ("anneal", "genetic", "hill-climb"):  # The rows above stand for these.
            others[name] = SEARCHERS[name]()

    cases: dict[tuple[str, int, int], Case] = {}
    for problem, index in slots:
        rows = ({BEST_TRIAL: winner} if winner else {}) | {DEFAULT: runner.default(study)} | others
        for row, searcher in rows.items():
            exportable = row in (BEST_TRIAL, DEFAULT)
            case = runner.case(study, searcher, problem, "report", index, rescale=exportable)
            detailed = exportable or (index == 0 and searcher.name == "genetic")
            cases[row, problem, index] = case._replace(detailed=detailed)
    # If a limit bites, the verdict needs its two rows more than the others need a second seed.
    ordered = sorted(cases, key=lambda key: key[0] not in (BEST_TRIAL, DEFAULT) and key[2] > 0)
    ran = runner.run("Comparing on fresh seeds", [cases[key] for key in ordered], _SHARE)
    runs: dict[str, dict[int, Runs]] = {}
    for (row, problem, index), case in cases.items():
        by_seed = runs.setdefault(row, {}).setdefault(problem, {})
        if case in ran:
            by_seed[index] = ran[case]
    return runs
