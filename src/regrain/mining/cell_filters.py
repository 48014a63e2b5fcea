"""Decides which cells of a table a column's model must see to judge every row alike."""

from collections.abc import Set
from dataclasses import replace

from regrain.mining.column_analysis import ColumnAnalysis
from regrain.regular import ANY, Expression, choice, repeat
from regrain.storage.table import CellFilter

_MAX_PREFILTERED_LENGTH = 250


def build_cell_filter(
    analysis: ColumnAnalysis,
    expression: Expression | None,
    column_name: str,
    selected_values: Set[str],
    is_sampled: bool,
) -> CellFilter:
    """Return a filter for `selected_values`, and for the values that `analysis` lacks.

    Where those are very many codes or numbers, the engine passes the ones that match `expression`,
    have a usual length and cannot violate their type: no other evidence would flag them.
    """
    cell_filter = CellFilter(
        column_name, in_values=frozenset(selected_values - {""}), include_empty=True
    )
    value_counts, value_type = analysis.value_counts, analysis.value_type
    if value_counts.remainder is None and not is_sampled:
        return cell_filter
    lengths = {len(value) for value in analysis.values if value not in selected_values}
    if (
        value_counts.remainder is None
        or expression is None
        or max(lengths, default=_MAX_PREFILTERED_LENGTH) >= _MAX_PREFILTERED_LENGTH
        or value_type.requires_python_validation
        or analysis.has_words
    ):
        return replace(cell_filter, not_in_values=frozenset(value_counts.counts))
    suspects = [repeat(ANY, 0, min(lengths) - 1), repeat(ANY, max(lengths) + 1, None)]
    suspects += filter(None, [value_type.build_suspect_expression()])
    return replace(cell_filter, not_matching=expression, matching=choice(*suspects))
