"""A search's result in the sentences and tables that its terminal output and its page share."""

from metasearch.engine.result import Result, Subset, cost_or_size, details, penalised_score
from metasearch.report.subset_sentences import (
    TextTable,
    positions_to_show,
    spell_changes,
    with_cost_column,
)
from metasearch.support.formatting import counted, spell_score


def penalty_explanation(result: Result) -> str:
    """Explain that a penalised search compares another score than it reports; else return ""."""
    if not (penalty := details(result).penalty):
        return ""
    size = len(result.features)
    penalised = penalised_score(result, result)
    return (
        f"The score {spell_score(result.score)} is without the penalty. With {penalty:g} "
        f"for each of {counted(size, 'feature')} it is {spell_score(penalised)}, which is "
        "what the search compared and what its progress shows."
    )


def front_origin(result: Result) -> str:
    """Say how thoroughly the front was searched."""
    if result.front_calls is None:
        return "The best seen at each size; --front may improve them."
    if result.stop_reason == "exhausted":
        return "Every subset was scored."
    further = counted(result.front_calls, "further call")
    return f"The best of the search and of {further} along the front."


def smaller_subset(result: Result) -> Subset | None:
    """Return the parsimonious subset if it is smaller than the chosen one."""
    other = result.parsimonious
    return other if other and len(other.features) < len(result.features) else None


def score_front_table(result: Result, most: int, most_names: int | None = None) -> TextTable:
    """Tabulate about `most` subsets of the front, each as its change from the one before."""
    count = len(result.front)
    shown = [result.front[position] for position in positions_to_show(count, most, count - 1)]
    steps = spell_changes([subset.features for subset in shown], most_names)
    columns = ["features", "score", "change"]
    rows = [
        [str(len(subset.features)), spell_score(subset.score), step]
        for subset, step in zip(shown, steps, strict=True)
    ]
    if result.cost is None:
        return columns, rows
    return with_cost_column((columns, rows), [cost_or_size(subset) for subset in shown])
