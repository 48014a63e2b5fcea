"""Predicate pushdown: the database counts, samples and filters, and sends only the result."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import polars as pl

from regrain.progress import Progress
from regrain.storage.batched_table import (
    Batch,
    SampledTable,
    build_typed_batch,
    concatenate_batches,
)
from regrain.storage.databases.backends import Backend
from regrain.storage.databases.catalog import DatabaseSource, DatabaseTable
from regrain.storage.row_locations import build_locations
from regrain.storage.sql_filters import FilterCompiler, build_column, join_with_or
from regrain.storage.sql_quoting import quote_identifier
from regrain.storage.table import NATIVE, CellFilter, GroupQuery, Native, Table
from regrain.storage.type_conversion import deduplicate_names
from regrain.storage.typed_text import format_typed_text


class PushdownTable(DatabaseTable):
    scan_cells = Table.scan_cells  # separate queries, which the database evaluates

    def __init__(self, backend: Backend, source: DatabaseSource, progress: Progress) -> None:
        super().__init__(source, progress)
        self._backend = backend
        with backend.connect() as connection:
            if source.query:
                relation = f"({source.query})"
            else:
                relation, primary_key = self.find_table(source.table, self._list_tables(connection))
                self.key = self.key or primary_key
            query = f"SELECT * FROM {relation} AS source LIMIT 0"
            descriptions = backend.describe_columns(connection, query)
            names, self._name_notes = deduplicate_names([name for name, _, _ in descriptions])
            kinds = [kind for _, kind, _ in descriptions]
            self.types = [dtype for _, _, dtype in descriptions]
            aliases = ", ".join(f"c{index}" for index in range(len(names)))
            self._source = f"{relation} AS source({aliases})"
            self.columns = tuple(
                build_column(name, kind, partial(self._has_fractions, connection, index))
                for index, (name, kind) in enumerate(zip(names, kinds, strict=True))
            )
        self._compiler = FilterCompiler(backend.dialect, self, kinds)
        self._float_indices = [index for index, kind in enumerate(kinds) if kind == "float"]
        order = ", ".join(f"c{self.get_column_index(name)}" for name in self.key)
        self._order = order and f"ORDER BY {order}"

    def _list_tables(self, connection: Any) -> dict[str, tuple[str, tuple[str, ...]]]:
        tables, cursor = {}, connection.execute(self._backend.tables_query)
        for catalog, schema, name, is_visible, key in cursor.fetchall():
            # DuckDB finds schema.name ambiguous if the schema is named like the file.
            entry = ".".join(map(quote_identifier, (catalog, schema, name))), tuple(key)
            tables[f"{schema}.{name}"] = entry
            if is_visible:
                tables[name] = entry
        return tables

    def _has_fractions(self, connection: Any, index: int) -> bool:
        predicate = self._backend.dialect.build_fraction_test(index)
        query = f"SELECT 1 FROM {self._source} WHERE {predicate} LIMIT 1"
        return bool(connection.execute(query).fetchall())

    def count_rows(self) -> int:
        if self._row_count is None:
            with self._backend.connect() as connection:
                cursor = connection.execute(f"SELECT COUNT(*) FROM {self._source}")
                self._row_count = int(cursor.fetchone()[0])
        return self._row_count

    def read(self) -> Iterator[Batch]:
        return self._fetch_batches(self._source, is_stable=True)

    def sample_rows(self, size: int) -> pl.DataFrame:
        return self.label_columns(concatenate_batches(list(self._fetch_sample(size))).cells)

    def sample_typed_rows(self, size: int) -> pl.DataFrame:
        return self.sample_typed_batches(self._fetch_sample(size), size)

    def _fetch_sample(self, size: int) -> Iterator[Batch]:
        if (count := self.count_rows()) <= size:
            return self.iter_batches()
        # A step coprime to the count permutes the rows; the golden ratio spaces them evenly.
        step = round(count * (math.sqrt(5) - 1) / 2)
        while math.gcd(step, count) > 1:
            step += 1
        product = f"CAST(n AS DECIMAL(38, 0)) * {step}" if count > 2**31 else f"n * {step}"
        return self._fetch_numbered_rows(f"WHERE ({product}) % {count} < {size}")

    def sample_table(self, size: int) -> Table:
        clause = f"ORDER BY MD5(CAST(n AS TEXT)) LIMIT {size:d}"
        batches = [
            Batch(self.add_typed_text(batch, range(len(self.columns))), batch.locations)
            for batch in self._fetch_numbered_rows(clause)
        ]
        return SampledTable(self, concatenate_batches(batches))

    def _fetch_numbered_rows(self, clause: str) -> Iterator[Batch]:
        numbered = f"SELECT *, ROW_NUMBER() OVER ({self._order}) AS n FROM {self._source}"
        relation = f"(SELECT * FROM ({numbered}) AS numbered {clause}) AS sampled"
        return self._fetch_batches(relation, is_stable=True)

    def count_duplicates(self, columns: Sequence[str]) -> int:
        cells = (self._compiler.compile_text(self.get_column_index(name)) for name in columns)
        selection = ", ".join(f"{cell} AS t{index}" for index, cell in enumerate(cells))
        query = f"SELECT COUNT(*) FROM (SELECT DISTINCT {selection} FROM {self._source}) AS kept"
        with self._backend.connect() as connection:
            distinct_count = int(connection.execute(query).fetchone()[0])
        return self.count_rows() - distinct_count

    def iter_groups(self, queries: Sequence[GroupQuery]) -> Iterator[tuple[int, pl.DataFrame]]:
        for query_index, (names, min_count) in enumerate(queries):
            indices = list(map(self.get_column_index, names))
            natives = [self.columns[index].native for index in indices]
            cells = [f"COALESCE({self._compiler.compile_text(index)}, '')" for index in indices]
            selection = ", ".join(f"{cell} AS t{index}" for index, cell in enumerate(cells))
            # Equal typed values can differ in their text, as 1.0 and 1.00 do.
            query = (
                f"SELECT {selection}, CAST(COUNT(*) AS TEXT) AS n FROM {self._source} "
                f"GROUP BY {', '.join(cells)} HAVING COUNT(*) >= {1 if any(natives) else min_count}"
            )
            yield (
                query_index,
                _build_groups([pl.Series(dtype=pl.String)] * (len(cells) + 1), natives),
            )
            with self._backend.connect() as connection:
                for frame in self._backend.iter_frames(connection, query, len(cells) + 1):
                    yield query_index, _build_groups(frame.get_columns(), natives)

    def iter_candidate_batches(self, filters: Sequence[CellFilter]) -> Iterator[Batch]:
        branches = [branch for cell_filter in filters for branch in cell_filter.branches]
        regexes = {regex for f in branches for regex in (f.not_matching, f.matching)} - {None}
        can_filter = self._backend.can_filter and len(regexes) <= self._backend.max_regexes
        if self._cached_batches is not None or not can_filter:
            return self.iter_batches()
        condition = join_with_or(list(map(self._compiler.compile_filter, filters)))
        # OFFSET keeps the planner from walking the key's index, which is slower than a scan.
        query = f"SELECT * FROM {self._source} WHERE {condition} OFFSET 0"
        return self._fetch_batches(f"({query}) AS filtered")

    def _fetch_batches(self, relation: str, is_stable: bool = False) -> Iterator[Batch]:
        width, row_count = len(self.columns), 0
        texts = [self._compiler.compile_text(index) for index in range(width)]
        for index in self._float_indices:
            texts[index] = f"CAST(c{index} AS TEXT)"  # keeps 10.00 and NaN
        cells = ", ".join(f"{text} AS t{index}" for index, text in enumerate(texts))
        query = f"SELECT {cells} FROM {relation} {self._order}"
        self._progress(f"Reading {self.name}", 0, None)
        with self._backend.connect() as connection:
            if is_stable and self._backend.stable_scan_sql:
                connection.execute(self._backend.stable_scan_sql)
            for frame in self._backend.iter_frames(connection, query, len(texts)):
                yield self._build_batch(frame.get_columns())
                row_count += frame.height
                self._progress(f"Reading {self.name}", row_count, None)
        if not row_count:
            yield self._build_batch([pl.Series(dtype=pl.String)] * len(texts))

    def _build_batch(self, texts: list[pl.Series]) -> Batch:
        cells = list(texts)
        for index in self._float_indices:
            cells[index] = texts[index].replace(["NaN", "nan", "-nan"], None)
            if self.columns[index].is_integer:
                cells[index] = format_typed_text(cells[index], "number")
        return build_typed_batch(self, cells, build_locations(None, len(texts[0])), lambda: texts)


def _build_groups(columns: list[pl.Series], natives: Sequence[Native | None]) -> pl.DataFrame:
    """Convert the text `columns`, of which the last is a count, to a frame of `iter_groups`."""
    groups = {}
    for index, native in enumerate(natives):
        texts = columns[index].fill_null("")
        if native:
            texts = (NATIVE + format_typed_text(texts, native)).zip_with(texts != "", texts)
        groups[f"c{index}"] = texts
    return pl.DataFrame({**groups, "count": columns[-1].cast(pl.Int64)})
