"""Small tables that several tests use."""

import io

import numpy as np
import openpyxl
import pandas as pd


def shops(n_rows=150, seed=0):
    """Sales depend on the area, on one of four regions, and on the day of opening."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 3)).round(3), columns=["area", "rent", "staff"])
    frame["region"] = np.resize(["north", "east", "south", "west"], n_rows)
    days = rng.integers(0, 300, n_rows)
    frame["opened"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, unit="D")
    truth = 3 * frame.area + 4 * (frame.region == "east") + days / 50
    return frame.assign(sales=(truth + rng.normal(size=n_rows) / 2).round(2))


def workbook(merged=(), **sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(stream)
    return stream.getvalue()


def patients(rows=500, seed=2):
    """The rate depends on age, and on the dose in one ward only."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)).round(3), columns=["age", "dose", "noise"])
    frame["age"] = 50 + 10 * frame.age
    frame["ward"] = rng.choice(["east", "north", "west"], rows)
    rate = np.exp((frame.age - 50) / 15 + frame.dose * (frame.ward == "west"))
    ends, leaves = rng.exponential(1 / rate), rng.exponential(2, rows)
    outcomes = {"visits": rng.poisson(2 * rate), "days": np.ceil(30 * np.minimum(ends, leaves))}
    return frame.assign(**outcomes, died=np.where(ends < leaves, "dead", "alive")), rate
