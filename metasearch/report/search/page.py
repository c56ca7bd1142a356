"""The report of one search, or of a proof."""

from collections.abc import Mapping

from metasearch.engine.result import Baseline, Result, details, total_calls
from metasearch.records.selection import Estimate, RunInfo
from metasearch.report.drawing import present
from metasearch.report.rendering import render
from metasearch.report.search import top_subsets
from metasearch.report.search.figures import inclusion, of_search
from metasearch.report.search.text import front_table

_ROWS_OF_THE_FRONT = 30


def search_page(
    result: Result,
    name: str,
    estimate: Estimate | None,
    frequencies: Mapping[str, float] | None,
    about: RunInfo | None = None,
) -> str:
    figures = of_search(result, frequencies)
    front = front_table(result, _ROWS_OF_THE_FRONT) if result.front else None
    return render(
        "search.html",
        name=name,
        result=result,
        estimate=estimate,
        figures=figures,
        about=about,
        front=front,
        details=details,
        total_calls=total_calls,
        leaders=top_subsets,
        inclusion=present(inclusion=inclusion(result)),
    )


def proof_page(best: Baseline, objective: str, about: RunInfo) -> str:
    return render(
        "proof.html",
        name=about.table,
        best=best,
        objective=objective,
        about=about,
        leaders=top_subsets,
        figures=present(inclusion=inclusion(best)),
    )
