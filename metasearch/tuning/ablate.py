"""The ablation: which settings brought each searcher's gain."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean, stdev

from metasearch.records.outcome import SettingChange, tuned_row
from metasearch.records.study import Study
from metasearch.records.study_state import problems_with_role
from metasearch.searchers import Searcher
from metasearch.tuning.cases import case_value
from metasearch.tuning.runner import Runner
from metasearch.tuning.sizing import seed_slots, sizes_after_trials
from metasearch.tuning.spaces import searcher_if_valid
from metasearch.tuning.summary import RunTable, confidence_interval

#: This stage ends once the study has spent this share of its limits on time and calls.
_LIMIT_SHARE = 0.98
#: A setting gets more seeds if its gain on the first few is so many standard errors.
_PROMISING = 0.5
#: A winner, and the name of one of its settings.
_Setting = tuple[Searcher, str]


def ablate(
    study: Study, winners: Sequence[Searcher], table: RunTable, runner: Runner
) -> dict[str, list[SettingChange]]:
    """Measure what each winner loses when one setting is put back to its default.

    Return the changes by searcher, the largest loss first. Every setting runs on a few of the
    comparison's seeds, and the promising ones on all of them.
    """
    sizes = sizes_after_trials(study.plan.economy, len(study.trials))
    variants = {
        (winner, field): variant
        for winner in winners
        for field, variant in _variants(study, winner)
    }
    lost = _value_lost(study, variants, sizes.ablation_seeds, table, runner)
    promising = {key: variants[key] for key, values in lost.items() if _is_promising(values)}
    lost |= _value_lost(study, promising, sizes.report_seeds, table, runner)
    changes: dict[str, list[SettingChange]] = {winner.name: [] for winner in winners}
    for (winner, field), values in sorted(lost.items(), key=lambda item: -fmean(item[1])):
        before = variants[winner, field].model_dump(mode="json")[field]
        after = winner.model_dump(mode="json")[field]
        # Among a dozen settings, one would often stand out by chance.
        n_settings = sum(searcher == winner for searcher, _ in variants)
        gain = confidence_interval(values, together=n_settings)
        changes[winner.name].append(
            SettingChange(parameter=field, before=before, after=after, gain=gain)
        )
    return changes


def _value_lost(
    study: Study, variants: Mapping[_Setting, Searcher], seeds: int, table: RunTable, runner: Runner
) -> dict[_Setting, list[float]]:
    """Run the variants, and return each one's value less its winner's, seed by seed.

    A variant with fewer than two finished seeds is left out.
    """
    pairs = [
        ((winner, field), runner.case(study, variant, problem, "report", index), winner_run)
        for problem, index in seed_slots(problems_with_role(study, "tuning"), seeds)
        for (winner, field), variant in variants.items()
        if (winner_run := table[tuned_row(winner.name)][problem].get(index))
    ]
    results = runner.run("Ablation", [case for _, case, _ in pairs], _LIMIT_SHARE)
    lost = defaultdict(list)
    for setting, case, winner_run in pairs:
        if case in results:
            lost[setting].append(
                case_value(study, case, results[case]) - case_value(study, case, winner_run)
            )
    return {setting: values for setting, values in lost.items() if len(values) > 1}


def _is_promising(losses: Sequence[float]) -> bool:
    return fmean(losses) > _PROMISING * stdev(losses) / math.sqrt(len(losses))


def _variants(study: Study, winner: Searcher) -> Iterator[tuple[str, Searcher]]:
    """Yield each setting that tuning changed, and the winner with that one at its default."""
    settings, defaults = winner.model_dump(mode="json"), study.plan.space(winner.name).defaults
    for field, value in settings.items():
        variant = searcher_if_valid(winner.name, settings | {field: defaults[field]})
        if value != defaults[field] and variant is not None:
            yield field, variant
