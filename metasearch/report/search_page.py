"""The report of one search, or of a proof."""

from collections.abc import Mapping

from metasearch.engine.result import Baseline, Result
from metasearch.records.selection import About, Estimate
from metasearch.report import leaders
from metasearch.report.drawing import present
from metasearch.report.page import render
from metasearch.report.search_figures import inclusion, of_search
from metasearch.report.search_text import front_table

_ROWS_OF_THE_FRONT = 30


def search_page(
    result: Result,
    name: str,
    estimate: Estimate | None,
    frequencies: Mapping[str, float] | None,
    about: About | None = None,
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
        leaders=leaders,
        inclusion=present(inclusion=inclusion(result)),
    )


def proof_page(best: Baseline, objective: str, about: About) -> str:
    return render(
        "proof.html",
        name=about.table,
        best=best,
        objective=objective,
        about=about,
        leaders=leaders,
        figures=present(inclusion=inclusion(best)),
    )
