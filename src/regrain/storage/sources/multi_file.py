"""The files that a glob matches, as one table. Concatenation changes no value."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from regrain.errors import InputError
from regrain.storage.batched_table import Batch, FileTable, StreamedTable
from regrain.storage.cell_updates import CellUpdates
from regrain.storage.file_formats import get_table_format
from regrain.storage.formats.csv_table import CsvFile
from regrain.storage.formats.json_lines import JsonLinesFile
from regrain.storage.formats.parquet import ParquetFile
from regrain.storage.output_types import format_columns, lacks_csv_type
from regrain.storage.table import Cells, Column, format_names
from regrain.storage.table_writer import open_table_output
from regrain.storage.text_files import AnyPath
from regrain.storage.type_conversion import stack_columns

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def list_parquet_files(directory: AnyPath) -> list[str]:
    """Return the Parquet files under `directory`, except hidden ones and _temporary output."""
    root = Path(directory)
    paths = sorted(
        str(path)
        for path in root.rglob("*")
        if get_table_format(path) == "parquet"
        and path.is_file()
        and not any(part[0] in "._" and "=" not in part for part in path.relative_to(root).parts)
    )
    if not paths:
        raise InputError(
            f"{directory} is a directory without Parquet files. "
            f"Give a file, or a pattern such as '{root / '*.csv'}'."
        )
    if (root / "_delta_log").exists() or any(root.glob("metadata/*.metadata.json")):
        raise InputError(
            f"{directory} is a Delta Lake or Iceberg table, whose files include deleted rows. "
            "Read it with polars or Spark, and pass the DataFrame."
        )
    return paths


class MultiFileTable(StreamedTable):
    """Files with the same columns. Row indices are continuous, and line numbers are per file."""

    def __init__(self, pattern: str, files: Sequence[FileTable]) -> None:
        self.name, self._files = pattern, files
        self.paths = tuple(path for file in files for path in file.paths)
        _add_partition_columns([file for file in files if isinstance(file, ParquetFile)])
        names = [column.name for column in files[0].columns]
        for file in files:
            if different := {column.name for column in file.columns} ^ set(names):
                raise InputError(
                    f"{file.name} and {files[0].name} differ in the columns "
                    f"{format_names(sorted(different))}. All files must have the same columns."
                )
        indices = [[(file, file.get_column_index(name)) for file in files] for name in names]
        self.columns = tuple(_merge_columns([f.columns[i] for f, i in pairs]) for pairs in indices)
        if all(file.types for file in files):
            self.types = [_find_common_type({f.types[i] for f, i in pairs}) for pairs in indices]

    @property
    def notes(self) -> tuple[str, ...]:
        files_by_note: dict[str, list[str]] = {}
        for file in self._files:
            for note in file.notes:
                files_by_note.setdefault(note, []).append(file.name)
        return tuple(
            note if len(names) == len(self._files) else f"{format_names(names, 3)}: {note}"
            for note, names in files_by_note.items()
        )

    @property
    def problems(self) -> tuple[str, ...]:
        return tuple(
            problem if file.name in problem else f"{file.name}: {problem}"
            for file in self._files
            for problem in file.problems
        )

    def read(self) -> Iterator[Batch]:
        row_count = 0
        for file in self._files:
            for batch in map(file.add_key, file.read()):
                yield self._align_batch(file, batch, row_count)
                row_count += batch.cells.height

    def apply_updates(self, changes: Cells, output: AnyPath | None = None) -> Any:
        """JSON Lines are copied, since a table has no way to tell 1 from "1"."""
        files = [file for file in self._files if isinstance(file, JsonLinesFile)]
        if output is None or get_table_format(output) != "jsonl" or len(files) < len(self._files):
            for part in self._files:
                if isinstance(part, CsvFile):
                    part.validate_conversion()
            return super().apply_updates(changes, output)
        self.validate_output(output)
        updates, first_row = CellUpdates.from_cells(self, changes), 0
        with open_table_output(output, self.paths) as output_file:
            for file in files:
                for line in file.iter_updated_lines(
                    updates.slice_rows(first_row, file.count_rows(), file)
                ):
                    output_file.write(line if line.endswith((b"\n", b"\r")) else line + b"\n")
                first_row += file.count_rows()
        return None

    def is_delimited(self) -> bool:
        return all(isinstance(file, CsvFile) for file in self._files)

    @cached_property
    def _schema(self) -> pl.Schema:
        schemas = [file.get_output_frame(next(file.read())).schema for file in self._files]
        names = self._column_indices
        return pl.Schema({name: _find_common_type({s[name] for s in schemas}) for name in names})

    def _align_batch(self, file: FileTable, batch: Batch, first_row: int) -> Batch:
        order = [file.get_column_index(column.name) for column in self.columns]

        def build_output_frame() -> pl.DataFrame:
            columns = file.get_output_frame(batch)[:, order].get_columns()
            return pl.DataFrame([_widen(s, self._schema[s.name], file.name) for s in columns])

        locations = batch.locations.with_fields(row=first_row, file=file.name)
        cells = stack_columns(map(batch.cells.to_series, order))
        return Batch(cells, locations, build_output_frame)


def _add_partition_columns(files: Sequence[ParquetFile]) -> None:
    """Add a column for each key=value directory. It is text unless all its values are integers."""
    partitions = [_parse_partitions(file.name) for file in files]
    integer_column = Column("", is_integer=True)
    text_keys = {
        key
        for partition in partitions
        for key, text in partition.items()
        if text is not None and not (integer_column.can_store(text) and len(text) < 19)
    }
    for file, partition in zip(files, partitions, strict=True):
        file.add_constant_columns(
            {
                key: pl.lit(text, pl.String).cast(pl.String if key in text_keys else pl.Int64)
                for key, text in partition.items()
            }
        )


def _parse_partitions(path: str) -> dict[str, str | None]:
    pairs = (part.partition("=") for part in Path(path).parent.parts)
    return {
        unquote(key): None if value == _NULL_PARTITION else unquote(value)
        for key, separator, value in pairs
        if key and separator
    }


def _find_common_type(types: set[pl.DataType]) -> pl.DataType:
    """Return the common supertype within one type family, or else String."""
    types = types - {pl.Null()} or types
    are_dates = all(t == pl.Date or (isinstance(t, pl.Datetime) and not t.time_zone) for t in types)
    if len(types) == 1 or are_dates or all(t.is_numeric() for t in types):
        empty = (pl.DataFrame(schema={"cell": dtype}) for dtype in types)
        return pl.concat(empty, how="vertical_relaxed").dtypes[0]
    return pl.String()


def _widen(series: pl.Series, dtype: pl.DataType, file: str) -> pl.Series:
    if dtype == pl.String:
        return format_columns(series.to_frame(), lacks_csv_type).to_series().cast(dtype)
    widened = series.cast(dtype, strict=False)
    if series.dtype != dtype and not widened.cast(series.dtype, strict=False).equals(series):
        raise InputError(
            f"{file}: column {series.name!r} would change as {dtype}, the type that it has in "
            "other files. Repair each file separately."
        )
    return widened


def _merge_columns(columns: Sequence[Column]) -> Column:
    native = next((column.native for column in columns if column.native), None)
    is_integer = not native and any(column.is_integer for column in columns)
    has_integer_cells = all(column.has_integer_cells for column in columns)
    return Column(columns[0].name, native, is_integer, has_integer_cells=has_integer_cells)
