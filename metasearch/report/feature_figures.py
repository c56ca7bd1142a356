"""Figures with a row for each feature. Long lists are folded into panels, so every name shows."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from metasearch.report.drawing import BLUE, DEEP, GREY, PALE, Spec, axis, escape_for_plotly, figure
from metasearch.report.layout import axis_labels

_MOST_PANELS, _ROWS_BEFORE_FOLDING = 3, 24
_MOST_HEAT_ROWS, _MOST_BARS = 240, 90
#: The share of a panel's width that its names take.
_NAMES_WIDTH = 0.58


def population_figure(
    shares: Mapping[int, Any], names: Sequence[str], starred: Collection[str], subtitle: str
) -> Spec | None:
    """Draw a heat map of each feature's share of a GA's population, generation by generation.

    `shares` holds the features' percentages by generation. The `starred` features are marked.
    """
    if len(shares) < 2:
        return None
    by_feature = np.rint(np.array(list(shares.values()))).astype(int).T
    late_share = by_feature[:, len(shares) // 2 :].mean(axis=1)
    shown = np.argsort(-late_share, kind="stable")[:_MOST_HEAT_ROWS].tolist()
    panels, layout = _panels(shown, names, starred, axis("Generation", showgrid=False), 13)
    data = [
        {"type": "heatmap", "x": list(shares), "z": by_feature[rows].tolist(), "ygap": 1}
        | {"coloraxis": "coloraxis", "hovertemplate": "%{y}: %{z}% in generation %{x}"}
        | placed
        for rows, placed in panels
    ]
    colour_bar = {
        "ticksuffix": "%",
        "thickness": 12,
        "lenmode": "pixels",
        "len": 140,
        "outlinewidth": 0,
    }
    colours = {
        "cmin": 0,
        "cmax": 100,
        "colorscale": [[0, PALE], [0.5, "#7db8dc"], [1, DEEP]],
        "colorbar": colour_bar | {"y": 1, "yanchor": "top"},
    }
    title = "Each feature's share of the GA's population"
    if len(shown) < len(names):
        subtitle += f" The {len(shown)} most common of {len(names):,} are shown."
    return figure(title, subtitle, data, coloraxis=colours, **layout)


def frequencies_figure(
    shares: Mapping[str, float],
    starred: Collection[str],
    subtitle: str,
    title: str = "How often each feature is chosen",
) -> Spec | None:
    """Draw a bar for each feature's share, from 0 to 1. The `starred` features are always shown."""
    names, values = list(shares), list(shares.values())
    if not any(values):
        return None
    relevant = [row for row, name in enumerate(names) if values[row] or name in starred]
    # A chosen feature that is seldom chosen again is the very one that a reader must see.
    by_priority = sorted(relevant, key=lambda row: (names[row] not in starred, -values[row]))
    shown = sorted(by_priority[: max(_MOST_BARS, len(starred))], key=lambda row: -values[row])
    x_axis = axis("Chosen in", range=[0, 1.02], tickformat=".0%", dtick=0.5)
    panels, layout = _panels(shown, names, starred, x_axis, 17)
    data = [
        {"type": "bar", "orientation": "h", "x": [values[row] for row in rows]}
        | {"marker": {"color": [BLUE if names[row] in starred else GREY for row in rows]}}
        | {"hovertext": [escape_for_plotly(names[row]) for row in rows]}
        | {"hovertemplate": "%{hovertext}: %{x:.0%}"}
        | placed
        for rows, placed in panels
    ]
    if len(shown) < len(relevant):
        subtitle += f" Rarer, and not shown: {len(relevant) - len(shown):,}."
    if len(relevant) < len(names):
        subtitle += f" Never chosen: {len(names) - len(relevant):,}."
    return figure(title, subtitle, data, **layout)


def _panels(
    shown: list[int], names: Sequence[str], starred: Collection[str], x_axis: Spec, row_height: int
) -> tuple[list[tuple[list[int], Spec]], Spec]:
    """Fold the `shown` features into panels that stand side by side.

    Return each panel's features with the settings that place its trace, and the figure's layout.
    """
    count = min(math.ceil(len(shown) / _ROWS_BEFORE_FOLDING), _MOST_PANELS)
    length = math.ceil(len(shown) / count)
    short = dict(zip(shown, axis_labels([names[row] for row in shown]), strict=True))
    panels, layout = [], {}
    for panel in range(count):
        rows = shown[panel * length : (panel + 1) * length]
        suffix = str(panel + 1) if panel else ""  # Plotly calls its axes x, x2, x3.
        start = (panel + _NAMES_WIDTH * count / _MOST_PANELS) / count
        domain = [start, (panel + 1) / count]
        layout[f"xaxis{suffix}"] = x_axis | {"domain": domain, "anchor": f"y{suffix}"}
        layout[f"yaxis{suffix}"] = axis(
            anchor=f"x{suffix}",
            tickvals=list(range(len(rows))),
            ticktext=[f"{short[row]} ★" if names[row] in starred else short[row] for row in rows],
            tickfont={"size": 11},
            range=[length - 0.5, -0.5],
            showgrid=False,
        )
        axes = {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"}
        panels.append((rows, {"y": list(range(len(rows))), "name": ""} | axes))
    margin = {"l": 16, "r": 24, "t": 76, "b": 56}
    return panels, layout | {"height": 132 + max(row_height * length, 140), "margin": margin}
