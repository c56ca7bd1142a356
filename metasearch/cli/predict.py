"""`predict`: a saved model's answers for new rows."""

import warnings
from typing import Annotated, Any

import typer

from metasearch.cli.flags import AsJson, Data, flag
from metasearch.workflow.problem.options import FileOptions, read_options, split_names


def predict(
    model: Annotated[str, typer.Argument(help="A model that `fit` wrote.", metavar="MODEL")],
    data: Data,
    reading: FileOptions,
    out: Annotated[str, flag("Write the predictions here, as a table.", metavar="FILE")],
    keep: Annotated[
        list[str] | None,
        flag(
            "Copy these columns, such as an identifier, beside the predictions. The model's "
            "features do not change.",
            metavar="A,B",
        ),
    ] = None,
    trusted: Annotated[
        list[str] | None,
        flag(
            "Types in the model that you trust to run code, as its error lists them.", metavar="A,B"
        ),
    ] = None,
    as_json: AsJson = False,
) -> dict[str, Any]:
    """Predict the rows of a table with a saved model.

    Example: metasearch predict model.json new.csv --keep id --out predictions.csv
    """
    from metasearch.fitting.predict import predict_table
    from metasearch.io.writing import check_output, write_table
    from metasearch.report.terminal import Screen, print_written, showing_progress
    from metasearch.storage.models import load_model

    check_output(out, [model, data])
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", category=UserWarning, module=__name__)
        loaded = load_model(model, split_names(trusted))
    with showing_progress() as progress:
        table, notes = predict_table(
            loaded, data, read_options(reading), split_names(keep), progress
        )
    notes = [str(warning.message) for warning in caught] + notes
    for note in notes:
        Screen(stderr=True).say(f"Warning: {note}", style="yellow")
    write_table(table, out)
    print_written(out)
    return {
        "rows": table.num_rows,
        "columns": table.column_names,
        "target": loaded.target,
        "notes": progress.notes + notes,
    }
