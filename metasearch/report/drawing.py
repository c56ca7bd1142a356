"""What the figures share. A figure is a plain dict here: `tune` draws without importing plotly."""

import html
import math
from collections.abc import Iterable, Sequence
from typing import Any

from metasearch.support.spelling import spell_score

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
#: And what the dashboard, which tells a figure nothing of its theme, gets in their place.
_ON_ANY_BACKGROUND = {"white": "rgba(0,0,0,0)", INK: "#7b838e", _GRID: "rgba(128,128,128,0.2)"}
_MOST_DECADES = 4
_LONGEST_AXIS_NAME = 16
_ENTITIES = str.maketrans({"$": "&#36;", "%": "&#37;"})


def plain(text: str) -> str:
    """Plotly reads tags, entities, TeX between dollars and %{templates} in any text."""
    return html.escape(text, quote=False).translate(_ENTITIES)


def axis(title: str = "", **settings: Any) -> Spec:
    base = {"gridcolor": _GRID, "zeroline": False, "automargin": True}
    heading = {"text": plain(title), "standoff": 10, "font": {"size": 13}}
    return base | {"title": heading} | settings


def heading(title: Sequence[str], subtitle: Sequence[str]) -> str:
    """From the lines of each."""
    bold, small = ("<br>".join(map(plain, lines)) for lines in (title, subtitle))
    return f"<b>{bold}</b><br><span style='font-size:12px'>{small}</span>"


def figure(title: str, subtitle: str, data: list[Spec], height: int = 460, **layout: Any) -> Spec:
    top_left = {"x": 0.01, "xanchor": "left", "y": 1 - 26 / height, "yanchor": "top"}
    base = {
        "title": {"text": heading([title], [subtitle]), "font": {"size": 16}, **top_left},
        "meta": [plain(title), plain(subtitle)],
        "height": height,
        "margin": {"l": 60, "r": 24, "t": 76, "b": 56},
        "font": {"family": "Helvetica, Arial, sans-serif", "size": 13, "color": INK},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "showlegend": False,
    }
    return {"data": data, "layout": base | layout}


def for_either_theme(part: Any, key: str = "") -> Any:
    """A figure, or a part of one, in colours that show on white and on black."""
    if isinstance(part, dict):
        return {key: for_either_theme(inner, key) for key, inner in part.items()}
    if isinstance(part, list):
        return [for_either_theme(inner, key) for inner in part]
    return _ON_ANY_BACKGROUND.get(part, part) if key.endswith("color") else part


class ScoreScale:
    """Linear next to an anchor score and logarithmic away from it, so that small gaps show."""

    def __init__(self, anchor: float, scores: Iterable[float | None], tie: float = 0.0) -> None:
        self.anchor, self._tie = anchor, max(tie, 1e-12 * abs(anchor))
        gaps = [self.gap(score) for score in scores if score is not None]
        self._low, self._high = min([0, *gaps]), max([0, *gaps])
        sizes = [abs(gap) for gap in gaps if gap] or [1.0]
        finest = max(min(sizes), max(sizes) / 10**_MOST_DECADES)
        self._unit = 10.0 ** math.floor(math.log10(finest) + 0.3)

    def gap(self, score: float) -> float:
        return 0.0 if abs(score - self.anchor) <= self._tie else score - self.anchor

    def place(self, score: float | None) -> float | None:
        return None if score is None else self._height(self.gap(score))

    def _height(self, gap: float) -> float:
        return round(math.asinh(gap / self._unit), 4)

    def layout(self, objective: str, anchor_name: str) -> Spec:
        """The axis, labelled in differences from the anchor, and a line at the anchor."""
        low, high = self._height(self._low), self._height(self._high)
        steps = (1, 3) if high - low < 7 else (1,)
        sizes = [step * self._unit * 10**n for n in range(_MOST_DECADES + 2) for step in steps]
        gaps = [sign * size for size in sizes for sign in (-1, 1)]
        pad = 0.05 * max(high - low, 2)
        fitting = objective if len(objective) <= _LONGEST_AXIS_NAME else "Score"
        return {
            "yaxis": axis(
                f"{fitting} minus the {anchor_name}",
                tickvals=[0, *map(self._height, gaps)],
                ticktext=[
                    f"<b>{anchor_name}<br>{spell_score(self.anchor)}</b>",
                    *(f"{gap:+,g}".replace("-", "\N{MINUS SIGN}", gap < 0) for gap in gaps),
                ],
                ticklabelstandoff=5,
                zeroline=True,
                zerolinecolor=INK,
                range=[low - pad, high + pad] if low < high else [-1, 1],
            ),
        }

    def trace(self, x: Sequence[int], scores: Sequence[float | None], unit: str) -> Spec:
        """`customdata` holds the scores themselves."""
        return {
            "type": "scatter",
            "x": list(x),
            "y": [self.place(score) for score in scores],
            "customdata": list(scores),
            "hovertemplate": f"%{{customdata:.7~g}} at %{{x:,}} {unit}",
        }


def present(**specs: Spec | None) -> dict[str, Spec]:
    return {key: spec for key, spec in specs.items() if spec}
