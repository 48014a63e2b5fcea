"""The base class of database tables: table lookup by name, and row keys."""

from collections.abc import Mapping
from typing import NamedTuple

from regrain.errors import InputError
from regrain.progress import Progress
from regrain.storage.batched_table import StreamedTable
from regrain.storage.databases.connection import DatabaseAddress
from regrain.storage.table import build_not_found_error, format_names

CONNECTION_HINT = "Check the URL, and that the database exists and is accessible."
QUERY_HINT = "Check the connection, and that --table or --query names rows that you may read."
BATCH_CELLS = 300_000


class DatabaseSource(NamedTuple):
    address: DatabaseAddress
    table: str | None
    query: str | None
    key: tuple[str, ...]


class DatabaseTable(StreamedTable):
    """Database rows are unordered, so they have no index and only a key identifies them."""

    def __init__(self, source: DatabaseSource, progress: Progress) -> None:
        address, table, _, self.key = source
        self.name = f"{table or 'the query'} in {address.name}"
        self.paths = (address.path,) if address.path else ()
        self._address, self._progress = address, progress
        self._name_notes: list[str] = []

    @property
    def notes(self) -> tuple[str, ...]:
        if self.key:
            return (*self._name_notes, f"Rows are named by {format_names(self.key)}.")
        return (*self._name_notes, "There is no primary key (--key names rows by a column).")

    def find_table[T](self, name: str | None, tables: Mapping[str, T]) -> T:
        """Look up `name` in `tables`, case-insensitively if that is unambiguous."""
        if not name:
            raise InputError(
                f"Specify what to read in {self._address.name} with --table or --query. "
                f"Its tables: {format_names(sorted(tables))}."
            )
        if name in tables:
            return tables[name]
        matches = [known for known in tables if known.lower() == name.replace('"', "").lower()]
        if len(matches) != 1:
            raise build_not_found_error(self._address.name, "table", name, sorted(tables))
        return tables[matches[0]]
