"""Recognising and parsing dates, months and quarters."""

import pandas as pd

_TIME = r"(?:[T ,]+\d{1,2}:\d\d.*)?"
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_MONTH = rf"(?i:{_MONTHS})[a-zA-Z]*\.?"
# Without a day beside it, only a month's own name will do: "Marketing 2020" is none.
_MONTH_ALONE = (
    rf"(?i:{_MONTHS}|january|february|march|april|june|july|august|sept|september|october"
    r"|november|december)\.?"
)
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_YEAR = r"(?:\d{4}|\d\d)"
_YEAR_FIRST = r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}"
# 1.2.10 is a version, so dotted dates need a full year or two digits throughout.
_YEAR_LAST = rf"\d{{1,2}}[-/]\d{{1,2}}[-/]{_YEAR}|\d{{1,2}}\.\d{{1,2}}\.\d{{4}}|\d\d\.\d\d\.\d\d"
_NAMED = rf"(?:[A-Za-z]{{3,9}},? )?(?:{_DAY}[- /]?{_MONTH}[- /,]*|{_MONTH} {_DAY},? ){_YEAR}"
_PARTS = r"^(?P<first>\d{1,2})[-/.](?P<second>\d{1,2})[-/.](?P<year>\d{4}|\d\d)(?P<time>.*)"
#: Such as 20240131.
COMPACT = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d"

_FULL_YEAR = r"(?P<year>(?:1[7-9]|2[01])\d\d)"
_MONTH_NUMBER = r"(?P<month>0?[1-9]|1[0-2])"
_PERIODS = (
    rf"{_FULL_YEAR}[-/Mm]{_MONTH_NUMBER}",
    rf"{_MONTH_NUMBER}[-/]{_FULL_YEAR}",
    rf"(?P<name>{_MONTH_ALONE})[- /,]*{_FULL_YEAR}",
    rf"{_FULL_YEAR}[- /](?P<name>{_MONTH_ALONE})",
    rf"{_FULL_YEAR}[- ]?[Qq](?P<quarter>[1-4])",
    rf"[Qq](?P<quarter>[1-4])[- /]{_FULL_YEAR}",
)


def look_like_dates(words: pd.Series) -> pd.Series:
    """Flag the words that are spelled like a date, with or without a time."""
    return words.str.fullmatch(f"(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED}){_TIME}")


def first_days(words: pd.Series) -> pd.Series:
    """Spell months and quarters, such as 2020-01 and 2020Q1, as their first days.

    Other words are left out of the result.
    """
    words = words[words.str.contains(r"\d{4}")]
    if words.empty:
        return words
    days = [words[:0]]
    for period in _PERIODS:
        if not (matches := words.str.fullmatch(period)).any():
            continue
        parts = words[matches].str.extract(f"^{period}$")
        if "name" in parts:
            parts["month"] = [_MONTHS.index(name[:3].lower()) // 4 + 1 for name in parts["name"]]
        if "quarter" in parts:
            parts["month"] = 3 * parts["quarter"].astype(int) - 2
        days.append(parts["year"] + "-" + parts["month"].astype(int).astype("str") + "-1")
    return pd.concat(days)


def are_seasons(words: pd.Series) -> bool:
    """Tell whether the words are seasons, such as 2010-11 and 2011-12, rather than months."""
    parts = words.str.extract(r"^(\d{4})[-/](\d\d)$").dropna().astype(int)
    return len(parts) > 1 and bool(((parts[0] + 1) % 100 == parts[1]).all())


def with_ambiguous_order(words: pd.Series) -> pd.Series:
    """Return the words whose day and month could be swapped."""
    parts = words.str.extract(_PARTS).dropna()
    return words[parts.index[parts["first"].astype(int) != parts["second"].astype(int)]]


def parse(words: pd.Series, order: str) -> pd.Series:
    """Parse dates in the `order` "dmy" or "mdy". An impossible date gives NaT.

    The times have no zone. Where one was given, they are in UTC.
    """
    parts = words.str.extract(_PARTS).dropna()
    day, month = ("first", "second") if order == "dmy" else ("second", "first")
    year = parts["year"].astype(int)
    year = year.where(year > 99, year + 1900 + 100 * (year < 69)).astype("str")
    words = words.copy()
    words[parts.index] = year + "-" + parts[month] + "-" + parts[day] + parts["time"]
    times = pd.to_datetime(words, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    # The lenient parser swaps day and month to make a date possible, so it gets no bad ones.
    day_only = words.str.extract(f"^({_YEAR_FIRST})")[0]
    possible = day_only.isna() | pd.to_datetime(day_only, format="ISO8601", errors="coerce").notna()
    rest = words[times.isna() & possible]
    times[rest.index] = pd.to_datetime(rest, format="mixed", errors="coerce", utc=True)
    return times.dt.tz_localize(None)
