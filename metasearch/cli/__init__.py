"""The command line. Commands import their work late, so that `--help` loads nothing heavy."""

import atexit
import gc
import io
import os
import sys

import typer

from metasearch.cli import check, compile, exhaustive, fit, predict, searchers, select, stored, tune
from metasearch.cli.help import Command, Program
from metasearch.cli.running import as_command, refuse_stray_urls

app = typer.Typer(
    cls=Program,
    help="Choose a model's features, with a search whose settings are tuned for you.\n\n"
    "Example: metasearch tune digits",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (
    tune.tune,
    select.select,
    check.check,
    exhaustive.exhaustive,
    fit.fit,
    predict.predict,
    stored.dashboard,
    stored.studies,
    stored.export,
    stored.report,
    searchers.searchers,
    compile.compile,
):
    app.command(cls=Command)(as_command(_command))


def main() -> None:
    """Run the `metasearch` command."""
    # Imports make many objects and no garbage. Looking through them, on the way and again at the
    # exit, would only slow a short command down.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Apple's Accelerate reads its limit only as it loads, and threadpoolctl cannot set one.
    os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # A column's name may not fit a log's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    refuse_stray_urls(sys.argv[1:])
    app(prog_name="metasearch")
