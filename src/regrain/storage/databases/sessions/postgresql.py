"""Writes to a PostgreSQL table."""

import polars as pl

from regrain.storage.databases.sessions.generic import SqlAlchemySession


class PostgreSqlSession(SqlAlchemySession):
    def insert_frame(self, name: str, frame: pl.DataFrame, is_temporary: bool = False) -> None:
        target = name if is_temporary else self.qualify_name(name)
        self.execute("SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 1")
        query = "SELECT relkind = 'v' OR relrowsecurity FROM pg_class WHERE oid = %s::regclass"
        if self.connection.exec_driver_sql(query, (target,)).scalar():  # COPY rejects these
            super().insert_frame(name, frame, is_temporary)
            return
        columns = ", ".join(map(self.quote_name, frame.columns))
        with (
            self.connection.connection.cursor() as cursor,
            cursor.copy(f"COPY {target} ({columns}) FROM STDIN") as copy,
        ):
            for row in frame.iter_rows():
                copy.write_row(row)

    def list_referencing_tables(self) -> list[tuple[str, str]]:
        query = """SELECT conrelid::regclass::text, CASE confdeltype WHEN 'c' THEN 'CASCADE'
                WHEN 'n' THEN 'SET NULL' WHEN 'd' THEN 'SET DEFAULT' ELSE 'RESTRICT' END
            FROM pg_constraint WHERE confrelid = %s::regclass AND conrelid <> confrelid"""
        return list(self.connection.exec_driver_sql(query, (self.qualify_name(self.name),)))
