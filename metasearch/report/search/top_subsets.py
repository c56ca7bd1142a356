"""The best few subsets, and how far a proof got, in the words of the terminal and the pages."""

import math

from metasearch.engine.result import (
    Baseline,
    Result,
    TopSubsets,
    is_noisy,
    penalised_score,
    weighted_by_evidence,
)
from metasearch.report.subset_sentences import (
    TextTable,
    spell_change,
    spell_changes,
    spell_features,
)
from metasearch.support.formatting import spell_count, spell_score, spell_seconds


def heading(result: TopSubsets) -> str:
    """Say how many subsets are listed, and whether they are proven to be the best."""
    count = len(result.top)
    best = f"The {count:,} best subsets" if count > 1 else "The best subset"
    if isinstance(result, Baseline):
        return f"{best}, proven" if result.proven else f"{best} known, not proven"
    saw_all = isinstance(result, Result) and result.stop_reason == "exhausted"
    return f"{best} of all that there are" if saw_all else f"{best} seen, not proven"


def weights_sentence(result: TopSubsets) -> str:
    """Explain how the listed subsets are weighted."""
    if weighted_by_evidence(result):
        return "A weight is exp(-difference / 2), as a share of these subsets alone."
    return "This score gives no odds, so the subsets weigh alike."


def ranking_table(result: TopSubsets, most: int) -> TextTable:
    """Tabulate the `most` best subsets: the first in full, the others as changes from it."""
    best = result.top[0]
    rows = [
        [
            str(place),
            spell_score(subset.score),
            _spell_share(subset.weight),
            str(len(subset.features)),
            spell_change(best.features, subset.features)
            if place > 1
            else spell_features(subset.features),
        ]
        for place, subset in enumerate(result.top[:most], 1)
    ]
    columns = ["", "score", "weight", "size", "features, or the change from the first"]
    ranked = [penalised_score(result, subset) for subset in result.top]
    if ranked != [subset.score for subset in result.top]:
        columns.insert(1, "with the penalty")
        for row, score in zip(rows, ranked, strict=False):
            row.insert(1, spell_score(score))
    return columns, rows


def inclusion_table(result: TopSubsets) -> TextTable:
    """Tabulate each feature's weight among the best subsets, the largest first."""
    shares = sorted((result.inclusion or {}).items(), key=lambda item: -round(item[1], 9))
    return ["feature", "share"], [[name, _spell_share(share)] for name, share in shares if share]


def sizes_heading(best: Baseline) -> str:
    if best.proven:
        return "The best subset of each size, proven"
    return f"The best known subset of each size; {len(best.proven_sizes):,} of them are proven"


def sizes_table(best: Baseline, most_names: int | None = None) -> TextTable:
    """Tabulate the best subset of every size, each as its change from the one before."""
    changes = spell_changes([subset.features for subset in best.by_size.values()], most_names)
    rows = []
    for (size, subset), change in zip(best.by_size.items(), changes, strict=True):
        marks = ["best"] if size == len(best.features) else []
        if size not in best.proven_sizes:
            marks.append("not proven")
        rows.append([str(size), spell_score(subset.score), ", ".join(marks), change])
    return ["size", "score", "", "features, as the change from the row above"], rows


def _spell_share(share: float) -> str:
    return "<0.1%" if share < 0.0005 else f"{share:.1%}"


def work_sentence(best: Baseline) -> str:
    """Say how much an exhaustive search examined, and how long it took."""
    nodes = "subset or branch" if best.nodes == 1 else "subsets or branches"
    return f"Examined {spell_count(best.nodes)} {nodes} in {spell_seconds(best.seconds)}."


def gap_sentence(best: Baseline) -> str:
    """Say that the best subset is not proven, what bounds it, and what may close the gap."""
    if is_noisy(best):
        return "This is not proven."
    bound = "The subsets that were not reached may score anything."
    if math.isfinite(best.bound):
        penalty = "" if penalised_score(best, best) == best.score else " with the penalty"
        bound = f"No subset scores better than {spell_score(best.bound)}{penalty}."
    doubt = "This is not proven"
    if best.by_size and best.bound == penalised_score(best, best):
        doubt = "The best of some other sizes is not proven"
    return (
        f"{doubt}. {bound} A longer --timeout, fewer columns or a lower "
        "--max-features may close the gap."
    )
