import shutil

import numpy as np
import pytest

import metasearch as ms

_CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def odd_names():
    return [
        "<script>",
        "</script><b>x</b>",
        "a*b*c",
        "[red]",
        "a|b",
        "$x$",
        "%{x}",
        "&lt;",
        '<a href="/x">y</a>',
        "`q` ~~s~~ [l](m)",
    ]


@pytest.fixture(scope="session")
def bumpy(odd_names):
    """Makes objectives whose best subsets hold all the odd names."""

    def make(width, direction="minimize", name="bumpy"):
        rng = np.random.default_rng(width)
        own, with_next = rng.normal(size=(2, width))
        own[: len(odd_names)] = -9
        sign = 1 if direction == "minimize" else -1
        names = odd_names + [f"x{n}" for n in range(len(odd_names), width)]

        before = np.arange(width) - 1

        def score(mask):
            return sign * (500 + own @ mask + with_next @ (mask & mask[before]))

        return ms.Function(score, width, direction, feature_names=names, name=name)

    return make


@pytest.fixture(scope="session")
def storage(tmp_path_factory):
    return tmp_path_factory.mktemp("report") / "studies.db"


@pytest.fixture(scope="session")
def wide_study(bumpy, storage):
    """213 features, minimised. With fewer calls the default would be the slower `Bayesian`."""
    return ms.tune(bumpy(213), budget=1100, trials=11, storage=storage, study="wide", cache=False)


@pytest.fixture(scope="session")
def odd_study(bumpy, storage, odd_names):
    """Maximised, on two problems and a held-out one, with odd names throughout."""
    name = " ".join(odd_names)
    problems = {name: bumpy(30, "maximize", "<i>fit</i>"), "second": bumpy(14, "maximize")}
    held_out = {"unseen": bumpy(26, "maximize")}
    settings = {"budget": 300, "trials": 6, "storage": storage, "cache": False}
    return ms.tune(problems, held_out=held_out, study=f"{name} ```", **settings)


@pytest.fixture(scope="session")
def browser():
    if (chromium := shutil.which("chromium-headless-shell") or shutil.which("chromium")) is None:
        pytest.skip("install chromium-headless-shell or chromium to run the browser tests")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_CHROMIUM_FLAGS)


@pytest.fixture
def visit(browser):
    """Opens a page at a time. A console error or a request outside `origin` fails the test."""
    context, faults = browser.new_context(viewport={"width": 1200, "height": 900}), []

    def open_page(url, origin):
        def admit(route):
            if route.request.url.startswith(origin):
                return route.continue_()
            faults.append(route.request.url)
            return route.abort()

        for earlier in context.pages:  # The dashboard keeps redrawing.
            earlier.close()
        page = context.new_page()
        page.route("**/*", admit)
        page.on("console", lambda said: faults.append(said.text) if said.type == "error" else None)
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(url)
        return page

    yield open_page
    context.close()
    assert faults == []


@pytest.fixture
def show(visit, tmp_path):
    def open_file(html):
        path = tmp_path / "report.html"
        path.write_text(html, encoding="utf-8")
        page = visit(path.as_uri(), origin=path.as_uri())
        for figure in page.locator(".figure").all():
            figure.locator(".trace, .hm image").first.wait_for(state="attached")
        return page

    return open_file
