"""What a user can say about a table and its scoring. Each field is the flag of the same name."""

import csv
import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple, get_args

_PROBLEM, _CONSTRAINTS, _READING = "What to score", "Constraints", "Reading the table"
_HONESTY, _COST = "Honest estimates", "Expensive objectives"


class Help(NamedTuple):
    text: str
    panel: str
    metavar: str | None = None


def _names(help: str, panel: str) -> Help:
    return Help(help, panel=panel, metavar="A,B")


def split(values: list[str] | None) -> tuple[str, ...]:
    """Names from repeated, comma-separated flags. Double quotes protect a comma."""
    rows = csv.reader(values or [], skipinitialspace=True)
    return tuple(name.strip() for row in rows for name in row if name.strip())


@dataclass(frozen=True)
class FileOptions:
    numeric: Annotated[
        list[str] | None, _names("Read these as numbers; words become gaps.", _READING)
    ] = None
    missing: Annotated[list[str] | None, _names("More words that mean a gap.", _READING)] = None
    separator: Annotated[str | None, Help("One character, tab or space.", panel=_READING)] = None
    decimal: Annotated[str | None, Help("The decimal mark: . or ,", panel=_READING)] = None
    encoding: Annotated[str | None, Help("Such as utf-8 or cp1252.", panel=_READING)] = None
    header_row: Annotated[int | None, Help("The header's line, from 1.", panel=_READING)] = None
    sheet: Annotated[str | None, Help("The Excel sheet.", panel=_READING)] = None
    date_order: Annotated[str | None, Help("dmy or mdy.", panel=_READING)] = None


@dataclass(frozen=True)
class ProblemOptions(FileOptions):
    target: Annotated[
        list[str] | None,
        Help("The column to predict; repeat it for several tables.", panel=_PROBLEM, metavar="COL"),
    ] = None
    objective: Annotated[
        str | None,
        Help(
            "bic, aic, ebic, adj-r2, cv or projection. By default bic for numbers and cv for "
            "classes; `fit` uses projection.",
            panel=_PROBLEM,
        ),
    ] = None
    family: Annotated[
        str | None,
        Help(
            "The regression: gaussian, binomial, multinomial, poisson or cox. It is scored by bic, "
            "and weights count rows.",
            panel=_PROBLEM,
        ),
    ] = None
    event: Annotated[
        str | None,
        Help(
            "For cox, whose target is the time: 1 for an event and 0 if censored.",
            panel=_PROBLEM,
            metavar="COL",
        ),
    ] = None
    interactions: Annotated[
        bool, Help("Also offer each pair's product, a:b, where a and b are in.", panel=_PROBLEM)
    ] = False
    model: Annotated[
        str | None,
        Help(
            "For cv or `fit`: tree, forest, boosting, lightgbm, logistic, lda, linear, ridge or "
            "knn.",
            panel=_PROBLEM,
        ),
    ] = None
    scoring: Annotated[
        str | None,
        Help(
            "A scikit-learn scorer; by default accuracy (in `fit`, log loss) or r2.", panel=_PROBLEM
        ),
    ] = None
    cv: Annotated[
        int | None, Help("Number of folds; by default 5, or up to 8 in `fit`.", panel=_PROBLEM)
    ] = None
    shuffle: Annotated[bool, Help("Shuffle the rows before folding.", panel=_PROBLEM)] = False
    no_race: Annotated[
        bool, Help("For cv: score every fold, even of a subset that cannot win.", panel=_PROBLEM)
    ] = False
    task: Annotated[
        str | None, Help("regression or classification, if the guess is wrong.", panel=_PROBLEM)
    ] = None
    positive: Annotated[
        str | None,
        Help(
            "The class to detect, or the event; by default the class that sorts last.",
            panel=_PROBLEM,
            metavar="LABEL",
        ),
    ] = None
    group_by: Annotated[
        str | None,
        Help("Keep rows with one value of this column in one fold.", panel=_PROBLEM, metavar="COL"),
    ] = None
    time_by: Annotated[
        str | None,
        Help("Always train on earlier values of this column.", panel=_PROBLEM, metavar="COL"),
    ] = None
    weight: Annotated[
        str | None, Help("The column of sample weights.", panel=_PROBLEM, metavar="COL")
    ] = None

    keep: Annotated[list[str] | None, _names("Features that are always in.", _CONSTRAINTS)] = None
    drop: Annotated[list[str] | None, _names("Columns that are never in.", _CONSTRAINTS)] = None
    together: Annotated[
        list[str] | None, _names("A group that is all in or all out; repeatable.", _CONSTRAINTS)
    ] = None
    apart: Annotated[
        list[str] | None, _names("Features of which at most one is in; repeatable.", _CONSTRAINTS)
    ] = None
    min_features: Annotated[
        int | None, Help("Fewest features; 1 by default.", panel=_CONSTRAINTS)
    ] = None
    max_features: Annotated[int | None, Help("Most features.", panel=_CONSTRAINTS)] = None
    penalty: Annotated[
        float | None, Help("Score that each feature has to earn.", panel=_CONSTRAINTS)
    ] = None
    costs: Annotated[
        str | None,
        Help("A table of each feature's name and cost.", panel=_CONSTRAINTS, metavar="FILE"),
    ] = None
    max_cost: Annotated[
        float | None, Help("The most that the features may cost together.", panel=_CONSTRAINTS)
    ] = None

    levels: Annotated[bool, Help("Make each level of a category a feature.", panel=_READING)] = (
        False
    )
    categorical: Annotated[
        list[str] | None, _names("Read these columns as categories.", _READING)
    ] = None
    drop_missing_target: Annotated[
        bool, Help("Leave out rows without a target.", panel=_READING)
    ] = False

    def as_words(self) -> list[str]:
        """These flags as they would be typed again, in any folder."""
        words, fields = [], dataclasses.asdict(self)
        fields["costs"] = self.costs and Path(self.costs).expanduser().absolute()
        for name in sorted(fields, key=FileOptions.__annotations__.__contains__):
            given = fields[name]
            for value in given if isinstance(given, list | tuple) else [given]:
                if value is not None and value is not False:
                    words += [
                        f"--{name.replace('_', '-')}",
                        *([] if value is True else [str(value)]),
                    ]
        return words


@dataclass(frozen=True)
class ValidationOptions:
    test_size: Annotated[
        float | None,
        Help(
            "Set this share of the rows aside first, and score on them.",
            panel=_HONESTY,
            metavar="SHARE",
        ),
    ] = None
    outer_folds: Annotated[
        int | None, Help("Repeat the search in this many outer folds.", panel=_HONESTY)
    ] = None


@dataclass(frozen=True)
class CallOptions:
    cache: Annotated[
        str | None,
        Help(
            "File that keeps scores; by default scores.db beside the studies.",
            panel=_COST,
            metavar="FILE",
        ),
    ] = None
    no_cache: Annotated[bool, Help("Keep no scores on disk.", panel=_COST)] = False
    call_timeout: Annotated[
        float | None,
        Help("Stop if one call takes longer than this.", panel=_COST, metavar="SECONDS"),
    ] = None


def flags_for_tables(problem: ProblemOptions, honesty: ValidationOptions) -> list[str]:
    """The flags that were given, and that mean nothing without a table."""
    return [
        f"--{field.name.replace('_', '-')}"
        for options in (problem, honesty)
        for field in dataclasses.fields(options)
        if getattr(options, field.name) is not field.default
        and get_args(field.type)[1].panel != _CONSTRAINTS
        and not (field.name == "encoding" and problem.costs)
    ]
