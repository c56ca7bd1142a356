"""The best few subsets and a proof's standing, as the terminal and the pages put them."""

import math
from collections.abc import Sequence

from metasearch.engine.result import Baseline, Result, TopSubsets, is_noisy, weighted_by_evidence
from metasearch.report.subset_sentences import listed
from metasearch.support.spelling import spell_count, spell_score, spell_seconds

Table = tuple[list[str], list[list[str]]]


def heading(found: TopSubsets) -> str:
    count = len(found.top)
    best = f"The {count:,} best subsets" if count > 1 else "The best subset"
    if isinstance(found, Baseline):
        return f"{best}, proven" if found.proven else f"{best} known, not proven"
    whole = isinstance(found, Result) and found.stop_reason == "exhausted"
    return f"{best} seen, " + ("which were all there are" if whole else "not proven")


def weighting(found: TopSubsets) -> str:
    if weighted_by_evidence(found):
        return "A weight is exp(-difference / 2), as a share of these subsets alone."
    return "This score gives no odds, so the subsets weigh alike."


def table(found: TopSubsets, most: int) -> Table:
    """The others are told by how they differ from the first."""
    best = found.top[0]
    rows = [
        [
            str(place),
            spell_score(one.score),
            _share(one.weight),
            str(len(one.features)),
            _difference(best.features, one.features) if place > 1 else listed(one.features),
        ]
        for place, one in enumerate(found.top[:most], 1)
    ]
    return ["", "score", "weight", "size", "features, or the change from the first"], rows


def _difference(before: Sequence[str], now: Sequence[str]) -> str:
    parts = ("+", before, now), ("\N{MINUS SIGN}", now, before)
    moved = [(sign, [name for name in new if name not in old]) for sign, old, new in parts]
    return "  ".join(f"{sign} {listed(own)}" for sign, own in moved if own)


def inclusion(found: TopSubsets) -> Table:
    shares = sorted((found.inclusion or {}).items(), key=lambda item: -round(item[1], 9))
    return ["feature", "share"], [[name, _share(share)] for name, share in shares if share]


def _share(share: float) -> str:
    return "<0.1%" if share < 0.0005 else f"{share:.1%}"


def examined(best: Baseline) -> str:
    nodes = "subset or branch" if best.nodes == 1 else "subsets or branches"
    return f"Examined {spell_count(best.nodes)} {nodes} in {spell_seconds(best.seconds)}."


def gap(best: Baseline) -> str:
    """Of one that is not proven."""
    if is_noisy(best):
        return "This is not proven."
    bound = "The subsets that were not reached may score anything."
    if math.isfinite(best.bound):
        bound = f"No subset scores better than {spell_score(best.bound)}."
    return (
        f"This is not proven. {bound} A longer --timeout, fewer columns or a lower "
        "--max-features may close the gap."
    )
