"""Reports under a finger and in print, in a real browser."""

from pathlib import Path

import pytest
from helpers.commands import run
from helpers.tables import shops

from metasearch.report.study.page import study_page

LONG = [f"Measurement_of_the_outer_walls_thickness_in_first_year{n}" for n in range(5)]
_OFF_SCREEN = """() => [...document.querySelectorAll("td, th")].filter(
  cell => cell.getBoundingClientRect().right > innerWidth).map(cell => cell.textContent)"""
_SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll(".figure text")].map(
  text => parseFloat(getComputedStyle(text).fontSize) * text.closest(".figure").currentCSSZoom))"""


@pytest.fixture
def phone(browser, tmp_path):
    screen = {"width": 390, "height": 720}
    context = browser.new_context(viewport=screen, has_touch=True, is_mobile=True)

    def open_file(html):
        (path := tmp_path / "phone.html").write_text(html, encoding="utf-8")
        page = context.new_page()
        page.goto(path.as_uri())
        page.wait_for_function("[...document.querySelectorAll('.figure')].every(f => f.calcdata)")
        return page

    yield open_file
    context.close()


@pytest.fixture
def long_names(folder):
    shops().set_axis([*LONG, "sales"], axis=1).to_csv("long.csv", index=False)


def swipe_down_over(page, element):
    element.evaluate("one => one.scrollIntoView({block: 'center', behavior: 'instant'})")
    box, fingers = element.bounding_box(), page.context.new_cdp_session(page)
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    before = page.evaluate("scrollY")
    for kind, points in [
        ("touchStart", [{"x": x, "y": y}]),
        *(("touchMove", [{"x": x, "y": y + 15 * step}]) for step in range(1, 9)),
        ("touchEnd", []),
    ]:
        fingers.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    page.wait_for_function(f"scrollY < {before} - 50", timeout=5000)


def test_a_swipe_over_any_figure_scrolls_the_page(phone, wide_study):
    page = phone(study_page(wide_study))
    assert page.locator(".figure").count() >= 5 and page.locator(".modebar-btn").count() == 0
    for figure in page.locator(".figure").all():
        swipe_down_over(page, figure.locator(".nsewdrag").first)
    assert page.evaluate(_OFF_SCREEN) == []


@pytest.mark.usefixtures("long_names")
@pytest.mark.parametrize(
    "command", ["fit --cv 2 --out m.json", "select --top 3", "exhaustive --top 3"]
)
def test_long_names_wrap_and_leave_the_numbers_on_the_screen(phone, command):
    run(f"{command} long.csv --target sales --report page.html")
    page = phone(Path("page.html").read_text())
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    assert LONG[0] in page.locator("table").last.inner_text()
    assert page.evaluate(_OFF_SCREEN) == []


@pytest.mark.usefixtures("long_names")
def test_print_has_all_of_a_fit_report_and_legible_figures(show):
    run("fit long.csv --target sales --cv 2 --out m.json --report page.html")
    page = show(Path("page.html").read_text())
    assert not page.get_by_text("--keep").first.is_visible()
    page.set_viewport_size({"width": 700, "height": 1000})  # A4 within its margins.
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert all(page.get_by_text(text).first.is_visible() for text in ("--keep", "(intercept)"))
    assert page.evaluate(_SMALLEST_TEXT) * 0.75 >= 8  # In points.
    assert page.evaluate(_OFF_SCREEN) == []
