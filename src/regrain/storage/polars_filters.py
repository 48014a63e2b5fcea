"""Compiles cell filters to polars expressions: the reference implementation for `sql_filters`."""

from collections.abc import Iterable, Sequence
from functools import cached_property, reduce
from operator import or_

import polars as pl

from regrain.regular import to_regex
from regrain.storage.row_locations import RowLocations
from regrain.storage.table import CONTEXT_SEPARATOR, NATIVE, CellFilter, Table

_MIN_ROWS = 20_000  # in a smaller batch, deduplicating a column costs more than it saves
_PROBE_ROWS = 2000


class CellMatcher:
    """Finds the cells of a batch that match `filters`."""

    def __init__(self, table: Table, filters: Sequence[CellFilter]) -> None:
        self._table, self._filters = (
            table,
            sorted(filters, key=lambda f: table.get_column_index(f.column)),
        )
        self._indices = [table.get_column_index(f.column) for f in self._filters]
        self._predicates = list(
            map(self._compile, self._filters, map(pl.nth, self._indices), strict=True)
        )

    @cached_property
    def _value_predicates(self) -> dict[int, pl.Expr]:
        """By index, the predicate on column 0 of each filter that depends on no other column."""
        return {
            index: self._compile(cell_filter, pl.nth(0))
            for index, cell_filter in enumerate(self._filters)
            if not any(branch.expected for branch in cell_filter.branches)
        }

    def _select_predicates(self, rows: pl.DataFrame) -> list[pl.Expr]:
        """Return a predicate for each filter. A repetitive column's values are tested only once."""
        predicates, queries = list(self._predicates), {}
        for index, predicate in self._value_predicates.items() if rows.height >= _MIN_ROWS else ():
            cells = rows.to_series(self._indices[index])
            if 2 * cells.gather_every(len(cells) // _PROBE_ROWS).n_unique() < _PROBE_ROWS:
                queries[index] = (
                    cells.to_frame().lazy().select(pl.nth(0).unique()).filter(predicate)
                )
        matches = pl.collect_all(queries.values(), engine="in-memory") if queries else []
        for index, frame in zip(queries, matches, strict=True):
            cell, values = pl.nth(self._indices[index]), frame.to_series()
            is_match = cell.is_in(values.implode(), nulls_equal=True)
            predicates[index] = is_match if len(values) else cell.is_null() & False
        return [predicate.alias(str(index)) for index, predicate in enumerate(predicates)]

    def _compile(self, cell_filter: CellFilter, cell: pl.Expr) -> pl.Expr:
        """The predicate may also hold for "": excluding that from the few matches is cheaper."""
        index = self._table.get_column_index(cell_filter.column)
        predicates = []
        if cell_filter.not_matching is not None:
            regex = to_regex(cell_filter.not_matching, "re2", anchored=True)
            predicates.append(~cell.str.contains(regex))
        if cell_filter.matching is not None:
            regex = to_regex(cell_filter.matching, "re2", anchored=True)
            predicates.append(cell.str.contains(regex))
        if cell_filter.not_in_values is not None:
            predicates.append(~_is_in(cell, cell_filter.not_in_values))
        if self._table.columns[index].native is not None:
            predicates = [predicate & (cell != NATIVE) for predicate in predicates]
        if cell_filter.in_values:
            predicates.append(_is_in(cell, cell_filter.in_values))
        if cell_filter.determinant is not None and (mapping := cell_filter.expected):
            determinant = pl.nth(self._table.get_column_index(cell_filter.determinant))
            expected = determinant.replace_strict(mapping, default=None, return_dtype=pl.String)
            predicates.append((cell != expected) & (determinant != ""))
        if cell_filter.include_empty:
            predicates.append(cell.is_null() | (cell == ""))
        if cell_filter.alternative:
            predicates.append(self._compile(cell_filter.alternative, cell))
        return reduce(or_, predicates) if predicates else cell.is_null() & False

    def select_cells(self, rows: pl.DataFrame, locations: RowLocations) -> pl.DataFrame:
        """Return the location, column, value and determinant of each matching cell, by row."""
        # The streaming engine splits a long column among the cores, but is slower to start.
        query = rows.lazy().select(self._select_predicates(rows))
        masks = query.collect(engine="streaming" if rows.height > 200_000 else "in-memory")
        indices = pl.Series("index", dtype=pl.get_index_type())
        columns, values, determinants = (
            pl.Series(name, dtype=pl.String) for name in ("column", "value", "determinant")
        )
        for cell_filter, mask in zip(self._filters, masks.get_columns(), strict=True):
            matches = mask.arg_true()
            if matches.is_empty():
                continue
            texts = self._gather(rows, cell_filter.column, matches)
            include_empty = any(branch.include_empty for branch in cell_filter.branches)
            if not include_empty and not (is_filled := texts != "").all():
                matches, texts = matches.filter(is_filled), texts.filter(is_filled)
            indices.append(matches)
            columns.append(pl.Series([cell_filter.column]).new_from_index(0, len(matches)))
            values.append(texts)
            determinants.append(self._build_determinants(rows, cell_filter, matches, texts))
        cells = pl.DataFrame([indices, columns, values, determinants])
        cells = cells.sort("index", maintain_order=True)
        located = locations.take(cells.drop_in_place("index")).hstack(cells)
        return copy_strings(located.with_columns(pl.col("value").fill_null("")))

    def _build_determinants(
        self, rows: pl.DataFrame, cell_filter: CellFilter, indices: pl.Series, texts: pl.Series
    ) -> pl.Series:
        determinants = self._gather(rows, cell_filter.determinant, indices)
        if cell_filter.determinant is not None:
            determinants = determinants.fill_null("").set(texts.fill_null("") == "", "")
        for column in cell_filter.context:
            determinants += CONTEXT_SEPARATOR + self._gather(rows, column, indices).fill_null("")
        return determinants

    def _gather(self, rows: pl.DataFrame, column: str | None, indices: pl.Series) -> pl.Series:
        if column is None:
            return pl.Series([""]).new_from_index(0, len(indices))
        return rows.to_series(self._table.get_column_index(column))[indices]


def _is_in(cell: pl.Expr, values: Iterable[str]) -> pl.Expr:
    return cell.is_in(pl.Series(list(values), dtype=pl.String).implode())


def copy_strings(frame: pl.DataFrame) -> pl.DataFrame:
    """Copy the strings of `frame`: gathered string views would keep their whole batch alive."""
    return frame.with_columns(pl.col(pl.String) + "")
