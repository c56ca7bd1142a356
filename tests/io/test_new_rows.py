"""Every new row is predicted, and is read as the training rows were, whatever is around it."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers.commands import answer, run
from helpers.tables import workbook

import metasearch as ms
from metasearch.data.fitted_columns import Column, Spelling
from metasearch.fitting.predict import predict_table
from metasearch.io.options import ReadOptions
from metasearch.support.errors import MetasearchError
from metasearch.support.progress import Progress

pytestmark = pytest.mark.usefixtures("folder")


def fitted(keep, flags="", path="t.csv"):
    run(f"fit {path} --target y --keep {keep} --cv 2 --budget 5 --out m.json {flags}")
    return ms.load_model("m.json")


def predicted(model, content, **options):
    """Return the predictions for a file with this content, and the warnings in one string."""
    Path("new").write_bytes(content.encode() if isinstance(content, str) else content)
    table, warnings = predict_table(model, "new", ReadOptions(**options), [], Progress())
    return table["prediction"].to_pylist(), " ".join(warnings)


@pytest.fixture
def adder():
    """Give a model that predicts a + 10 b, and whose medians are 2 and 1."""
    frame = pd.DataFrame({"a": np.arange(45) % 5, "b": np.arange(45) % 3})
    noise = np.random.default_rng(0).normal(0, 0.01, 45)
    frame.assign(y=frame.a + 10 * frame.b + noise).to_csv("t.csv", index=False)
    return fitted("a,b")


@pytest.mark.parametrize("last", ["dee", "Total", ""])
def test_a_row_that_looks_like_a_total_is_predicted(adder, last):
    Path("new.csv").write_text(f"who,a,b\nann,1,0\nbob,1,1\ncy,0,1\n{last},2,2\n")
    assert "line 5" in answer("predict m.json new.csv --keep who --out p.csv")["notes"][0]
    assert pd.read_csv("p.csv").prediction.tolist() == pytest.approx([1, 11, 10, 22], abs=0.2)


def test_a_totals_label_among_numbers_is_a_gap(adder):
    found, warnings = predicted(adder, "a,b\n1,0\n1,1\n0,1\nTotal,2\n")
    assert found == pytest.approx([1, 11, 10, 22], abs=0.2) and "line 5" in warnings


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a,b\n,\n1,0\n,\n0,2\n,\n", [12, 1, 12, 20, 12]),
        ("a,b\n,\n", [12]),
        ("a\tb\n1\t0\n\n\t\n\n", [1, 12]),
        (workbook(s=[["a", "b"], [1, 0], [], [0, 2]]), [1, 12, 20]),
        (workbook(["A2:A3", "B2:B3"], s=[["a", "b"], [1, 0], [], [0, 2]]), [1, 20]),
    ],
    ids=["text", "alone", "blank lines", "workbook", "tall row"],
)
def test_a_row_of_empty_cells_is_predicted(adder, content, expected):
    found, warnings = predicted(adder, content)
    assert found == pytest.approx(expected, abs=0.2)
    assert ("every cell is empty" in warnings) == (12 in expected)


def test_rows_that_prove_both_marks_settle_nothing(adder):
    assert predicted(adder, "a;b\n1,250;0.5\n")[0] == predicted(adder, "a,b\n1250,0.5\n")[0]
    with pytest.raises(MetasearchError, match=r"'1,250' on line 2.*--decimal"):
        predicted(adder, "a;b\n1,250;0.5\n2,5;1\n")


@pytest.mark.parametrize(("known", "new"), [("NA", ""), ("None", ""), ("", "NA"), ("NA", "null")])
def test_a_gap_and_a_word_like_one_are_different_levels(known, new):
    regions = np.resize([known, "EU", "APAC"], 30)
    pd.DataFrame({"region": regions, "y": np.resize([9.5, 2, 0.5], 30)}).to_csv("t.csv")
    model = fitted("region")
    found, warnings = predicted(model, f"id,region\n1,{known}\n2,{new}\n")
    assert found == pytest.approx([9.5, 4], abs=0.2) and "has not seen, in 1 of 2" in warnings
    with pytest.warns(UserWarning, match="has not seen, in 1 of 2"):
        in_python = model.predict(pd.DataFrame({"region": [known, new or None]}))
    assert in_python == pytest.approx(found)


def test_words_for_gaps_hold_in_python_too():
    frame = pd.DataFrame({"a": np.resize([1, 2, 6, -999], 36), "b": np.resize(["x", "?", "z"], 36)})
    frame.assign(y=np.random.default_rng(0).normal(size=36) + np.resize([0, 9, 3], 36)).to_csv(
        "t.csv"
    )
    model = fitted("a,b", "--missing=?,-999")
    assert model.predict(frame) == pytest.approx(predicted(model, frame.to_csv())[0])


def test_a_long_code_matches_only_itself():
    levels = ("-100000000000000001", "100000000000000000", "7")
    column = Column(name="a", kind="category", levels=levels, fill=(0, 0, 0))
    cells = ["-100000000000000002", "1e+17", "100000000000000001.0", "-100000000000000001.0", "7.0"]
    assert (column.encode(pd.Series(cells))[0] @ [1, 2, 3]).tolist() == [0, 0, 0, 1, 3]


def test_an_older_model_still_knows_its_intervals_and_its_spelling():
    levels = ("{'left': 0, 'right': 3}", "{'left': 3, 'right': 6}")
    column = Column(name="a", kind="category", levels=levels, fill=(0, 0), spelling=Spelling())
    del vars(column.spelling)["labels_are_codes"]
    column = pickle.loads(pickle.dumps(column))
    assert column.spelling == Spelling()
    assert column.encode(pd.Series(["(3, 6]"]))[0].tolist() == [[0, 1]]


def test_a_stata_scale_is_read_as_it_was_for_the_fit():
    frame = pd.DataFrame({"a": np.resize([1, 2, 3, 4], 40), "y": np.resize([1.5, 3, 4.5, 6], 40)})
    frame.to_stata("t.dta", write_index=False, value_labels={"a": {1: "poor", 4: "good"}})
    found, _ = predicted(fitted("a", "--numeric a", "t.dta"), Path("t.dta").read_bytes())
    assert found == pytest.approx(frame.y.tolist(), abs=0.1)


#: The separator, the decimal mark, the format of dates, and the flags of a training file.
CONVENTIONS = {
    "ISO": (",", ".", "%Y-%m-%d", ""),
    "British": (",", ".", "%d/%m/%Y", ""),
    "American": ("\t", ".", "%m.%d.%Y", ""),
    "German": (";", ",", "%d.%m.%Y", ""),
    "year first": (";", ",", "%y-%m-%d", "--date-order ymd"),
}
CELLS = {
    "size": ["1,250", "1.250", "2,5", "2.5", "7", "7", "", "NA", "$3", "1 200"],
    "day": ["03/04/2020", "25/04/2020", "04/25/2020", "03.04.2020", "04.25.2020", "20-04-03"],
    "region": ["NA", "EU", "eu", "", "007", "7"],
}
CELLS["day"] += ["2020-04-03", "2020-04-03 10:00+02:00", "3-Apr-20", ""]


def fitted_in(convention):
    separator, decimal, date_format, flags = CONVENTIONS[convention]
    rng = np.random.default_rng(0)
    days, frame = rng.integers(0, 300, 45), pd.DataFrame({"size": rng.normal(size=45).round(2)})
    frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, unit="D")
    frame["region"] = np.resize(["NA", "EU", "007"], 45)
    frame["y"] = (frame["size"] + days / 100 + np.resize([0, 1, 3], 45)).round(2)
    frame.to_csv("t.csv", index=False, sep=separator, decimal=decimal, date_format=date_format)
    return fitted("size,day,region", flags)


@pytest.mark.parametrize(
    ("convention", "size", "day"),
    [("American", "1,250", "04.03.2020"), ("year first", "1.250", "20-04-03")],
)
def test_the_mark_and_the_order_are_those_of_the_fit(convention, size, day):
    model, separator = fitted_in(convention), CONVENTIONS[convention][0]
    found, _ = predicted(model, f"size;day;region\n{size};{day};EU\n".replace(";", separator))
    assert found == predicted(model, "size,day,region\n1250,2020-04-03,EU\n")[0]


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_a_row_alone_gets_the_prediction_that_it_gets_among_others(convention):
    model, rng, compared = fitted_in(convention), np.random.default_rng(1), 0

    def outcome(rows, separator):
        try:
            return predicted(model, rows.to_csv(index=False, sep=separator))[0]
        except MetasearchError as error:
            assert "--decimal" in str(error) or "--date-order" in str(error)
            return None

    for _ in range(25):
        rows = pd.DataFrame({name: rng.choice(cells, 2) for name, cells in CELLS.items()})
        separator = rng.choice([CONVENTIONS[convention][0], rng.choice(list(",;\t"))])
        for row, among_others in enumerate(outcome(rows, separator) or []):
            if alone := outcome(rows[row : row + 1], separator):
                assert alone == pytest.approx([among_others]), rows
                compared += 1
    assert compared >= 10


@pytest.mark.parametrize("in_python", [False, True])
def test_a_stored_duration_means_the_same_in_any_unit(in_python):
    days = np.arange(40) * 7 % 13
    frame = pd.DataFrame({"wait": pd.to_timedelta(days, unit="D").as_unit("s"), "y": days + 0.5})
    frame.to_parquet("t.parquet")
    if in_python:
        model = ms.SubsetRegressor(cv=2).fit(frame[["wait"]], frame.y).model_
    else:
        model = fitted("wait", path="t.parquet")
    new = pd.DataFrame({"wait": frame.wait.dt.as_unit("ns")})
    assert predicted(model, new.to_parquet())[0] == pytest.approx(frame.y.tolist(), abs=0.01)
    assert model.predict(new) == pytest.approx(frame.y.tolist(), abs=0.01)


def test_a_model_of_written_times_counts_a_duration_in_hours():
    hours = np.arange(40) * 7 % 13
    pd.DataFrame({"wait": [f"{h}:00" for h in hours], "y": hours + 0.5}).to_csv(
        "t.csv", index=False
    )
    model, new = fitted("wait"), pd.DataFrame({"wait": pd.to_timedelta(hours, unit="h")})
    assert model.predict(new) == pytest.approx(hours + 0.5, abs=0.01)
    assert predicted(model, new.to_parquet())[0] == model.predict(new).tolist()


def test_a_duration_is_refused_where_the_file_had_plain_numbers(adder):
    with pytest.raises(MetasearchError, match="'a' held numbers"):
        adder.predict(pd.DataFrame({"a": pd.to_timedelta([1], unit="h"), "b": 1}))


def test_a_guessed_encoding_is_in_the_notes(adder):
    Path("new.csv").write_bytes("town,a,b\nMálaga,1,2\n".encode("cp1252"))
    assert "'Málaga'" in answer("predict m.json new.csv --out p.csv")["notes"][0]
