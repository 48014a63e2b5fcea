"""Opens a table or query in a database, read-only."""

from regrain.errors import InputError
from regrain.progress import Progress
from regrain.storage.databases.backends import DuckDb, PostgreSql
from regrain.storage.databases.catalog import DatabaseSource
from regrain.storage.databases.connection import DatabaseAddress
from regrain.storage.databases.pushdown_table import PushdownTable
from regrain.storage.databases.streaming_table import StreamingDatabaseTable
from regrain.storage.table import Table


def open_database(
    url: str, table: str | None, query: str | None, key: tuple[str, ...], progress: Progress
) -> Table:
    address = DatabaseAddress(url)
    if table and query:
        raise InputError("Give --table or --query, not both.")
    if address.path is not None and not address.path.is_file():
        raise InputError(
            f"{address.name}: there is no file {address.path}. "
            "Three slashes start a relative path, and four an absolute one."
        )
    query = query and query.strip().rstrip(";") + "\n"  # the newline ends a trailing comment
    source = DatabaseSource(address, table, query, key)
    if address.backend in ("postgresql", "duckdb"):
        backend = DuckDb(address) if address.backend == "duckdb" else PostgreSql(address)
        return PushdownTable(backend, source, progress)
    return StreamingDatabaseTable(source, progress)
