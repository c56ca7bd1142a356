"""Working out whether a column's decimal mark is the point or the comma."""

import numpy as np

from metasearch.io.inference.text_column import Refuse, TextColumn

_CURE = "Name the decimal mark: --decimal . or --decimal ,"
_IN_DOUBT = f"which could hold decimals or thousands. {_CURE}"


def point_may_group_thousands(separator: str | None, table_marks: set[str]) -> bool:
    """Tell whether 1.234 might mean 1234 in this table."""
    return "," in table_marks or (separator == ";" and not table_marks)


def numbers_with(sign: str, words: TextColumn) -> np.ndarray:
    """Flag the numbers that have this `sign` in them."""
    return words.numeric & words.bare.str.contains(sign, regex=False).to_numpy(bool)


def choose_mark(
    words: TextColumn, separator: str | None, table_marks: set[str], refuse: Refuse
) -> str | None:
    """Return the mark that the column proves, or else the table. None if it is no matter."""
    if words.proven_marks:
        return max(".,", key=lambda mark: words.counts[words.fits[mark]].sum())
    points, commas = numbers_with(".", words), numbers_with(",", words)
    if not (points | commas).any():
        return None
    if not commas.any() and not point_may_group_thousands(separator, table_marks):
        return "."
    if len(table_marks) == 1:
        return min(table_marks)
    raise refuse(points | commas, _IN_DOUBT)


def mark_for_new_rows(
    words: TextColumn,
    learnt: str | None,
    separator: str | None,
    table_marks: set[str],
    refuse: Refuse,
) -> str | None:
    """Return the mark of a model's new numbers. A number's neighbours never change what it means.

    `table_marks` are those that the new rows prove, and that the model did not expect.
    """
    either_way = words.fits["."] & words.fits[","]
    points, commas = (numbers_with(sign, words) & either_way for sign in ".,")
    if learnt and (points | commas).any():
        if (words.proven_marks or table_marks) - {learnt}:
            raise refuse(
                points | commas,
                f"and the model was fitted with the decimal mark {learnt!r}, but other numbers "
                f"here have the other one. {_CURE}",
            )
        return learnt
    if len(table_marks) > 1 and (points | commas).any():
        raise refuse(points | commas, _IN_DOUBT)
    mark = choose_mark(words, separator, table_marks, refuse)
    if mark == "," and points.any() and not point_may_group_thousands(separator, set()):
        raise refuse(points, _IN_DOUBT)  # Alone, it would have been read with a decimal point.
    return mark
