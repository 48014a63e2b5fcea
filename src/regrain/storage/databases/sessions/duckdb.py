"""Writes to a DuckDB table."""

from typing import Any

import polars as pl

from regrain.storage.databases.sessions.base import ExistingColumn, WriteSession


class DuckDbSession(WriteSession):
    has_grants = False
    sql_types = WriteSession.sql_types | {"Float": "DOUBLE", "Binary": "BLOB", "String": "VARCHAR"}

    def __init__(self, connection: Any, table: str, errors: Any) -> None:
        self.connection, self.errors = connection, errors
        connection.execute("SET enable_progress_bar = false; BEGIN")
        schema, _, self.name = table.rpartition(".")
        [(self._catalog,)] = self.execute("SELECT current_database()")
        schemas = self.execute(
            "SELECT lower(schema_name) FROM duckdb_schemas() "
            "WHERE database_name = current_database()"
        )
        if (schema.lower(),) not in schemas:  # then the prefix may name the file
            catalog, _, remainder = schema.partition(".")
            schema = remainder if catalog.lower() == self._catalog.lower() else schema
        self.schema = schema or "main"

    def qualify_name(self, name: str) -> str:
        return f"{self.quote_name(self._catalog)}.{super().qualify_name(name)}"

    def execute(self, statement: str) -> list[Any]:
        return list(self.connection.execute(statement).fetchall())

    def restart_transaction(self) -> None:
        self.connection.rollback().begin()

    def insert_frame(self, name: str, frame: pl.DataFrame, is_temporary: bool = False) -> None:
        self.connection.register("regrain_rows", frame.to_arrow())
        target = name if is_temporary else self.qualify_name(name)
        self.execute(f"INSERT INTO {target} BY NAME FROM regrain_rows")

    def describe_columns(self) -> dict[str, ExistingColumn]:
        query = """FROM duckdb_columns() WHERE database_name = current_database()
            AND lower(schema_name) = lower(?) AND lower(table_name) = lower(?)"""
        if not self.connection.execute(query, [self.schema, self.name]).fetchall():
            return {}
        rows = self.execute(f"DESCRIBE {self.qualify_name(self.name)}")
        return {
            name: ExistingColumn(sql_type, default is not None, key == "PRI")
            for name, sql_type, _, key, default, _ in rows
        }
