"""Colours, axes and the frame that all figures share.

A figure is a plain dict here, so that `tune` can draw without importing plotly.
"""

import html
from collections.abc import Sequence
from typing import Any

#: A plotly figure, or any part of one, as plain data.
Spec = dict[str, Any]
BLUE, ORANGE, GREY, INK = "#0072b2", "#d55e00", "#8a93a0", "#1f2933"
_GRID = "#e8ebef"
PALE, DEEP = "#f4f7fa", "#08306b"
#: What the page puts in place of these colours on a dark screen.
DARK = {
    "white": "#14181d",
    INK: "#e4e8ed",
    _GRID: "#2b323b",
    BLUE: "#4aa8e8",
    "#56b4e9": "#c9ecff",
    PALE: "#1c232b",
    "#7db8dc": "#2f77a8",
    DEEP: "#bfe3fb",
    "#6a3d9a": "#b08ae0",
    "#8c564b": "#c4937f",
    "#c1272d": "#ef5b60",
}
#: The replacements for the dashboard, which does not tell a figure whether it is light or dark.
_ON_ANY_BACKGROUND = {"white": "rgba(0,0,0,0)", INK: "#7b838e", _GRID: "rgba(128,128,128,0.2)"}
_ENTITIES = str.maketrans({"$": "&#36;", "%": "&#37;"})


def escape_for_plotly(text: str) -> str:
    """Escape the tags, entities, $TeX$ and %{templates} that plotly would read in any text."""
    return html.escape(text, quote=False).translate(_ENTITIES)


def axis(title: str = "", **settings: Any) -> Spec:
    base = {"gridcolor": _GRID, "zeroline": False, "automargin": True}
    title_html = {"text": escape_for_plotly(title), "standoff": 10, "font": {"size": 13}}
    return base | {"title": title_html} | settings


def title_html(title: Sequence[str], subtitle: Sequence[str]) -> str:
    """Return a figure's title as HTML, from the lines of its title and of its subtitle."""
    bold, small = ("<br>".join(map(escape_for_plotly, lines)) for lines in (title, subtitle))
    return f"<b>{bold}</b><br><span style='font-size:12px'>{small}</span>"


def figure(title: str, subtitle: str, data: list[Spec], height: int = 460, **layout: Any) -> Spec:
    """Return a figure of these traces in the house style. `layout` overrides the defaults."""
    top_left = {"x": 0.01, "xanchor": "left", "y": 1 - 26 / height, "yanchor": "top"}
    base = {
        "title": {"text": title_html([title], [subtitle]), "font": {"size": 16}, **top_left},
        "meta": [escape_for_plotly(title), escape_for_plotly(subtitle)],
        "height": height,
        "margin": {"l": 60, "r": 24, "t": 76, "b": 56},
        "font": {"family": "Helvetica, Arial, sans-serif", "size": 13, "color": INK},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "showlegend": False,
    }
    return {"data": data, "layout": base | layout}


def for_either_theme(part: Any, key: str = "") -> Any:
    """Return a figure, or a part of one, in colours that show on white and on black."""
    if isinstance(part, dict):
        return {key: for_either_theme(inner, key) for key, inner in part.items()}
    if isinstance(part, list):
        return [for_either_theme(inner, key) for inner in part]
    return _ON_ANY_BACKGROUND.get(part, part) if key.endswith("color") else part


def non_empty(**specs: Spec | None) -> dict[str, Spec]:
    """Return the figures by their keys, leaving out those that had nothing to show."""
    return {key: spec for key, spec in specs.items() if spec}
