"""The figure of a Pareto front, for a search or a fit: score or loss against size or cost."""

from collections.abc import Sequence

from metasearch.report.drawing import BLUE, GREY, ORANGE, Spec, axis, escape_for_plotly, figure
from metasearch.report.subset_sentences import NAMES_SHOWN, spell_changes


def front_figure(
    points: Sequence[tuple[float, float | None, Sequence[str]]],
    chosen: tuple[float, float | None],
    *,
    by_cost: bool,
    title: str,
    measure: str,
    subtitle: str,
    reference: float | None = None,
    standard_error: float | None = None,
) -> Spec | None:
    """Draw the front as steps, with a star on the `chosen` point.

    Each of `points` is a size or cost, its score or loss, and its features. `reference` is the loss
    of the regularised model on all features, and `standard_error` that of the chosen point.
    """
    if not points:
        return None
    x, y, subsets = (list(column) for column in zip(*points, strict=True))
    steps = {"mode": "lines+markers", "line": {"color": BLUE, "shape": "hv"}, "marker": {"size": 7}}
    hover = {
        "text": [escape_for_plotly(step) for step in spell_changes(subsets, NAMES_SHOWN)],
        "hovertemplate": "%{y:.5~g} at %{x:,}<br>%{text}<extra></extra>",
    }
    star: Spec = {"mode": "markers", "marker": {"symbol": "star", "color": ORANGE, "size": 16}}
    if standard_error:
        star["error_y"] = {"array": [standard_error], "color": ORANGE}
        subtitle += " The bar is one standard error each way."
    data: list[Spec] = [
        {
            "type": "scatter",
            "x": x,
            "y": y,
            "name": "best for the price" if by_cost else "best of its size",
        }
        | steps
        | hover,
        {"type": "scatter", "x": [chosen[0]], "y": [chosen[1]], "name": "chosen"} | star,
    ]
    if reference is not None:
        level = {"x": [0, x[-1]], "y": [reference] * 2, "name": "regularised, all features"}
        data.append(
            {"type": "scatter", "mode": "lines", "line": {"color": GREY, "dash": "dash"}} | level
        )
    whole_numbers = {"dtick": 1} if not by_cost and x[-1] < 12 else {}
    return figure(
        f"{title} against {'cost' if by_cost else 'size'}",
        subtitle,
        data,
        xaxis=axis("Cost of the features" if by_cost else "Features in the model", **whole_numbers),
        yaxis=axis(measure),
        showlegend=True,
    )
