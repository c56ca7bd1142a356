"""Rows of totals are left out, and rows that only look like them stay."""

import numpy as np
import pandas as pd
import pytest
from helpers.tables import workbook

from metasearch.io.writing import write_columns

HEADER = "shop,size,staff,y\n"
EAST, WEST = "a,1.25,3,10\nb,2.5,4,30\n", "c,4.1,1,20\nd,3,9,70\n"
CLEAN = HEADER + EAST + WEST


@pytest.mark.parametrize(
    "content",
    [
        CLEAN + "Total,10.85,17,130\n",
        CLEAN + "Sum,10.85,17,130\n",
        CLEAN + "Total 2024,,,130\n",
        CLEAN + "合计,10.85,17,130\n",
        CLEAN + "\n,10.85,17,130\n",
        CLEAN + ",10.85,17,\n",
        CLEAN + "All,11,4.25,130\n",
        CLEAN + "Shop totals,2.71,4.25,130\n",
        CLEAN + ",10.86,17,130\n",
        CLEAN + "Average,2.71,4.25,32.5\n",
        CLEAN + "Total,10.85,17,130\nMean,2.7,4.25,32.5\n",
        HEADER + "All shops,10.85,17,130\n" + EAST + WEST,
        f"{HEADER}{EAST}East Total,3.75,7,40\n{WEST}West Total,7.1,10,90\nTotal,10.85,17,130\n",
        (CLEAN + "Summe,10.85,17,130\n").replace(",", ";").replace(".", ","),
        workbook(s=[line.split(",") for line in (CLEAN + ",10.85,17,130").splitlines()]),
    ],
    ids=lambda content: content.splitlines()[-1] if isinstance(content, str) else "workbook",
)
def test_totals_are_left_out_with_a_note(read, content):
    table = read(content)
    assert any(note.startswith("Left out as") and "--keep-totals" in note for note in table.notes)
    pd.testing.assert_frame_equal(table.frame, read(CLEAN).frame)


def test_a_flag_keeps_them(read):
    table = read(CLEAN + "Total,10.85,17,130\n", keep_totals=True)
    assert table.frame["y"].iloc[-1] == 130 and "totals" not in " ".join(table.notes)


def test_a_clear_label_is_enough_for_small_sums(read):
    assert len(read("who,a,y\nann,1,0\nbob,1,1\ncy,0,1\nTotal,2,2\n").frame) == 3


@pytest.mark.parametrize("last", ["dee", "Total Recall", ""])
def test_small_sums_may_be_chance(read, last):
    table = read(f"who,a,y\nann,1,0\nbob,1,1\ncy,0,1\n{last},2,2\n")
    assert len(table.frame) == 4 and "may be totals of other rows: line 5" in table.notes[1]


@pytest.mark.parametrize("unit", [1, 250, 0.25])
@pytest.mark.parametrize("row", [0, 23])
@pytest.mark.parametrize("seed", range(3))
def test_sparse_counts_that_happen_to_add_up_stay_with_a_warning(read, seed, row, unit):
    counts = np.random.default_rng(seed).poisson(0.4, (23, 2))
    frame = pd.DataFrame(np.insert(counts, row, counts.sum(0), 0) * unit, columns=["a", "b"])
    frame["y"], frame["surgery"] = np.arange(24) % 2, ["total", "partial", "total"] * 8
    table = read(frame.to_csv(index=False))
    assert (
        len(table.frame) == 24 and f"may be totals of other rows: line {row + 2}" in table.notes[1]
    )


def test_a_label_among_numbers_decides_nothing_and_is_not_written(read, tmp_path):
    clean = "year,size,y\n2020,1,10\n2021,2,30\n2022,4,20\n"
    table = read(clean + "Sum,7,60\n")
    assert table.frame["year"].tolist() == [2020, 2021, 2022]
    write_columns(table, table.names, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == clean


def test_one_column_is_proof_only_among_many_rows(read):
    def rows_read(count):
        rows = "".join(f"{'ab'[y % 2]},{y}\n" for y in range(1, count + 1))
        return len(read(f"kind,y\n{rows},{count * (count + 1) // 2}\n").frame)

    assert (rows_read(3), rows_read(12)) == (4, 12)


@pytest.mark.parametrize("label", ["Total", "Sum:", "Total 2024"])
def test_a_total_that_does_not_add_up_stays_with_a_warning(read, label):
    table = read(f"{CLEAN}{label},99,99,99\n")
    assert len(table.frame) == 5 and "may be totals of other rows: line 6" in table.notes[1]


@pytest.mark.parametrize("last", ["Total Recall,2,5,40", "average,2,5,40", "e,2.7125,4.25,32.5"])
def test_rows_that_only_look_like_totals_stay(read, last):
    assert len(read(f"{CLEAN}{last}\n").frame) == 5


@pytest.mark.parametrize("seed", range(4))
def test_centred_sparse_and_binary_tables_lose_no_row(read, seed):
    rng = np.random.default_rng(seed)
    normal = rng.normal(size=(12, 3))
    for values in normal - normal.mean(0), rng.poisson(0.15, (12, 3)), rng.integers(0, 2, (12, 3)):
        frame = pd.DataFrame(values, columns=["a", "b", "y"])
        frame["surgery"] = rng.choice(["total", "partial"], 12)
        assert len(read(frame.to_csv(index=False)).frame) == 12
