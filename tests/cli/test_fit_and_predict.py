"""`fit` and `predict` as they are typed."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers.commands import answer, run
from helpers.tables import shops

import metasearch as ms

pytestmark = pytest.mark.usefixtures("folder")
FIT = "fit shops.csv --target sales --out model.json --cv 3"
PREDICT = "predict model.json new.csv --out out.csv"


def predicted(text, flags=""):
    Path("new.csv").write_text(text, "utf-8")
    run(f"{PREDICT} {flags}")
    return pd.read_csv("out.csv")


def test_house_prices_from_the_raw_table_to_predictions_in_a_new_process(public_data):
    cells = pd.read_csv(public_data / "house_prices_raw.csv", dtype=str, keep_default_na=False)
    cells = cells.sample(frac=1, random_state=7)
    cells[:1100].to_csv("houses.csv", index=False)
    features = answer("fit houses.csv --target SalePrice --out model.json --cv 4")["features"]
    cells[1100:][features[::-1]].to_csv("new.csv", index=False)
    subprocess.run([sys.executable, "-m", "metasearch", *PREDICT.split()], check=True)
    errors = pd.read_csv("out.csv").prediction / cells.SalePrice[1100:].to_numpy(float) - 1
    assert len(features) <= 40 and errors.abs().median() < 0.1


def test_the_json_says_what_was_asked_and_what_was_found():
    ms.Config(ms.HillClimb(), budget=17).save("config.json")
    found = answer(f"{FIT} --seed 4 --config config.json --test-size 0.2")
    assert found["features"] == ["area", "region", "opened"]
    assert (found["seed"], found["target"], found["folds"]) == (4, "sales", 3)
    assert (found["config"]["searcher"], found["config"]["budget"]) == ("hill-climb", 17)
    assert found["front"][0].keys() >= {"size", "cost", "features", "loss"} and found["version"]
    assert found["held_out"]["method"] == "30 rows set aside"
    assert 0.95 < found["held_out"]["selected"] < 1


def test_outer_folds_estimate_the_model_of_all_rows():
    plain, nested = answer(FIT), answer(f"{FIT} --outer-folds 2")
    assert plain["front"] == nested["front"] and "2 outer folds" in nested["held_out"]["method"]
    assert plain["held_out"]["chose_the_size"] and not nested["held_out"]["chose_the_size"]


@pytest.mark.parametrize("flags", ["", "--levels"])
def test_the_command_predicts_what_the_loaded_model_does(flags):
    run(f"{FIT} {flags}")
    new = shops(30, seed=1)
    found = predicted(new[new.columns[::-1]].to_csv(index=False), "--keep sales")
    assert found.prediction.tolist() == pytest.approx(ms.load_model("model.json").predict(new))
    assert (found.prediction - found.sales).abs().mean() < 0.6


def test_a_few_new_rows_are_read_as_the_training_file_was():
    frame = shops().assign(region=np.resize(["001", "002", "003", "004"], 150))
    frame.to_csv("shops.csv", index=False, sep=";", decimal=",", date_format="%d/%m/%Y")
    run(FIT)
    clean = predicted("area,region,opened\n1.25,002,2020-03-04\n").prediction[0]
    assert clean == pytest.approx(3 * 1.25 + 4 + 63 / 50, abs=0.5)
    assert predicted("area;region;opened\n1,250;2;04/03/2020\n").prediction[0] == clean


def test_a_level_is_known_however_it_was_saved_again():
    shops().replace("east", "Östra").to_csv("shops.csv", index=False)
    run(FIT)
    spellings = "Östra", "O\u0308stra", "ÖSTRA ", "Östra."
    found = predicted("area,region,opened\n" + "".join(f"0,{s},2020-01-01\n" for s in spellings))
    assert found.prediction.tolist() == pytest.approx([4] * 4, abs=0.4)


def test_gaps_and_unseen_levels_get_predictions_and_a_warning():
    run(FIT)
    Path("new.csv").write_text("area,region,opened\n,moon,\nNA,,2020-02-02\n")
    output = run(PREDICT).output
    assert "has not seen" in output and "No row has a value for area" in output
    assert np.isfinite(pd.read_csv("out.csv").prediction).tolist() == [True, True]


def test_bad_rows_are_refused_and_the_old_predictions_stay():
    run(FIT)
    Path("out.csv").write_text("old")
    for text, message in [
        ("area,opened\n1,2020-01-01\n", "lacks region"),
        ("area,region,opened\nbig,east,2020-01-01\n", "'big' on line 2"),
        ("area,region,opened\n5%,east,2020-01-01\n", "no percent sign"),
        ("area,region,opened\n1,east,soon\n", "'soon' on line 2"),
        ("area,region,opened\n", "no rows"),
    ]:
        Path("new.csv").write_text(text)
        assert message in run(PREDICT, code=2).output
    assert "not a model" in run("predict shops.csv new.csv --out out.csv", code=2).output
    assert Path("out.csv").read_text() == "old"


@pytest.mark.parametrize("labels", [["=1+1", "well"], [0, 1], [1, 2, 3]])
def test_classes_get_their_own_labels_and_a_probability_each(labels):
    frame = shops()
    frame["sales"] = pd.qcut(frame.sales, len(labels), labels=labels)
    frame.to_csv("shops.csv", index=False)
    run(FIT)
    run("predict model.json shops.csv --out out.xlsx")
    found = pd.read_excel("out.xlsx")
    assert list(found) == ["prediction", *(f"probability_{label}" for label in labels)]
    assert (found.prediction == frame.sales.tolist()).mean() > 0.8
    assert found.iloc[:, 1:].sum(axis=1).tolist() == pytest.approx([1] * 150)
    assert all(cell.data_type != "f" for cell in openpyxl.load_workbook("out.xlsx").active["A"])


@pytest.mark.parametrize(
    "flags, message",
    [
        ("--objective bic", "use `select`"),
        ("--model lda --task regression", "cannot predict a number"),
        ("--report model.json", "a file of their own"),
        ("--out shops.csv", "shops.csv"),
        ("--positive 3 --task regression", "a regression has none"),
        ("--max-cost 3", "--costs"),
    ],
)
def test_mistakes_are_named_before_anything_is_written(flags, message):
    assert message in run(f"{FIT} {flags}", code=2).output
    assert not Path("model.json").exists()
