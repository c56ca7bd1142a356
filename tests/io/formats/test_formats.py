"""Compressed files, Parquet, Feather, Stata and R's tables."""

import bz2
import gzip
import io
import lzma
import subprocess
import sys
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers.tables import workbook

from metasearch.data.limits import MAX_HELD_BYTES
from metasearch.io.reading import read_table
from metasearch.io.writing import write_columns
from metasearch.support.errors import MetasearchError
from metasearch.support.files import check_destination

FRAME = pd.DataFrame(
    {
        "size": [0.1, np.nan, 2.5, 4],
        "town": ["Köln", "New York", "Köln", 'a "b"'],
        "y": [5, 3, 8, 1],
    }
)
CLEAN = FRAME.astype({"town": "category"})
CSV = FRAME.to_csv(index=False).encode()
R = (
    '"size" "town" "y"\n"1" 0.1 "Köln" 5\n"7" NA "New York" 3\n'
    '"3" 2.5 "Köln" 8\n"4" 4 "a \\"b\\"" 1\n'
)


def saved(write, **settings):
    stream = io.BytesIO()
    write(stream, **settings)
    return stream.getvalue()


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def tarred(content):
    stream, member = io.BytesIO(), tarfile.TarInfo("t.csv")
    member.size = len(content)
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(content))
    return stream.getvalue()


def stata(frame, **settings):
    return saved(frame.to_stata, write_index=False, **settings)


FORMATS = {
    "gzip": gzip.compress(CSV),
    "bzip2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "zstandard": pa.compress(CSV, "zstd", asbytes=True),
    "tar": tarred(CSV),
    "zip": zipped({"t": CSV}),
    "zip from macOS": zipped({"d/": "", "d/t.csv": CSV, "__MACOSX/d/._t.csv": "x", "README": "x"}),
    "zipped workbook": zipped({"t.xlsx": saved(FRAME.to_excel, index=False)}),
    "gzipped Parquet": gzip.compress(FRAME.to_parquet()),
    "Feather": saved(FRAME.to_feather),
    "Feather with an index": saved(FRAME.set_axis([3, 3, 1, 1]).to_feather),
    "Parquet with a repeating index": FRAME.set_axis([0, 1, 0, 1]).to_parquet(),
    "Parquet with a named index": FRAME.set_axis(pd.Index([0.5, 3, 1, 2], name="at")).to_parquet(),
    "Parquet with two indexes": FRAME.set_index([[1, 1, 2, 2], list("abab")]).to_parquet(),
    "Stata 10": stata(FRAME.astype({"size": "float32"})),
    "Stata 13": stata(CLEAN, version=117),
    "Stata 14": stata(FRAME, version=118, convert_strl=["town"]),
    "R": R,
    "R with tabs": R.replace('" ', '"\t').replace(' "', '\t"'),
    "R without quotes": FRAME.set_axis(list("abcd")).to_csv(sep="\t", index_label=False),
    "R with commas": FRAME.set_axis([1, 2, 3, 4]).to_csv(index_label=False),
    "R with decimal commas": R.replace(".", ","),
    "spaces": FRAME.to_csv(sep=" ", index=False, na_rep="NA"),
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_table_of_the_plain_csv(read, name):
    pd.testing.assert_frame_equal(read(FORMATS[name]).frame, CLEAN)


def test_only_the_reader_that_a_file_needs_is_imported(tmp_path):
    (tmp_path / "t.csv").write_bytes(CSV)
    code = (
        "import sys; from metasearch.io.reading import read_table; "
        "read_table('t.csv', target='y'); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    loaded = {name.rpartition(".")[2] for name in modules if "metasearch.io.formats." in name}
    assert loaded == {"opening", "delimited"} and "openpyxl" not in modules


REFUSALS = {
    "Cannot unpack": gzip.compress(CSV)[:-12],
    "Cannot unpack.*again": lzma.compress(CSV)[:-30],
    "several files: a.csv, b.csv": zipped({"a.csv": CSV, "b.csv": CSV}),
    "no file in": zipped({}),
    "nothing in": gzip.compress(b""),
    "Save it as .xlsx": zipped({"META-INF/manifest.xml": "", "content.xml": ""}),
    "damaged Feather": saved(FRAME.to_feather)[:-20],
    "Cannot read the Stata file": stata(FRAME, version=118)[:300],
    "no rows": stata(FRAME[:0]),
    "'refused' on row 2, among numbers": stata(
        pd.DataFrame({"a": [30, 99, 41], "y": [1, 2, 4]}), value_labels={"a": {99: "refused"}}
    ),
    "no column 'y'.*y max": "y max,town\n1,New York\n2,Old Town\n",
    "lacks its name": "id\ta\ty\n1\t5\t6\t7\n2\t8\t9\t1\n",
    "Line 2 has 4 cells": "town,size,y\nBonn,1,5,3\nUlm,2,5,4\n",
}


@pytest.mark.parametrize("message", REFUSALS)
def test_what_cannot_be_read_is_named(read, message):
    with pytest.raises(MetasearchError, match=message):
        read(REFUSALS[message])


def test_a_small_file_that_unpacks_to_too_much_is_refused_from_its_start(read):
    rows = gzip.compress(b"1,2\n" * 250_000)
    # Reading on to the end would meet the damage, and give another message.
    bomb = gzip.compress(b"a,y\n") + rows * 100 + b"damage" + rows * (MAX_HELD_BYTES // 10**5)
    with pytest.raises(MetasearchError, match="more than the limit of 1,000,000,000 bytes"):
        read(bomb)


CODES = pd.DataFrame({"a": pd.Categorical([10, 2, None, 10]), "y": [1.5, 2, 3, 4]})
BARE_CODES = pa.Table.from_pandas(CODES).replace_schema_metadata()


@pytest.mark.parametrize(
    "content",
    [
        CODES.to_parquet(),
        saved(lambda stream: pq.write_table(BARE_CODES, stream)),
        saved(CODES.to_feather),
    ],
    ids=["pandas", "Arrow", "Feather"],
)
def test_categories_of_integers_stay_categories(read, content, tmp_path):
    expected = pd.Categorical(["10", "2", None, "10"])
    table = read(content)
    assert table.frame["a"].array.equals(expected)
    write_columns(table, ["a", "y"], tmp_path / "out.parquet")
    assert read((tmp_path / "out.parquet").read_bytes()).frame["a"].array.equals(expected)
    assert read(content, numeric=("a",)).frame["a"].sum() == 22


def test_stored_categories_as_target_and_as_time(read):
    frame = pd.DataFrame({"a": [1.5, 2, 3], "y": [10, 30, 20], "z": [0, 1, 0], "t": [9, 10, 11]})
    content = frame.astype(dict.fromkeys("yzt", "category")).to_parquet()
    assert read(content).frame["y"].tolist() == ["10", "30", "20"]
    result = read(content, target="z", roles=["t"]).frame
    assert (result["z"].tolist(), result["t"].tolist()) == ([0, 1, 0], [9, 10, 11])


@pytest.mark.parametrize("labels", [pd.RangeIndex(2, 10, 2), pd.Index([4, 2, 4, 1])])
def test_an_index_is_a_column_only_when_it_is_asked_for(read, labels):
    content = FRAME.set_axis(labels.rename("week")).to_parquet()
    assert "Set aside as row labels: week (--keep)." in read(content).notes
    assert read(content, roles=["week"]).frame["week"].tolist() == list(labels)
    assert read(content, keep=["week"]).features == ["size", "town", "week"]


def test_stored_periods_and_times_are_read_as_their_text_is(read):
    times = pd.to_datetime(["08:30", "23:00", None], format="%H:%M").time
    months = pd.PeriodIndex(["2020-01", None, "2021-12"], freq="M")
    frame = pd.DataFrame({"month": months, "at": [*times[:2], None], "y": [1, 2, 4]})
    pd.testing.assert_frame_equal(
        read(frame.to_parquet()).frame, read(frame.to_csv(index=False)).frame, check_dtype=False
    )


def test_a_folders_parts_are_read_in_order(tmp_path):
    for number, row in zip([1, 2, 10, 11], range(4), strict=True):
        FRAME[row : row + 1].to_parquet(tmp_path / f"part.{number}.parquet")
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / ".part.1.parquet.crc").touch()
    table = read_table(str(tmp_path), target="y")
    pd.testing.assert_frame_equal(table.frame, CLEAN)
    write_columns(table, table.names, tmp_path / "_out.csv")
    assert pd.read_csv(tmp_path / "_out.csv").equals(FRAME)
    with pytest.raises(MetasearchError, match="inside the input"):
        check_destination(tmp_path / "reduced.parquet", [tmp_path])

    FRAME.assign(extra=1).to_parquet(tmp_path / "part.11.parquet")
    with pytest.raises(MetasearchError, match="changed while it was in use"):
        write_columns(table, ["y"], tmp_path / "_out.csv")
    with pytest.raises(MetasearchError, match=r"part.11.parquet has extra"):
        read_table(str(tmp_path), target="y")
    (tmp_path / "part.11.parquet").write_bytes(CSV)
    with pytest.raises(MetasearchError, match=r"part.11.parquet in it is not a whole Parquet"):
        read_table(str(tmp_path), target="y")
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(MetasearchError, match="Delta table"):
        read_table(str(tmp_path), target="y")


def test_subfolders_are_columns(tmp_path, read):
    frame = FRAME.assign(year=[2020, 2020, 2021, 2021], code=["007", None, "010", "007"])
    frame.to_parquet(tmp_path / "parts", partition_cols=["year", "code", "town"])
    result = read_table(str(tmp_path / "parts"), target="y").frame.sort_values("y")
    expected = read(frame.sort_values("y").to_csv(index=False)).frame
    pd.testing.assert_frame_equal(result[list(frame)].reset_index(drop=True), expected)


ROWS = [["Bonn", 1, 1, 5], ["Bonn", 2, 7, 3], ["Ulm", 4, 4, 8], ["Ulm", 3, 9, 1]]
NAMES = ["town", "low", "high", "y"]
MERGED = {
    "down and across": ([NAMES, *ROWS], ["A2:A3", "A4:A5", "B2:C2", "B4:C4"]),
    "a title": ([["Sales"], [], NAMES, *ROWS], ["A1:D2", "A4:A5"]),
    "a header of two rows": (
        [["town", "range", None, "y"], [None, "low", "high"], *ROWS],
        ["A1:A2", "B1:C1", "D1:D2"],
    ),
    "tall rows": ([NAMES, ROWS[0], [], *ROWS[1:]], [f"{letter}2:{letter}3" for letter in "ABCD"]),
    "a wide column": (
        [[row[0], None, *row[1:]] for row in [NAMES, *ROWS]],
        ["A1:B1", "A2:B3", "A4:B5"],
    ),
}


@pytest.mark.parametrize("layout", MERGED)
def test_merged_cells_have_their_value_in_each_row(read, layout):
    rows, merged = MERGED[layout]
    expected = pd.DataFrame(ROWS, columns=NAMES).astype({"town": "category"})
    pd.testing.assert_frame_equal(read(workbook(merged, sales=rows)).frame, expected)


@pytest.mark.parametrize("kind", [pa.large_string(), pa.string_view()])
def test_every_kind_of_arrow_text_is_read_alike(read, kind):
    content = io.BytesIO()
    table = pa.table({"x": pa.array(["1,250", "2,500", "3,750"], kind), "y": [4, None, 2]})
    with pa.ipc.new_file(content, table.schema) as writer:
        writer.write(table)
    found = read(content.getvalue(), decimal=",", drop_missing_target=True)
    assert found.frame["x"].tolist() == [1.25, 3.75]
