"""Which figures a search has."""

from collections.abc import Mapping

from metasearch.engine.result import Result, Subset, TopSubsets, cost_or_size, details
from metasearch.report import features, scores, subset_sentences
from metasearch.report.drawing import Spec, present
from metasearch.report.front_figure import front


def of_search(result: Result, frequencies: Mapping[str, float] | None = None) -> dict[str, Spec]:
    starred, star = set(result.features), "★ is in the chosen subset."
    marks: list[tuple[str, Subset]] = [("chosen", result)]
    if smaller := subset_sentences.smaller(result):
        marks.append((f"smallest within {details(result).margin_name}", smaller))
    return present(
        convergence=scores.trace(result),
        sizes=scores.sizes(
            {size: subset.score for size, subset in result.by_size.items()},
            marks,
            details(result).objective_name,
            subset_sentences.front_origin(result),
        ),
        costs=_costs(result),
        frequencies=features.frequencies(
            frequencies or {}, starred, f"In searches on resampled rows. {star}"
        ),
        population=features.population(
            {generation: 100 * row for generation, row in result.shares.items()},
            details(result).feature_names,
            starred,
            star,
        ),
    )


def inclusion(found: TopSubsets) -> Spec | None:
    subtitle = "The weight of the listed subsets that have it. ★ is in the best."
    title = "Each feature's inclusion"
    return features.frequencies(found.inclusion or {}, set(found.features), subtitle, title)


def _costs(result: Result) -> Spec | None:
    if result.cost is None:
        return None
    return front(
        [(cost_or_size(one), one.score, one.features) for one in result.front],
        (result.cost, result.score),
        by_cost=True,
        title="Score",
        measure=f"Score ({'lower' if details(result).sign > 0 else 'higher'} is better)",
        subtitle=subset_sentences.front_origin(result),
    )
