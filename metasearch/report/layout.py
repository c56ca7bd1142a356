"""Fitting labels and figures into the room that they have, as plotly neither wraps nor shortens."""

import html
import math
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from metasearch.report.drawing import Spec, escape_for_plotly, title_html

#: In ems: the room for a feature's name beside its panel, and for a title's lines on a phone.
_LABEL_ROOM, _TITLE_ROOM, _SUBTITLE_ROOM = 14, 19, 27
_LINE_HEIGHT, _LEGEND_ROW, _AXIS_HEIGHT = 21, 21, 60


def _width_in_ems(text: str) -> float:
    """Estimate the text's width in a sans-serif face."""

    def width(letter: str) -> float:
        if unicodedata.east_asian_width(letter) in "WF" or letter in "MWmw@%…":
            return 0.95
        if letter in "fijlt.,:;|!' ":
            return 0.3
        return 0.72 if letter.isupper() else 0.56

    return sum(map(width, text))


def axis_labels(names: Sequence[str]) -> list[str]:
    """Return the names escaped and short enough for an axis, but still all different."""
    short = [_shortened(name) for name in names]
    for label, count in Counter(short).items():
        if count > 1:
            alike = [row for row, other in enumerate(short) if other == label]
            shared = _shared_start([names[row] for row in alike])
            for row in alike:
                short[row] = _shortened(f"{names[row][:4]}…{names[row][max(4, shared - 5) :]}", 0.8)
    seen: Counter[str] = Counter()
    for row, label in enumerate(short):
        seen[label] += 1
        if seen[label] > 1:
            short[row] = _shortened(f"{label} ({seen[label]})")
    return list(map(escape_for_plotly, short))


def _shared_start(names: Sequence[str]) -> int:
    """Return the length of the prefix that these different names share."""
    return next((k for k, letters in enumerate(zip_longest(*names)) if len(set(letters)) > 1), 0)


def _shortened(name: str, head_share: float = 0.5) -> str:
    """Cut the middle out of a long name, as names often differ only at one of their ends."""
    label, kept = name, min(len(name), 60)
    while _width_in_ems(label) > _LABEL_ROOM:
        kept -= 1
        head = math.ceil(kept * head_share)
        label = f"{name[:head]}…{name[len(name) - kept + head :]}"
    return label


def phone_layout(spec: Spec) -> Spec:
    """Return the figure's layout for a phone: a wrapped title, stacked panels, the legend below."""
    layout = dict(spec["layout"])
    title, subtitle = map(_wrapped, layout["meta"], (_TITLE_ROOM, _SUBTITLE_ROOM))
    margin = layout["margin"]
    plot = layout["height"] - margin["t"] - margin["b"]
    panels = sorted(key.removeprefix("yaxis") for key in layout if key.startswith("yaxis"))
    if any("domain" in layout.get(f"xaxis{suffix}", {}) for suffix in panels):
        plot = _stack_panels(layout, panels, plot)
    top, bottom = 24 + _LINE_HEIGHT * len(title + subtitle), margin["b"]
    if layout["showlegend"]:
        below = {"x": 1, "xanchor": "right", "y": -_AXIS_HEIGHT / plot, "yanchor": "top"}
        layout["legend"] = layout.get("legend", {}) | below
        bottom += 20 + _LEGEND_ROW * sum(trace.get("showlegend", True) for trace in spec["data"])
    height = top + plot + bottom
    return layout | {
        "title": layout["title"] | {"text": title_html(title, subtitle), "y": 1 - 20 / height},
        "margin": {"l": 8, "r": 20, "t": top, "b": bottom},
        "height": height,
    }


def _wrapped(escaped: str, room: float) -> list[str]:
    """Unescape the text, and wrap it into lines of at most `room` ems."""
    text = html.unescape(escaped)
    for letters in range(int(room / 0.4), 10, -1):
        if all(_width_in_ems(line) <= room for line in textwrap.wrap(text, letters)):
            break
    return textwrap.wrap(text, letters)


def _stack_panels(layout: Spec, panels: Sequence[str], panel_height: float) -> float:
    """Put the panels of `layout` one below another, in place, and return their total height."""
    height = len(panels) * (panel_height + _AXIS_HEIGHT) - _AXIS_HEIGHT
    for place, suffix in enumerate(panels):
        top = 1 - place * (panel_height + _AXIS_HEIGHT) / height
        domain = [max(0, top - panel_height / height), top]
        layout[f"xaxis{suffix}"] = layout[f"xaxis{suffix}"] | {"domain": [0, 1]}
        layout[f"yaxis{suffix}"] = layout[f"yaxis{suffix}"] | {"domain": domain}
    return height
