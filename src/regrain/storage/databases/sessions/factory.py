"""Opens the write session for the engine of a database URL."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from sqlalchemy.exc import SQLAlchemyError

from regrain.storage.databases.connection import DatabaseAddress
from regrain.storage.databases.sessions.base import WriteSession
from regrain.storage.databases.sessions.duckdb import DuckDbSession
from regrain.storage.databases.sessions.generic import GenericSession, SqlAlchemySession
from regrain.storage.databases.sessions.mysql import MySqlSession
from regrain.storage.databases.sessions.postgresql import PostgreSqlSession
from regrain.storage.databases.sessions.sqlite import SqliteSession

_SESSION_TYPES: dict[str, type[SqlAlchemySession]] = {
    "postgresql": PostgreSqlSession,
    "sqlite": SqliteSession,
    "mysql": MySqlSession,
    "mariadb": MySqlSession,
}
_WRITE_HINT = "Nothing was written. Check the URL, the table, and that you may write to it."


@contextmanager
def open_session(address: DatabaseAddress, table: str) -> Iterator[WriteSession]:
    """Connect to `table` at `address`. Driver errors in the block become `InputError`."""
    if address.backend == "duckdb":
        duckdb = address.import_driver("duckdb")
        with (
            address.translate_errors(duckdb.Error, _WRITE_HINT),
            closing(duckdb.connect(str(address.path))) as connection,
        ):
            yield DuckDbSession(connection, table, duckdb.Error)
        return
    engine = address.create_engine(read_only=False)
    errors = SQLAlchemyError, engine.dialect.loaded_dbapi.Error
    with address.translate_errors(errors, _WRITE_HINT), engine.connect() as connection:
        yield _SESSION_TYPES.get(address.backend, GenericSession)(connection, table)
