"""A linear model's equation, in the table and sentences that the terminal and the page share."""

from datetime import datetime, timedelta

from metasearch.data.fitted_columns import DAYS, HOURS
from metasearch.models.equation import DATE_ORIGIN, Equation, Summand
from metasearch.report.subset_sentences import TextTable

HEADING = "Coefficients, in the table's own units"
_UNITS = {"%": "as a fraction, so 5% is 0.05", HOURS: "in hours", DAYS: "in days"}


def coefficient_table(equation: Equation) -> TextTable:
    """Tabulate each term's coefficients, and the value that it takes for a gap."""
    rows = [["(intercept)", *map(_spell, equation.intercepts), ""]]
    rows += [
        [summand.label, *map(_spell, summand.coefficients), _spell_fill(summand)]
        for summand in equation.summands
    ]
    return ["term", *equation.predictors, "for a gap"], rows


def how_to_read(equation: Equation) -> list[str]:
    """Say how the table gives a prediction, and how each kind of column in it is counted."""
    columns = {one.column.name: one.column for one in equation.summands if one.column}
    kinds = {column.kind for column in columns.values()}
    parts = ["the intercept", "each term times its coefficient"]
    parts += [equation.offset] if equation.offset else []
    parts += [f"log({equation.exposure})"] if equation.exposure else []
    total = equation.predictors[0] if len(equation.predictors) == 1 else "a class's score"
    lines = [f"Predicted: {total} = {' + '.join(parts)}."]
    if len(equation.predictors) > 1:
        lines.append(
            "A class's probability is the exponential of its score, as a share of those of all "
            "classes. Only the differences between scores are log odds."
        )
    if "category" in kinds:
        lines.append(
            "A level is 1 or 0. For an unseen level, or a gap where (missing) is no level, each "
            "level takes its value in the last column."
        )
    if "date" in kinds:
        lines.append(f"A date is the number of days since {DATE_ORIGIN}.")
    for name, column in columns.items():
        if column.spelling.unit in _UNITS:
            lines.append(f"{name} is counted {_UNITS[column.spelling.unit]}.")
    return lines


def _spell(number: float) -> str:
    return f"{number:.7g}"


def _spell_fill(summand: Summand) -> str:
    if summand.column and summand.column.kind == "date":
        day = datetime.fromisoformat(DATE_ORIGIN) + timedelta(summand.fill)
        return f"{_spell(summand.fill)} ({day.date()})"
    return _spell(summand.fill)
