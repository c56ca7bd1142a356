"""The HTML report of one search, or of a proof."""

from collections.abc import Mapping

from metasearch.engine.result import Baseline, Result, details, total_calls
from metasearch.records.selection import Estimate, RunInfo
from metasearch.report.drawing import non_empty
from metasearch.report.rendering import render
from metasearch.report.search import sentences, top_subsets
from metasearch.report.search.figures import inclusion_figure, proven_sizes_figure, search_figures

_ROWS_OF_THE_FRONT = 30


def search_page(
    result: Result,
    name: str,
    estimate: Estimate | None,
    frequencies: Mapping[str, float] | None,
    about: RunInfo | None = None,
) -> str:
    figures = search_figures(result, frequencies)
    front = sentences.score_front_table(result, _ROWS_OF_THE_FRONT) if result.front else None
    return render(
        "search.html",
        name=name,
        result=result,
        estimate=estimate,
        figures=figures,
        about=about,
        front=front,
        sentences=sentences,
        details=details,
        total_calls=total_calls,
        top_subsets=top_subsets,
        inclusion=non_empty(inclusion=inclusion_figure(result)),
    )


def proof_page(best: Baseline, objective: str, about: RunInfo) -> str:
    return render(
        "proof.html",
        name=about.table,
        best=best,
        objective=objective,
        about=about,
        top_subsets=top_subsets,
        sizes=non_empty(sizes=proven_sizes_figure(best, objective)),
        inclusion=non_empty(inclusion=inclusion_figure(best)),
    )
