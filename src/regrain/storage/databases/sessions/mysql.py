"""Writes to a MySQL or MariaDB table."""

from typing import Any

import polars as pl
import sqlalchemy

from regrain.storage.databases.sessions.base import WriteSession
from regrain.storage.databases.sessions.generic import SqlAlchemySession
from regrain.storage.sql_quoting import quote_identifier


class MySqlSession(SqlAlchemySession):
    """MySQL and MariaDB, which commit each DDL statement at once."""

    text_cast = "CAST({} AS CHAR)"
    retype_clause = "MODIFY COLUMN {name} {type}"
    sql_types = WriteSession.sql_types | {
        "Time": "TIME(6)",
        "Datetime": "DATETIME(6)",
        "Binary": "LONGBLOB",
        "String": "LONGTEXT CHARACTER SET utf8mb4",
    }

    def __init__(self, connection: sqlalchemy.Connection, table: str) -> None:
        super().__init__(connection, table)
        self.execute(
            "SET sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), "
            "'STRICT_ALL_TABLES', 'NO_AUTO_VALUE_ON_ZERO')"
        )

    def quote_name(self, name: str) -> str:
        return quote_identifier(name, backticks=True)

    def needs_text(self, series: pl.Series) -> bool:
        if series.dtype.is_float():
            return not series.is_finite().all()
        is_zoned = getattr(series.dtype, "time_zone", None) is not None
        return is_zoned or getattr(series.dtype, "scale", 0) > 30 or super().needs_text(series)

    def _query_catalog(self, query: str) -> list[Any]:
        """Run `query`, in which {schema} and {name} stand for this table's."""
        query = query.format(schema="COALESCE(%(schema)s, DATABASE())", name="%(name)s")
        parameters = {"schema": self.schema, "name": self.name}
        return list(self.connection.exec_driver_sql(query, parameters))

    def list_referencing_tables(self) -> list[tuple[str, str]]:
        return self._query_catalog(
            """SELECT table_name, delete_rule FROM information_schema.referential_constraints
            WHERE unique_constraint_schema = {schema} AND referenced_table_name = {name}"""
        )

    def is_transactional(self) -> bool:
        return not self._query_catalog(
            """SELECT 1 FROM information_schema.tables
            JOIN information_schema.engines USING (engine)
            WHERE table_schema = {schema} AND table_name = {name} AND transactions <> 'YES'"""
        )

    def has_dependent_objects(self) -> bool:
        """Return whether the table has foreign keys or triggers, which a swap would lose."""
        objects = self._query_catalog(
            """SELECT 1 FROM information_schema.referential_constraints
            WHERE constraint_schema = {schema} AND table_name = {name}
            UNION SELECT 1 FROM information_schema.triggers
            WHERE event_object_schema = {schema} AND event_object_table = {name}"""
        )
        return bool(objects or self.list_referencing_tables())
