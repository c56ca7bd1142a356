"""The report of one search."""

from collections.abc import Mapping

from metasearch.engine.result import Result
from metasearch.records.selection import Estimate
from metasearch.report.page import render
from metasearch.report.search_figures import of_search


def search_page(
    result: Result, name: str, estimate: Estimate | None, frequencies: Mapping[str, float] | None
) -> str:
    figures = of_search(result, frequencies)
    return render("search.html", name=name, result=result, estimate=estimate, figures=figures)
