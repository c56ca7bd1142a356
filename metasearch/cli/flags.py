"""The flags that several commands share."""

import inspect
import sys
from typing import Annotated, Any, get_args

import typer


def flag(help: str, *names: str, panel: str | None = None, metavar: str = "N") -> Any:
    """Declare a typer option, for use in `Annotated`. `metavar` names its value in the help."""
    return typer.Option(*names, help=help, rich_help_panel=panel, metavar=metavar)


_TABLE = "A CSV, Excel, Parquet, Feather or Stata table; - for standard input; or demo or digits."
Data = Annotated[str, typer.Argument(help=_TABLE, metavar="TABLE")]
DataUnlessFunction = Annotated[str | None, typer.Argument(help=_TABLE, metavar="TABLE")]
FunctionName = Annotated[
    str | None, flag("Your own objective, in place of a table.", metavar="MODULE:NAME")
]
StudyName = Annotated[
    str, typer.Argument(help="The study's name; `studies` lists them.", metavar="STUDY")
]
Storage = Annotated[str, flag("SQLite file, or a postgresql+psycopg:// URL.", metavar="PATH|URL")]
Seed = Annotated[int, flag("Seed of the searches, folds and models.")]
Jobs = Annotated[int, flag("Processes to use; -1 for all cores, -2 for all but one.")]
AsJson = Annotated[bool, flag("Print one JSON object; all else goes to standard error.", "--json")]
ConfigFile = Annotated[str | None, flag("A config that `tune` wrote.", metavar="FILE")]
SearcherName = Annotated[
    str | None, flag("A searcher or preset; `searchers` lists them.", metavar="NAME")
]
Report = Annotated[str | None, flag("Write an HTML report here.", metavar="FILE")]
Top = Annotated[int | None, flag("List so many of the best subsets, with each one's weight.")]
#: `storage.location.DEFAULT_STORAGE`, which `--help` would be slow to import.
STORAGE = "studies/metasearch.db"


def flags_of(options: type) -> list[inspect.Parameter]:
    """Return a typer parameter for each field of an options dataclass."""
    flags = []
    for field in inspect.signature(options).parameters.values():
        kind, help = get_args(field.annotation)
        # Naming a switch leaves out the --no- twin that it would get.
        names = [f"--{field.name.replace('_', '-')}"] if kind is bool else []
        if help.metavar == "COL":  # As a list, so that `options_from` can tell if it is repeated.
            kind = list[str] | None
        option = flag(help.text, *names, panel=help.panel, metavar=help.metavar)
        flags.append(field.replace(annotation=Annotated[kind, option]))
    return flags


def options_from(options: type, given: dict[str, Any]) -> Any:
    """Make an options dataclass from the values of its `flags_of`, taking them out of `given`."""
    values = {}
    for field in inspect.signature(options).parameters.values():
        value = given.pop(field.name)
        if isinstance(value, list) and get_args(field.annotation)[0] == str | None:
            *earlier, value = value
            if earlier:
                print(
                    f"Warning: --{field.name.replace('_', '-')} takes one column, so it is "
                    f"{value}, and not {' or '.join(earlier)}. Combine them in the table.",
                    file=sys.stderr,
                )
        values[field.name] = value
    return options(**values)
