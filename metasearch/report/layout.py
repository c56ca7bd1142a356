"""Making text and figures fit: plotly neither wraps nor shortens."""

import html
import math
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from metasearch.report.drawing import Spec, heading, plain

#: In ems: the room for a feature's name beside its panel, and for a title's lines on a phone.
_LABEL_ROOM, _TITLE_ROOM, _SUBTITLE_ROOM = 14, 19, 27
_LINE_HEIGHT, _LEGEND_ROW, _AXIS_HEIGHT = 21, 21, 60


def _ems(text: str) -> float:
    """Roughly, in a sans-serif face."""

    def width(letter: str) -> float:
        if unicodedata.east_asian_width(letter) in "WF" or letter in "MWmw@%…":
            return 0.95
        return 0.3 if letter in "fijlt.,:;|!' " else 0.72 if letter.isupper() else 0.56

    return sum(map(width, text))


def labels(names: Sequence[str]) -> list[str]:
    """Short enough for an axis, and still all different."""
    short = [_shortened(name) for name in names]
    for label, count in Counter(short).items():
        if count > 1:
            alike = [row for row, one in enumerate(short) if one == label]
            shared = _shared_start([names[row] for row in alike])
            for row in alike:
                short[row] = _shortened(f"{names[row][:4]}…{names[row][max(4, shared - 5) :]}", 0.8)
    seen: Counter[str] = Counter()
    for row, label in enumerate(short):
        seen[label] += 1
        if seen[label] > 1:
            short[row] = _shortened(f"{label} ({seen[label]})")
    return list(map(plain, short))


def _shared_start(names: Sequence[str]) -> int:
    return next((k for k, at in enumerate(zip_longest(*names)) if len(set(at)) > 1), 0)


def _shortened(name: str, head_share: float = 0.5) -> str:
    """A long name keeps both its ends, as names often differ only in one of them."""
    label, kept = name, min(len(name), 60)
    while _ems(label) > _LABEL_ROOM:
        kept -= 1
        head = math.ceil(kept * head_share)
        label = f"{name[:head]}…{name[len(name) - kept + head :]}"
    return label


def narrow(spec: Spec) -> Spec:
    """The figure's layout for a phone: a wrapped title, stacked panels and the legend below."""
    layout = dict(spec["layout"])
    title, subtitle = map(_wrapped, layout["meta"], (_TITLE_ROOM, _SUBTITLE_ROOM))
    margin = layout["margin"]
    plot = layout["height"] - margin["t"] - margin["b"]
    panels = sorted(key.removeprefix("yaxis") for key in layout if key.startswith("yaxis"))
    if any("domain" in layout.get(f"xaxis{suffix}", {}) for suffix in panels):
        plot = _stack(layout, panels, plot)
    top, bottom = 24 + _LINE_HEIGHT * len(title + subtitle), margin["b"]
    if layout["showlegend"]:
        below = {"x": 1, "xanchor": "right", "y": -_AXIS_HEIGHT / plot, "yanchor": "top"}
        layout["legend"] = layout.get("legend", {}) | below
        bottom += 20 + _LEGEND_ROW * sum(one.get("showlegend", True) for one in spec["data"])
    height = top + plot + bottom
    return layout | {
        "title": layout["title"] | {"text": heading(title, subtitle), "y": 1 - 20 / height},
        "margin": {"l": 8, "r": 20, "t": top, "b": bottom},
        "height": height,
    }


def _wrapped(escaped: str, room: float) -> list[str]:
    text = html.unescape(escaped)
    for letters in range(int(room / 0.4), 10, -1):
        if all(_ems(line) <= room for line in textwrap.wrap(text, letters)):
            break
    return textwrap.wrap(text, letters)


def _stack(layout: Spec, panels: Sequence[str], panel_height: float) -> float:
    """Returns the height of them all."""
    height = len(panels) * (panel_height + _AXIS_HEIGHT) - _AXIS_HEIGHT
    for place, suffix in enumerate(panels):
        top = 1 - place * (panel_height + _AXIS_HEIGHT) / height
        domain = [max(0, top - panel_height / height), top]
        layout[f"xaxis{suffix}"] = layout[f"xaxis{suffix}"] | {"domain": [0, 1]}
        layout[f"yaxis{suffix}"] = layout[f"yaxis{suffix}"] | {"domain": domain}
    return height
