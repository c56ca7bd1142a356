"""Recognising and parsing dates, months and quarters."""

import math
import re
from functools import cache, partial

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
_DATE = f"{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED}"
_NAMED_MONTH = re.compile(
    rf"(?:(?i:mon|tue|wed|thu|fri|sat|sun)[a-zA-Z]*,? )?(?:{_DAY}[- /]?)?"
    rf"(?P<name>{_MONTH_ALONE})(?![a-zA-Z])"
)
_TIME_PARTS = re.compile(
    r"[T ,]+(?P<hour>\d{1,2}):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?"
    r"\s*(?:(?P<half>[ap])\.?\s?(?:m\.?)?)?\s*\(?(?:z|utc?|gmt)?\s*"
    r"(?:(?P<sign>[-+\u2212\u2013])\s?(?P<zone_hour>[01]?\d)(?::?(?P<zone_minute>[0-5]\d))?"
    r"(?: [a-z]{3,5}| ?\(.*\)|\[.*\])?)?\)?",  # Beside an offset, the zone's name adds nothing.
    re.IGNORECASE,
)
#: Two-digit years mean 1969 to 2068, as in POSIX.
_FIRST_SHORT_YEAR = 69
#: The start of a date whose year could be at either end, such as 24-01-31 or 24-Jan-31.
SHORT_AT_BOTH_ENDS = rf"\d\d(?:[-/.]\d\d?[-/.]|[- /]?{_MONTH}[- /]?)\d\d?(?:\D|$)"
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
    return words.str.fullmatch(f"(?:{_DATE}){_TIME}")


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
            parts["month"] = list(map(_month_number, parts["name"]))
        if "quarter" in parts:
            parts["month"] = 3 * parts["quarter"].astype(int) - 2
        days.append(parts["year"] + "-" + parts["month"].astype(int).astype("str") + "-1")
    return pd.concat(days)


def are_seasons(words: pd.Series) -> bool:
    """Tell whether the words are seasons, such as 2010-11 and 2011-12, rather than months."""
    parts = words.str.extract(r"^(\d{4})[-/](\d\d)$").dropna().astype(int)
    return len(parts) > 1 and bool(((parts[0] + 1) % 100 == parts[1]).all())


def parse(words: pd.Series, order: str) -> pd.Series:
    """Parse dates in the `order` "dmy", "mdy" or "ymd". An impossible date gives NaT.

    The times have no zone. Where one was given, they are in UTC.
    """
    # pandas would take the offset +130 for 13 hours.
    times = _parse_iso(words.where(words.str.match(r"\d{4}") & ~words.str.contains(r"[-+]\d{3}$")))
    if len(rest := words[times.isna()]):
        # pandas' lenient parser swaps day and month, turns UTC+2 round, and takes a short year's
        # century from today's date.
        parts = rest.str.extract(f"^(?P<date>{_DATE})(?P<time>{_TIME})$").dropna()
        days = _parse_iso(parts["date"].map(cache(partial(_as_iso, order=order))).astype("str"))
        elapsed = parts["time"].map(cache(_microseconds_after_midnight)).astype(float)
        times[parts.index] = days + pd.to_timedelta(elapsed, unit="us").dt.as_unit("us")
    return times


def _parse_iso(words: pd.Series) -> pd.Series:
    times = pd.to_datetime(words, format="ISO8601", errors="coerce", utc=True)
    return times.dt.as_unit("us").dt.tz_localize(None)


def _as_iso(date: str, order: str) -> str:
    """Spell a date as year-month-day, or return "" if it does not fit the `order`."""
    digits = re.findall(r"\d+", date)
    if len(digits) == 3:
        by_letter = dict(zip("ymd" if len(digits[0]) == 4 else order, digits, strict=True))
        year, month, day = (by_letter[letter] for letter in "ymd")
    elif named := _NAMED_MONTH.match(date):
        month = str(_month_number(named["name"]))
        year_first = order == "ymd" and re.match(SHORT_AT_BOTH_ENDS, date)
        year, day = digits if year_first else digits[::-1]
    else:
        return ""
    if len(year) == 2:
        year = ("19" if int(year) >= _FIRST_SHORT_YEAR else "20") + year
    return f"{year}-{month:0>2}-{day:0>2}" if len(year) == 4 and len(day) <= 2 else ""


def _month_number(name: str) -> int:
    return _MONTHS.split("|").index(name[:3].lower()) + 1


def _microseconds_after_midnight(time: str) -> float:
    """Convert what follows a date to UTC. NaN if it is no time, or only names its zone."""
    if not time:
        return 0
    if not (parts := _TIME_PARTS.fullmatch(time)):
        return math.nan
    hour = int(parts["hour"])
    if hour > (12 if parts["half"] and parts["half"] in "Aa" else 23):
        return math.nan
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"] in "Pp" else 0)
    offset = 60 * int(parts["zone_hour"] or 0) + int(parts["zone_minute"] or 0)
    minutes = 60 * hour + int(parts["minute"]) - (offset if parts["sign"] == "+" else -offset)
    return round(1e6 * (60 * minutes + float((parts["second"] or "0").replace(",", "."))))
