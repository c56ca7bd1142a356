import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers.commands import answer, run
from helpers.pages import drawn
from helpers.tables import shops

import metasearch as ms


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize(
    "command, figure", [("fit --cv 2 --out model.json", "front"), ("select", "costs")]
)
def test_the_front_against_cost_is_drawn_and_names_stay_text(show, odd_names, command, figure):
    names = odd_names[:5]
    shops().set_axis([*names, "sales"], axis=1).to_csv("odd.csv", index=False)
    pd.DataFrame({"feature": names, "cost": [10, 1, 1, 3, 2]}).to_csv("costs.csv", index=False)
    run(f"{command} odd.csv --target sales --costs costs.csv --report page.html")
    page = show(Path("page.html").read_text())
    text = page.locator("body").inner_text()
    assert figure in drawn(page) and "against cost" in text and names[0] in text


def plotted(page):
    traces = page.evaluate("document.querySelector('[data-figure=front]').data")
    return {trace["name"]: trace["y"][0] for trace in traces}


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("flags", ["--target sales", "--target region", "--target staff"])
def test_the_figure_shows_the_estimate_of_the_sentence(show, flags):
    found = answer(f"fit shops.csv {flags} --cv 3 --out m.json --report page.html")["held_out"]
    page = show(Path("page.html").read_text())
    own, whole = plotted(page)["chosen"], plotted(page)["regularised, all features"]
    perfect = 1 if found["metric"] == "r2" else 0
    assert [perfect - own, perfect - whole] == pytest.approx(
        [found["selected"], found["all_features"]]
    )
    text = page.locator("body").inner_text()
    way, share = re.search(r"(better|worse) than a regularised.* with ([\d.]+)%", text).groups()
    assert (way == "better") == (own < whole) and "(standard error" in text
    assert float(share) == pytest.approx(100 * abs(own / whole - 1), abs=0.05)
    assert ("softmax score of east" in text) == ("region" in flags) and "log odds of" not in text


@pytest.mark.usefixtures("folder")
def test_each_rows_flags_give_that_rows_features(show):
    shops().rename(columns={"area": 'area, "net"'}).to_csv("shops.csv", index=False)
    line = "fit shops.csv --target sales --cv 2 --levels --test-size 0.2 --out m.json"
    front = answer(f"{line} --report page.html")["front"]
    page = show(Path("page.html").read_text())
    assert "regularised, all features" not in plotted(page)
    for row, flags in zip(front, page.locator("details code").all_text_contents(), strict=True):
        again = answer(f"{line} {flags}")
        assert (again["features"], again["levels"]) == (row["features"], row["levels"])


@pytest.mark.usefixtures("folder")
def test_a_model_that_loses_to_a_guess_is_called_worse():
    shops().assign(sales=np.random.default_rng(1).random(150) < 0.5).to_csv(
        "shops.csv", index=False
    )
    line = "fit shops.csv --target sales --model tree --cv 2"
    printed = run(f"{line} --min-features 4 --out m.json").output
    assert "It is worse than a guess without features." in printed


@pytest.mark.usefixtures("folder")
def test_the_standard_error_on_rows_set_aside_is_that_of_their_mean_loss():
    line = "fit shops.csv --target sales --test-size 0.2 --scoring neg_mean_squared_error"
    found = answer(f"{line} --cv 2 --out m.json")["held_out"]
    rows = shops()
    aside = rows.iloc[np.sort(np.random.default_rng(0).permutation(150)[:30])]
    losses = (ms.load_model("m.json").predict(aside) - aside.sales) ** 2
    assert (found["selected"], found["standard_error"]) == pytest.approx(
        (-losses.mean(), losses.sem())
    )
