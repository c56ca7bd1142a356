"""Figures of scores: against calls, and against the size of the subset."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

from metasearch.engine.result import Result, details, total_calls
from metasearch.records.outcome import AFTER, DEFAULT, PRESET_ROWS, Best, Curve
from metasearch.records.rows import UNTUNED, labelled
from metasearch.records.study import Reference, Study
from metasearch.report.drawing import BLUE, GREY, INK, ORANGE, ScoreScale, Spec, axis, figure, plain
from metasearch.report.layout import labels
from metasearch.report.study import sentences

_TEXTBOOK_GA, _TEXTBOOK_CLIMB = PRESET_ROWS.values()
# Widths and dashes differ, so that a line stays visible where another runs on top of it.
_LINES = {
    DEFAULT: ("#e69f00", 2, "solid"),
    _TEXTBOOK_GA: ("#c1272d", 2, "solid"),
    _TEXTBOOK_CLIMB: ("#009e73", 2, "solid"),
    "random": (GREY, 2, "dash"),
}
#: Of the first line: the exported config, or the best trial.
_WIDEST = 4.5
_LEADING_LINES = (
    (BLUE, 3, "solid"),
    ("#56b4e9", 3, "solid"),
    ("#6a3d9a", 3, "solid"),
    (ORANGE, 3, "solid"),
)
_OTHER_LINES = (
    ("#cc79a7", 1.5, "dash"),
    ("#6a3d9a", 1.5, "dot"),
    ("#8c564b", 1.5, "dashdot"),
    (INK, 1.5, "longdash"),
)


def convergence(study: Study, problem: int = 0) -> Spec | None:
    """The runs on fresh seeds, or until there are any, the trials."""
    if study.outcome is None:
        reference = sentences.trial_problem(study)
        curves = {name: trial.curve for name, trial in sentences.notable_trials(study).items()}
        return _compared(curves, reference, reference.baseline, "each trial's runs")
    found = study.outcome.findings[problem]
    exported, *others = labelled(study, found.comparison)
    rows = [exported, *(row for row in others if AFTER not in row.name)]  # Or too many lines.
    curves = {row.name: row.curve for row in rows if row.curve}
    return _compared(curves, study.references[problem], found.baseline, "runs on fresh seeds")


def _compared(
    curves: Mapping[str, Curve], reference: Reference, baseline: Best, runs: str
) -> Spec | None:
    drawn = {name: one for name, one in curves.items() if one.median[-1] is not None}
    if not drawn:
        return None
    scores = [score for one in drawn.values() for score in (*one.lower, *one.median, *one.upper)]
    scale = ScoreScale(baseline.score, scores, reference.tie)
    bands, lines, leading, others = [], [], cycle(_LEADING_LINES), cycle(_OTHER_LINES)
    for place, (names, curve) in enumerate(_merged(drawn)):
        leads = not place or names[0].startswith(("tuned", "best "))
        colour, width, dash = _LINES.get(names[0]) or next(leading if leads else others)
        shared = {
            "name": " = ".join(labels(names)),
            "legendgroup": plain(names[0]),
            "mode": "lines",
        }
        if not leads and names[0].startswith(UNTUNED):  # A click in the legend brings it in.
            shared["visible"] = "legendonly"
        if curve.lower != curve.upper:
            bands.append(_band(curve, scale, colour) | shared)
        line = {"color": colour, "width": width if place else _WIDEST, "dash": dash}
        lines.append(scale.trace(curve.calls, curve.median, "calls") | shared | {"line": line})
    return figure(
        f"Best score against calls: {reference.name}",
        f"Median and middle half of {runs}; {sentences.better(reference)} is better. Log scales.",
        bands + lines,
        xaxis=_calls_axis(max(one.calls[-1] for one in drawn.values())),
        showlegend=True,
        legend={"tracegroupgap": 2},
        **scale.layout(reference.objective, sentences.goal(baseline)),
    )


def _merged(curves: Mapping[str, Curve]) -> list[tuple[list[str], Curve]]:
    """Equal curves share one line, or the last would hide the others."""
    same: dict[str, list[str]] = {}
    for name, curve in curves.items():
        same.setdefault(curve.model_dump_json(), []).append(name)
    return [(names, curves[names[0]]) for names in same.values()]


def _band(curve: Curve, scale: ScoreScale, colour: str) -> Spec:
    points = zip(curve.calls, curve.lower, curve.upper, strict=True)
    known = [point for point in points if None not in point]
    outline = [(x, low) for x, low, _ in known] + [(x, high) for x, _, high in known[::-1]]
    return {
        "type": "scatter",
        "x": [x for x, _ in outline],
        "y": [scale.place(score) for _, score in outline],
        "fill": "toself",
        "fillcolor": colour,
        "opacity": 0.15,
        "line": {"width": 0},
        "hoverinfo": "skip",
        "showlegend": False,
    }


def _calls_axis(most: int) -> Spec:
    steps = (1, 2, 5) if most <= 500 else (1, 3) if most < 10_000 else (1,)
    ticks = [step * 10**power for power in range(len(str(most))) for step in steps]
    return axis("Calls of the objective", type="log", tickvals=ticks, tickformat=",d")


def trace(result: Result) -> Spec | None:
    if not result.trace:
        return None
    calls, scores = zip(*result.trace, (total_calls(result), result.trace[-1][1]), strict=True)
    scale = ScoreScale(scores[-1], scores)
    line = {"mode": "lines+markers", "line": {"color": BLUE, "shape": "hv"}, "marker": {"size": 4}}
    return figure(
        "Best score against calls",
        f"The last improvement came at call {calls[-2]:,} of {calls[-1]:,}. Log scales.",
        [scale.trace(calls, scores, "calls") | line | {"name": "best so far"}],
        xaxis=_calls_axis(calls[-1]),
        **scale.layout(details(result).objective_name, "best found"),
    )


def sizes(
    by_size: Mapping[int, float],
    marks: Sequence[tuple[str, Any]],
    objective: str,
    subtitle: str,
    tie: float = 0.0,
) -> Spec | None:
    """`marks` are named subsets to point out; the first anchors the scale."""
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
