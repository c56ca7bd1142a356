from html import escape

import pytest

import metasearch as ms
from metasearch.records.rows import labelled
from metasearch.report.score_figures import ScoreScale


def lines(figure):
    return {trace.name: trace for trace in figure.data if trace.fill is None}


def feature_labels(figure):
    return [text for axis in figure.select_yaxes() for text in axis.ticktext]


def test_every_measured_row_has_a_line_that_ends_at_its_median(wide_study):
    drawn = lines(ms.figures(wide_study)["convergence"])
    ends = {row: line.customdata[-1] for name, line in drawn.items() for row in name.split(" = ")}
    exported, *others = labelled(wide_study, wide_study.comparison)
    rows = [exported, *(row for row in others if row.runs and " after " not in row.name)]
    assert ends == pytest.approx({row.name: row.median for row in rows})


def test_rows_with_equal_curves_share_a_line(wide_study):
    found = wide_study.outcome.findings[0]
    tuned = found.comparison[0]
    twins = found.model_copy(
        update={"comparison": [tuned.model_copy(update={"name": n}) for n in ("default", "rfe")]}
    )
    outcome = wide_study.outcome.model_copy(update={"findings": [twins]})
    figure = ms.figures(wide_study.model_copy(update={"outcome": outcome}))["convergence"]
    assert list(lines(figure)) == ["default = rfe"]


def test_curves_approach_the_baseline_from_their_own_side(wide_study, odd_study):
    falling, rising = (
        lines(ms.figures(s)["convergence"])["forward"].y for s in (wide_study, odd_study)
    )
    assert falling[0] > falling[-1] >= 0
    assert rising[0] < rising[-1] <= 0


@pytest.mark.parametrize("size", [1e-9, 1, -1, 1e12])
def test_a_gap_of_a_thousandth_of_the_range_is_visible(size):
    anchor, near, far = 7 * size, 7.001 * size, 8 * size
    scale = ScoreScale(anchor, [far, near, anchor, None])
    assert scale.place(anchor) == 0
    assert scale.place(near) / scale.place(far) > 0.1


def test_the_heat_map_names_all_213_features_and_stars_the_best(wide_study):
    labels = feature_labels(ms.figures(wide_study)["population"])
    assert len(set(labels)) == 213
    assert sum(label.endswith("★") for label in labels) == len(wide_study.baseline.features)


def test_heat_map_rows_hold_their_own_features_shares(bumpy):
    result = ms.search(bumpy(60), ms.Genetic(), budget=500)
    for panel, axis in zip(
        (figure := ms.figures(result)["population"]).data, figure.select_yaxes(), strict=True
    ):
        column = int(axis.ticktext[-1].split()[0].removeprefix("x"))
        expected = [100 * row[column] for row in result.shares.values()]
        assert list(panel.z[-1]) == pytest.approx(expected, abs=0.51)


def test_thousands_of_features_are_cut_with_a_notice(bumpy):
    figure = ms.figures(ms.search(bumpy(3000), ms.Genetic(), budget=300))["population"]
    assert len(feature_labels(figure)) == 240
    assert "240 most common of 3,000" in figure.layout.title.text


def test_a_problem_is_chosen_by_name(odd_study):
    assert "unseen" in ms.figures(odd_study, "unseen")["convergence"].layout.title.text
    with pytest.raises(ms.MetasearchError, match="unseen"):
        ms.figures(odd_study, "unsen")


def test_other_things_have_no_figures():
    with pytest.raises(ms.MetasearchError, match="not a str"):
        ms.figures("a study's name")


def test_a_raced_out_trial_is_never_drawn_as_the_best(wide_study):
    full = wide_study.trials[0].model_copy(update={"label": None})
    other = next(trial for trial in wide_study.trials[1:] if trial.searcher == full.searcher)
    lucky = other.model_copy(update={"label": None, "raced_out": True, "value": -1})
    running = wide_study.model_copy(update={"outcome": None, "trials": [full, lucky]})
    best = lines(ms.figures(running)["convergence"])[f"best {full.searcher} trial"]
    assert list(best.customdata) == full.curve.median != lucky.curve.median


def test_notebooks_show_names_as_text(odd_study, bumpy):
    objective = bumpy(12)
    unfinished = odd_study.model_copy(update={"outcome": None})
    for thing in odd_study, unfinished, ms.search(objective), ms.exhaustive(objective):
        assert escape("</script><b>x</b>") in thing._repr_html_()
        assert "<script" not in thing._repr_html_()
    assert "textbook GA" in odd_study._repr_html_()
