"""Codes, levels and old dates stay exact, from each format and back to a file."""

import io
import zipfile
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from helpers.tables import workbook

from metasearch.io.writing import write_columns, write_table
from metasearch.support.errors import MetasearchError


def saved(write, **settings):
    stream = io.BytesIO()
    write(stream, **settings)
    return stream.getvalue()


def column(cells):
    return "a,b,y\n" + "".join(f"{cell},1,{y * y}\n" for y, cell in enumerate(cells, 2))


def test_bands_are_categories_and_a_final_minus_gets_a_note(read):
    bands = read(column(["50-", "55-", "60-"]))
    assert bands.frame["a"].tolist() == ["50-", "55-", "60-"]
    assert "Read as codes for their final dashes: a (--numeric)." in bands.notes
    for cells in ["50-", "55-", "60"], ["(50)", "(55)", "60"]:
        amounts = read(column(cells))
        assert amounts.frame["a"].tolist() == [-50, -55, 60]
        assert "read as minus: a (--categorical)" in amounts.notes[1]


def test_a_padded_target_is_classes_unless_it_is_too_varied(read):
    labels = ["007", "012", "100"] * 10
    assert read(column(labels), target="a").frame["a"].tolist() == labels
    amounts = read(column(f"{number:04}" for number in range(30)), target="a")
    assert amounts.frame["a"].tolist() == list(range(30))


@pytest.mark.parametrize("role", [{}, {"target": "a"}, {"groups": "a"}])
@pytest.mark.parametrize("first", [10**17, 10**19, 10**24])
def test_long_codes_stay_apart(read, first, role):
    codes = [str(first + step) for step in (1, 2, 3, 1, 2)]
    assert list(map(str, read(column(codes), **role).frame["a"])) == codes


def test_long_codes_with_a_gap_stay_apart(read):
    codes = pd.array([10**17 + 1, 10**17 + 2, None, 10**17 + 1], "Int64")
    frame = pd.DataFrame({"a": codes, "y": [1, 5, 2, 3]})
    for content in frame.to_csv(index=False), frame.to_parquet(), saved(frame.to_feather):
        assert list(read(content).frame["a"].cat.categories) == list(map(str, codes[:2]))


def test_codes_stored_as_floats_keep_their_digits(read):
    frame = pd.DataFrame({"a": [12345678901.0, 0.5], "y": [1, 5]})
    table = read(saved(frame.to_stata, write_index=False), categorical=("a",))
    assert table.frame["a"].tolist() == ["12345678901", "0.5"]


@pytest.mark.parametrize(
    ("pattern", "shown"),
    [("00000", ["01067", "80331"]), ("000\\-000", ["001-067", "080-331"]), ("0.00", [1067, 80331])],
)
def test_a_sheets_format_gives_codes_their_zeros(read, tmp_path, pattern, shown):
    book = openpyxl.load_workbook(io.BytesIO(workbook(s=[["a", "y"], [1067, 1], [80331, 2]])))
    for cell in book["s"]["A"]:
        cell.number_format = pattern
    table = read(saved(book.save))
    write_columns(table, ["a"], tmp_path / "out.xlsx")
    written = [row[0] for row in openpyxl.load_workbook(tmp_path / "out.xlsx").active.values]
    assert table.frame["a"].tolist() == written[1:] == shown


def with_formulas(second_cell):
    """Return a workbook whose column `a` has formulas, with this XML in the cell B3."""
    rows = [["b", "a", "y"], [1, 7, 5], [2, "=A3", 3], [4, 9, 8]]
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook(s=rows))) as old, zipfile.ZipFile(stream, "w") as new:
        for name in old.namelist():
            start, found, rest = old.read(name).partition(b'<c r="B3"')
            cell = found and found + second_cell.encode() + rest[rest.index(b"</c>") :]
            new.writestr(name, start + cell)
    return stream.getvalue()


@pytest.mark.parametrize("cell", ["><f>A3</f>", "><f>A3</f><v/>", "><f>A3</f><v>0</v>"])
def test_a_formula_that_was_never_computed_is_named(read, cell):
    with pytest.raises(MetasearchError, match="'a' has a formula without a saved value in cell B3"):
        read(with_formulas(cell))
    assert read(with_formulas(cell), drop=["a"]).features == ["b"]


@pytest.mark.parametrize(
    ("cell", "value"), [("><f>A3</f><v>2</v>", 2), (' t="str"><f>""</f><v></v>', np.nan)]
)
def test_a_computed_formula_gives_its_value(read, cell, value):
    np.testing.assert_equal(read(with_formulas(cell)).frame["a"].tolist(), [7, value, 9])


def test_what_a_sheet_cannot_hold_is_written_as_text(read, tmp_path):
    days, path = [date(1850, 3, 1), date(1899, 12, 31), date(1900, 1, 1)], tmp_path / "out.xlsx"
    write_table(pa.table({"a": days, "b": [Decimal(10**17 + 1)] * 3, "y": [1, 5, 2]}), path)
    rows = list(openpyxl.load_workbook(path).active.values)[1:]
    assert [row[0] for row in rows] == ["1850-03-01", "1899-12-31", datetime(1900, 1, 1)]
    assert rows[0][1] == str(10**17 + 1)
    assert read(path.read_bytes()).frame["a"].dt.date.tolist() == days


def labelled(labels, version=118):
    frame = pd.DataFrame({"a": [1, 2, 3, 4], "y": [5, 3, 8, 1]})
    return saved(frame.to_stata, write_index=False, value_labels={"a": labels}, version=version)


@pytest.mark.parametrize("version", [114, 117, 118])
def test_stata_codes_may_share_a_label(read, version):
    content = labelled({1: "sí", 2: "no", 3: "other", 4: "other"}, version)
    table = read(content)
    assert table.frame["a"].tolist() == ["sí", "no", "other", "other"]
    assert any("one level: 'other' in a" in note for note in table.notes)
    assert read(content, numeric=("a",)).frame["a"].tolist() == [1, 2, 3, 4]


def test_a_stata_scale_gives_its_codes(read):
    content = labelled({1: "poor", 4: "good"})
    table = read(content, numeric=("A",))
    assert table.frame["a"].tolist() == [1, 2, 3, 4] and "4 for 'good'" in table.notes[1]
    with_gap = read(content, numeric=("a",), missing=("good",)).frame["a"]
    np.testing.assert_equal(with_gap.tolist(), [1, 2, 3, np.nan])
    sizes = read(labelled({1: "10", 2: "20", 3: "50", 4: "99"}), numeric=("a",)).frame["a"]
    assert sizes.tolist() == [10, 20, 50, 99]


@pytest.mark.parametrize("right", [True, False])
def test_intervals_are_spelled_as_in_text(read, right):
    bands = pd.cut([1, 5, np.nan, 2], [0, 2.5, 10], right=right)
    frame = pd.DataFrame({"a": bands, "y": [5, 3, 8, 1]})
    plain = frame.assign(a=pd.IntervalIndex(bands.tolist()))
    for content in saved(frame.to_feather), saved(plain.to_feather), plain.to_parquet():
        pd.testing.assert_frame_equal(read(content).frame, read(frame.to_csv(index=False)).frame)
    assert pd.read_parquet(io.BytesIO(plain.to_parquet())).equals(plain)
