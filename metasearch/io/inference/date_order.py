"""Working out whether the day, the month or the year comes first in a column of dates."""

import pandas as pd

from metasearch.io.inference import dates
from metasearch.io.inference.text_column import Refuse

_YEAR_LAST = r"\d{1,2}[-/.]\d{1,2}[-/.]"
_TWO_DIGITS_EACH = r"\d\d[-/.]\d\d[-/.]\d\d(?:\D|$)"


def choose_order(words: pd.Series, typed: str | None, refuse: Refuse) -> str | None:
    """Return the order that was `typed`, or else that the dates prove. None if it is no matter."""
    if _applies(typed, words):
        return typed
    numbered = words[words.str.match(_YEAR_LAST)]
    if numbered.empty:
        return None
    readings = {order: dates.parse(numbered, order) for order in ("dmy", "mdy")}
    failures = {order: times.isna().sum() for order, times in readings.items()}
    order = min(failures, key=failures.__getitem__)
    if _year_may_be_first(numbered, readings[order]):
        raise refuse(
            numbered.index,
            "where the year could come first or last. Pass --date-order ymd, dmy or mdy.",
        )
    possible = readings["dmy"].notna() | readings["mdy"].notna()
    swappable = numbered[possible & (readings["dmy"] != readings["mdy"])]
    if swappable.empty:
        return None
    if failures["dmy"] == failures["mdy"] and not _dotted(swappable).all():
        raise refuse(
            swappable.index,
            "where the day or the month could come first. Pass --date-order dmy or mdy.",
        )
    return order


def order_for_new_rows(
    words: pd.Series, typed: str | None, learnt: str | None, refuse: Refuse
) -> str | None:
    """Return the order of a model's new dates. A date's neighbours never change what it means."""
    if _applies(typed, words):
        return typed
    if learnt == "ymd":
        if _applies(learnt, words) or words.str.match(dates.SHORT_AT_BOTH_ENDS).any():
            return learnt
        learnt = None  # It says nothing of dates with a full year at the end.
    if learnt:
        alone, reason = dates.parse(words, learnt), f"the model was fitted on {learnt} dates"
        order = choose_order(words[alone.isna()], None, refuse)
    else:
        alone, reason = dates.parse(words[_dotted(words)], "dmy"), "dotted dates are dmy"
        order = choose_order(words, None, refuse)
    alone = alone.dropna()
    if order and (changed := dates.parse(words[alone.index], order) != alone).any():
        raise refuse(
            alone.index[changed],
            f"but other dates there are {order}, and {reason}. Mend them, or pass --date-order.",
        )
    return order or learnt


def _applies(order: str | None, words: pd.Series) -> bool:
    """Tell whether an order can be meant for these dates. 31/01/2024 is never ymd."""
    if order == "ymd":
        return not words.str.match(rf"{_YEAR_LAST}\d{{4}}").any()
    return order is not None


def _dotted(words: pd.Series) -> pd.Series:
    """Flag the dates such as 01.02.2024. Nobody writes the month first with dots."""
    return words.str.match(r"\d{1,2}\.\d")


def _year_may_be_first(words: pd.Series, year_last: pd.Series) -> bool:
    """Tell whether dates such as 24-01-31 make as much sense as ymd as they do `year_last`.

    With slashes or dots the year is usually last, so there ymd must bring the dates closer.
    """
    if not words.str.match(_TWO_DIGITS_EACH).all():
        return False
    year_first = dates.parse(words, "ymd")
    if year_first.count() != year_last.count():
        return bool(year_first.count() > year_last.count())
    if words.str.match(r"\d\d-").all():
        return bool(year_first.count()) and not year_first.equals(year_last)
    return bool(year_first.max() - year_first.min() < year_last.max() - year_last.min())
