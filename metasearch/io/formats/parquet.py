"""Reading Parquet files, and folders of them."""

import base64
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from metasearch.data.names import listed
from metasearch.io.content import ChangeGuard, FileContent
from metasearch.io.formats.columnar import Columnar
from metasearch.io.options import ReadOptions
from metasearch.support.errors import MetasearchError
from metasearch.support.formatting import counted


class Parquet(Columnar):
    """The reader of a single Parquet file."""

    description = "Parquet"

    def __init__(self, content: FileContent, target: str | None, options: ReadOptions) -> None:
        self._content = content
        with content.open() as stream:
            damaged = f"{content.name} is a damaged Parquet file. Copy or save it again."
            super().__init__(*_read_footer(stream, damaged))

    def _record_batches(self, names: list[str], rows: int) -> Iterator[pa.RecordBatch]:
        with self._content.open() as stream:
            file = pq.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
            yield from file.iter_batches(rows, columns=names, use_threads=False)


class ParquetFolder(Columnar):
    """The reader of a folder of Parquet files, as Spark, Dask and pandas write it.

    A subfolder such as year=2024 stands for a column.
    """

    def __init__(self, name: str) -> None:
        import pyarrow.dataset as ds

        folder = Path(name).expanduser().absolute()
        paths, schemas, rows, categories = _scan_folder(folder, name)
        schema = _common_schema(schemas, name)
        # As text, so that region=007 is judged as a cell of a CSV file is.
        keys = [
            (key, pa.string()) for key in _partition_keys(folder, paths) if key not in schema.names
        ]
        schema = pa.schema([*schema, *keys], schema.metadata)
        super().__init__(schema, rows, categories)
        self.description = counted(len(paths), "Parquet file")
        self._guard = ChangeGuard(name, paths)
        self._dataset = ds.dataset(
            list(map(str, paths)),
            schema,
            partitioning=ds.partitioning(pa.schema(keys), flavor="hive"),
            partition_base_dir=str(folder),
        )

    def _record_batches(self, names: list[str], rows: int) -> Iterator[pa.RecordBatch]:
        self._guard.check()
        for part in self._dataset.get_fragments():
            yield from part.to_batches(
                self._dataset.schema, columns=names, batch_size=rows, use_threads=False
            )


def _scan_folder(folder: Path, name: str) -> tuple[list[Path], list[pa.Schema], int, set[str]]:
    """Return a folder's files, their schemas, their total of rows, and the categorical columns."""
    paths: list[Path] = []
    schemas: list[pa.Schema] = []
    rows, categories = 0, set()
    for path in _part_files(folder, name):
        with path.open("rb") as stream:
            schema, count, stored_categories = _read_footer(
                stream,
                f"{name} is a folder, and {path.relative_to(folder)} in it is not a whole "
                "Parquet file. Give the path of a table, or of a folder of Parquet files only.",
            )
        if schemas and (unshared := set(schema.names) ^ set(schemas[0].names)):
            raise MetasearchError(
                f"The files in {name} are not one table: only one of {paths[0].name} and "
                f"{path.name} has {listed(sorted(unshared))}. Name one file, or move the others."
            )
        paths.append(path)
        schemas.append(schema)
        rows += count
        categories |= stored_categories
    if not paths:
        raise MetasearchError(f"{name} is a folder without tables. Give the path of a table.")
    return paths, schemas, rows, categories


def _read_footer(stream: BinaryIO, if_damaged: str) -> tuple[pa.Schema, int, set[str]]:
    """Return the schema, the number of rows, and the columns that were written as categories."""
    try:
        file = pq.ParquetFile(stream)
    except (pa.ArrowException, OSError) as error:
        raise MetasearchError(if_damaged) from error
    # Only categories of text are read back as such, but Arrow keeps the schema that it was given.
    encoded = (file.metadata.metadata or {}).get(b"ARROW:schema")
    written = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(encoded))) if encoded else []
    categories = {field.name for field in written if pa.types.is_dictionary(field.type)}
    return file.schema_arrow, file.metadata.num_rows, categories


def _part_files(folder: Path, name: str) -> Iterator[Path]:
    """Yield the data files at any depth of a folder, with part.2 before part.10.

    Names such as _SUCCESS are the writer's own records, and are skipped.
    """
    if (folder / "_delta_log").exists():
        raise MetasearchError(
            f"{name} is a Delta table, whose files include deleted rows. Export it as Parquet."
        )

    def natural_order(path: Path) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name)

    for path in sorted(folder.iterdir(), key=natural_order):
        if not path.name.startswith((".", "_")) or "=" in path.name:
            yield from _part_files(path, name) if path.is_dir() else filter(Path.is_file, [path])


def _partition_keys(folder: Path, paths: list[Path]) -> list[str]:
    """Return the columns that subfolders stand for, such as year for year=2024."""
    steps = (step for path in paths for step in path.relative_to(folder).parent.parts)
    return list(dict.fromkeys(step.partition("=")[0] for step in steps if "=" in step))


def _common_schema(schemas: list[pa.Schema], name: str) -> pa.Schema:
    try:
        return pa.unify_schemas(schemas, promote_options="permissive")
    except pa.ArrowException as error:
        raise MetasearchError(
            f"The files in {name} disagree on a column's type ({error}). Save them alike."
        ) from error
