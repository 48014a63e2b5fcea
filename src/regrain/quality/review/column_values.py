"""A column's distinct values with their counts."""

from collections.abc import Iterable

import polars as pl

from regrain.quality.cleaning.column_cleaner import trim_texts
from regrain.storage.polars_filters import copy_strings

_MAX_SEARCH_LENGTH = 1000


class ColumnValues:
    """`counts` has value, count and first row of the non-empty `texts`, most frequent first."""

    def __init__(self, texts: pl.Series) -> None:
        cells = texts.to_frame("value").with_row_index("row").filter(pl.col("value") != "")
        counts = cells.group_by("value").agg(count=pl.len().cast(pl.Int64), row=pl.min("row"))
        counts = counts.sort("count", "row", descending=[True, False])
        self.counts = copy_strings(counts).rechunk()  # scans then read memory sequentially
        self.row_count = len(texts)

    def list_cells(self, excluded_values: Iterable[str]) -> list[str]:
        counts = self.counts.filter(~is_value_in(excluded_values))
        return counts.select(pl.col("value").repeat_by("count").explode()).to_series().to_list()

    def count_trimmed(self, values: Iterable[str]) -> dict[str, int]:
        """Count the cells that equal each of `values` once they are trimmed."""
        trimmed = self.counts.with_columns(value=trim_texts(self.counts["value"]))
        return dict(
            trimmed.filter(is_value_in(values)).group_by("value").agg(pl.sum("count")).rows()
        )

    def search(self, substring: str) -> pl.DataFrame:
        """Return the `counts` of the values that contain `substring`, in any letter case."""
        if not substring:
            return self.counts
        return self.counts.filter(contains_text(pl.col("value"), substring))


def contains_text(texts: pl.Expr, substring: str) -> pl.Expr:
    return texts.str.contains(f"(?i){pl.escape_regex(substring[:_MAX_SEARCH_LENGTH])}")


def is_value_in(values: Iterable[str], field: str = "value") -> pl.Expr:
    series, value = pl.Series(list(values), dtype=pl.String), pl.col(field)
    # An empty `is_in` would hash every value.
    return value.is_in(series.implode()) if len(series) else value.is_null() & value.is_not_null()
