"""Which figures a search has."""

from collections.abc import Mapping

from metasearch.engine.result import Result, Subset
from metasearch.report import features, scores, subset_sentences
from metasearch.report.drawing import Spec, present


def of_search(result: Result, frequencies: Mapping[str, float] | None = None) -> dict[str, Spec]:
    starred, star = set(result.features), "★ is in the chosen subset."
    marks: list[tuple[str, Subset]] = [("chosen", result)]
    if smaller := subset_sentences.smaller(result):
        marks.append((f"smallest within {result._margin_name}", smaller))
    return present(
        convergence=scores.trace(result),
        sizes=scores.sizes(
            {size: subset.score for size, subset in result.by_size.items()},
            marks,
            result._objective_name,
            "The best that this search saw at each size. Sizes it hardly tried may do better.",
        ),
        frequencies=features.frequencies(
            frequencies or {}, starred, f"In searches on resampled rows. {star}"
        ),
        population=features.population(
            {generation: 100 * row for generation, row in result.shares.items()},
            result._feature_names,
            starred,
            star,
        ),
    )
