"""Writing a table's columns as text, Parquet or a workbook."""

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from metasearch.io.options import ReadOptions
from metasearch.io.reading import read_table
from metasearch.io.writing import check_output, write_columns, write_table
from metasearch.support.errors import MetasearchError

COLUMNS = ["code", "=size", "text", "y"]
TYPED_ROWS = [["007", 1200.5, "=1+1", 1], ["010", None, "NA", None], ["7", 0.1 + 0.2, None, 3]]


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "in.csv"
    path.write_text(
        "code;other;=size;text;y\n007;1;1.200,5;=1+1;1\n010;2;NA;NA;\n7;3;0,30000000000000004;;3\n"
    )
    return path


@pytest.fixture
def table(source):
    options = ReadOptions(drop_missing_target=True, numeric=("code",))
    return read_table(str(source), target="y", options=options)


def test_text_keeps_every_row_as_it_was_spelled(table, source, tmp_path):
    source.unlink()
    write_columns(table, COLUMNS, tmp_path / "out.tsv")
    assert (tmp_path / "out.tsv").read_text() == (
        "code\t=size\ttext\ty\n007\t1.200,5\t=1+1\t1\n010\tNA\tNA\t\n7\t0,30000000000000004\t\t3\n"
    )


def test_parquet_has_numbers_as_numbers(table, tmp_path):
    write_columns(table, COLUMNS, tmp_path / "out.parquet")
    rows = pq.read_table(tmp_path / "out.parquet").to_pylist()
    assert rows == [dict(zip(COLUMNS, row, strict=True)) for row in TYPED_ROWS]


def test_sheets_hold_no_formulas(table, tmp_path):
    write_columns(table, COLUMNS, tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [list(row) for row in sheet.values] == [COLUMNS, *TYPED_ROWS]
    assert sheet["B1"].data_type == sheet["C2"].data_type == "s"


def test_a_failed_write_leaves_the_old_file(source, tmp_path):
    source.write_text("a,y\nbell\x07,1\n" + "x,2\n" * 50)
    output = tmp_path / "out.xlsx"
    output.write_text("old")
    with pytest.raises(MetasearchError, match="control characters"):
        write_columns(read_table(str(source), target="y"), ["a"], output)
    assert output.read_text() == "old"


def test_outputs_that_are_refused(source, tmp_path):
    (tmp_path / "link.csv").symlink_to(source)
    for name, message in [("in.csv", "the input"), ("link.csv", "the input"), ("a.txt", "end in")]:
        with pytest.raises(MetasearchError, match=message):
            check_output(tmp_path / name, [str(source)])
    check_output(tmp_path / "new.CSV", [str(source), "-"])


def test_a_carriage_return_does_not_split_its_row(tmp_path):
    write_table(pa.table({"text": ["a\rb", "c"], "y": [1, 2]}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == b'text,y\n"a\rb",1\nc,2\n'
