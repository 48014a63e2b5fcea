"""Parquet files. Polars reads them; pyarrow copies them, as it keeps all types and metadata."""

import shutil
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import polars as pl
lazy import pyarrow as pa
lazy import pyarrow.compute as pc
lazy import pyarrow.parquet as pq

from regrain.errors import InputError
from regrain.progress import Progress
from regrain.storage.batched_table import Batch, FileTable
from regrain.storage.cell_updates import CellUpdates, build_type_error
from regrain.storage.formats.parquet_scanner import ParquetScanner, build_read_error
from regrain.storage.sources.lazy_frame import LazyTable
from regrain.storage.versioning import get_file_revision, guard_revision

_ROW_GROUP_SIZE = 250_000
_ENUM_METADATA_KEY = b"_PL_ENUM_VALUES2"  # polars' categories, each as "<byte length>;<text>"


class ParquetFile(FileTable):
    format = "parquet"

    def __init__(self, path: Path, name: str, key: tuple[str, ...], progress: Progress) -> None:
        self.name, self.key, self._path, self._progress = name, key, path, progress
        self._revision = get_file_revision(path)
        self._scanner = ParquetScanner(path, name)
        self._open_rows(self._scanner.scan())

    def add_constant_columns(self, values: Mapping[str, pl.Expr]) -> None:
        """Append a column for each of the literal `values` whose name the file does not have."""
        names = {column.name for column in self.columns}
        if added := {name: value for name, value in values.items() if name not in names}:
            self._open_rows(self._scanner.scan().with_columns(**added))

    def _open_rows(self, frame: pl.LazyFrame) -> None:
        self._rows = _ParquetRows(frame, self.key, self._progress, self.name)
        kinds = self._scanner.serialized_kinds
        self.columns = self._rows.columns = tuple(
            replace(column, native=kinds[index]) if index in kinds else column
            for index, column in enumerate(self._rows.columns)
        )

    @property
    def notes(self) -> tuple[str, ...]:
        return self._rows.notes

    def read(self) -> Iterator[Batch]:
        with guard_revision(self._path, self._revision, self.name):
            yield from self._rows.read()

    def copy(self, changes: CellUpdates, output: IO[bytes]) -> None:
        with guard_revision(self._path, self._revision, self.name):
            if changes:
                self._write_updated(changes, output)
            else:
                with self._path.open("rb") as file:
                    shutil.copyfileobj(file, output)

    def _write_updated(self, changes: CellUpdates, output: IO[bytes]) -> None:
        with self._scanner.open_file() as source:
            schema, first_row = source.schema_arrow, 0
            for index, _, texts in changes.group_by_column():
                schema = schema.set(index, _extend_enum(schema.field(index), texts))
            with pq.ParquetWriter(output, schema, **_get_writer_options(source)) as writer:
                for batch in source.iter_batches(batch_size=_ROW_GROUP_SIZE):
                    arrays, updates = batch.columns, changes.slice_rows(first_row, len(batch))
                    for index, rows, texts in updates.group_by_column():
                        arrays[index] = self._update_array(
                            updates, arrays[index], index, rows, texts
                        )
                    writer.write_batch(pa.record_batch(arrays, schema=schema))
                    first_row += len(batch)

    def _update_array(
        self, updates: CellUpdates, array: Any, index: int, rows: pl.Series, texts: pl.Series
    ) -> Any:
        if index in self._scanner.serialized_kinds:
            raise build_type_error(self, self.columns[index], texts[0])
        is_dictionary = pa.types.is_dictionary(array.type)
        values = array.dictionary_decode() if is_dictionary else array
        updated = updates.update_series(pl.Series(values), index, rows, texts).to_arrow()
        try:
            updated = updated.cast(values.type)
            if not is_dictionary:
                return updated
            categories = pa.concat_arrays([array.dictionary, updated]).drop_null().unique()
            indices = pc.index_in(updated, categories).cast(array.type.index_type)
            return pa.DictionaryArray.from_arrays(indices, categories, ordered=array.type.ordered)
        except pa.ArrowException:
            raise build_type_error(self, self.columns[index], texts[0]) from None


def _extend_enum(field: Any, texts: pl.Series) -> Any:
    """Add `texts` to the categories of a polars Enum `field`: polars reads others as null."""
    if _ENUM_METADATA_KEY not in (field.metadata or {}):
        return field
    encoded = remainder = field.metadata[_ENUM_METADATA_KEY]
    added = {text.encode() for text in texts}
    while remainder:
        length, _, remainder = remainder.partition(b";")
        added.discard(remainder[: int(length)])
        remainder = remainder[int(length) :]
    encoded += b"".join(b"%d;%b" % (len(text), text) for text in sorted(added))
    return field.with_metadata(field.metadata | {_ENUM_METADATA_KEY: encoded})


def _get_writer_options(source: Any) -> dict[str, Any]:
    """Return the writer options that preserve the codec and physical types of `source`."""
    columns = [source.schema.column(index) for index in range(source.metadata.num_columns)]
    codec = source.metadata.row_group(0).column(0).compression
    physical_types = {
        c.physical_type
        for c in columns
        if c.physical_type == "INT96" or c.logical_type.type == "TIMESTAMP"
    }
    return {
        "compression": {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}.get(codec, codec),
        "use_deprecated_int96_timestamps": physical_types == {"INT96"},
        "store_decimal_as_integer": any(
            c.logical_type.type == "DECIMAL" and c.physical_type.startswith("INT") for c in columns
        ),
    }


class _ParquetRows(LazyTable):
    def build_read_error(self, error: Exception) -> InputError:
        return build_read_error(self.name, error)
