"""Converts view models to JSON records. Text is neither truncated nor escaped."""

from regrain.display.view_models import FINDING_KINDS, ColumnView, TableView


def build_table_record(view: TableView) -> dict[str, object]:
    """Return the record of `view` without findings, of which a view holds only a subset."""
    warnings = [warning._asdict() for warning in view.warnings]
    status = {} if view.passed is None else {"passed": view.passed, "warnings": warnings}
    return {
        "source": view.title,
        "rows": view.row_count,
        "notes": view.notes,
        **status,
        "problems": view.problems,
        "counts": _count_findings(view),
        "columns": [build_column_record(column) for column in view.columns],
    }


def build_column_record(column: ColumnView) -> dict[str, object]:
    """Return the record of `column` without findings."""
    return {
        "name": column.name,
        "type": column.value_type or None,
        "formats": [
            {
                "regex": variant.regex,
                "description": variant.description,
                "share": variant.fraction,
                "examples": variant.examples,
            }
            for variant in column.variants
        ],
        "note": column.display_note or None,
        "dependency": column.dependency,
        "remarks": column.remarks,
        "counts": _count_findings(column),
    }


def _count_findings(view: ColumnView | TableView) -> dict[str, int]:
    """Return the count of each kind as in `findings`, where empty cells are missing."""
    counts = dict.fromkeys(FINDING_KINDS, 0) | dict(view.counts)
    return counts | {"missing": counts["missing"] + view.empty_count}
