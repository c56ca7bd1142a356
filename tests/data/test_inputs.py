"""Tables given in Python, in containers and dtypes that hide their numbers."""

from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from metasearch.data.design_matrix import encode
from metasearch.data.inputs import as_table


def in_arrow(*values):
    return pd.DataFrame({"x": pd.arrays.ArrowExtensionArray(pa.array(values))})


OFFSETS = ["1970-01-02T01:00+01:00", "1970-01-04T02:00+02:00"]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ([[1.5, "a"], [2.5, "b"]], [1.5, 2.5]),
        (np.ma.masked_equal([[-999], [2]], -999), [np.nan, 2]),
        (in_arrow(Decimal("1.50"), Decimal("2.25")), [1.5, 2.25]),
        (in_arrow(date(1970, 1, 2), None), [1, np.nan]),
        (pd.DataFrame({"x": pd.period_range("1970-01", periods=2, freq="M")}), [0, 31]),
        (pd.DataFrame({"x": list(map(datetime.fromisoformat, OFFSETS))}), [1, 3]),
    ],
)
def test_the_first_column_stays_one_column_of_numbers(table, expected):
    assert_array_equal(encode(as_table(table)).matrix[:, 0], expected)
