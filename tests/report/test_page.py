import pytest
from report.conftest import drawn

import metasearch as ms
from metasearch.report import sentences
from metasearch.report.dashboard import note
from metasearch.report.page import study_page
from metasearch.report.terminal import Screen


def test_a_study_opens_with_its_verdict_and_draws_every_figure(show, wide_study):
    page = show(study_page(wide_study))
    assert page.locator("p").first.inner_text() == sentences.verdict(wide_study)
    assert drawn(page) == list(ms.figures(wide_study))
    assert {"convergence", "sizes", "frequencies", "population", "importances"} <= set(drawn(page))


def test_each_problem_has_a_section_and_names_stay_text(show, odd_study, odd_names):
    page = show(study_page(odd_study))
    assert drawn(page).count("convergence") == 3
    assert {"All problems", "unseen (held out from tuning)"} < set(
        page.locator("h2").all_inner_texts()
    )
    assert odd_study.name in page.locator("h1").inner_text()
    assert " ".join(odd_names) in page.locator(".gtitle").first.text_content()
    assert "<i>fit</i>" in page.locator(".ytitle").first.text_content()
    assert set(odd_names) <= set(page.locator("code").all_inner_texts())
    ticks = page.locator("[data-figure=frequencies] text").all_text_contents()
    assert {f"{name} ★" for name in odd_names} <= set(ticks)


@pytest.mark.parametrize(("trials", "figures"), [(0, []), (5, ["convergence"])])
def test_an_unfinished_study_shows_what_there_is(show, wide_study, trials, figures):
    study = wide_study.model_copy(update={"outcome": None, "trials": wide_study.trials[:trials]})
    page = show(study_page(study))
    assert f"No verdict yet: {trials} trials" in page.locator(".verdict").inner_text()
    assert "Best known subset" in page.locator("h3").inner_text()
    assert drawn(page) == figures


@pytest.mark.parametrize("limit", [{"timeout": 0.01}, {"max_calls": 3000}])
def test_a_study_cut_short_says_so(show, bumpy, tmp_path, limit):
    study = ms.tune(bumpy(40), budget=500, trials=20, storage=tmp_path / "cut.db", **limit)
    page = show(study_page(study))
    assert "cut it short" in page.locator("p.warning").first.inner_text()
    assert drawn(page) == list(ms.figures(study))
    assert "None" not in page.locator("body").inner_text() + note(study, "cut.db")


def test_names_stay_text_in_the_terminal(odd_names, capsys):
    Screen().say("[red]x[/red] :smile: \x1b[2J")
    Screen().table(["[bold]"], [[name] for name in odd_names])
    printed = capsys.readouterr().out
    for name in [*odd_names, "[bold]", r"[red]x[/red] :smile: \x1b[2J"]:
        assert name in printed
