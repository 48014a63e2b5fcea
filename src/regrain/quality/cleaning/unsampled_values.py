"""Finds the cells outside a table's sample that would change a learned recipe."""

from collections.abc import Mapping

import polars as pl

from regrain.regular import parse
from regrain.storage.table import CellFilter, Table
from regrain.valuetypes.base import ValueType
from regrain.valuetypes.null_values import build_sentinel_regex
from regrain.valuetypes.numbers import NumberType

_MAX_VALUES = 10_000  # per column


class UnsampledValues:
    """Scans `table` for sentinels, and for numbers in a notation that its sample lacks.

    `sample_counts` has the sample's distinct texts in `value`, by column.
    """

    def __init__(self, table: Table, sample_counts: Mapping[str, pl.DataFrame]) -> None:
        self._table, self._sample_counts = table, sample_counts
        self._counts: dict[CellFilter, pl.DataFrame] = {}

    def count_values(self, types: Mapping[str, ValueType]) -> dict[str, pl.DataFrame]:
        """Return value and count for each numeric or temporal column in `types`.

        The table is scanned once, for the columns that no earlier call has covered.
        """
        filters = [
            self._build_filter(name, value_type)
            for name, value_type in types.items()
            if value_type.is_numeric or value_type.is_temporal
        ]
        if new_filters := [item for item in filters if item not in self._counts]:
            counts = self._table.select_cells(new_filters).count_distinct(_MAX_VALUES)
            for item in new_filters:
                self._counts[item] = counts.filter(column=item.column).select("value", "count")
        return {item.column: self._counts[item] for item in filters}

    def _build_filter(self, name: str, value_type: ValueType) -> CellFilter:
        sentinels = parse(build_sentinel_regex(value_type, name))
        column = self._table.columns[self._table.get_column_index(name)]
        if column.is_typed or not isinstance(value_type, NumberType):
            return CellFilter(name, matching=sentinels)
        point = "," if value_type.decimal_separator == "," else "."
        fractions = self._sample_counts[name]["value"].str.extract(f"[{point}]([0-9]+)")
        length = int(fractions.str.len_bytes().max() or 0)  # type: ignore[arg-type]
        fraction = f"([{point}][0-9]{{1,{min(length, 99)}}})?" * bool(length)
        regex = f"-?[0-9]{{1,18}}{fraction}"
        if value_type.units or value_type.group_separator:
            regex = f"[^{point}]{{0,18}}{fraction}[^0-9]*"
        return CellFilter(name, not_matching=parse(regex), matching=sentinels)
