"""Which figures a search has."""

from collections.abc import Mapping

from metasearch.engine.result import (
    Baseline,
    Result,
    Subset,
    TopSubsets,
    cost_or_size,
    details,
    total_calls,
)
from metasearch.report.drawing import BLUE, Spec, figure, non_empty
from metasearch.report.feature_figures import frequencies_figure, population_figure
from metasearch.report.front_figure import front_figure
from metasearch.report.score_figures import ScoreScale, calls_axis, sizes_figure
from metasearch.report.search.sentences import front_origin, smaller_subset
from metasearch.report.search.top_subsets import sizes_heading


def search_figures(
    result: Result, frequencies: Mapping[str, float] | None = None
) -> dict[str, Spec]:
    """Return a search's figures by key. `frequencies` come from searches on resampled rows."""
    starred, star = set(result.features), "★ is in the chosen subset."
    marks: list[tuple[str, Subset]] = [("chosen", result)]
    if subset := smaller_subset(result):
        marks.append((f"smallest within {details(result).margin_name}", subset))
    return non_empty(
        convergence=_convergence_figure(result),
        sizes=sizes_figure(
            {size: subset.score for size, subset in result.by_size.items()},
            marks,
            details(result).objective_name,
            front_origin(result),
        ),
        costs=_costs_figure(result),
        frequencies=frequencies_figure(
            frequencies or {}, starred, f"In searches on resampled rows. {star}"
        ),
        population=population_figure(
            {generation: 100 * row for generation, row in result.shares.items()},
            details(result).feature_names,
            starred,
            star,
        ),
    )


def proven_sizes_figure(best: Baseline, objective: str) -> Spec | None:
    """Draw the score of the best subset of every size, if an exhaustive search was asked for it."""
    scores = {size: subset.score for size, subset in best.by_size.items()}
    return sizes_figure(scores, [("best", best)], objective, f"{sizes_heading(best)}.")


def inclusion_figure(result: TopSubsets) -> Spec | None:
    """Draw each feature's weight among the best subsets."""
    subtitle = "The weight of the listed subsets that have it. ★ is in the best."
    title = "Each feature's inclusion"
    return frequencies_figure(result.inclusion or {}, set(result.features), subtitle, title)


def _costs_figure(result: Result) -> Spec | None:
    """Draw the front of score against cost, if features have costs."""
    if result.cost is None:
        return None
    return front_figure(
        [(cost_or_size(subset), subset.score, subset.features) for subset in result.front],
        (result.cost, result.score),
        by_cost=True,
        title="Score",
        measure=f"Score ({'lower' if details(result).sign > 0 else 'higher'} is better)",
        subtitle=front_origin(result),
    )


def _convergence_figure(result: Result) -> Spec | None:
    """Draw the best score so far against calls of the objective."""
    if not result.trace:
        return None
    calls, scores = zip(*result.trace, (total_calls(result), result.trace[-1][1]), strict=True)
    scale = ScoreScale(scores[-1], scores)
    line = {"mode": "lines+markers", "line": {"color": BLUE, "shape": "hv"}, "marker": {"size": 4}}
    return figure(
        "Best score against calls",
        f"The last improvement came at call {calls[-2]:,} of {calls[-1]:,}. Log scales.",
        [scale.trace(calls, scores, "calls") | line | {"name": "best so far"}],
        xaxis=calls_axis(calls[-1]),
        **scale.layout(details(result).objective_name, "best found"),
    )
