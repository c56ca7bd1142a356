"""A study's convergence figure: each method's best score against calls of the objective."""

from collections.abc import Mapping
from itertools import cycle

from metasearch.records.outcome import AFTER, DEFAULT, PRESET_ROWS, BestSubset, Curve
from metasearch.records.rows import UNTUNED, labelled
from metasearch.records.study import Reference, Study
from metasearch.report.drawing import BLUE, GREY, INK, ORANGE, Spec, escape_for_plotly, figure
from metasearch.report.layout import axis_labels
from metasearch.report.score_figures import ScoreScale, calls_axis
from metasearch.report.study import sentences

_TEXTBOOK_GA, _TEXTBOOK_CLIMB = PRESET_ROWS.values()
# A style is a colour, a width and a dash. They differ so that a line stays visible under another.
_STYLES_BY_ROW = {
    DEFAULT: ("#e69f00", 2, "solid"),
    _TEXTBOOK_GA: ("#c1272d", 2, "solid"),
    _TEXTBOOK_CLIMB: ("#009e73", 2, "solid"),
    "random": (GREY, 2, "dash"),
}
#: The first line is the exported config's, or the best trial's.
_FIRST_LINE_WIDTH = 4.5
_TUNED_STYLES = (
    (BLUE, 3, "solid"),
    ("#56b4e9", 3, "solid"),
    ("#6a3d9a", 3, "solid"),
    (ORANGE, 3, "solid"),
)
_OTHER_STYLES = (
    ("#cc79a7", 1.5, "dash"),
    ("#6a3d9a", 1.5, "dot"),
    ("#8c564b", 1.5, "dashdot"),
    (INK, 1.5, "longdash"),
)


def convergence_figure(study: Study, problem: int = 0) -> Spec | None:
    """Draw the comparison's runs on fresh seeds or, until there are any, the notable trials."""
    if study.outcome is None:
        if problem:  # Trials keep only the first problem's curves.
            return None
        reference = sentences.trial_problem(study)
        curves = {name: trial.curve for name, trial in sentences.notable_trials(study).items()}
        return _draw_curves(curves, reference, reference.baseline, "each trial's runs")
    findings = study.outcome.findings[problem]
    exported, *others = labelled(study, findings.comparison)
    rows = [exported, *(row for row in others if AFTER not in row.name)]  # Or too many lines.
    curves = {row.name: row.curve for row in rows if row.curve}
    return _draw_curves(curves, study.references[problem], findings.baseline, "runs on fresh seeds")


def _draw_curves(
    curves: Mapping[str, Curve], reference: Reference, baseline: BestSubset, runs_caption: str
) -> Spec | None:
    """Draw each curve's median as a line, and its middle half as a band."""
    drawn = {name: curve for name, curve in curves.items() if curve.median[-1] is not None}
    if not drawn:
        return None
    scores = [
        score for curve in drawn.values() for score in (*curve.lower, *curve.median, *curve.upper)
    ]
    scale = ScoreScale(baseline.score, scores, reference.tie)
    bands, lines, tuned_styles, other_styles = [], [], cycle(_TUNED_STYLES), cycle(_OTHER_STYLES)
    for place, (names, curve) in enumerate(_merge_equal_curves(drawn)):
        is_leading = not place or names[0].startswith(("tuned", "best "))
        styles = tuned_styles if is_leading else other_styles
        colour, width, dash = _STYLES_BY_ROW.get(names[0]) or next(styles)
        shared = {
            "name": " = ".join(axis_labels(names)),
            "legendgroup": escape_for_plotly(names[0]),
            "mode": "lines",
        }
        if not is_leading and names[0].startswith(UNTUNED):  # A click in the legend brings it in.
            shared["visible"] = "legendonly"
        if curve.lower != curve.upper:
            bands.append(_quartile_band(curve, scale, colour) | shared)
        line = {"color": colour, "width": width if place else _FIRST_LINE_WIDTH, "dash": dash}
        lines.append(scale.trace(curve.calls, curve.median, "calls") | shared | {"line": line})
    better = sentences.better_direction(reference)
    return figure(
        f"Best score against calls: {reference.name}",
        f"Median and middle half of {runs_caption}; {better} is better. Log scales.",
        bands + lines,
        xaxis=calls_axis(max(curve.calls[-1] for curve in drawn.values())),
        showlegend=True,
        legend={"tracegroupgap": 2},
        **scale.layout(reference.objective, sentences.baseline_name(baseline)),
    )


def _merge_equal_curves(curves: Mapping[str, Curve]) -> list[tuple[list[str], Curve]]:
    """Group the names of equal curves. They share one line, or the last would hide the others."""
    same: dict[str, list[str]] = {}
    for name, curve in curves.items():
        same.setdefault(curve.model_dump_json(), []).append(name)
    return [(names, curves[names[0]]) for names in same.values()]


def _quartile_band(curve: Curve, scale: ScoreScale, colour: str) -> Spec:
    """Return the filled trace between a curve's lower and upper quartiles."""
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
