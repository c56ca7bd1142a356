"""Which of the winner's settings brought its gain."""

from contextlib import suppress

from pydantic import ValidationError

from metasearch.records.study import Change, Study, tuned_row
from metasearch.searchers import Searcher
from metasearch.tuning.cases import Case, CaseResult, case_value
from metasearch.tuning.runner import Runner
from metasearch.tuning.sizing import after_trials, seed_slots
from metasearch.tuning.spaces import searcher_of
from metasearch.tuning.summary import Table, interval

#: The share of the limits that is spent when this stage ends.
_SHARE = 0.98


def ablate(study: Study, winner: Searcher, table: Table, runner: Runner) -> list[Change]:
    """Put each changed setting back by itself, and the whole searcher to the shipped default."""
    sizes = after_trials(study.plan.economy, len(study.trials))
    runs = table[tuned_row(winner.name)]
    default, origin = runner.default(study), study.plan.space(winner.name).defaults
    variants = {}
    for field, value in (after := winner.model_dump(mode="json")).items():
        if value != (before := origin[field]):
            with suppress(ValidationError):  # A user's searcher may rule out the combination.
                variants[field] = before, value, searcher_of(winner.name, after | {field: before})
    if default.name != winner.name:
        variants["searcher"] = default.name, winner.name, default
    slots = seed_slots(study._having("tuning"), sizes.ablation_seeds)
    cases = {
        (field, problem, index): runner.case(study, variant, problem, "report", index)
        for problem, index in slots
        if index in runs[problem]
        for field, (_, _, variant) in variants.items()
    }
    ran: dict[Case, CaseResult] = (
        runner.run("Ablation", list(cases.values()), _SHARE) if cases else {}
    )
    changes = []
    for field, (before, after, _) in variants.items():
        lost = [
            case_value(study, case, ran[case]) - case_value(study, case, runs[problem][index])
            for (changed, problem, index), case in cases.items()
            if changed == field and case in ran
        ]
        if len(lost) > 1:
            changes.append(Change(parameter=field, before=before, after=after, gain=interval(lost)))
    return sorted(changes, key=lambda change: -change.gain.mean)
