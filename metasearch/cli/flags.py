"""The flags that several commands share."""

import csv
import dataclasses
from dataclasses import dataclass
from typing import Annotated, Any

import typer

_PROBLEM, _CONSTRAINTS, _READING = "What to score", "Constraints", "Reading the table"
_HONESTY, _COST = "Honest estimates", "Expensive objectives"


def flag(help: str, *names: str, panel: str | None = None, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, metavar=metavar)


Data = Annotated[str, typer.Argument(help="CSV, TSV, Parquet or Excel file; - for standard input.")]
StudyName = Annotated[str, typer.Argument(help="The study's name; `studies` lists them.")]
Storage = Annotated[str, flag("SQLite file, or a postgresql+psycopg:// URL.", metavar="PATH|URL")]
Seed = Annotated[int, flag("Seed of the searches, folds and models.")]
Jobs = Annotated[int, flag("Processes to use; -1 for all cores.")]
AsJson = Annotated[bool, flag("Print one JSON object; all else goes to standard error.", "--json")]
STORAGE = "studies/metasearch.db"


def _names(help: str, panel: str) -> Any:
    return flag(help, panel=panel, metavar="A,B")


def split(values: list[str] | None) -> tuple[str, ...]:
    """Names from repeated, comma-separated flags. Double quotes protect a comma."""
    rows = csv.reader(values or [], skipinitialspace=True)
    return tuple(name.strip() for row in rows for name in row if name.strip())


@dataclass(frozen=True)
class ProblemFlags:
    target: Annotated[
        list[str] | None,
        flag("The column to predict; repeat it for several tables.", panel=_PROBLEM, metavar="COL"),
    ] = None
    objective: Annotated[
        str | None,
        flag(
            "bic, aic, ebic, adj-r2 or cv. By default bic for numbers and cv for classes.",
            panel=_PROBLEM,
        ),
    ] = None
    model: Annotated[
        str | None,
        flag(
            "For cv: tree, forest, boosting, logistic, lda, linear, ridge or knn.", panel=_PROBLEM
        ),
    ] = None
    scoring: Annotated[
        str | None, flag("A scikit-learn scorer; by default accuracy or r2.", panel=_PROBLEM)
    ] = None
    cv: Annotated[int | None, flag("Number of folds; 5 by default.", panel=_PROBLEM)] = None
    shuffle: Annotated[
        bool, flag("Shuffle the rows before folding.", "--shuffle", panel=_PROBLEM)
    ] = False
    task: Annotated[
        str | None, flag("regression or classification, if the guess is wrong.", panel=_PROBLEM)
    ] = None
    group_by: Annotated[
        str | None,
        flag("Keep rows with one value of this column in one fold.", panel=_PROBLEM, metavar="COL"),
    ] = None
    time_by: Annotated[
        str | None,
        flag("Always train on earlier values of this column.", panel=_PROBLEM, metavar="COL"),
    ] = None
    weight: Annotated[
        str | None, flag("The column of sample weights.", panel=_PROBLEM, metavar="COL")
    ] = None

    keep: Annotated[list[str] | None, _names("Features that are always in.", _CONSTRAINTS)] = None
    drop: Annotated[list[str] | None, _names("Columns that are never in.", _CONSTRAINTS)] = None
    together: Annotated[
        list[str] | None, _names("A group that is all in or all out; repeatable.", _CONSTRAINTS)
    ] = None
    min_features: Annotated[
        int | None, flag("Fewest features; 1 by default.", panel=_CONSTRAINTS)
    ] = None
    max_features: Annotated[int | None, flag("Most features.", panel=_CONSTRAINTS)] = None
    penalty: Annotated[
        float | None, flag("Score that each feature has to earn.", panel=_CONSTRAINTS)
    ] = None

    levels: Annotated[
        bool, flag("Make each level of a category a feature.", "--levels", panel=_READING)
    ] = False
    categorical: Annotated[
        list[str] | None, _names("Read these columns as categories.", _READING)
    ] = None
    numeric: Annotated[
        list[str] | None, _names("Read these as numbers; words become gaps.", _READING)
    ] = None
    missing: Annotated[list[str] | None, _names("More words that mean a gap.", _READING)] = None
    drop_missing_target: Annotated[
        bool, flag("Leave out rows without a target.", "--drop-missing-target", panel=_READING)
    ] = False
    separator: Annotated[str | None, flag("One character, tab or space.", panel=_READING)] = None
    decimal: Annotated[str | None, flag("The decimal mark: . or ,", panel=_READING)] = None
    encoding: Annotated[str | None, flag("Such as utf-8 or cp1252.", panel=_READING)] = None
    header_row: Annotated[int | None, flag("The header's line, from 1.", panel=_READING)] = None
    sheet: Annotated[str | None, flag("The Excel sheet.", panel=_READING)] = None
    date_order: Annotated[str | None, flag("dmy or mdy.", panel=_READING)] = None

    def as_words(self) -> list[str]:
        """These flags as they would be typed again."""
        words = []
        for name, given in dataclasses.asdict(self).items():
            for value in given if isinstance(given, list | tuple) else [given]:
                if value is not None and value is not False:
                    words += [
                        f"--{name.replace('_', '-')}",
                        *([] if value is True else [str(value)]),
                    ]
        return words


@dataclass(frozen=True)
class HonestyFlags:
    test_size: Annotated[
        float | None,
        flag(
            "Set this share of the rows aside first, and score on them.",
            panel=_HONESTY,
            metavar="SHARE",
        ),
    ] = None
    outer_folds: Annotated[
        int | None, flag("Repeat the search in this many outer folds.", panel=_HONESTY)
    ] = None


@dataclass(frozen=True)
class CostFlags:
    cache: Annotated[
        str | None,
        flag(
            "File that keeps scores; by default scores.db beside the studies.",
            panel=_COST,
            metavar="FILE",
        ),
    ] = None
    no_cache: Annotated[bool, flag("Keep no scores on disk.", "--no-cache", panel=_COST)] = False
    call_timeout: Annotated[
        float | None,
        flag("Stop if one call takes longer than this.", panel=_COST, metavar="SECONDS"),
    ] = None
