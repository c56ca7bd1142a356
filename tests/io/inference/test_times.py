"""Months and times of day."""

from datetime import datetime, time, timedelta

import numpy as np
import pytest
from helpers.tables import workbook

from metasearch.support.errors import MetasearchError


def column(cells):
    return "a;y\n" + "".join(f"{cell};{y * y}\n" for y, cell in enumerate(cells.split("|"), 2))


@pytest.mark.parametrize(
    "cells",
    [
        "2020-01|2020-10|NA",
        "2020/1|2020/10|",
        "01/2020|10/2020|",
        "Jan 2020|OCTOBER 2020|",
        "2020-Jan|Oct-2020|",
        "2020M01|2020M10|",
        "2020Q1|Q4 2020|",
    ],
)
def test_months_are_their_first_days(read, cells):
    days = read(column(cells)).frame["a"]
    assert days[:2].tolist() == [datetime(2020, 1, 1), datetime(2020, 10, 1)] and days.isna()[2]


@pytest.mark.parametrize(
    "content",
    [
        column("00:15|12:30|18:45:36|NA"),
        column("12:15 AM|12:30 pm|6:45:36 p.m.|"),
        workbook(
            s=[["a", "y"], [time(0, 15), 1], [time(12, 30), 5], [time(18, 45, 36), 2], [None, 3]]
        ),
    ],
    ids=["24 hours", "12 hours", "workbook"],
)
def test_times_are_counted_in_hours(read, content):
    np.testing.assert_allclose(read(content).frame["a"], [0.25, 12.5, 18.76, np.nan])


def test_durations_pass_a_day(read):
    rows = [["a", "y"], [timedelta(hours=26.5), 1], [timedelta(hours=2), 5]]
    assert read(workbook(s=rows)).frame["a"].tolist() == [26.5, 2]


@pytest.mark.parametrize(
    "cells", ["2010-11|2011-12|2012-13", "1:10|1:20|1:40", "Marketing 2020|Decking 2020", "2:1|0:3"]
)
def test_lookalikes_stay_categories(read, cells):
    assert read(column(cells)).frame["a"].tolist() == cells.split("|")


@pytest.mark.parametrize("cells", ["2020-01|2020-02", "9:00|10:00"])
def test_they_are_names_as_groups_or_when_asked(read, cells):
    content = column(cells).replace(";", ";1;").replace(";1;y", ";b;y")
    assert read(content, groups="a").frame["a"].tolist() == cells.split("|")
    assert read(content, categorical=("a",)).frame["a"].tolist() == cells.split("|")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("2020-01|2020-02|2020-13", "'2020-13' on line 4, which is not a month"),
        ("08:30|09:00|9:75", "'9:75' on line 4, which is not a time"),
        ("08:30|09:00|13:00 AM", "'13:00 AM' on line 4"),
        ("59:10|1:02:03", "'59:10' on line 2, which could be hours or minutes"),
    ],
)
def test_strays_are_refused(read, cells, message):
    with pytest.raises(MetasearchError, match=message):
        read(column(cells))


def test_a_stopwatchs_minutes_do_not_pass_for_hours(read):
    with pytest.raises(MetasearchError, match="could be hours or minutes"):
        read("t,y\n19:30,4\n23:10,9\n1:02:03,2\n")
