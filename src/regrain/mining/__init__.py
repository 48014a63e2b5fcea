"""Learns the format of a column, classifies its values and suggests repairs."""

lazy from regrain.mining.column_analysis import FitOptions
lazy from regrain.mining.column_model import ColumnModel, fit_column, fit_columns
lazy from regrain.mining.format import Format, mine
lazy from regrain.mining.repair.reasons import explain_corruptions, explain_mismatches
lazy from regrain.mining.value_classification import NULL_PLACEHOLDER, Finding
lazy from regrain.mining.value_counts import ValueCounts, count_values

__all__ = [
    "NULL_PLACEHOLDER",
    "ColumnModel",
    "Finding",
    "FitOptions",
    "Format",
    "ValueCounts",
    "count_values",
    "explain_corruptions",
    "explain_mismatches",
    "fit_column",
    "fit_columns",
    "mine",
]
