"""What a user can say about a table and its scoring. Each field is the flag of the same name."""

import csv
import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple, get_args

from metasearch.families import FAMILY_NAMES
from metasearch.io.options import ReadOptions
from metasearch.support.errors import MetasearchError, require_whole, unknown

_OBJECTIVES = ("bic", "aic", "aicc", "ebic", "adj-r2", "cv", "projection")
_TASKS = ("regression", "classification")
#: The panels of `--help`.
_PROBLEM, _CONSTRAINTS, _READING = "What to score", "Constraints", "Reading the table"
_VALIDATION, _CALLS = "Honest estimates", "Expensive objectives"


class FlagHelp(NamedTuple):
    """A flag's entry in `--help`."""

    text: str
    panel: str
    #: Stands for the flag's value.
    metavar: str = "N"


def _names(help: str, panel: str) -> FlagHelp:
    return FlagHelp(help, panel=panel, metavar="A,B")


def split_names(values: list[str] | None) -> tuple[str, ...]:
    """Return the names in repeated, comma-separated flags. Double quotes protect a comma."""
    rows = csv.reader(values or [], skipinitialspace=True)
    return tuple(name.strip() for row in rows for name in row if name.strip())


@dataclass(frozen=True)
class FileOptions:
    """How to read a file."""

    numeric: Annotated[
        list[str] | None, _names("Read these as numbers; words become missing.", _READING)
    ] = None
    missing: Annotated[list[str] | None, _names("More words that mean a gap.", _READING)] = None
    separator: Annotated[
        str | None, FlagHelp("One character, tab or space.", panel=_READING, metavar="CHAR")
    ] = None
    decimal: Annotated[
        str | None, FlagHelp("The decimal mark: a point or a comma.", panel=_READING, metavar=".|,")
    ] = None
    encoding: Annotated[
        str | None, FlagHelp("Such as utf-8 or cp1252.", panel=_READING, metavar="NAME")
    ] = None
    header_row: Annotated[int | None, FlagHelp("The header's line, from 1.", panel=_READING)] = None
    sheet: Annotated[str | None, FlagHelp("The Excel sheet.", panel=_READING, metavar="NAME")] = (
        None
    )
    date_order: Annotated[
        str | None,
        FlagHelp("The order of day, month and year.", panel=_READING, metavar="dmy|mdy|ymd"),
    ] = None


@dataclass(frozen=True)
class ProblemOptions(FileOptions):
    """What to predict, how to score a subset, and which subsets are allowed."""

    target: Annotated[
        list[str] | None,
        FlagHelp(
            "The column to predict. `tune` takes one for each table.", panel=_PROBLEM, metavar="COL"
        ),
    ] = None
    objective: Annotated[
        str | None,
        FlagHelp(
            "bic, aic, aicc, ebic, adj-r2, cv or projection. By default bic for numbers and cv "
            "for classes; `fit` takes only projection.",
            panel=_PROBLEM,
            metavar="NAME",
        ),
    ] = None
    family: Annotated[
        str | None,
        FlagHelp(
            f"The regression: {', '.join(FAMILY_NAMES[:-1])} or {FAMILY_NAMES[-1]}. Except in "
            "`fit`, it is scored by bic. --weight then counts rows.",
            panel=_PROBLEM,
            metavar="NAME",
        ),
    ] = None
    event: Annotated[
        str | None,
        FlagHelp(
            "For cox, whose target is the time: 1, true or yes for an event; 0, false or no if "
            "censored.",
            panel=_PROBLEM,
            metavar="COL",
        ),
    ] = None
    strata: Annotated[
        list[str] | None,
        _names("For cox: rows that agree in these columns share a baseline hazard.", _PROBLEM),
    ] = None
    # These two are lists so that a repeated flag is refused.
    offset: Annotated[
        list[str] | None,
        FlagHelp(
            "Add this column to the regression's linear predictor, as it is.",
            panel=_PROBLEM,
            metavar="COL",
        ),
    ] = None
    exposure: Annotated[
        list[str] | None,
        FlagHelp(
            "For poisson: the mean count is in proportion to this column.",
            panel=_PROBLEM,
            metavar="COL",
        ),
    ] = None
    interactions: Annotated[
        bool, FlagHelp("Also offer each pair's product, a:b, where a and b are in.", panel=_PROBLEM)
    ] = False
    model: Annotated[
        str | None,
        FlagHelp(
            "For cv or `fit`: tree, forest, boosting, lightgbm, logistic, lda, linear, ridge or "
            "knn.",
            panel=_PROBLEM,
            metavar="NAME",
        ),
    ] = None
    scoring: Annotated[
        str | None,
        FlagHelp(
            "A scikit-learn scorer. By default accuracy or r2; in `fit`, log loss or squared "
            "error.",
            panel=_PROBLEM,
            metavar="NAME",
        ),
    ] = None
    cv: Annotated[
        int | None, FlagHelp("Number of folds; by default 5, or up to 8 in `fit`.", panel=_PROBLEM)
    ] = None
    shuffle: Annotated[bool, FlagHelp("Shuffle the rows before folding.", panel=_PROBLEM)] = False
    no_race: Annotated[
        bool,
        FlagHelp(
            "For cv, not `fit`: score every fold, even of a subset that cannot win.", panel=_PROBLEM
        ),
    ] = False
    task: Annotated[
        str | None,
        FlagHelp(
            "regression or classification, if the guess is wrong.", panel=_PROBLEM, metavar="KIND"
        ),
    ] = None
    positive: Annotated[
        str | None,
        FlagHelp(
            "The class to detect, or the event; by default the class that sorts last.",
            panel=_PROBLEM,
            metavar="LABEL",
        ),
    ] = None
    group_by: Annotated[
        str | None,
        FlagHelp(
            "Keep rows with one value of this column in one fold.", panel=_PROBLEM, metavar="COL"
        ),
    ] = None
    time_by: Annotated[
        str | None,
        FlagHelp("Always train on earlier values of this column.", panel=_PROBLEM, metavar="COL"),
    ] = None
    weight: Annotated[
        str | None,
        FlagHelp(
            "Weights of the rows. They are relative, but with --family they count rows: 3 is "
            "three rows.",
            panel=_PROBLEM,
            metavar="COL",
        ),
    ] = None

    keep: Annotated[list[str] | None, _names("Features that are always chosen.", _CONSTRAINTS)] = (
        None
    )
    drop: Annotated[list[str] | None, _names("Columns that are never chosen.", _CONSTRAINTS)] = None
    together: Annotated[
        list[str] | None, _names("A group that is all in or all out; repeatable.", _CONSTRAINTS)
    ] = None
    apart: Annotated[
        list[str] | None, _names("Features of which at most one is in; repeatable.", _CONSTRAINTS)
    ] = None
    min_features: Annotated[
        int | None, FlagHelp("Fewest features; 1 by default.", panel=_CONSTRAINTS)
    ] = None
    max_features: Annotated[int | None, FlagHelp("Most features.", panel=_CONSTRAINTS)] = None
    penalty: Annotated[
        float | None,
        FlagHelp("The score charged for each chosen feature.", panel=_CONSTRAINTS, metavar="SCORE"),
    ] = None
    costs: Annotated[
        str | None,
        FlagHelp("A table of each feature's name and cost.", panel=_CONSTRAINTS, metavar="FILE"),
    ] = None
    max_cost: Annotated[
        float | None,
        FlagHelp(
            "The most that the features may cost together.", panel=_CONSTRAINTS, metavar="COST"
        ),
    ] = None

    levels: Annotated[
        bool, FlagHelp("Make each level of a category a feature.", panel=_READING)
    ] = False
    categorical: Annotated[
        list[str] | None, _names("Read these columns as categories.", _READING)
    ] = None
    drop_missing_target: Annotated[
        bool, FlagHelp("Leave out rows without a target.", panel=_READING)
    ] = False
    keep_totals: Annotated[
        bool, FlagHelp("Keep rows that look like totals of the others.", panel=_READING)
    ] = False

    @property
    def objective_name(self) -> str | None:
        return self.objective.lower() if self.objective else None

    @property
    def model_name(self) -> str | None:
        return self.model.lower() if self.model else None

    @property
    def role_columns(self) -> list[str]:
        """The columns that are neither features nor the target, but for that of `group_by`."""
        roles = [name for name in (self.time_by, self.weight, self.event) if name]
        return [*roles, *split_names(self.strata), *(self.offset or ()), *(self.exposure or ())]

    def as_words(self) -> list[str]:
        """Return these flags as they would be typed again, in any folder."""
        words, fields = [], dataclasses.asdict(self)
        fields["costs"] = self.costs and Path(self.costs).expanduser().absolute()
        for name in sorted(fields, key=FileOptions.__annotations__.__contains__):
            flag, given = f"--{name.replace('_', '-')}", fields[name]
            values = given if isinstance(given, list | tuple) else [given]
            for value in values:
                if value is True:
                    words.append(flag)
                elif value is not None and value is not False:
                    words += [flag, str(value)]
        return words


@dataclass(frozen=True)
class ValidationOptions:
    """Which rows judge the answer."""

    test_size: Annotated[
        float | None,
        FlagHelp(
            "Set this share of the rows aside first, and score on them.",
            panel=_VALIDATION,
            metavar="SHARE",
        ),
    ] = None
    outer_folds: Annotated[
        int | None, FlagHelp("Repeat the search in this many outer folds.", panel=_VALIDATION)
    ] = None


@dataclass(frozen=True)
class CallOptions:
    """How calls of an expensive objective are cached and limited."""

    cache: Annotated[
        str | None,
        FlagHelp(
            "File that keeps scores; for a table, by default scores.db beside the studies.",
            panel=_CALLS,
            metavar="FILE",
        ),
    ] = None
    no_cache: Annotated[bool, FlagHelp("Keep no scores on disk.", panel=_CALLS)] = False
    call_timeout: Annotated[
        float | None,
        FlagHelp("Stop if one call takes longer than this.", panel=_CALLS, metavar="SECONDS"),
    ] = None


def read_options(options: FileOptions) -> ReadOptions:
    """Pick out the flags that are for the file's reader."""
    names = {field.name for field in dataclasses.fields(ReadOptions)}
    typed = {name: value for name, value in dataclasses.asdict(options).items() if name in names}
    for name in typed.keys() & {"missing", "categorical", "numeric"}:
        typed[name] = split_names(typed[name])
    return ReadOptions(**typed)


def check_table_options(options: ProblemOptions, validation: ValidationOptions, seed: int) -> None:
    """Refuse the flags that are wrong for any table, before it is read."""
    if validation.test_size is not None and validation.outer_folds is not None:
        raise MetasearchError("Pass --test-size or --outer-folds, not both.")
    if options.group_by and options.time_by:
        raise MetasearchError("Pass --group-by or --time-by, not both.")
    for flag, columns in ("--offset", options.offset), ("--exposure", options.exposure):
        if columns and len(columns) > 1:
            raise MetasearchError(f"{flag} takes one column. Combine them in the table.")
    if not 0 <= seed < 2**32:
        raise MetasearchError(f"The seed must be between 0 and {2**32 - 1}, not {seed}.")
    if options.objective is not None and options.objective.lower() not in _OBJECTIVES:
        raise unknown("objective", options.objective, _OBJECTIVES)
    if options.task is not None and options.task.lower() not in _TASKS:
        raise unknown("task", options.task, _TASKS)
    if options.cv is not None:
        require_whole("--cv", options.cv, 2)


def flags_for_tables(problem: ProblemOptions, validation: ValidationOptions) -> list[str]:
    """Return the flags that were given, and that mean nothing without a table."""
    return [
        f"--{field.name.replace('_', '-')}"
        for options in (problem, validation)
        for field in dataclasses.fields(options)
        if getattr(options, field.name) is not field.default
        and get_args(field.type)[1].panel != _CONSTRAINTS
        and not (field.name == "encoding" and problem.costs)
    ]
