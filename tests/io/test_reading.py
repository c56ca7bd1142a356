"""Reading a table however it is spelled, and refusing one that is in doubt."""

import os
import subprocess
import sys
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from helpers.tables import workbook

from metasearch.data.limits import MAX_CELLS, MAX_COLUMNS, MAX_LEVELS
from metasearch.io.reading import read_table
from metasearch.support.errors import MetasearchError

CLEAN = "size,town,sold,y\n1200.5,Köln,2024-01-31,1\n,NA,2024-02-01,2\n0.25,Köln,2023-12-05,3\n"
GERMAN = "size;town;sold;y\n1.200,5;Köln;31.01.2024;1\nNA;NA;01.02.2024;2\n0,25;Köln;5.12.2023;3\n"
SOLD = [datetime(2024, 1, 31), datetime(2024, 2, 1), datetime(2023, 12, 5)]


def clean_frame():
    towns = pd.Categorical(["Köln", "NA", "Köln"])
    sizes = [1200.5, np.nan, 0.25]
    return pd.DataFrame({"size": sizes, "town": towns, "sold": SOLD, "y": [1, 2, 3]})


def clean_rows():
    frame = clean_frame().astype(object)
    return [list(frame), *frame.where(frame.notna(), None).to_numpy().tolist()]


SPELLINGS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "german": GERMAN.encode("cp1252"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "title": "Sales, by town\n\n" + CLEAN,
    "padded title": "Sales,,,\nMade on,Monday,,\n" + CLEAN,
    "separator hint": "sep=;\n" + GERMAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "trailing": CLEAN.replace("\n", ",\n"),
    "trailing in rows": CLEAN.replace("\n", ",\n").replace("y,", "y"),
    "spaces": CLEAN.replace(",", " , "),
    "full width": CLEAN.replace("0.25", "\uff10\uff0e\uff12\uff15"),
    "thousands": CLEAN.replace("1200.5", '"$1,200.50"'),
    "month names": CLEAN.replace("2024-01-31", '"Jan 31, 2024"').replace("2024-02-01", "1-Feb-24"),
    "month first": CLEAN.replace("2024-01-31", "1/31/24").replace("2024-02-01", "2/1/24"),
    "parquet": clean_frame().to_parquet(),
    "excel": workbook(cover=[["Made by", "Sales"]], sales=[["Sales"], [], *clean_rows()]),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_clean_table(read, spelling):
    table = read(SPELLINGS[spelling], target=" Y")
    pd.testing.assert_frame_equal(table.frame, clean_frame())
    assert (table.target, table.features) == ("y", ["size", "town", "sold"])


REFUSALS = [
    ("a,y\n1,1\n\noops,2\n3,3\n", "'oops' on line 4.*--missing"),
    ("a,y\n1,1\n2,oops\n3,3\n", "'oops' on line 3"),
    ("a,y\n-,1\n-,2\n-,3\n4,4\n5,5\n", "'-' on line 2"),
    ("a,y\n1,1\n-inf,2\n", "'-inf' on line 3, which is infinite"),
    ("a,y\nkg,m\n1,1\n2,2\n", "'kg' on line 2.*holds units"),
    ("a,a,y\n1,2,3\n", "Columns 1, 2 are all named 'a'"),
    ("colour,y\nred,no\ncolour,y\nblue,yes\n", "header is repeated on line 3"),
    ("a,y\n1,1\n2,3\na,y\n4,2\n", "header is repeated on line 4"),
    ("a,b,y\n1,2,3\n4,5\n6,7,8\n", "Line 3 has 2 cells"),
    ("a,y,b\n1,2,3\n4,5,6,\n6,7,8\n", "Line 3 has 4 cells"),
    ("a,y\n1,2,3\n4,5,6\n", "Line 2 has 3 cells"),
    ('y,a\n1,"big\n2,small\n3,"big\n4,b\n', "Line 2 opens a quote"),
    ("a,y\n1,1\n2,\n3,NA\n", "lines 3, 4.*--drop-missing-target"),
    ("a,y\n1,yes\n2,NA\n", "line 3.*--categorical y"),
    ("1.5,7,y\n2.5,3,n\n", "no header"),
    ("a;y\n1.234;1\n2.500;2\n", "'1.234' on line 2.*--decimal"),
    ('a,y\n"1,234",1\n17,2\n', "'1,234' on line 2.*--decimal"),
    ("a;y\n1,5;1\n2,5;2\n3.5;3\n", "'3.5' on line 4"),
    ("a,y\n5%,1\n0.2,2\n", "'0.2' on line 3, among values in %"),
    ("a,y\n01/02/2024,1\n", "'01/02/2024' on line 2.*--date-order"),
    ("a,y\n2024-01-02,1\n2024-13-02,2\n", "'2024-13-02' on line 3"),
    ("a,yy\n1,2\n", "Did you mean 'yy'"),
    ("y\n1\n2\n", "no features"),
    ("", "empty"),
    ("\n \n", "empty"),
    ("a,y\n", "no rows"),
    (b"PAR1 and no more", "damaged Parquet"),
    (b"PK\x03\x04 and no more", "not a readable .xlsx"),
    (bytes(range(256)), "not a CSV"),
    (workbook(s=[["a", "y"], [1, 1], ["#DIV/0!", 2], [3, 3]]), "'#DIV/0!' on row 3"),
    (pd.DataFrame({"a": [1, np.inf], "y": [1, 2]}).to_parquet(), "row 2, which is infinite"),
    ("y," + ",".join(f"x{i}" for i in range(MAX_COLUMNS)), "20,001 columns"),
    ("a,y\n" + "".join(f"k{i},1\n" for i in range(MAX_LEVELS + 1)) * 2, "1,001 categories"),
]


@pytest.mark.parametrize(("content", "message"), REFUSALS, ids=[row[1] for row in REFUSALS])
def test_doubtful_tables_are_refused_with_the_cause(read, content, message):
    with pytest.raises(MetasearchError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("a,y\n1,1\n?,2\n-999.0,3\n", {"missing": ("?", "-999")}, [1, np.nan, np.nan]),
        ("a,y\n1,1\noops,2\n", {"numeric": ("A",)}, [1, np.nan]),
        ("a,y\n2,1\n10,2\n", {"categorical": ("a",)}, ["2", "10"]),
        ("a,y\n007,1\n010,2\n", {}, ["007", "010"]),
        ("a,y\n007,1\n010,2\n", {"numeric": ("a",)}, [7, 10]),
        ("a;y\n1.234;1\n", {"decimal": ","}, [1234]),
        ("a;y\n1.234;1\n", {"decimal": "."}, [1.234]),
        ("a;y\n1.234;0,5\n", {}, [1234]),
        ("a;y\n1.234;0.5\n", {}, [1.234]),
        ("a,y\n1.1%,1\n-5%,2\n", {}, [0.011, -0.05]),
        ("a,y\n01/02/2024,1\n", {"date_order": "dmy"}, [datetime(2024, 2, 1)]),
        ("a,y\n1/2/2024 3:04 PM,1\n", {"date_order": "mdy"}, [datetime(2024, 1, 2, 15, 4)]),
        ("a,y\n2024-01-02T03:00+01:00,1\n", {}, [datetime(2024, 1, 2, 2)]),
        ("a,y\n1,1\nTotal,\n3,3\n", {"drop_missing_target": True}, [1, 3]),
        ("a,b,b,y\n1,inf,x,1\n", {"drop": ("b",)}, [1]),
        ("a  y\n1  2\n", {"separator": "space"}, [1]),
        ("y,z\na,y\n1,2\n", {"header_row": 2}, [1]),
        ("a,y\nщи,1\n".encode("cp1251"), {"encoding": "cp1251"}, ["щи"]),
        ('a,y\n"two\nlines",1\n', {}, ["two\nlines"]),
        (f"a,y\n{2**53},1\n{2**53 + 1},2\n", {}, [2**53, 2**53 + 1]),
        (workbook(s=[["b"]], t=[["a", "y"], [1.234, "0,5"]]), {"sheet": "T"}, [1.234]),
    ],
    ids=lambda value: "binary" if isinstance(value, bytes) else None,
)
def test_column_values(read, content, options, expected):
    np.testing.assert_equal(read(content, **options).frame["a"].tolist(), expected)


def test_what_is_set_aside(read):
    rows = "".join(f"{i},{i},{i},remark {i},,u{i},{i % 2}\n" for i in range(30))
    content = ",OrderID,time,remark,blank,user,y\n" + rows
    table = read(content, roles=["user"])
    assert (table.features, list(table.frame)) == (["time"], ["time", "user", "y"])
    assert "Set aside as identifiers: column 1, OrderID (--keep)." in table.notes
    assert table.column("orderid") == "OrderID"
    kept = read(content, keep=["OrderID"], categorical=("remark",))
    assert kept.features == ["OrderID", "time", "remark"]


def test_wavelengths_are_names(read):
    assert read("900,902,904,906,908,y\n1,2,3,4,5,6\n").features[0] == "900"


def test_without_a_target_the_columns_are_listed(read):
    with pytest.raises(MetasearchError, match=r"--target.*size, town, sold, y"):
        read(CLEAN, target=None)


@pytest.mark.parametrize(("name", "message"), [("", "is a folder"), ("no.csv", "No such file")])
def test_paths_that_are_not_files(tmp_path, name, message):
    with pytest.raises(MetasearchError, match=message):
        read_table(str(tmp_path / name), target="y")


def test_standard_input():
    code = "from metasearch.io.reading import *; print(read_table('-', target='y').features)"
    printed = subprocess.check_output([sys.executable, "-c", code], input=CLEAN.encode())
    assert printed.strip() == b"['size', 'town', 'sold']"


def test_too_many_cells_are_refused_from_the_first_lines(tmp_path):
    path = tmp_path / "huge.csv"
    path.write_text("a,b,c,y\n" + "1,2,3,4\n" * 4_200_000)
    os.truncate(path, 3 * MAX_CELLS)
    with pytest.raises(MetasearchError, match="1,000,000,000 cells"):
        read_table(str(path), target="y")


def test_lines_are_counted_across_blocks(read):
    rows = f'1.5,"{"x" * 500}\n{"x" * 500}",1\n' * 5000
    with pytest.raises(MetasearchError, match="'oops' on line 10002"):
        read(f"a,b,y\n{rows}oops,x,1\n")


def test_house_prices(public_data):
    table = read_table(str(public_data / "house_prices_raw.csv"), target="saleprice")
    assert (len(table.frame), len(table.features), "Id" in table.features) == (1460, 79, False)
    assert table.frame["LotFrontage"].isna().sum() == 259
    assert list(table.frame["Alley"].cat.categories) == ["Grvl", "NA", "Pave"]
    assert "None" in table.frame["MasVnrType"].cat.categories


def test_reference_tables_are_read_exactly(public_data):
    for path in sorted(set(public_data.glob("*.csv")) - {public_data / "house_prices_raw.csv"}):
        header, *rows = (line.split(",") for line in path.read_text().splitlines())
        table = read_table(str(path), target=header[-1])
        assert table.features == header[:-1]
        expected = [[float(cell) for cell in row[:-1]] for row in rows]
        np.testing.assert_array_equal(table.frame[table.features], expected)


def test_a_repeated_header_is_found_beside_an_unnamed_index(read):
    with pytest.raises(MetasearchError, match="header is repeated on line 4"):
        read(",a,y\n0,u,p\n1,v,q\n,a,y\n2,u,q\n3,v,p\n")
