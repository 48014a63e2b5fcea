"""Writes to a SQLite table."""

import polars as pl

from regrain.storage.databases.sessions.base import ExistingColumn, WriteSession
from regrain.storage.databases.sessions.generic import SqlAlchemySession

_MAX_DOUBLE_DIGITS = 15


class SqliteSession(SqlAlchemySession):
    has_grants = False
    text_cast = None
    retype_clause = None
    sql_types = WriteSession.sql_types | {
        "Datetime": "DATETIME",
        "Zoned": "DATETIME",
        "Float": "DOUBLE",
        "Decimal": "NUMERIC",
        "Binary": "BLOB",
    }

    def restart_transaction(self) -> None:
        super().restart_transaction()
        self.execute("BEGIN")  # the driver would commit DDL statements at once

    def describe_columns(self) -> dict[str, ExistingColumn]:
        columns = super().describe_columns()
        key = [name for name, column in columns.items() if column.is_key]
        if len(key) == 1 and columns[key[0]].sql_type == "INTEGER":  # an alias of the rowid
            columns[key[0]] = columns[key[0]]._replace(is_generated=True)
        return columns

    def needs_text(self, series: pl.Series) -> bool:
        if series.dtype.is_decimal():  # NUMERIC is stored as a double
            digits = series.cast(pl.String).str.replace(r"(\.[0-9]*?)0*$", "$1")
            digits = digits.str.replace_all(r"^[-0.]+|\.", "")
            return (digits.str.len_bytes() > _MAX_DOUBLE_DIGITS).any()
        return series.is_nan().any() if series.dtype.is_float() else super().needs_text(series)
