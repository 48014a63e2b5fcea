"""Maps each action of the review page to a call of `Review`."""

import polars as pl

from regrain.display.text_formatting import escape_text, format_count
from regrain.errors import InputError
from regrain.quality.review import Review
from regrain.web.app import get_request_field
from regrain.web.review_views import View, list_clusters


def apply_action(review: Review, action: str, view: View) -> str:
    """Apply `action`, whose arguments are in the request and in `view`. Return a status message."""
    match action:
        case "save":
            review.save()
            return f"Saved in {escape_text(str(review.file.path))}."
        case "restore":
            return f"Restored. Your file is now {escape_text(str(review.restore_rules()))}."
        case "reload":
            review.reload_source()
            return "The table was read again."
        case "accept-suggestions":
            review.accept_suggestions()
            return "Accepted every suggestion. Proposals are still to decide."
        case "approve" | "disable":
            review.set_approval(get_request_field("steps", list, int), action == "approve")
            return "Step applied." if action == "approve" else "Step not applied."
    column = get_request_field("column", str)
    review.table.get_column_index(column)
    match action:
        case "accept":
            cases = _select_cases(review, column, view).drop_nulls("replacement")
            review.accept_cases({column: cases})
            return f"Repaired {_count_cells(cases)}."
        case "refuse":
            cases = _select_cases(review, column, view)
            review.reject_repairs(column, cases["value"].to_list())
            return f"Left {_count_cells(cases)} unchanged."
        case "right" | "wrong":
            review.label_value(column, get_request_field("value", str), action == "right")
            return f"Marked {action}." + " Its cells are now to decide." * (action == "wrong")
        case "repair":
            text = get_request_field("text", str)
            review.set_repair(column, get_request_field("value", str), text)
            warning = ", though it does not fit the format"
            return f"Repair saved{'' if review.accepts_value(column, text) else warning}."
        case "correct":
            review.correct_cell(
                get_request_field("row", int), column, get_request_field("text", str)
            )
            return "Cell corrected."
        case "forget":
            review.clear_decision(column, get_request_field("value", str))
            return "Decision taken back."
        case "approve-clusters":
            indices = [e.number for e in list_clusters(review, column) if e.status == "proposed"]
            review.set_approval(indices)
            return f"Merged {format_count(len(indices), 'cluster')}."
        case "type":
            review.set_type(column, get_request_field("text", str))
            return "Type saved."
        case "rewrite":
            review.add_rewrite(column, get_examples())
            return "Rewrite saved."
        case "formats":
            review.set_formats(column, get_request_field("formats", list, str))
            return "Format saved."
        case "learn":
            review.learn_formats(column)
            return "Format learned again."
    raise InputError(f"Unknown action {action!r}.")


def get_examples() -> dict[str, str]:
    """Return the request's rewrite examples, from old to new value."""
    examples = get_request_field("examples", dict)
    if not all(isinstance(new, str) for new in examples.values()):
        raise InputError("Each value of the request field 'examples' must be a string.")
    return examples


def _select_cases(review: Review, column: str, view: View) -> pl.DataFrame:
    """Return the cases that the request's `scope` selects: one `case`, one `reason`, or all."""
    findings, scope = review.get_findings(column), get_request_field("scope", str)
    if scope == "reason":
        return findings.group_cases(get_request_field("reason", str))
    cases = findings.group_cases(view.reason)
    return cases if scope == "all" else cases.filter(row=get_request_field("row", int))


def _count_cells(cases: pl.DataFrame) -> str:
    return format_count(int(cases["cell_count"].sum()), "cell")
