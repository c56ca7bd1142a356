"""Short years, offsets, and the order of day, month and year."""

from datetime import datetime

import pytest

from metasearch.support.errors import MetasearchError


def column(*cells):
    return "a;y\n" + "".join(f"{cell};{y * y}\n" for y, cell in enumerate(cells, 2))


@pytest.mark.parametrize("year", [1969, 1970, 1999, 2000, 2031, 2068])
def test_short_years_have_one_rule_in_every_spelling(read, year):
    spellings = ["05/01/{}", "05.01.{}", "05-Jan-{}", "5 January {}", "Jan 5, {}", "05JAN{}"]
    spellings += ["Mon, 5th Jan. {}", "5-Jan-{} 0:00"]
    content = column(*(spelling.format(str(year)[2:]) for spelling in spellings))
    assert set(read(content, date_order="dmy").frame["a"]) == {datetime(year, 1, 5)}


@pytest.mark.parametrize("day", ["2020-01-05", "05/01/2020", "Sun Jan 05 2020"])
def test_offsets_have_one_rule_in_every_spelling(read, day):
    times = ["10:00 UTC+02:00", "10:00 GMT+2", "10:00 +0200", "10:00:00+02", "10:00 utc+2"]
    times += ["10:00 AM GMT+0200 (Eastern European Time)", "10:00 (UTC+02:00)", "10:00 +0200 EET"]
    times += ["3:00 UTC-5", "3:00 UTC\u221205:00", "1:30 p.m. GMT+5:30", "13:30 UTC+530"]
    times += ["08:00Z", "8:00 GMT", "08:00", "08:00:00,000 UTC", "09:30 +130"]
    content = column(*(f"{day} {time}" for time in times))
    assert read(content, date_order="dmy").frame["a"].tolist() == [datetime(2020, 1, 5, 8)] * 17


@pytest.mark.parametrize("cell", ["2020-01-05 10:00 CST", "31-Feb-20", "2020-01-05 25:00"])
def test_what_is_no_sure_date_is_refused(read, cell):
    with pytest.raises(MetasearchError, match="line 3, which is not a date"):
        read(column("2020-01-04", cell))


@pytest.mark.parametrize("sign", "-/.")
@pytest.mark.parametrize("year", [1999, 2024])
def test_a_short_year_may_come_first(read, sign, year):
    content = column(*(f"{year % 100}-{rest}".replace("-", sign) for rest in ("01-31", "02-15")))
    with pytest.raises(MetasearchError, match=r"line 2, where the year could.*--date-order ymd"):
        read(content)
    days = read(content, date_order="ymd").frame["a"]
    assert days.tolist() == [datetime(year, 1, 31), datetime(year, 2, 15)]


@pytest.mark.parametrize(
    ("cells", "order"),
    [
        (["31/01/24", "15/02/24"], None),
        (["31.01.24", "15.02.24"], None),
        (["31-01-24", "15-02-24"], "dmy"),
        (["31/01/2024", "15/02/2024"], "ymd"),
        (["24-Jan-31", "15 Feb 2024"], "ymd"),
    ],
)
def test_the_year_is_found_where_it_is(read, cells, order):
    days = read(column(*cells), date_order=order).frame["a"]
    assert days.tolist() == [datetime(2024, 1, 31), datetime(2024, 2, 15)]


@pytest.mark.parametrize("name", ["ORDERDATE", "birthday", "order_date"])
def test_eight_digits_are_a_date_under_a_name_that_says_so(read, name):
    table = read(f"{name},y\n20231231,4\n20240101,9\n20240131,2\n")
    assert table.frame[name][0] == datetime(2023, 12, 31)
