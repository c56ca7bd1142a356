import pytest
from helpers.pages import drawn
from helpers.tuning_problems import rugged

import metasearch as ms
from metasearch.report.study import note
from metasearch.report.study.page import study_page
from metasearch.report.terminal import Screen
from metasearch.support.formatting import spell_setting


def test_a_study_shows_its_verdict_every_figure_and_each_searchers_settings(show, wide_study):
    page = show(study_page(wide_study))
    opening = str(wide_study).splitlines()
    assert page.locator("p").all_inner_texts()[: len(opening)] == opening
    assert drawn(page) == list(ms.figures(wide_study))
    assert {"convergence", "sizes", "frequencies", "population"} <= set(drawn(page))

    tables = page.locator("table.settings").all()
    for table, config in zip(tables, wide_study.configs.values(), strict=True):
        rows = [row.split("\t") for row in table.locator("tbody tr").all_inner_texts()]
        assert len(rows) > 4
        assert all(best == spell_setting(getattr(config.searcher, name)) for name, best, *_ in rows)


def test_an_interrupted_extension_is_not_called_finished(show, wide_study):
    longer = wide_study.model_copy(update={"trials": wide_study.trials * 2})
    assert show(study_page(longer)).locator(".verdict").inner_text().startswith("Unfinished: 22")


#: Texts of a figure that leave it, and labels of one axis that cover each other.
_MISPLACED = """() => [...document.querySelectorAll(".figure")].flatMap(figure => {
  const frame = figure.getBoundingClientRect(), box = one => one.getBoundingClientRect();
  const outside = [...figure.querySelectorAll("text")].filter(
    one => box(one).width && (box(one).left < frame.left - 1 || box(one).right > frame.right + 1));
  const ticks = [...figure.querySelectorAll("g[class$=tick] text")];
  const covering = ticks.filter((a, k) => ticks.slice(0, k).some(b =>
    Math.min(box(a).right, box(b).right) - Math.max(box(a).left, box(b).left) > 1 &&
    Math.min(box(a).bottom, box(b).bottom) - Math.max(box(a).top, box(b).top) > 4));
  return [...outside, ...covering].map(one => `${figure.dataset.figure}: ${one.textContent}`);
})"""


def test_figures_fit_the_screen_even_with_long_names(show, tmp_path):
    names = [f"Measurement of the outer wall's thickness {n} in the first year" for n in range(30)]
    objective = ms.Function(rugged(width=30), 30, feature_names=names, name=names[0])
    study = ms.tune(objective, budget=510, trials=3, storage=tmp_path / "s.db", cache=False)
    page = show(study_page(study))
    for width in 1200, 390:
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_function("document.documentElement.scrollWidth <= innerWidth")
        page.wait_for_function("[...document.querySelectorAll('.figure')].every(f => f.calcdata)")
        assert page.evaluate(_MISPLACED) == []
        ticks = page.locator("[data-figure=population] text", has_text="year")
        assert len(set(ticks.all_text_contents())) == 30


def test_a_dark_screen_has_dark_figures_and_paper_has_light_ones(show, odd_study):
    background = "document.querySelector('.figure .main-svg').style.background"
    page = show(study_page(odd_study))
    page.emulate_media(color_scheme="dark")
    page.wait_for_function(f"{background} == getComputedStyle(document.body).backgroundColor")
    assert page.evaluate(background) == "rgb(20, 24, 29)"
    page.set_viewport_size({"width": 700, "height": 1000})  # A4 within its margins.
    page.emulate_media(media="print")
    page.wait_for_function(f"{background} == 'white'")
    assert page.evaluate("document.documentElement.scrollWidth") <= 700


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
    study = ms.tune(bumpy(40), budget=510, trials=20, storage=tmp_path / "cut.db", **limit)
    page = show(study_page(study))
    assert "cut it short" in page.locator("p.warning").first.inner_text()
    assert drawn(page) == list(ms.figures(study))
    assert "median None" not in page.locator("body").inner_text() + note.block(study, "cut.db")


def test_names_stay_text_in_the_terminal(odd_names, capsys):
    Screen().say("[red]x[/red] :smile: \x1b[2J")
    Screen().table(["[bold]"], [[name] for name in odd_names])
    printed = capsys.readouterr().out
    for name in [*odd_names, "[bold]", r"[red]x[/red] :smile: \x1b[2J"]:
        assert name in printed
