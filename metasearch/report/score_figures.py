"""What the score figures of a study and of a search share: their axes, and score against size."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from metasearch.report.drawing import BLUE, INK, ORANGE, Spec, axis, figure
from metasearch.support.formatting import spell_score

#: The logarithmic part of a score axis spans at most this many powers of ten.
_MOST_DECADES = 4
_LONGEST_AXIS_NAME = 16


class ScoreScale:
    """A score axis that is linear near an anchor score and logarithmic away from it.

    Small gaps to the anchor stay visible beside large ones. Scores within `tie` of it count as
    equal.
    """

    def __init__(self, anchor: float, scores: Iterable[float | None], tie: float = 0.0) -> None:
        self.anchor, self._tie = anchor, max(tie, 1e-12 * abs(anchor))
        gaps = [self.gap(score) for score in scores if score is not None]
        self._low, self._high = min([0, *gaps]), max([0, *gaps])
        sizes = [abs(gap) for gap in gaps if gap] or [1.0]
        finest = max(min(sizes), max(sizes) / 10**_MOST_DECADES)
        self._unit = 10.0 ** math.floor(math.log10(finest) + 0.3)

    def gap(self, score: float) -> float:
        """Return the score minus the anchor, or 0 for a tie."""
        return 0.0 if abs(score - self.anchor) <= self._tie else score - self.anchor

    def place(self, score: float | None) -> float | None:
        """Return the score's y coordinate."""
        return None if score is None else self._height(self.gap(score))

    def _height(self, gap: float) -> float:
        return round(math.asinh(gap / self._unit), 4)

    def layout(self, objective: str, anchor_name: str) -> Spec:
        """Return the y axis, labelled in differences from the anchor, with a line at the anchor."""
        low, high = self._height(self._low), self._height(self._high)
        steps = (1, 3) if high - low < 7 else (1,)
        sizes = [step * self._unit * 10**n for n in range(_MOST_DECADES + 2) for step in steps]
        gaps = [sign * size for size in sizes for sign in (-1, 1)]
        pad = 0.05 * max(high - low, 2)
        short_name = objective if len(objective) <= _LONGEST_AXIS_NAME else "Score"
        return {
            "yaxis": axis(
                f"{short_name} minus the {anchor_name}",
                tickvals=[0, *map(self._height, gaps)],
                ticktext=[
                    f"<b>{anchor_name}<br>{spell_score(self.anchor)}</b>",
                    *map(_spell_gap, gaps),
                ],
                ticklabelstandoff=5,
                zeroline=True,
                zerolinecolor=INK,
                range=[low - pad, high + pad] if low < high else [-1, 1],
            ),
        }

    def trace(self, x: Sequence[int], scores: Sequence[float | None], unit: str) -> Spec:
        """Return a scatter trace on this scale. Its `customdata` holds the scores themselves."""
        return {
            "type": "scatter",
            "x": list(x),
            "y": [self.place(score) for score in scores],
            "customdata": list(scores),
            "hovertemplate": f"%{{customdata:.7~g}} at %{{x:,}} {unit}",
        }


def _spell_gap(gap: float) -> str:
    return f"\N{MINUS SIGN}{-gap:,g}" if gap < 0 else f"+{gap:,g}"


def calls_axis(most: int) -> Spec:
    """Return a logarithmic x axis for up to `most` calls of the objective."""
    steps = (1, 2, 5) if most <= 500 else (1, 3) if most < 10_000 else (1,)
    ticks = [step * 10**power for power in range(len(str(most))) for step in steps]
    return axis("Calls of the objective", type="log", tickvals=ticks, tickformat=",d")


def sizes_figure(
    by_size: Mapping[int, float],
    marks: Sequence[tuple[str, Any]],
    objective: str,
    subtitle: str,
    tie: float = 0.0,
) -> Spec | None:
    """Draw the best score of each subset size.

    `marks` are named subsets to point out; the first anchors the scale.
    """
    if not by_size:
        return None
    anchor_name, anchor = marks[0]
    scale = ScoreScale(anchor.score, by_size.values(), tie)
    data = [
        scale.trace(list(by_size), list(by_size.values()), "features")
        | {"name": "best of its size", "mode": "markers", "marker": {"color": BLUE, "size": 6}}
    ]
    for (name, subset), symbol in zip(marks, ("star", "diamond-open"), strict=False):
        if getattr(subset, "given", False) and not subset.features:  # Its size is not known.
            continue
        size = len(subset.features)
        marker = {"symbol": symbol, "color": ORANGE, "size": 14}
        data.append(
            scale.trace([size], [subset.score], "features")
            | {"name": f"{name} ({size})", "mode": "markers", "marker": marker}
        )
    whole_numbers = {"dtick": 1} if max(by_size) - min(by_size) < 12 else {}
    return figure(
        "Score against subset size",
        subtitle,
        data,
        xaxis=axis("Features in the subset", **whole_numbers),
        showlegend=True,
        **scale.layout(objective, anchor_name),
    )
