"""The databases that evaluate regexes themselves. Connections are read-only and short-lived."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from typing import Any

import polars as pl

from regrain.storage.databases.catalog import BATCH_CELLS, CONNECTION_HINT, QUERY_HINT
from regrain.storage.databases.connection import DatabaseAddress
from regrain.storage.sql_filters import DUCKDB, POSTGRESQL, ColumnKind, SqlDialect

type ColumnDescription = tuple[str, ColumnKind, pl.DataType]  # name, kind and output type

_DTYPES: dict[str, pl.DataType] = {
    name: dtype
    for names, dtype in {
        "int2 smallint tinyint utinyint": pl.Int16(),
        "int4 integer usmallint": pl.Int32(),
        "int8 bigint uinteger": pl.Int64(),
        "ubigint": pl.UInt64(),
        "float4 float8 float double": pl.Float64(),
        "bool boolean": pl.Boolean(),
        "date": pl.Date(),
        "timestamp": pl.Datetime(),
        "timestamptz timestamp_with_time_zone": pl.Datetime(time_zone="UTC"),
    }.items()
    for name in names.split()
}
_MAX_DIGITS = 38  # the precision limit of a polars Decimal


def _to_dtype(name: str, precision: int | None, scale: int | None) -> pl.DataType:
    is_decimal = name in ("numeric", "decimal")
    if is_decimal and precision and scale is not None and 0 <= scale <= precision <= _MAX_DIGITS:
        return pl.Decimal(precision, scale)
    return _DTYPES.get(name.replace(" ", "_"), pl.String())


class Backend(ABC):
    dialect: SqlDialect
    tables_query: str  # selects catalog, schema, name, whether it is visible, and the primary key
    max_regexes = 10_000
    can_filter = True  # whether the server's text functions agree with `polars_filters`
    stable_scan_sql = ""  # makes the row order of a scan deterministic

    def __init__(self, address: DatabaseAddress) -> None:
        self.address = address

    @abstractmethod
    def connect(self) -> AbstractContextManager[Any]:
        """Open a connection whose `execute` returns a cursor."""

    @abstractmethod
    def describe_columns(self, connection: Any, query: str) -> list[ColumnDescription]:
        """Describe the columns of `query`, which returns no rows."""

    @abstractmethod
    def iter_frames(self, connection: Any, query: str, width: int) -> Iterator[pl.DataFrame]:
        """Yield the rows of `query`, which selects `width` text columns."""


class PostgreSql(Backend):
    dialect = POSTGRESQL
    tables_query = """
        SELECT current_database(), nspname, relname, pg_table_is_visible(c.oid), ARRAY(
            SELECT attname::text FROM pg_constraint JOIN pg_attribute
                ON attrelid = conrelid AND attnum = ANY(conkey)
            WHERE conrelid = c.oid AND contype = 'p' ORDER BY array_position(conkey, attnum))
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        WHERE relkind IN ('r', 'p', 'v', 'm', 'f')
            AND nspname NOT IN ('pg_catalog', 'information_schema')
    """
    max_regexes = 32  # the size of its regex cache: more would be recompiled for every row
    stable_scan_sql = "SET LOCAL synchronize_seqscans = off; SET LOCAL max_parallel_workers = 0"

    @contextmanager
    def connect(self) -> Iterator[Any]:
        psycopg, url = self.address.import_driver("psycopg"), self.address.url
        url_options = url.translate_connect_args(database="dbname", username="user")
        url_options |= {option: ",".join(values) for option, values in url.normalized_query.items()}
        options = {"connect_timeout": 20, "application_name": "regrain"} | url_options
        with self.address.translate_errors(psycopg.Error, CONNECTION_HINT):
            connection = psycopg.connect(**options | {"client_encoding": "utf8"})
        with closing(connection), self.address.translate_errors(psycopg.Error, QUERY_HINT):
            connection.read_only = True
            # In other encodings, regexes and lengths count bytes or use other code points.
            self.can_filter = connection.info.parameter_status("server_encoding") == "UTF8"
            # JIT compilation of a long predicate costs more than it saves.
            connection.execute("SET LOCAL standard_conforming_strings = on; SET LOCAL jit = off")
            connection.execute("SET LOCAL DateStyle = ISO; SET LOCAL bytea_output = hex")
            connection.execute("SET LOCAL extra_float_digits = 3")  # floats keep every digit
            yield connection

    def describe_columns(self, connection: Any, query: str) -> list[ColumnDescription]:
        # Binary results take the extended protocol, which rejects a second statement.
        columns = connection.execute(query, binary=True).description
        types = connection.execute(
            "SELECT oid, typname, typcategory FROM pg_type WHERE oid = ANY(%s::oid[])",
            [[column.type_code for column in columns]],
        ).fetchall()
        kinds: dict[str, ColumnKind] = {
            **dict.fromkeys(["int2", "int4", "int8", "oid"], "integer"),
            **dict.fromkeys(["float4", "float8", "numeric"], "float"),
            **dict.fromkeys(["uuid", "macaddr", "char", "S", "E", "I", "V", "X"], "text"),
            **{"inet": "inet", "N": "number", "D": "date", "T": "date", "B": "boolean"},
        }
        types_by_oid, descriptions = {oid: (name, category) for oid, name, category in types}, []
        for column in columns:
            name, category = types_by_oid[column.type_code]
            kind = "integer" if column.scale == 0 else kinds.get(name, kinds.get(category, "other"))
            dtype = _to_dtype(name, column.precision, column.scale)
            descriptions.append((column.name, kind, dtype))
        return descriptions

    def iter_frames(self, connection: Any, query: str, width: int) -> Iterator[pl.DataFrame]:
        # Unlike a server-side cursor, a streamed query may use the server's parallel workers.
        is_chunked = self.address.import_driver("psycopg").capabilities.has_stream_chunked()
        schema = {str(index): pl.String for index in range(width)}
        with closing(connection.cursor().stream(query, size=2000 if is_chunked else 1)) as rows:
            for batch in itertools.batched(rows, BATCH_CELLS // width + 1, strict=False):
                yield pl.DataFrame(batch, schema=schema, orient="row")


class DuckDb(Backend):
    dialect = DUCKDB
    tables_query = """
        SELECT t.table_catalog, t.table_schema, t.table_name, t.table_schema = current_schema(),
            COALESCE(constraint_column_names, [])
        FROM information_schema.tables t LEFT JOIN duckdb_constraints() c
            ON constraint_type = 'PRIMARY KEY' AND schema_name = t.table_schema
            AND c.table_name = t.table_name
    """

    @contextmanager
    def connect(self) -> Iterator[Any]:
        duckdb = self.address.import_driver("duckdb")
        with self.address.translate_errors(duckdb.Error, CONNECTION_HINT):
            connection = duckdb.connect(str(self.address.path), read_only=True)
        errors = duckdb.Error, OSError
        with closing(connection), self.address.translate_errors(errors, QUERY_HINT):
            connection.execute("SET enable_progress_bar = false")
            yield connection

    def describe_columns(self, connection: Any, query: str) -> list[ColumnDescription]:
        columns = connection.execute(query).description
        return [(name, *_describe_duckdb_type(type_)) for name, type_, *_ in columns]

    def iter_frames(self, connection: Any, query: str, width: int) -> Iterator[pl.DataFrame]:
        for batch in connection.sql(query).to_arrow_reader(BATCH_CELLS // width + 1):
            yield pl.DataFrame(batch)


def _describe_duckdb_type(type_: Any) -> tuple[ColumnKind, pl.DataType]:
    parameters = dict(type_.children) if type_.id == "decimal" else {}
    dtype = _to_dtype(type_.id, parameters.get("precision"), parameters.get("scale"))
    return _classify_duckdb_type(type_), dtype


def _classify_duckdb_type(type_: Any) -> ColumnKind:
    if type_.id.startswith(("date", "time", "interval")):
        return "date"
    if type_.id.endswith(("int", "integer")) or str(type_).endswith(",0)"):
        return "integer"
    if type_.id in ("float", "double", "decimal"):
        return "float"
    if type_.id in ("varchar", "enum", "uuid") and str(type_) != "JSON":
        return "text"
    if type_.id == "blob":
        return "blob"
    return "boolean" if type_.id == "boolean" else "other"
