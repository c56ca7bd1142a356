"""Imbalanced classes, counts, and what the reports admit."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers.commands import answer, run
from helpers.tables import shops

from metasearch.data.targets import holds_classes
from metasearch.report.feature_figures import frequencies_figure

pytestmark = pytest.mark.usefixtures("folder")
SELECT = "select shops.csv --target sales --budget 20 --no-cache"
FIT = "fit shops.csv --target sales --out model.json"


def rare(count):
    frame = shops()
    labels = np.where(frame.sales.rank(method="first") > 150 - count, "boom", "usual")
    frame.assign(sales=labels).to_csv("shops.csv", index=False)


def test_select_warns_of_accuracy_on_imbalanced_classes_until_the_cure_is_taken():
    rare(15)
    output = run(f"{SELECT} --positive boom").output
    assert "boom, with a base rate of 10.0%" in output
    assert "imbalanced" in output and "roc_auc" in output
    assert "imbalanced" not in run(f"{SELECT} --scoring roc_auc").output
    rare(70)
    assert "imbalanced" not in run(SELECT).output


def test_fit_uses_log_loss_and_the_named_class():
    rare(15)
    boom, usual = (answer(f"{FIT} --cv 3 --positive {label}") for label in ("boom", "usual"))
    assert (boom["loss_name"], boom["base_rate"], usual["base_rate"]) == ("log loss", 0.1, 0.9)
    chance = [one["held_out"]["scores"]["average_precision"]["constant"] for one in (boom, usual)]
    assert chance == pytest.approx([0.1, 0.9])
    assert "Did you mean 'boom'" in run(f"{FIT} --positive bom", code=2).output


def test_the_number_of_folds_printed_is_the_number_used():
    rare(2)
    assert "than there are folds (7)" in run(f"{SELECT} --cv 7").output
    shops().assign(staff=np.arange(150) % 3).to_csv("shops.csv", index=False)
    assert "estimated from 3 folds" in run(f"{FIT} --group-by staff").output


@pytest.mark.parametrize("seed", range(5))
def test_counts_are_numbers_and_numbered_classes_are_classes(seed):
    rng = np.random.default_rng(seed)
    for mean in 0.5, 1, 2, 3:
        assert not holds_classes(rng.poisson(mean, 300))
    for count in 2, 3, 5, 10:
        assert holds_classes(rng.integers(0, count, 300))
    assert not holds_classes(rng.integers(0, 4, 300), name="n_children")
    assert holds_classes(rng.poisson(1, 300), name="class")


def test_a_subset_that_loses_to_a_regularised_model_is_called_worse():
    """Plain least squares on all 40 columns would lose to the subset."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(84, 40)) + 0.5 * rng.normal(size=(84, 1))
    frame = pd.DataFrame(X).add_prefix("x").assign(sales=X.sum(1) + 8 * rng.normal(size=84))
    frame.to_csv("shops.csv", index=False)
    output = run(f"{SELECT} --test-size 0.5 --max-features 3 --report page.html").output
    for text in output, Path("page.html").read_text():
        assert "The subset is worse than a regularised linear model" in text


def test_a_search_names_what_was_asked_and_explains_its_two_scores():
    flags = "--keep rent --penalty 2.5 --searcher hill-climb --seed 3 --report page.html"
    found, page = answer(f"{SELECT} {flags}"), Path("page.html").read_text()
    assert (found["seed"], found["target"]) == (3, "sales") and found["version"]
    assert (found["config"]["searcher"], found["config"]["budget"]) == ("hill-climb", 20)
    penalised = found["score"] + 2.5 * len(found["features"])
    for words in "sales, a number", "linear regression", "hill-climb", "keeps rent":
        assert words in page
    assert float(re.search(r"features it is ([\d.]+),", page)[1]) == pytest.approx(
        penalised, abs=0.01
    )


def test_a_chosen_feature_stays_in_the_stability_figure_however_unstable():
    shares = {f"x{n}": 0.5 for n in range(200)} | {"fickle": 0.0}
    assert "fickle ★" in str(frequencies_figure(shares, {"fickle"}, ""))
