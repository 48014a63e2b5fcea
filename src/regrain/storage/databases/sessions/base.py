"""A writable connection to one table, with the default types and statements."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import polars as pl

from regrain.storage.output_types import exceeds_standard_type
from regrain.storage.sql_quoting import quote_identifier


class ExistingColumn(NamedTuple):
    sql_type: str
    is_generated: bool  # whether the database supplies a value when none is inserted
    is_key: bool


class WriteSession(ABC):
    """The table `name` in `schema`. Statements run in a transaction until `commit`."""

    errors: Any  # the driver's exception types
    connection: Any
    schema: str | None
    name: str
    text_cast: str | None = "CAST({} AS TEXT)"  # None: the driver's values are exact
    retype_clause: str | None = "ALTER COLUMN {name} TYPE {type} USING NULL"
    has_grants = True  # whether dropping the table would lose privileges
    can_verify = True  # whether CREATE TEMPORARY TABLE ... AS SELECT is supported
    sql_types: frozendict[str, str] = frozendict(
        Boolean="BOOLEAN",
        Date="DATE",
        Time="TIME",
        Datetime="TIMESTAMP",
        Zoned="TIMESTAMP WITH TIME ZONE",
        Integer="BIGINT",
        Float="DOUBLE PRECISION",
        Decimal="DECIMAL({0.precision},{0.scale})",
        Binary="BYTEA",
        String="TEXT",
    )

    @abstractmethod
    def execute(self, statement: str) -> list[Any]:
        """Run `statement` and return its rows."""

    @abstractmethod
    def insert_frame(self, name: str, frame: pl.DataFrame, is_temporary: bool = False) -> None:
        """Insert `frame` into the table `name` of this schema, or into a temporary table."""

    @abstractmethod
    def describe_columns(self) -> dict[str, ExistingColumn]:
        """Return the table's columns by name, or an empty dict if it does not exist."""

    def find_replace_conflict(self) -> str | None:
        """Return why deleting the table's rows would change another table, or None."""
        return None

    def quote_name(self, name: str) -> str:
        return quote_identifier(name)

    def qualify_name(self, name: str) -> str:
        return ".".join(map(self.quote_name, filter(None, [self.schema, name])))

    def commit(self) -> None:
        self.connection.commit()

    def restart_transaction(self) -> None:
        self.connection.rollback()

    def needs_text(self, series: pl.Series) -> bool:
        """Return whether the engine's type for `series` would change one of its values."""
        return exceeds_standard_type(series)

    def get_sql_type(self, dtype: pl.DataType) -> str:
        kind = "Zoned" if getattr(dtype, "time_zone", None) else dtype.base_type().__name__
        kind = "Integer" if dtype.is_integer() else "Float" if dtype.is_float() else kind
        return self.sql_types.get(kind, self.sql_types["String"]).format(dtype)
