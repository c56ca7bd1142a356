"""Which settings brought each searcher's gain."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean, stdev

from metasearch.records.outcome import Change, tuned_row
from metasearch.records.study import Study
from metasearch.records.study_state import problems_with_role
from metasearch.searchers import Searcher
from metasearch.tuning.cases import case_value
from metasearch.tuning.runner import Runner
from metasearch.tuning.sizing import after_trials, seed_slots
from metasearch.tuning.spaces import if_allowed
from metasearch.tuning.summary import Table, interval

#: The share of the limits that is spent when this stage ends.
_SHARE = 0.98
#: A setting gets more seeds if its gain on the first few is so many standard errors.
_PROMISING = 0.5
#: A winner, and the name of one of its settings.
_Setting = tuple[Searcher, str]


def ablate(
    study: Study, winners: Sequence[Searcher], table: Table, runner: Runner
) -> dict[str, list[Change]]:
    """By searcher, what its winner loses when one setting is put back, the largest loss first.

    Every setting runs on a few of the comparison's seeds, and the promising ones on all of them.
    """
    sizes = after_trials(study.plan.economy, len(study.trials))
    variants = {
        (winner, field): variant
        for winner in winners
        for field, variant in _variants(study, winner)
    }
    lost = _losses(study, variants, sizes.ablation_seeds, table, runner)
    promising = {key: variants[key] for key, values in lost.items() if _is_promising(values)}
    lost |= _losses(study, promising, sizes.report_seeds, table, runner)
    changes: dict[str, list[Change]] = {winner.name: [] for winner in winners}
    for (winner, field), values in sorted(lost.items(), key=lambda item: -fmean(item[1])):
        before, after = (
            one.model_dump(mode="json")[field] for one in (variants[winner, field], winner)
        )
        # Among a dozen settings, one would often stand out by chance.
        gain = interval(values, together=sum(one == winner for one, _ in variants))
        changes[winner.name].append(Change(parameter=field, before=before, after=after, gain=gain))
    return changes


def _losses(
    study: Study, variants: Mapping[_Setting, Searcher], seeds: int, table: Table, runner: Runner
) -> dict[_Setting, list[float]]:
    """Each variant's value less its winner's, seed by seed, if at least two seeds finished."""
    pairs = [
        ((winner, field), runner.case(study, variant, problem, "report", index), own)
        for problem, index in seed_slots(problems_with_role(study, "tuning"), seeds)
        for (winner, field), variant in variants.items()
        if (own := table[tuned_row(winner.name)][problem].get(index))
    ]
    ran = runner.run("Ablation", [case for _, case, _ in pairs], _SHARE)
    lost = defaultdict(list)
    for setting, case, own in pairs:
        if case in ran:
            lost[setting].append(case_value(study, case, ran[case]) - case_value(study, case, own))
    return {setting: values for setting, values in lost.items() if len(values) > 1}


def _is_promising(losses: Sequence[float]) -> bool:
    return fmean(losses) > _PROMISING * stdev(losses) / math.sqrt(len(losses))


def _variants(study: Study, winner: Searcher) -> Iterator[tuple[str, Searcher]]:
    """Each setting that tuning changed, and the winner with that one at its default."""
    settings, defaults = winner.model_dump(mode="json"), study.plan.space(winner.name).defaults
    for field, value in settings.items():
        variant = if_allowed(winner.name, settings | {field: defaults[field]})
        if value != defaults[field] and variant is not None:
            yield field, variant
