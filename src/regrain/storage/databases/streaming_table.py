"""A table in SQLite or another SQLAlchemy database, streamed and filtered in polars.

SQLite has no built-in regexes or fixed column types, and the others' regex semantics differ.
Nothing is committed.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy
from sqlalchemy.exc import SQLAlchemyError

from regrain.progress import Progress
from regrain.storage.batched_table import Batch, build_typed_batch
from regrain.storage.databases.catalog import (
    BATCH_CELLS,
    CONNECTION_HINT,
    QUERY_HINT,
    DatabaseSource,
    DatabaseTable,
)
from regrain.storage.row_locations import build_locations
from regrain.storage.type_conversion import TypeCounter, deduplicate_names


class StreamingDatabaseTable(DatabaseTable):
    def __init__(self, source: DatabaseSource, progress: Progress) -> None:
        super().__init__(source, progress)
        address, table, query, _ = source
        self._engine = address.create_engine(read_only=True)
        self._statement = f"SELECT * FROM ({query}) source" if query else self._build_select(table)
        counters: list[TypeCounter] = []
        self._row_count = 0
        for columns in self._iter_column_batches():
            counters = counters or [TypeCounter() for _ in columns]
            self._row_count += len(columns[0])
            for counter, values in zip(counters, columns, strict=True):
                counter.add(values)
        names, self._name_notes = deduplicate_names(self._labels)
        self.columns = tuple(map(TypeCounter.to_column, counters, names, strict=True))
        self.types = list(map(TypeCounter.to_dtype, counters))

    @contextmanager
    def _connect(self) -> Iterator[sqlalchemy.Connection]:
        with self._address.translate_errors(SQLAlchemyError, CONNECTION_HINT):
            connection = self._engine.connect()
        with self._address.translate_errors(SQLAlchemyError, QUERY_HINT), connection:
            yield connection.execution_options(stream_results=True, no_parameters=True)

    def _build_select(self, table: str | None) -> str:
        with self._connect() as connection:
            inspector = sqlalchemy.inspect(connection)
            prefix = (table or "").rpartition(".")[0]
            schemas = [None, prefix] if prefix in inspector.get_schema_names() else [None]
            tables = {
                f"{schema}.{name}" if schema else name: (schema, name)
                for schema in schemas
                for name in inspector.get_table_names(schema) + inspector.get_view_names(schema)
            }
            schema, name = self.find_table(table, tables)
            primary_key = inspector.get_pk_constraint(name, schema)["constrained_columns"]
        self.key = self.key or tuple(primary_key)
        statement = sqlalchemy.select(sqlalchemy.text("*"))
        statement = statement.select_from(sqlalchemy.table(name, schema=schema))
        return str(statement.order_by(*map(sqlalchemy.column, primary_key)).compile(self._engine))

    def _iter_column_batches(self) -> Iterator[Sequence[Sequence[Any]]]:
        """Yield the driver's values column by column, in at least one batch."""
        with self._connect() as connection:
            result, row_count = connection.exec_driver_sql(self._statement), 0
            self._labels = list(result.keys())
            for rows in result.partitions(BATCH_CELLS // len(self._labels) + 1):
                yield list(zip(*rows, strict=True))
                row_count += len(rows)
                self._progress(f"Reading {self.name}", row_count, None)
        if not row_count:
            yield [()] * len(self._labels)

    def read(self) -> Iterator[Batch]:
        for columns in self._iter_column_batches():
            yield build_typed_batch(self, columns, build_locations(None, len(columns[0])))
