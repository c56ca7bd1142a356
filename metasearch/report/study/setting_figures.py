"""Figures of the searchers' settings: which mattered, and what each change brought."""

from collections.abc import Mapping, Sequence

from metasearch.records.outcome import SettingChange
from metasearch.report.drawing import BLUE, GREY, INK, Spec, axis, escape_for_plotly, figure
from metasearch.report.study import sentences


def importances_figure(shares: Mapping[str, float]) -> Spec | None:
    """Draw a bar for each setting's share of the gains that stand out."""
    if not shares:
        return None
    ranked = sorted(shares, key=lambda name: -shares[name])
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": [shares[name] for name in ranked],
        "y": list(map(escape_for_plotly, ranked)),
        "marker": {"color": BLUE},
        "hovertemplate": "%{y}: %{x:.1%}<extra></extra>",
    }
    return figure(
        "Which settings mattered",
        "Each one's share of the gains that stand out from the seeds' noise, over all searchers.",
        [bars],
        height=160 + 24 * len(ranked),
        xaxis=axis("Share of importance", tickformat=".0%"),
        yaxis=axis(autorange="reversed", ticksuffix=" "),
    )


def ablation_figure(by_searcher: Mapping[str, Sequence[SettingChange]]) -> Spec | None:
    """Draw each tuned setting's gain over its default, with its interval."""
    changes = [
        (searcher, change)
        for searcher, its_changes in by_searcher.items()
        for change in its_changes
    ]
    if not changes:
        return None
    gains = [change.gain for _, change in changes]
    colours = [BLUE if change.stands_out else GREY for _, change in changes]
    points = {
        "type": "scatter",
        "mode": "markers",
        "x": [gain.mean for gain in gains],
        "y": list(range(len(changes))),
        "error_x": {"array": [gain.high - gain.mean for gain in gains], "color": GREY},
        "marker": {"size": 11, "color": colours},
        "hovertemplate": "%{y}: %{x:+.3f}<extra></extra>",
    }
    return figure(
        "What each tuned setting gains",
        "Each is put back to its default by itself. Mean and joint 95% interval; blue stands out.",
        [points],
        height=160 + 38 * len(changes),
        xaxis=axis("Gain in trial value", zeroline=True, zerolinecolor=INK, rangemode="tozero"),
        yaxis=axis(
            range=[len(changes) - 0.5, -0.5],
            tickvals=list(range(len(changes))),
            ticktext=[
                f"{escape_for_plotly(f'{searcher}.{change.parameter}')}<br>"
                + escape_for_plotly(sentences.change_values(change))
                for searcher, change in changes
            ],
            tickfont={"size": 12},
            ticklabelstandoff=6,
        ),
    )
