"""Writes rows to a database table exactly and atomically, or leaves the table unchanged.

Rows are spooled first, so column types are chosen from all values and locks are held briefly. An
existing column is verified by a round trip through a temporary table of its type. A replace
modifies the table in one transaction, which keeps its grants, keys and indexes. Where MySQL has no
transaction for that, a staging table is loaded and swapped in by an atomic rename.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Literal

import polars as pl

from regrain.errors import InputError
from regrain.storage.atomic_write import restrict_permissions, validate_output_path
from regrain.storage.databases.connection import DatabaseAddress
from regrain.storage.databases.exact_values import convert_column, is_same_value
from regrain.storage.databases.sessions.base import ExistingColumn, WriteSession
from regrain.storage.databases.sessions.factory import open_session
from regrain.storage.databases.sessions.mysql import MySqlSession
from regrain.storage.frame_spool import FrameSpool, open_spool
from regrain.storage.output_group import commit_together
from regrain.storage.output_types import format_columns, iter_columns, lacks_database_type
from regrain.storage.table import format_names
from regrain.storage.text_files import AnyPath

type IfExists = Literal["fail", "append", "replace"]


@contextmanager
def open_database_writer(
    url: str, table: str | None, if_exists: IfExists, inputs: Iterable[AnyPath]
) -> Iterator[Callable[[pl.DataFrame], None]]:
    """Yield a function that writes frames to `table` at `url`, which must not be in `inputs`.

    `if_exists` applies to an existing table. The rows are committed when the block ends.
    """
    address, inputs = DatabaseAddress(url), list(inputs)
    if not table:
        raise InputError(f"Name the table to write in {address.name} with --table.")
    label = f"Table {table!r} in {address.name}"
    with ExitStack() as resources:
        if (path := address.path) is not None:
            validate_output_path(path, inputs)
            if is_new_file := not path.exists():
                resources.enter_context(_remove_on_error(path))
        with open_session(address, table) as session:  # fail before any row is computed
            _describe_target(session, if_exists, label)
        if path is not None and is_new_file:
            restrict_permissions(path, inputs)
        spool = resources.enter_context(open_spool())
        yield lambda frame: spool.append(format_columns(frame, lacks_database_type))
        session = resources.enter_context(open_session(address, table))
        commit = _TableLoader(session, spool, if_exists, label).stage(resources)
        with commit_together() as group:
            group.resources.push(resources.pop_all())
            group.database_commits.append(commit)


@contextmanager
def _remove_on_error(path: Path) -> Iterator[None]:
    try:
        yield
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def _describe_target(
    session: WriteSession, if_exists: IfExists, label: str
) -> dict[str, ExistingColumn]:
    """Return the existing columns. Raise `InputError` if `if_exists` cannot be applied."""
    columns = session.describe_columns()
    if columns and if_exists == "fail":
        raise InputError(f"{label} exists already. Name a new one, or add --append or --replace.")
    if columns and if_exists == "replace" and (conflict := session.find_replace_conflict()):
        raise InputError(f"{label} cannot be replaced: {conflict}. Name a new table.")
    return columns


class _TableLoader:
    """Plans the column changes for the rows in `spool`, and loads them."""

    def __init__(
        self, session: WriteSession, spool: FrameSpool, if_exists: IfExists, label: str
    ) -> None:
        self._session, self._spool, self._label = session, spool, label
        self._target = session.qualify_name(session.name)
        self._existing = _describe_target(session, if_exists, label)
        self._is_append = if_exists == "append" and bool(self._existing)
        self._sql_types = self._choose_types()
        self._added = [name for name in self._sql_types if name not in self._existing]
        if self._is_append and self._added:
            names = format_names(self._added)
            raise InputError(f"{label} lacks the columns {names}. Name a new table.")
        self._dropped = [
            name
            for name, column in self._existing.items()
            if not (self._is_append or name in self._sql_types or column.is_generated)
        ]
        self._retyped: list[str] = []
        for name in filter(self._existing.__contains__, self._sql_types):
            self._plan_existing_column(name)

    def _choose_types(self) -> dict[str, str]:
        dtypes: dict[str, pl.DataType] = {}
        for frame in self._spool:
            for name, series in iter_columns(frame):
                dtype = pl.String() if self._session.needs_text(series) else series.dtype
                if (previous := dtypes.get(name, pl.Null())) == pl.Null:
                    dtypes[name] = dtype
                elif dtype not in (previous, pl.Null):
                    dtypes[name] = pl.String()
        return {name: self._session.get_sql_type(dtype) for name, dtype in dtypes.items()}

    def _plan_existing_column(self, name: str) -> None:
        """Keep the type of column `name` if it stores every value. Otherwise retype or refuse."""
        sql_type = self._existing[name].sql_type
        is_exact = sql_type == self._sql_types[name] or not self._session.can_verify
        if is_exact or (problem := self._find_changed_value(name, sql_type)) is None:
            self._sql_types[name] = sql_type
        elif self._is_append:
            raise InputError(
                f"{self._label}: column {name!r} ({sql_type}) {problem}. Nothing was written. "
                f"Change its type to {self._sql_types[name]}, or name a new table."
            )
        else:
            self._retyped.append(name)

    def _find_changed_value(self, name: str, sql_type: str) -> str | None:
        """Describe the first value that column `name` rejects or changes, or return None."""
        session, column = self._session, self._session.quote_name(name)
        for frame in self._spool:
            values = convert_column(frame.get_column(name).alias("v"), sql_type)
            values = values.drop_nulls().unique(maintain_order=True)
            cast = session.text_cast if values.dtype != pl.Binary else None
            probe = f"regrain_probe_{os.urandom(6).hex()}"
            session.restart_transaction()
            session.execute(
                f"CREATE TEMPORARY TABLE {probe} AS "
                f"SELECT 0 AS n, {column} AS v FROM {self._target} LIMIT 0"
            )
            try:
                rows = values.to_frame("v").with_row_index("n")
                session.insert_frame(probe, rows, is_temporary=True)
            except session.errors as error:
                cause = str(getattr(error, "orig", error)).partition("\n")[0][:200]
                return f"rejects a value: {cause}"
            stored = session.execute(f"SELECT {(cast or '{}').format('v')} FROM {probe} ORDER BY n")
            session.execute(f"DROP TABLE {probe}")
            for value, (stored_value,) in zip(values, stored, strict=True):
                if not is_same_value(value, stored_value, sql_type):
                    return f"would store {value!r:.60} as {stored_value!r:.60}"
        return None

    def stage(self, resources: ExitStack) -> Callable[[], None]:
        """Load the rows invisibly, and return the commit function. `resources` gets the cleanup."""
        session = self._session
        session.restart_transaction()
        if not self._sql_types:
            return session.commit
        has_changes = self._added or self._dropped or self._retyped
        if isinstance(session, MySqlSession) and (has_changes or not session.is_transactional()):
            return self._stage_copy(session, resources)
        if not self._existing:
            self._create_table(self._target)
        elif not self._is_append:
            session.execute(f"DELETE FROM {self._target}")
            if has_changes:
                self._alter_table()
        self._insert_rows(session.name)
        return session.commit

    def _stage_copy(self, session: MySqlSession, resources: ExitStack) -> Callable[[], None]:
        if self._existing and not self._is_append and session.has_dependent_objects():
            raise InputError(
                f"{self._label} has foreign keys or triggers that a replace would lose. "
                "Alter its columns to match the rows first, or name a new table."
            )
        staging_name = f"regrain_staging_{os.urandom(6).hex()}"
        staging, previous = map(session.qualify_name, (staging_name, f"{staging_name}_old"))

        @resources.callback
        def drop_staging_tables() -> None:
            with suppress(*session.errors):  # a lost connection must not hide the first error
                session.restart_transaction()
                session.execute(f"DROP TABLE IF EXISTS {staging}, {previous}")

        if not self._existing:
            self._create_table(staging)
        else:
            session.execute(f"CREATE TABLE {staging} LIKE {self._target}")
            if self._is_append:
                session.execute(f"INSERT INTO {staging} SELECT * FROM {self._target}")
            elif clauses := self._build_alter_clauses():
                session.execute(f"ALTER TABLE {staging} {', '.join(clauses)}")
        self._insert_rows(staging_name)
        session.commit()
        if self._is_append:  # the copy verified the constraints; a swap would lose concurrent rows
            return partial(self._insert_rows, session.name)
        renames = [f"{self._target} TO {previous}"] if self._existing else []
        statement = f"RENAME TABLE {', '.join([*renames, f'{staging} TO {self._target}'])}"

        def swap_tables() -> None:
            session.execute(statement)

        return swap_tables

    def _define_column(self, name: str) -> str:
        return f"{self._session.quote_name(name)} {self._sql_types[name]}"

    def _create_table(self, target: str) -> None:
        columns = ", ".join(map(self._define_column, self._sql_types))
        key = [name for name, column in self._existing.items() if column.is_key]
        if key and all(name in self._sql_types for name in key):
            columns += f", PRIMARY KEY ({', '.join(map(self._session.quote_name, key))})"
        self._session.execute(f"CREATE TABLE {target} ({columns})")

    def _alter_table(self) -> None:
        session = self._session
        removed = self._dropped + ([] if session.retype_clause else self._retyped)
        alters_key = any(self._existing[name].is_key for name in self._dropped + self._retyped)
        if not session.has_grants and (alters_key or len(removed) == len(self._existing)):
            session.execute(f"DROP TABLE {self._target}")  # ALTER cannot change these columns
            self._create_table(self._target)
            return
        for clause in self._build_alter_clauses():
            session.execute(f"ALTER TABLE {self._target} {clause}")

    def _build_alter_clauses(self) -> list[str]:
        quote_name, retype_clause = self._session.quote_name, self._session.retype_clause
        clauses = [f"DROP COLUMN {quote_name(name)}" for name in self._dropped]
        for name in self._retyped:
            if retype_clause:
                sql_type = self._sql_types[name]
                clauses.append(retype_clause.format(name=quote_name(name), type=sql_type))
            else:
                clauses += [f"DROP COLUMN {quote_name(name)}", f"ADD {self._define_column(name)}"]
        return clauses + [f"ADD {self._define_column(name)}" for name in self._added]

    def _insert_rows(self, table_name: str) -> None:
        for frame in self._spool:
            columns = {n: convert_column(s, self._sql_types[n]) for n, s in iter_columns(frame)}
            self._session.insert_frame(table_name, pl.DataFrame(columns))
