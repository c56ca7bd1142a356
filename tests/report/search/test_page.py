from helpers.pages import drawn

import metasearch as ms
from metasearch.records.selection import Estimate, RunInfo
from metasearch.report.search.page import proof_page, search_page


def test_a_search_shows_its_estimate_and_frequencies(show, bumpy, odd_names):
    result = ms.search(bumpy(2000), ms.Genetic(), budget=400)
    estimate = Estimate(method="5 outer folds", metric="R²", selected=0.75, all_features=None)
    shares = dict.fromkeys(result.features, 0.5)
    page = show(search_page(result, odd_names[1], estimate, shares))
    assert drawn(page) == ["convergence", "sizes", "frequencies", "population"]
    assert "Held-out R² (5 outer folds): 0.75" in page.locator("body").inner_text()
    assert page.title().startswith(odd_names[1])


def test_a_search_of_one_call_is_drawn(show, bumpy):
    page = show(search_page(ms.search(bumpy(12), budget=1), "one", None, None))
    assert drawn(page) == ["convergence", "sizes"]


def test_the_top_subsets_are_listed_as_text_and_labelled_by_their_proof(show, bumpy, odd_names):
    about = RunInfo(
        table="t",
        target="y",
        classes=None,
        model="m",
        constraints=[],
        config={},
        seed=0,
        version="",
    )
    best = ms.exhaustive(bumpy(12), top=3, max_features=3)
    page = show(proof_page(best, "bumpy", about))
    assert drawn(page) == ["inclusion"] and page.locator("tbody tr:visible").count() == 3
    assert page.locator("h2").inner_text() == "The 3 best subsets, proven"
    assert all(name in page.locator("tbody").first.text_content() for name in best.features)
    page = show(search_page(ms.search(bumpy(12), budget=30, top=3), "t", None, None))
    assert page.locator("h2").first.inner_text() == "The 3 best subsets seen, not proven"
