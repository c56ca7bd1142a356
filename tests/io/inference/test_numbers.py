"""Percentages, and numbers that stand for a gap."""

import io
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers.tables import workbook
from numpy.testing import assert_allclose


@pytest.mark.parametrize(
    ("cells", "missing", "expected"),
    [
        (["5%", "(2%)", "3%"], (), [0.05, -0.02, 0.03]),
        (["\uff15\uff05", "\uff11\uff10\uff05", "\uff12\uff05"], (), [0.05, 0.1, 0.02]),
        (["100%", "50%", "1"], ("1",), [1, 0.5, np.nan]),
        (["1.00E+20", "2", "5"], ("1e20",), [np.nan, 2, 5]),
        (["9,999", "2,25", "9999"], ("9999",), [9.999, 2.25, np.nan]),
        (["99.000", "2,25", "99"], ("99",), [99_000, 2.25, np.nan]),
    ],
)
def test_a_number_is_a_gap_only_as_it_is_finally_read(read, cells, missing, expected):
    text = "x;y\n" + "".join(f"{cell};{row}\n" for row, cell in zip([4, 9, 2], cells, strict=True))
    assert_allclose(read(text, missing=missing).frame["x"], expected)


def test_a_number_for_a_gap_is_found_in_single_precision(read):
    content = io.BytesIO()
    pq.write_table(pa.table({"x": pa.array([1.5, -999.9, 3], "float32"), "y": [4, 9, 2]}), content)
    assert_allclose(read(content.getvalue(), missing=("-999.9",)).frame["x"], [1.5, np.nan, 3])


def test_a_date_for_a_gap_is_found_among_stored_dates(read):
    days = [datetime(2024, 1, 1), datetime(9999, 12, 31), datetime(2024, 3, 1)]
    content = workbook(data=[["x", "y"], *zip(days, [4, 9, 2], strict=True)])
    assert read(content, missing=("9999-12-31",)).frame["x"].isna().tolist() == [False, True, False]
