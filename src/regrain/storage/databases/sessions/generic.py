"""Writes to a table through SQLAlchemy, without knowledge of its dialect."""

from contextlib import suppress
from typing import Any

import polars as pl
import sqlalchemy
from sqlalchemy.exc import SQLAlchemyError

from regrain.storage.databases.sessions.base import ExistingColumn, WriteSession

_BATCH_ROWS = 10_000


class SqlAlchemySession(WriteSession):
    errors: Any = SQLAlchemyError

    def __init__(self, connection: sqlalchemy.Connection, table: str) -> None:
        self.connection = connection
        schema, _, self.name = table.rpartition(".")
        self.schema = schema or None
        self.errors = (SQLAlchemyError, connection.dialect.loaded_dbapi.Error)

    def execute(self, statement: str) -> list[Any]:
        options = {"no_parameters": True}
        result = self.connection.exec_driver_sql(statement, execution_options=options)
        return list(result) if result.returns_rows else []

    def insert_frame(self, name: str, frame: pl.DataFrame, is_temporary: bool = False) -> None:
        keys = [f"c{index}" for index in range(frame.width)]  # a name may be no valid parameter
        columns: list[Any] = [
            sqlalchemy.Column(n, key=k) for n, k in zip(frame.columns, keys, strict=True)
        ]
        schema = None if is_temporary else self.schema
        statement = sqlalchemy.Table(name, sqlalchemy.MetaData(), *columns, schema=schema).insert()
        for rows in frame.iter_slices(_BATCH_ROWS):
            parameters = [dict(zip(keys, row, strict=True)) for row in rows.iter_rows()]
            self.connection.execute(statement, parameters)

    def describe_columns(self) -> dict[str, ExistingColumn]:
        inspector = sqlalchemy.inspect(self.connection)
        if not inspector.has_table(self.name, self.schema):
            return {}
        key = inspector.get_pk_constraint(self.name, self.schema)["constrained_columns"]
        columns: dict[str, ExistingColumn] = {}
        for column in inspector.get_columns(self.name, self.schema):
            sql_type = ""
            with suppress(sqlalchemy.exc.CompileError):  # an untyped or unrecognised column
                sql_type = column["type"].compile(self.connection.dialect)
            generators = map(column.get, ("default", "identity", "computed", "autoincrement"))
            columns[column["name"]] = ExistingColumn(
                sql_type, any(generators), column["name"] in key
            )
        return columns

    def find_replace_conflict(self) -> str | None:
        if self.name in sqlalchemy.inspect(self.connection).get_view_names(self.schema):
            return "it is a view"
        for table, action in self.list_referencing_tables():
            if action.upper() not in ("NO ACTION", "RESTRICT"):
                return f"table {table!r} references it with ON DELETE {action}"
        return None

    def list_referencing_tables(self) -> list[tuple[str, str]]:
        """Return the table name and ON DELETE action of each foreign key to this table."""
        keys_by_table = sqlalchemy.inspect(self.connection).get_multi_foreign_keys(self.schema)
        return [
            (table, key.get("options", {}).get("ondelete") or "NO ACTION")
            for (_, table), keys in keys_by_table.items()
            for key in keys
            if key["referred_table"] == self.name != table
        ]


class GenericSession(SqlAlchemySession):
    """Any other SQLAlchemy dialect."""

    can_verify = False
    retype_clause = None

    def quote_name(self, name: str) -> str:
        return str(self.connection.dialect.identifier_preparer.quote(name))

    def get_sql_type(self, dtype: pl.DataType) -> str:
        sql_type: Any = sqlalchemy.UnicodeText()  # also for times, whose precision varies
        if isinstance(dtype, pl.Decimal):
            sql_type = sqlalchemy.Numeric(dtype.precision, dtype.scale)
        elif dtype.is_numeric():
            sql_type = sqlalchemy.Double() if dtype.is_float() else sqlalchemy.BigInteger()
        elif dtype in (pl.Boolean, pl.Date):
            sql_type = sqlalchemy.Boolean() if dtype == pl.Boolean else sqlalchemy.Date()
        return str(sql_type.compile(self.connection.dialect))
