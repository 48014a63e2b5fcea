"""Compiles cell filters to Spark SQL, within the limits of Java's regex engine."""

import hashlib
from collections.abc import Collection
from typing import Any

from regrain.regular import (
    Characters,
    Expression,
    ExpressionTooLargeError,
    Matcher,
    Repeat,
    unambiguous,
)
from regrain.regular.syntax_tree import get_children
from regrain.storage.sources.spark_types import classify_type, compile_typed_text
from regrain.storage.sql_filters import SPARK, FilterCompiler
from regrain.storage.table import NATIVE, Table

# Java recurses for each repetition of a group, so a longer cell could overflow the stack.
_MAX_RECURSIVE_LENGTH = 300


class SparkFilterCompiler(FilterCompiler):
    """Builds SQL over `rows`, the DataFrame of `table`. See `Table.with_typed_text` for `typed`."""

    def __init__(self, table: Table, rows: Any, typed: Collection[str] = ()) -> None:
        self._rows, self._types = rows, [field.dataType for field in rows.schema.fields]
        self._typed_indices = set(map(table.get_column_index, typed))
        super().__init__(SPARK, table, list(map(classify_type, self._types)))

    def has_text(self, index: int) -> bool:
        return super().has_text(index) or index in self._typed_indices

    def compile_cell(self, index: int) -> str:
        cell = super().compile_cell(index)
        if index not in self._typed_indices or super().has_text(index):
            return cell
        text = compile_typed_text(f"c{index}", self._types[index])
        return f"IF({cell} IS NULL, NULL, {SPARK.quote_text(NATIVE)} || {text})"

    def compile_match(self, cell: str, expression: Expression) -> str:
        """Cells on which Java could overflow or backtrack for long are matched on the driver."""
        try:
            safe_expression, max_length = unambiguous(expression), _MAX_RECURSIVE_LENGTH
        except ExpressionTooLargeError:
            safe_expression, max_length = expression, 0
        is_match = super().compile_match(cell, safe_expression)
        if max_length and not _repeats_group(safe_expression):
            return is_match
        is_long, matcher = f"LENGTH({cell}) > {max_length}", Matcher(expression)
        long_cells = self._rows.where(is_long).selectExpr(cell).distinct().toLocalIterator()
        digests = [
            hashlib.sha256(text.encode()).hexdigest()
            for (text,) in long_cells
            if not matcher.matches(text)
        ]
        is_mismatch = self._compile_in(f"SHA2({cell}, 256)", digests)
        return f"IF({is_long}, NOT {is_mismatch}, {is_match})"


def _repeats_group(expression: Expression) -> bool:
    if isinstance(expression, Characters):
        return False
    if not isinstance(expression, Repeat):
        return any(map(_repeats_group, get_children(expression)))
    is_frequent = expression.max_count is None or expression.max_count > 20
    is_group = not isinstance(expression.body, Characters)
    return (is_group and is_frequent) or _repeats_group(expression.body)
