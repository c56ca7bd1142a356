"""Chosen subsets and their estimates in plain sentences."""

from collections.abc import Sequence

from metasearch.engine.result import Result, Subset
from metasearch.records.selection import Estimate
from metasearch.support.spelling import spell_score


def estimate_line(estimate: Estimate) -> str:
    error = (
        f" (standard error {spell_score(estimate.standard_error)})"
        if estimate.standard_error
        else ""
    )
    return (
        f"Held-out {estimate.metric} ({estimate.method}): {spell_score(estimate.selected)}{error} "
        f"with the chosen features, {spell_score(estimate.all_features)} with all features."
    )


def smaller(result: Result) -> Subset | None:
    """The parsimonious subset, unless it is the chosen one."""
    other = result.parsimonious
    return other if other and len(other.features) < len(result.features) else None


def title(proven: bool) -> str:
    return "Proven optimum" if proven else "Best known subset"


def listed(features: Sequence[str]) -> str:
    return ", ".join(features) or "no features"
