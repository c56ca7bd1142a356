"""From a saved model and a file of new rows to predictions."""

from collections.abc import Sequence

import pyarrow as pa

from metasearch.data.names import listed
from metasearch.io.new_rows import read_new_rows
from metasearch.io.options import ReadOptions
from metasearch.models.model import Model, decide, encoder_of, predict_with_notes
from metasearch.support.errors import MetasearchError
from metasearch.support.progress import Progress
from metasearch.workflow.problem.examples import as_file


def predict_table(
    model: Model, path: str, options: ReadOptions, copy: Sequence[str], progress: Progress
) -> tuple[pa.Table, list[str]]:
    """Predict each row of a file, beside the columns to `copy`. Also return any warnings."""
    encoder = encoder_of(model)
    with as_file(path) as source:
        rows = read_new_rows(source, encoder.needed, options, copy)
    for note in rows.notes:
        progress.note(note)
    for guess in rows.guesses:
        progress.guess(guess)
    # A spreadsheet leaves empty rows behind. They are warned of, and must not stop the others.
    for column in filter(None, (encoder.offset, encoder.exposure)):
        rows.frame[column.name] = rows.frame[column.name].mask(rows.is_empty, column.fill[0])
    predictions, level_warnings = predict_with_notes(model, rows.frame)
    warnings = [*rows.warnings, *level_warnings]
    if empty := [name for name, cells in rows.frame.items() if cells.isna().all()]:
        warnings.append(f"No row has a value for {listed(empty, 20)}.")
    answers = {"prediction": pa.array(decide(model, predictions))}
    for place, label in enumerate([] if model.classes is None else model.classes):
        answers[f"probability_{label}"] = pa.array(predictions[:, place])
    if clashes := answers.keys() & rows.copied.keys():
        raise MetasearchError(
            f"The output has a column {min(clashes)!r} of its own. Leave it out of --keep."
        )
    return pa.table(rows.copied | answers), warnings
